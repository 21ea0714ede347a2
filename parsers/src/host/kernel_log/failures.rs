//! PCI functions that failed, and whether they came back. The words are those of Linux 6.12.

use std::collections::{BTreeSet, HashMap};

use super::messages::{function_and_message, groups};
use crate::{Metric, Reading, text};

const NIC_DRIVERS: [&str; 4] = ["mlx5_core", "bnxt_en", "bnxt_re", "ionic"];

/// What a NIC's driver says, and what that means.
const NIC_FAILURES: [(&[&str], &str); 5] = [
    (
        &["PCI reads still not working", "PCI slot is unavailable", "PCI channel offline"],
        "it stopped answering on PCIe",
    ),
    (
        &[
            "health recovery failed",
            "health recovery flow aborted",
            "Driver is in error state",
            ", device Failed",
            "Firmware reset aborted",
            "failed during FW reset",
            "Failed to reinitialize after aborted",
            "Cannot re-enable PCI device",
            "LIFs restart failed",
        ],
        "its driver gave up recovering it",
    ),
    (
        &["FW STALL Detected", "Firmware not responding", "FW heartbeat stalled", "FW stopped"],
        "its firmware stopped",
    ),
    (
        &["Fatal error ", "Detected firmware fatal condition", "Fatal firmware reset event"],
        "its firmware had a fatal error",
    ),
    (
        &[
            "mlx5_init_one failed",
            "mlx5_load_one failed",
            "mlx5_pci_init failed",
            "Firmware init phase",
            "probe with driver",
            ", aborting",
        ],
        "its driver could not start it",
    ),
];

/// What the PCI core says of any function.
const BUS_FAILURES: [(&[&str], &str); 3] = [
    (&["severity=Uncorrected (Fatal)", "severity=Uncorrectable (Fatal)"], "a fatal PCIe error"),
    (&["DPC: containment event"], "a PCIe error took its link down"),
    (&["device inaccessible", "space inaccessible", "; giving up"], "it stopped answering on PCIe"),
];

const RECOVERIES: [&str; 8] = [
    "health recovery succeeded",
    ", device recovered",
    "firmware version: ",
    "FW heartbeat restored",
    "FW Up: LIFs restarted",
    "PCI Slot Resume",
    "Link up",
    "Link is Up",
];

#[derive(Default)]
pub(super) struct Failures<'a> {
    /// The functions that have failed and not come back.
    open: BTreeSet<&'a str>,
    /// Those with an uncorrectable bus error. The bridge above logs how its recovery went.
    recovering: BTreeSet<&'a str>,
    addresses: HashMap<&'a str, &'a str>,
}

impl<'a> Failures<'a> {
    pub fn read(&mut self, line: &'a str) -> Vec<Reading> {
        if text::contains_any(line, &["Linux version ", "-- Boot ", "-- Reboot --"]) {
            self.recovering.clear();
            let all = std::mem::take(&mut self.open);
            return all.into_iter().map(|function| event(function, "recovered")).collect();
        }
        let unopened = regex!(r"\binfiniband ([\w-]+): Couldn't (?:start|open) port");
        if let Some([name]) = groups(unopened, line) {
            let function = self.addresses.get(name).copied().unwrap_or(name);
            // An earlier message has the cause.
            if self.open.contains(function) {
                return Vec::new();
            }
            return self.nic_failed(function, "its RDMA port did not open");
        }
        let unprobed = regex!(r"\b(?:mlx5_core|bnxt_en|ionic): probe of (\S+) failed");
        if let Some([address]) = groups(unprobed, line) {
            return self.nic_failed(address, "its driver could not start it");
        }
        let Some([driver, address, name, message]) = function_and_message(line) else {
            return Vec::new();
        };
        self.addresses.insert(name, address);
        let meaning = |table: &[(&[&str], &'static str)]| {
            table.iter().find(|(marks, _)| text::contains_any(message, marks)).map(|it| it.1)
        };
        if text::contains_any(message, &["severity=Uncorrect", "DPC: containment event"]) {
            self.recovering.insert(address);
        }
        if let Some(how) = meaning(&NIC_FAILURES).filter(|_| NIC_DRIVERS.contains(&driver)) {
            self.nic_failed(address, how)
        } else if let Some(how) = meaning(&BUS_FAILURES) {
            vec![self.failed(address, how)]
        } else if let Some([outcome]) = groups(regex!(r"[Dd]evice recovery (\w+)"), message) {
            self.end_recovery(address, outcome == "successful")
        } else {
            let is_back = text::contains_any(message, &RECOVERIES);
            Vec::from_iter(is_back.then(|| self.recovered(address)).flatten())
        }
    }

    fn end_recovery(&mut self, bridge: &'a str, succeeded: bool) -> Vec<Reading> {
        let mut functions = std::mem::take(&mut self.recovering);
        if functions.is_empty() {
            functions.insert(bridge);
        }
        let end = |function| {
            if succeeded {
                self.recovered(function)
            } else {
                Some(self.failed(function, "the kernel could not recover it from a PCIe error"))
            }
        };
        functions.into_iter().filter_map(end).collect()
    }

    fn nic_failed(&mut self, function: &'a str, how: &str) -> Vec<Reading> {
        vec![
            self.failed(function, how),
            Reading::new(Metric::DeviceErrorEvent, "fatal").on(function),
        ]
    }

    fn failed(&mut self, function: &'a str, how: &str) -> Reading {
        self.open.insert(function);
        event(function, how)
    }

    fn recovered(&mut self, function: &str) -> Option<Reading> {
        self.open.remove(function).then(|| event(function, "recovered"))
    }
}

fn event(function: &str, what: &str) -> Reading {
    Reading::new(Metric::DeviceHealthEvent, what).on(function)
}

#[cfg(test)]
mod tests {
    use crate::{Metric, parse};

