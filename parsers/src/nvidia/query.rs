//! `nvidia-smi -q`, as text and as XML.

use roxmltree::Node;

use super::gpu::{self, Field, Gpu};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, number, spelling, text};

pub(super) const TEXT: Format = Format {
    name: "nvidia-smi-query",
    asked_by: |command| super::asks_with(command, &["-q", "-a", "--query"]),
    recognises: |text| {
        text.contains("=NVSMI LOG=")
            || regex!(r"(?m)^\s*(Clocks (Event|Throttle) Reasons|GPU Link Info|(CliqueId|ClusterUUID)\s+:.*|HW (Thermal |Power Brake )?Slowdown\s+:.*)\s*$").is_match(text)
    },
    parse: parse_text,
};

pub(super) const XML: Format = Format {
    name: "nvidia-smi-xml",
    asked_by: |command| super::asks_with(command, &["-x", "--xml-format"]),
    recognises: |text| text.contains(OPENING),
    parse: parse_xml,
};

const OPENING: &str = "<nvidia_smi_log>";
const CLOSING: &str = "</nvidia_smi_log>";

fn parse_text(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut blocks = text::blocks_opening_with(text, |line| bus_id(line).is_some());
    blocks.retain(|block| block.iter().any(|line| !line.is_empty()));
    let mut head = Gpu::new([]);
    let mut gpus = Vec::new();
    for block in &blocks {
        match block.first().and_then(|line| bus_id(line)) {
            Some(address) => gpus.push((address, fields(block))),
            None => head = fields(block),
        }
    }
    if !gpus.is_empty() {
        return Ok(read(&head, &gpus, text));
    }
    if repeats_a_figure(text) {
        return Err(ParseError::several_reports(TEXT.name));
    }
    let mut sheet = Sheet::default();
    head.read(&mut sheet);
    Ok(sheet.finish())
}

fn bus_id(line: &str) -> Option<&str> {
    line.strip_prefix("GPU ").filter(|rest| spelling::pci_address(rest).is_some())
}

/// A key's section is the last heading above it, so indentation does not matter.
fn fields<'a>(lines: &[&'a str]) -> Gpu<'a> {
    let mut section = "";
    Gpu::new(lines.iter().filter_map(|&line| {
        let Some((key, value)) = text::field(line) else {
            section = line;
            return None;
        };
        Some(Field { section, key, value })
    }))
}

/// Without its `GPU` lines, a fragment of several GPUs' report shows only by a key that repeats.
fn repeats_a_figure(text: &str) -> bool {
    let once = regex!(
        r"(?m)^\s*(Product Name|GPU Current Temp|Replays Since Reset|Gpu|State|[HS]W [\w ]+?)\s*:\s*(?:[0-9]+ (us)|\S)"
    );
    let mut seen = std::collections::HashSet::new();
    !once
        .captures_iter(text)
        .all(|found| seen.insert((found.get(1).map(|key| key.as_str()), found.get(2).is_some())))
}

fn parse_xml(text: &str) -> Result<Vec<Reading>, ParseError> {
    let damaged = |reason| ParseError::Damaged { format: XML.name, reason };
    let Some(start) = text.find(OPENING) else { return Ok(Vec::new()) };
    let xml = text.find(CLOSING).and_then(|end| text.get(start..end + CLOSING.len()));
    let xml = xml.ok_or_else(|| damaged("its XML is cut short".to_owned()))?;
    let document = crate::xml::parse(xml).map_err(damaged)?;
    let root = document.root_element();
    let gpus: Vec<_> = root
        .children()
        .filter(|node| node.has_tag_name("gpu"))
        .filter_map(|node| {
            Some((node.attribute("id")?, Gpu::new(node.descendants().filter_map(element))))
        })
        .collect();
    Ok(read(&Gpu::new(root.children().filter_map(element)), &gpus, text))
}

fn element<'a>(node: Node<'a, '_>) -> Option<Field<'a>> {
    let section = node.parent_element().filter(|_| node.is_element())?.tag_name().name();
    Some(Field { section, key: node.tag_name().name(), value: node.text()?.trim() })
}

