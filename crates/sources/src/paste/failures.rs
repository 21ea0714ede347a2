//! Tells a failed command that was made good from one that leaves a device or a port unread.

use std::collections::BTreeSet;

use evidence::{Problem, port_key};

use super::nics::Aliases;
use super::output::PastedOutput;

pub(super) fn mark_blind_spots(outputs: &mut [PastedOutput], aliases: &Aliases) {
    if outputs.iter().all(|output| output.report.is_ok()) {
        return;
    }
    let key = |device: &str, port: &str| {
        let key = (device.to_owned(), port_key(port));
        aliases.get(&key).map(|name| (device.to_owned(), port_key(name))).unwrap_or(key)
    };
    let (mut devices, mut ports) = (BTreeSet::new(), BTreeSet::new());
    for output in outputs.iter().filter(|output| output.report.is_ok()) {
        devices.insert(output.device().to_owned());
        let named = output.readings().iter().filter_map(|reading| output.port_of(reading));
        let named: BTreeSet<&str> = named.chain(output.label.port.as_deref()).collect();
        ports.extend(named.into_iter().map(|port| key(output.device(), port)));
    }
    for output in outputs {
        let Err(problem) = &output.report else { continue };
        // Another tool's name for the same port is seldom in the paste, and the fault is not the port's.
        let port = output.label.port.as_deref().filter(|_| *problem != Problem::ToolMissing);
        output.is_a_blind_spot = !devices.contains(output.device())
            || port.is_some_and(|port| !ports.contains(&key(output.device(), port)));
    }
}
