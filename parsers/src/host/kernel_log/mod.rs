//! The kernel's log, from `dmesg` or `journalctl -k`: what happened to each device, and when.

mod failures;
mod messages;
mod stamp;

use std::collections::BTreeMap;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Kind, Metric, Reading, text};

pub(super) const FORMAT: Format = Format {
    name: "kernel-log",
    asked_by: |command| {
        text::runs(command, "dmesg")
            || text::runs(command, "journalctl")
            || text::contains_any(command, &["kern.log", "/var/log/messages", "/var/log/syslog"])
    },
    recognises: |text| {
        regex!(
            r"(?m)^\s*(<[0-9]>)?\[ *[0-9]+\.[0-9]{6}\] |^\s*\[\w{3} \w{3} [ 0-9]{2} [0-9:]{8} [0-9]{4}\] |(^| )kernel: |NVRM: (Xid |GPU [0-9a-f]{4}:)|SXid \(PCI|\b(mlx5_core|bnxt_en|ionic|pcieport) [0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7][: ]"
        )
        .is_match(text)
            && !text::contains_any(text, &["NCCL INFO", "NCCL WARN"])
    },
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut readings = Vec::new();
    let (mut lines, mut last_time) = (0_u64, None);
    let mut failures = failures::Failures::default();
    for line in text.lines().map(str::trim) {
        let time = stamp::time_of(line);
        let mut found = messages::read(line);
        found.extend(failures.read(line));
        if time.is_some() || !found.is_empty() || line.contains("kernel: ") {
            lines += 1;
            last_time = time.or(last_time);
        }
        readings.extend(found.into_iter().map(|reading| reading.when(time)));
    }
    let (mut events, states): (Vec<_>, Vec<_>) =
        readings.into_iter().partition(|reading| reading.metric.kind() == Kind::Event);
    // The sheet keeps the first value put, and the last one logged is wanted.
    let mut sheet = Sheet::default();
    sheet.add(states.into_iter().rev());
    sheet.add(bus_error_totals(&events));
    // journalctl says the same to a user who may not read the log, but then adds a hint.
    let is_quiet = text.contains("-- No entries --") && super::error_in(text).is_none();
    sheet.add(
        (lines > 0 || is_quiet).then(|| Reading::new(Metric::LogLines, lines).when(last_time)),
    );
    events.extend(sheet.finish());
    events
}

fn bus_error_totals(events: &[Reading]) -> impl Iterator<Item = Reading> {
    let mut totals: BTreeMap<(&str, Metric), u64> = BTreeMap::new();
    for event in events.iter().filter(|event| event.metric == Metric::PcieErrorEvent) {
        let metric = match event.value.as_text() {
            Some("correctable") => Metric::PcieCorrectableErrors,
            Some("fatal" | "nonfatal") => Metric::PcieUncorrectableErrors,
            _ => continue,
        };
        *totals.entry((event.port.as_deref().unwrap_or_default(), metric)).or_default() += 1;
    }
    totals.into_iter().map(|((port, metric), total)| Reading::new(metric, total).on(port))
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from, tool_error};
    use crate::{EventTime, Metric, parse};

    #[test]
    fn every_flap_is_an_event_and_the_last_state_stays() {
        let text = "[  700.000000] mlx5_core 0000:5e:00.0 rail2: Link down
[  704.500000] mlx5_core 0000:5e:00.0 rail2: Link up
[  900.000000] mlx5_core 0000:5e:00.0 rail2: Link down
[  950.000000] usb 1-1: new device\n";
        let readings = parse(text, None).unwrap().readings;
        let of = |metric| -> Vec<_> {
            let found = readings.iter().filter(|reading| reading.metric == metric);
            found.map(|reading| (reading.value.to_string(), reading.time().unwrap())).collect()
        };
        let at = |value: &str, seconds| (value.to_owned(), EventTime::SinceBoot(seconds));
        assert_eq!(of(Metric::LinkEvent), [at("down", 700.0), at("up", 704.5), at("down", 900.0)]);
        assert_eq!(of(Metric::LinkUp), [at("false", 900.0)]);
        assert_eq!(of(Metric::LogLines), [at("4", 950.0)]);
        let json = serde_json::to_string(&readings[0]).unwrap();
        assert!(json.ends_with(r#""value":"down","time":{"since_boot_s":700.0}}"#), "{json}");
    }

    #[test]
    fn an_xid_is_not_its_cause_nor_a_switchs_sxid() {
        let text =
            "kernel: NVRM: Xid (PCI:0000:2a:00): 45, pid=7, Ch 00000004 caused by previous Xid 149
kernel: NVRM: Xid (0000:3b:00): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 05 (0x1 0x0)
kernel: nvidia-nvswitch3: SXid (PCI:0000:c4:00.0): 12028, Non-fatal, Link 32 egress error
kernel: nvidia-nvswitch3: SXid (PCI:0000:c4:00.0): 12028, Severity 0 Engine instance 32\n";
        read("kernel-log", text)
            .has(&["0000:2a:00 gpu.xid = 45", "0000:2a:00 port.pci_address = 0000:2a:00.0"])
            .has(&["0000:3b:00 gpu.xid = 149", "0000:3b:00 nvlink.error_event[link 5] = fatal"])
            .has(&[
                "0000:c4:00.0 gpu.sxid = 12028",
                "0000:c4:00.0 nvlink.error_event[link 32] = nonfatal",
            ])
            .lacks(&["0000:c4:00.0 gpu.xid"]);
    }

    #[test]
    fn pcie_and_module_messages_name_their_function() {
        let text = "\
pci 0000:2a:00.0: 32.000 Gb/s available PCIe bandwidth, limited by 2.5 GT/s PCIe x16 link at 0000:29:00.0 (capable of 504.112 Gb/s with 32.0 GT/s PCIe x16 link)
mlx5_core 0000:5e:00.0: 126.024 Gb/s available PCIe bandwidth, limited by 16 GT/s x8 link at 0000:5d:02.0 (capable of 504.112 Gb/s with 32 GT/s x16 link)
mlx5_core 0000:5e:00.0: port_module:250:(pid 0): Port module event[error]: module 1, Cable error, High Temperature
mlx5_core 0000:5e:00.0: Port module event: module 1, Cable unplugged
mlx5_core 0000:5e:00.0: mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (25W).
pcieport 0000:5d:02.0: AER: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer\n";
        read("kernel-log", text)
            .has(&["0000:5e:00.0 pcie.limited_by = 0000:5d:02.0", "0000:5e:00.0 pcie.width = 8"])
            .has(&["0000:5e:00.0 pcie.max_speed_gts = 32", "0000:5e:00.0 pcie.low_power_w = 25"])
            .has(&[
                "0000:5e:00.0 optic.error_event = High Temperature",
                "0000:5e:00.0 optic.event = unplugged",
            ])
            .has(&[
                "0000:5d:02.0 pcie.error_event = nonfatal",
                "0000:5d:02.0 pcie.uncorrectable_errors = 1",
            ])
            .lacks(&["0000:2a:00.0"]);
    }

    #[test]
    fn a_refused_log_is_not_a_quiet_one() {
        let refused = "dmesg: read kernel buffer failed: Operation not permitted";
        assert_eq!(tool_error("dmesg", refused), refused);
        let hidden = "Hint: You are currently not seeing messages from other users and the system.\n-- No entries --\n";
        assert!(tool_error("journalctl -k", hidden).starts_with("Hint"));
        read_from("kernel-log", "journalctl -k", "-- No entries --\n").has(&["log.lines = 0"]);
    }
}
