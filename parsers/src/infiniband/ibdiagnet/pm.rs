//! `ibdiagnet2.pm`: each port's totals, in hexadecimal.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, text};

pub(in crate::infiniband) const FORMAT: Format = Format {
    name: "ibdiagnet-pm",
    asked_by: |command| command.contains("ibdiagnet2.pm"),
    recognises: |text| regex!(r"(?m)^\s*Port=[0-9]+ Lid=0x.* Port Name=").is_match(text),
    parse: |text| Ok(parse(text)),
};

fn ports(text: &str) -> Vec<Vec<&str>> {
    let opens = |line: &str| line.starts_with("Port=");
    text::blocks_opening_with(text, opens)
        .into_iter()
        .filter(|it| it.first().is_some_and(|line| opens(line)))
        .collect()
}

/// The 64-bit one, where the port has it.
fn counter(port: &[&str], name: &str) -> Option<u64> {
    let value = |ending| {
        port.iter().find_map(|line| number::hex(line.strip_prefix(name)?.strip_prefix(ending)?))
    };
    value("_extended=").or_else(|| value("="))
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let is_whole = !super::is_abridged(text, &mut sheet);
    for port in ports(text) {
        let Some((_, name)) = port[0].split_once("Port Name=") else { continue };
        sheet.on(name);
        let lid = port[0].split_whitespace().find_map(|word| word.strip_prefix("Lid="));
        sheet.put(Metric::IbLid, lid.and_then(crate::infiniband::link::lid));
        super::put_counters(&mut sheet, is_whole, |name, _| counter(&port, name));
    }
    sheet.finish()
}

pub(super) fn abridged(text: &str) -> Option<(usize, String)> {
    let all = Some(ports(text)).filter(|all| all.len() > super::FEW_PORTS)?;
    let mut kept: Vec<_> =
        all.iter().filter(|port| super::counts_an_error(|name, _| counter(port, name))).collect();
    // One port keeps the file's format known.
    kept.extend(all.first().filter(|_| kept.is_empty()));
    Some((
        all.len(),
        kept.into_iter().flat_map(|port| port.iter().flat_map(|line| [line, "\n"])).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use crate::abridged_scan;
    use crate::testing::read;

    #[test]
    fn a_large_fabric_keeps_only_its_ports_with_errors_and_not_their_traffic() {
        let port = |number: u32| {
            let errors = u32::from(number == 7) * 0x1b;
            format!(
                "Port=1 Lid=0x{number:04x} GUID=0xa1 Device=4129 Port Name=n{number}/mlx5_0/P1\n----\nsymbol_error_counter=0x{errors:08x}\nport_rcv_data=0xffffffff\nport_rcv_data_extended=0x200000000\n"
            )
        };
        read("ibdiagnet-pm", &port(7))
            .has(&["n7/mlx5_0/P1 phy.symbol_errors = 27", "n7/mlx5_0/P1 rx.bytes = 34359738368"]);
        assert_eq!(abridged_scan(&port(7)), None);
        read("ibdiagnet-pm", &abridged_scan(&(1..=300).map(port).collect::<String>()).unwrap())
            .has(&["n7/mlx5_0/P1 phy.symbol_errors = 27", "scan.ports = 300"])
            .lacks(&["n8/", "n7/mlx5_0/P1 rx."]);
    }
}
