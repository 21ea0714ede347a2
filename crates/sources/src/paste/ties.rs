//! Gives a port to outputs that know it only by a number: SONiC's object id, or a LID.

use evidence::{NicNames, SafeName};
use fabric_doctor_parsers::{Metric, regex};
use foldhash::HashMap;

use super::output::PastedOutput;
use super::shell;

/// `HGETALL COUNTERS:oid:0x…` is about the port that the switch's name map gave that id for.
pub(super) fn name_by_counter_id(outputs: &mut [PastedOutput]) {
    let ports = ports_by(Metric::PortCounterId, outputs);
    for output in outputs.iter_mut().filter(|output| output.format() == "sonic-counters-db") {
        let Some(id) = regex!(r"oid:0x[[:xdigit:]]+").find(&output.typed) else { continue };
        if let Some(port) = ports.get(&(output.device().to_owned(), id.as_str().to_owned())) {
            output.label.port = Some(port.clone());
        }
    }
}

/// perfquery calls a port `Lid 12 port 1`. That is the host's own where the host shows that LID,
/// or where the command names an adapter and no other node.
pub(super) fn join_by_lid(outputs: &mut [PastedOutput]) {
    let ports = ports_by(Metric::IbLid, outputs);
    for output in outputs.iter_mut().filter(|output| output.format() == "perfquery") {
        let Some(alias) = output.readings().first().and_then(|it| it.port.clone()) else {
            continue;
        };
        let lid = alias.strip_prefix("Lid ").and_then(|rest| rest.split(' ').next());
        let by_lid = lid.and_then(|lid| ports.get(&(output.device().to_owned(), lid.to_owned())));
        let rdma = by_lid.cloned().or_else(|| own_port_in(&output.typed));
        if let Some(origin) = output.capture.origin.as_mut().filter(|_| rdma.is_some()) {
            origin.same_port.push(NicNames { rdma, alias: Some(alias), ..NicNames::default() });
        }
    }
}

/// By device and value. An `smpquery` gives the LID of whichever node it asked.
fn ports_by(metric: Metric, outputs: &[PastedOutput]) -> HashMap<(String, String), String> {
    let own = outputs.iter().filter(|output| match metric {
        Metric::IbLid => ["ibstat", "ibv-devinfo", "sysfs", "rdma-link"].contains(&output.format()),
        _ => output.format() == "sonic-counter-id",
    });
    let named = own.flat_map(|output| {
        let readings = output.readings().iter().filter(move |reading| reading.metric == metric);
        readings.filter_map(|reading| {
            let port = output.port_of(reading).filter(|port| !evidence::is_unnamed(port))?;
            Some(((output.device().to_owned(), reading.value.to_string()), port.to_owned()))
        })
    });
    named.collect()
}

fn own_port_in(command: &str) -> Option<String> {
    let mut words = shell::words(command).into_iter().skip(1);
    let (mut adapter, mut number) = (None, None);
    while let Some(word) = words.next() {
        match word.as_str() {
            "-C" | "--Ca" => adapter = words.next(),
            "-P" | "--Port" => number = words.next().filter(|number| number != "1"),
            option if option.starts_with('-') => {}
            _ => return None,
        }
    }
    let name = [adapter?].into_iter().chain(number).collect::<Vec<_>>().join("/");
    SafeName::new(&name).is_ok().then_some(name)
}
