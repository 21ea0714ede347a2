//! `lspci`, up to `-vvv`: what each PCI function is, its link, its ACS setting and its place.

use std::collections::HashMap;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, number, spelling, text};

pub(super) const FORMAT: Format = Format {
    name: "lspci",
    asked_by: |command| text::runs(command, "lspci"),
    recognises: |text| {
        regex!(r"(?m)^\s*(Lnk(Cap|Sta):\s+(Port|Speed) |ACSCtl:\s+SrcValid)").is_match(text)
            || text.lines().any(|line| Heading::read(line.trim()).is_some())
    },
    parse,
};

struct Heading<'a> {
    address: &'a str,
    class: &'a str,
    description: &'a str,
}

impl<'a> Heading<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let heading = regex!(
            r"^((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([A-Z3][A-Za-z0-9 ()/+-]+?)(?: \[[0-9a-f]{4}\])?: (.+)"
        );
        let (_, [address, class, description]) = heading.captures(line)?.extract();
        Some(Self { address, class, description })
    }

    fn kind(&self, lines: &[&str]) -> &'static str {
        let is_port =
            |name| lines.iter().any(|line| line.contains("] Express") && line.contains(name));
        let gpu_maker = text::contains_any(self.description, &["NVIDIA", "Advanced Micro Devices"]);
        match self.class {
            "PCI bridge" if is_port("Root Port") => "root-port",
            "PCI bridge" if is_port("Upstream Port") => "upstream-port",
            "PCI bridge" if is_port("Downstream Port") => "downstream-port",
            "PCI bridge" => "bridge",
            "Ethernet controller" | "Infiniband controller" | "Network controller" => "nic",
            "3D controller"
            | "VGA compatible controller"
            | "Display controller"
            | "Processing accelerators"
                if gpu_maker =>
            {
                "gpu"
            }
            "Bridge" if self.description.contains("NVIDIA") => "nvswitch",
            _ => "other",
        }
    }
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    let mut functions = Vec::new();
    let mut bridge_to_bus = HashMap::new();
    for lines in text::blocks_opening_with(text, |line| Heading::read(line).is_some()) {
        let Some(heading) = lines.first().and_then(|line| Heading::read(line)) else {
            read_unnamed(&lines, &mut sheet)?;
            continue;
        };
        sheet.on(heading.address);
        sheet.put(Metric::PcieKind, Some(heading.kind(&lines)));
        sheet.put(Metric::PcieDescription, heading.description.split(" (rev ").next());
        sheet.put(Metric::PcieNumaNode, number::count(text::value_of(&lines, "NUMA node")));
        let slot = Some(text::value_of(&lines, "Physical Slot")).filter(|it| !it.is_empty());
        sheet.put(Metric::PcieSlot, slot);
        let denied = text::value_of(&lines, "Capabilities") == "<access denied>";
        sheet.put(Metric::PcieAccessDenied, denied.then_some(true));
        let controls = text::value_of(&lines, "ACSCtl");
        sheet.put(Metric::PcieAcsRedirect, redirects(controls));
        for (metric, bit) in [
            (Metric::PcieAcsRequestRedirect, "ReqRedir+"),
            (Metric::PcieAcsCompletionRedirect, "CmpltRedir+"),
        ] {
            sheet.put(metric, redirects(controls).map(|_| controls.contains(bit)));
        }
        read_link(&lines, &mut sheet);
        let secondary = bus(&lines, "secondary=");
        sheet.put(Metric::PcieSecondaryBus, secondary);
        sheet.put(Metric::PcieSubordinateBus, bus(&lines, "subordinate="));
        if let Some(address) = spelling::pci_address(heading.address)
            && let Some((domain, own_bus)) = domain_and_bus(&address)
        {
            functions.push((heading.address, (domain, own_bus)));
            // A bridge that was given no buses reads 0.
            if let Some(below) = secondary.filter(|below| *below > own_bus) {
                bridge_to_bus.insert((domain, below), address);
            }
        }
    }
    for (port, bus) in functions {
        sheet.on(port);
        sheet.put(Metric::PcieParent, bridge_to_bus.get(&bus).cloned());
    }
    Ok(sheet.finish())
}

