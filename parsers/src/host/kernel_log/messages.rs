//! The kernel's messages that bear on a link, a NIC, a PCIe path or a GPU.

use regex::Regex;

use crate::{Index, Metric, Reading, number, spelling, text};

pub(super) fn read(line: &str) -> Vec<Reading> {
    xid(line)
        .or_else(|| of_a_gpu(line))
        .or_else(|| of_a_function(line))
        .or_else(|| of_the_host(line))
        .unwrap_or_default()
}

pub(super) fn groups<'a, const N: usize>(pattern: &Regex, text: &'a str) -> Option<[&'a str; N]> {
    Some(pattern.captures(text)?.extract().1)
}

fn xid(line: &str) -> Option<Vec<Reading>> {
    let [name, port, code, rest] =
        groups(regex!(r"\b(S?Xid) \((?:PCI:)?([[:xdigit:]:.]+)\): ([0-9]+),?(.*)"), line)?;
    // An SXid goes on over further lines.
    if name == "SXid" && regex!(r"^ (Severity|Data) ").is_match(rest) {
        return None;
    }
    let metric = if name == "Xid" { Metric::GpuXid } else { Metric::GpuSxid };
    let mut readings = vec![Reading::new(metric, number::count(code)?)];
    // An Xid's address has no function number, and a GPU is function 0.
    let address = spelling::pci_address(&format!("{port}.0"));
    readings.extend(address.map(|address| Reading::new(Metric::PortPciAddress, address)));
    if let Some([severity, link]) = groups(regex!(r"\b(Fatal|Non-?fatal)\b.*\bLink ([0-9]+)"), rest)
        && let Some(link) = number::index(link)
    {
        let severity = if severity == "Fatal" { "fatal" } else { "nonfatal" };
        readings.push(Reading::new(Metric::NvlinkErrorEvent, severity).at(Index::Link(link)));
    }
    readings.extend(of_an_nvlink(code, rest).filter(|_| name == "Xid"));
    Some(on(port, readings))
}

/// From `NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 ...`. The word's low bits have two layouts,
/// so the unit is told by its name.
fn of_an_nvlink(code: &str, rest: &str) -> Option<Reading> {
    let fields = regex!(
        r"\b([A-Z][A-Z0-9_]+) +(Fatal|Nonfatal) +XC[01] +i[01] +Link +(-?[0-9]+)(?: \((0x[[:xdigit:]]+)|())"
    );
    let [unit, severity, link, word] = groups(fields, rest)?;
    let word = number::hex(word).filter(|_| matches!(unit, "NETIR_LINK_EVT" | "NETIR_LINK_DOWN"));
    let reason = word.map(|word| format!(" reason {}", word >> 20 & 0x3f)).unwrap_or_default();
    let reading = Reading::new(
        Metric::NvlinkXid,
        format!("{code} {unit} {}{reason}", severity.to_lowercase()),
    );
    Some(Reading { index: number::index(link).map(Index::Link), ..reading })
}

fn of_a_gpu(line: &str) -> Option<Vec<Reading>> {
    let failure = regex!(
        r"NVRM: GPU ([[:xdigit:]:]+\.[0-7]): (GPU has fallen off the bus|RmInitAdapter failed)"
    );
    let [address, what] = groups(failure, line)?;
    Some(vec![Reading::new(Metric::GpuErrorEvent, what).on(address)])
}

/// The parts of `DRIVER ADDRESS NETDEV: message`. The netdev may be empty.
pub(super) fn function_and_message(line: &str) -> Option<[&str; 4]> {
    let prefix = regex!(
        r"([\w-]+) ([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])(?::pcie[0-9]+)?((?: [^\s:]+)?)(?: \([a-z_ ]+\))*: (.*)"
    );
    let [driver, address, netdev, message] = groups(prefix, line)?;
    Some([driver, address, netdev.trim(), message])
}