fn read(head: &Gpu, gpus: &[(&str, Gpu)], text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let attached = head.get(&["Attached GPUs", "attached_gpus"]).and_then(number::count);
    sheet.put(Metric::HostGpuCount, attached);
    // GPUs are listed by index, but `-i` leaves some out. The minor number is not the index.
    let all_listed = attached == u64::try_from(gpus.len()).ok();
    for (index, (address, gpu)) in gpus.iter().enumerate() {
        sheet.on(*address);
        sheet.put(Metric::PortPciAddress, spelling::pci_address(address));
        sheet.put(Metric::PortAlias, all_listed.then(|| format!("gpu{index}")));
        sheet.put(Metric::DeviceDriver, head.driver());
        gpu.read(&mut sheet);
    }
    sheet.add(gpu::unreachable(text));
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const REPORT: &str = "==============NVSMI LOG==============
Driver Version : 610.10 [Deprecated; see KMD Version]
Attached GPUs : 2
GPU 00000000:2A:00.0
    PCI
        GPU Link Info
            PCIe Generation
                Max : 4
                Current : 1
                Device Max : 5
        Replays Since Reset : 12
    Clocks Event Reasons
        HW Slowdown : Not Active
            HW Thermal Slowdown : Not Active
        SW Thermal Slowdown : Active
    Clocks Event Reasons Counters
        SW Thermal Slowdown : 4100 us
    ECC Errors
        Volatile
            SRAM Uncorrectable Parity : 1
            DRAM Correctable : 50
            DRAM Uncorrectable : 2
        Aggregate
            DRAM Uncorrectable : 9
    Clocks
        SM : 705 MHz
    Max Clocks
        SM : 1755 MHz
    Fabric
        State : In Progress
        Status : N/A
GPU 00000000:AB:00.0
    Temperature
        GPU Current Temp : Unknown Error
";

    #[test]
    fn repeated_keys_are_told_apart_with_or_without_indentation() {
        for text in [REPORT.to_owned(), REPORT.replace("    ", "")] {
            let text = text.replace("00000000:2A", "0000:2a");
            read("nvidia-smi-query", &text)
                .has(&["0000:2a:00.0 pcie.speed_gts = 2.5", "0000:2a:00.0 pcie.max_speed_gts = 16"])
                .has(&[
                    "0000:2a:00.0 gpu.sm_clock_mhz = 705",
                    "0000:2a:00.0 gpu.max_sm_clock_mhz = 1755",
                ])
                .has(&[
                    "0000:2a:00.0 gpu.thermal_slowdown = true",
                    "0000:2a:00.0 gpu.sw_thermal_slowdown_us = 4100",
                ])
                .has(&[
                    "0000:2a:00.0 gpu.ecc_uncorrected = 3",
                    "0000:2a:00.0 device.driver = 610.10",
                ])
                .has(&[
                    "0000:2a:00.0 gpu.fabric_state = in progress",
                    "00000000:AB:00.0 port.alias = gpu1",
                ])
                .lacks(&["0000:2a:00.0 gpu.fabric_status", "00000000:AB:00.0 gpu."]);
        }
    }

    #[test]
    fn some_of_the_gpus_get_no_index() {
        read("nvidia-smi-query", &REPORT.replace("GPUs : 2", "GPUs : 8"))
            .has(&["host.gpu_count = 8"])
            .lacks(&["00000000:2A:00.0 port.alias"]);
    }

    #[test]
    fn a_fragment_is_read_unless_it_mixes_gpus() {
        let line = "   HW Power Brake Slowdown   : Active\n";
        read_from("nvidia-smi-query", "nvidia-smi -q | grep Brake", line)
            .has(&["gpu.power_brake = true"]);
        assert!(matches!(parse(&line.repeat(2), None), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn the_fabrics_health_is_its_summary_or_what_it_finds_wrong() {
        let report = "Fabric\n CliqueId : 7\n Health\n  Summary : Limited Capacity\n";
        read("nvidia-smi-query", report).has(&["gpu.fabric_health = limited capacity"]);
        let details = "Route Unhealthy : False\nIncorrect Configuration : No Partition\n";
        read("nvidia-smi-query", &format!("{report}{details}"))
            .has(&["gpu.fabric_health = incorrect configuration: no partition"]);
    }

    #[test]
    fn xml_is_read_whole_or_not_at_all() {
        let xml = "<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v11.dtd\">
<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu id=\"0000:2a:00.0\">
<clocks_throttle_reasons><clocks_throttle_reason_hw_slowdown>Active</clocks_throttle_reason_hw_slowdown></clocks_throttle_reasons>
<clocks_event_reasons_counters><clocks_event_reasons_counters_hw_power_brake>77 us</clocks_event_reasons_counters_hw_power_brake></clocks_event_reasons_counters>
<ecc_errors><volatile><double_bit><total>4</total></double_bit></volatile><aggregate><double_bit><total>6</total></double_bit></aggregate></ecc_errors>
</gpu></nvidia_smi_log>\n";
        read("nvidia-smi-xml", xml)
            .has(&["0000:2a:00.0 gpu.hw_slowdown = true", "0000:2a:00.0 gpu.power_brake_us = 77"])
            .has(&["0000:2a:00.0 gpu.ecc_uncorrected = 4", "0000:2a:00.0 port.alias = gpu0"]);
        let deep = xml.replace("<ecc_errors>", &"<a>".repeat(100_000));
        for broken in [&xml[..300], &deep] {
            assert!(matches!(parse(broken, None), Err(ParseError::Damaged { .. })));
        }
    }
}