/// grep has dropped the headings. Redirection counts if any of the functions has it.
fn read_unnamed(lines: &[&str], sheet: &mut Sheet) -> Result<(), ParseError> {
    let values = |key: &'static str| lines.iter().filter_map(move |line| line.strip_prefix(key));
    if values("LnkSta:").count() > 1 || values("LnkCap:").count() > 1 {
        return Err(ParseError::several_reports(FORMAT.name));
    }
    sheet.put(Metric::PcieAcsRedirect, values("ACSCtl:").filter_map(redirects).max());
    read_link(lines, sheet);
    Ok(())
}

fn read_link(lines: &[&str], sheet: &mut Sheet) {
    for (key, speed, width) in [
        ("LnkSta", Metric::PcieSpeedGts, Metric::PcieWidth),
        ("LnkCap", Metric::PcieMaxSpeedGts, Metric::PcieMaxWidth),
    ] {
        let row = text::value_of(lines, key);
        let count = number::decimal(text::word_after(row, "Width").trim_start_matches('x'));
        // An empty slot and a virtual function have no lanes, and their speed means nothing.
        if count.is_none_or(|count| count > 0.0) {
            sheet.put(speed, number::decimal(text::word_after(row, "Speed")));
            sheet.put(width, count);
        }
    }
}

fn redirects(controls: &str) -> Option<bool> {
    controls
        .contains("ReqRedir")
        .then(|| text::contains_any(controls, &["ReqRedir+", "CmpltRedir+"]))
}

fn bus(lines: &[&str], key: &str) -> Option<u64> {
    let mut buses = text::value_of(lines, "Bus").split(',');
    number::hex(buses.find_map(|bus| bus.trim().strip_prefix(key))?)
}

fn domain_and_bus(address: &str) -> Option<(u64, u64)> {
    let mut parts = address.split(':').map(number::hex);
    Some((parts.next()??, parts.next()??))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    #[test]
    fn each_function_has_its_kind_link_and_parent() {
        let text =
            "0000:41:02.0 PCI bridge [0604]: Example Switch (rev 01) (prog-if 00 [Normal decode])
\tBus: primary=41, secondary=4a, subordinate=4b, sec-latency=0
\tCapabilities: [68] Express (v2) Downstream Port (Slot+), MSI 00
\t\tLnkCap:\tPort #2, Speed 32GT/s, Width x16, ASPM L1
\t\tLnkSta:\tSpeed 16GT/s (downgraded), Width x8 (downgraded)
\t\tLnkSta2: Current De-emphasis Level: -6dB
\t\tACSCap:\tSrcValid+ ReqRedir+ CmpltRedir+
\t\tACSCtl:\tSrcValid- ReqRedir- CmpltRedir-

0000:4a:00.1 Infiniband controller: Mellanox Technologies Example Virtual Function
        LnkSta: Speed unknown (downgraded), Width x0 (downgraded)
0001:4a:00.0 3D controller: NVIDIA Corporation Example
        Capabilities: <access denied>
0000:03:00.0 VGA compatible controller: ASPEED Technology, Inc. Graphics\n";
        read("lspci", text)
            .has(&[
                "0000:41:02.0 pcie.kind = downstream-port",
                "0000:41:02.0 pcie.acs_redirect = false",
            ])
            .has(&["0000:41:02.0 pcie.speed_gts = 16", "0000:41:02.0 pcie.max_width = 16"])
            .has(&[
                "0000:41:02.0 pcie.subordinate_bus = 75",
                "0000:4a:00.1 pcie.parent = 0000:41:02.0",
            ])
            .has(&["0000:4a:00.1 pcie.kind = nic", "0001:4a:00.0 pcie.kind = gpu"])
            .has(&["0001:4a:00.0 pcie.access_denied = true", "0000:03:00.0 pcie.kind = other"])
            .lacks(&["0000:4a:00.1 pcie.width", "0001:4a:00.0 pcie.parent"]);
    }

    #[test]
    fn lines_without_their_function_never_hide_one_another() {
        let acs = "  ACSCtl: SrcValid- ReqRedir-\n  ACSCtl: SrcValid+ ReqRedir+\n";
        read("lspci", acs).has(&["pcie.acs_redirect = true"]);
        let link = "  LnkSta: Speed 8GT/s, Width x4, TrErr-\n";
        read("lspci", link).has(&["pcie.speed_gts = 8", "pcie.width = 4"]);
        assert!(matches!(parse(&link.repeat(2), None), Err(ParseError::Damaged { .. })));
    }
}