fn of_a_function(line: &str) -> Option<Vec<Reading>> {
    let [driver, address, netdev, message] = function_and_message(line)?;
    if let Some([state]) = groups(regex!(r"^(?i:(?:NIC )?Link (?:is )?(up|down))\b"), message)
        && !netdev.is_empty()
    {
        let state = state.to_ascii_lowercase();
        let readings = vec![
            Reading::new(Metric::LinkUp, state == "up"),
            Reading::new(Metric::LinkEvent, state),
            Reading::new(Metric::PortPciAddress, address),
        ];
        return Some(on(netdev, readings));
    }
    // The PCI core also reports bandwidth, for GPUs too, which are idle and slow at boot.
    let bandwidth = bandwidth(message).filter(|_| driver != "pci");
    Some(on(address, bandwidth.or_else(|| Some(vec![device_message(message)?]))?))
}

fn bandwidth(message: &str) -> Option<Vec<Reading>> {
    let (_, rest) = message.split_once("available PCIe bandwidth")?;
    let links: Vec<[&str; 2]> = regex!(r"([0-9.]+) GT/s (?:PCIe )?x([0-9]+) link")
        .captures_iter(rest)
        .map(|found| found.extract().1)
        .collect();
    let ([speed, width], [max_speed, max_width]) = (links.first()?, links.last()?);
    let figures = [
        (Metric::PcieSpeedGts, speed),
        (Metric::PcieWidth, width),
        (Metric::PcieMaxSpeedGts, max_speed),
        (Metric::PcieMaxWidth, max_width),
    ];
    let figures = figures.into_iter().filter_map(|(metric, figure)| {
        Some(Reading::new(
            metric,
            number::decimal(figure).filter(|figure| (1.0..255.0).contains(figure))?,
        ))
    });
    let hop = spelling::pci_address(text::word_after(rest, "at"));
    Some(figures.chain(hop.map(|hop| Reading::new(Metric::PcieLimitedBy, hop))).collect())
}

fn device_message(message: &str) -> Option<Reading> {
    let after = |mark| message.split_once(mark).map(|(_, rest)| rest);
    if let Some(severity) = after("PCIe Bus Error: severity=") {
        let severity = match severity {
            _ if severity.starts_with("Correct") => "correctable",
            _ if severity.contains("(Fatal)") => "fatal",
            _ => "nonfatal",
        };
        Some(Reading::new(Metric::PcieErrorEvent, severity))
    } else if regex!(r"Slot\(.*\): (Link Down|Card not present)").is_match(message) {
        Some(Reading::new(Metric::PcieErrorEvent, "link-down"))
    } else if let Some(event) = after("Port module event[error]: ") {
        Some(Reading::new(Metric::OpticErrorEvent, event.splitn(3, ", ").last()?))
    } else if let Some(event) = after("Port module event: ") {
        Some(Reading::new(Metric::OpticEvent, event.split_once("Cable ")?.1))
    } else if let Some(watts) = after("insufficient power on the PCIe slot (") {
        Some(Reading::new(Metric::PcieLowPowerW, number::decimal(watts)?))
    } else if let Some(version) = message.strip_prefix("firmware version: ") {
        Some(Reading::new(Metric::DeviceFirmware, version))
    } else {
        let troubles = [
            ("TX timeout detected", "tx-timeout"),
            ("Tx Timeout triggered", "tx-timeout"),
            ("NETDEV WATCHDOG", "tx-timeout"),
            ("High temperature on sensors", "high-temperature"),
            ("Chip temperature has gone above", "high-temperature"),
            ("device's health compromised", "firmware-health"),
            ("Will cause a leak of a command resource", "firmware-health"),
            ("Error (timeout: ", "firmware-health"),
            ("Non-fatal firmware reset event", "firmware-health"),
        ];
        let (_, trouble) = troubles.into_iter().find(|(mark, _)| message.contains(mark))?;
        Some(Reading::new(Metric::DeviceErrorEvent, trouble))
    }
}

fn of_the_host(line: &str) -> Option<Vec<Reading>> {
    let [process] = groups(regex!(r"[Oo]ut of memory: Killed process [0-9]+ \(([^)]*)\)"), line)?;
    Some(vec![Reading::new(Metric::HostOomKill, process)])
}

fn on(port: &str, readings: Vec<Reading>) -> Vec<Reading> {
    readings.into_iter().map(|reading| reading.on(port)).collect()
}