    /// The last word on each function.
    fn health(lines: &[&str]) -> Vec<String> {
        let log = lines.iter().fold(String::new(), |log, line| log + "kernel: " + line + "\n");
        let readings = parse(&log, Some("dmesg")).unwrap().readings;
        let events = readings.iter().filter(|it| it.metric == Metric::DeviceHealthEvent);
        let last: std::collections::BTreeMap<_, _> =
            events.map(|it| (it.port.clone().unwrap(), &it.value)).collect();
        last.iter().map(|(function, what)| format!("{function} {what}")).collect()
    }

    #[test]
    fn each_drivers_failure_ends_with_its_recovery_or_a_restart() {
        for (driver, failure, recovery) in [
            (
                "mlx5_core",
                "poll_health:785:(pid 0): Fatal error 3 detected",
                "health recovery succeeded",
            ),
            (
                "bnxt_en",
                "Detected firmware fatal condition, initiating reset",
                "NIC Link is Up, 400000 Mbps",
            ),
            ("ionic", "FW heartbeat stalled at 912", "FW heartbeat restored at 913"),
        ] {
            let [failure, recovery] = [failure, recovery]
                .map(|message| format!("{driver} 0000:5e:00.0 rail2: {message}"));
            assert!(health(&[&failure])[0].starts_with("0000:5e:00.0 its firmware"), "{driver}");
            for end in [&recovery, "Linux version 6.8.0"] {
                assert_eq!(health(&[&failure, end]), ["0000:5e:00.0 recovered"], "{driver}");
            }
            assert_eq!(health(&[&recovery]), [""; 0]);
            assert_eq!(health(&[&recovery, &failure]), health(&[&failure]));
        }
    }

    #[test]
    fn a_bridge_tells_how_the_recovery_of_the_device_below_it_went() {
        let error = |severity| {
            format!(
                "nvme 0000:71:00.0: PCIe Bus Error: severity=Uncorrectable ({severity}), type=Transaction Layer"
            )
        };
        let end = |how| format!("pcieport 0000:70:01.0: AER: device recovery {how}");
        assert_eq!(health(&[&error("Fatal")]), ["0000:71:00.0 a fatal PCIe error"]);
        assert_eq!(health(&[&error("Fatal"), &end("successful")]), ["0000:71:00.0 recovered"]);
        assert_eq!(health(&[&error("Non-Fatal"), &end("successful")]), [""; 0]);
        assert!(
            health(&[&error("Non-Fatal"), &end("failed")])[0]
                .starts_with("0000:71:00.0 the kernel")
        );
    }

    #[test]
    fn an_rdma_device_is_tied_to_its_function() {
        let named = "bnxt_en 0000:5e:00.0 bnxt_re2: Failed to modify HW QP";
        let unopened = "infiniband bnxt_re2: Couldn't open port 1";
        assert_eq!(health(&[named, unopened]), ["0000:5e:00.0 its RDMA port did not open"]);
        assert_eq!(health(&[unopened]), ["bnxt_re2 its RDMA port did not open"]);
    }
}
