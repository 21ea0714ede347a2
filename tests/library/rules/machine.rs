//! Adds four GPUs, their PCIe switches, the host's load and its logs to a case's host.

use evidence::job::Correlation;
use evidence::{Capture, Ending, Ledger, Place, Stage};
use fabric_doctor_parsers::{Metric, Reading};
use serde::Deserialize;
use sources::logs::correlate_text;
use toml::Table;

use super::bench::{readings, subject};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Machine {
    gpu: Table,
    other_gpus: Table,
    host: Table,
    /// The upstream port of the first rail's switch, and the downstream port above its NIC.
    uplink: Table,
    slot: Table,
    /// The kernel's log at the first reading, and what it has gained by the second.
    logged: String,
    then_logged: String,
    /// The job's own log.
    job: Option<String>,
    /// Each rank's, as `job_files` takes them.
    dumps: Vec<String>,
    traces: Vec<[f64; 5]>,
    /// What nvidia-smi did in place of a report: `hung`, or its words.
    nvidia_smi: Option<String>,
}

impl Machine {
    pub fn nic_address(rail: usize) -> String {
        format!("0000:{}3:00.0", rail + 1)
    }

    pub fn job_logs(&self) -> Option<Box<Correlation>> {
        if !(self.dumps.is_empty() && self.traces.is_empty()) {
            return Some(crate::job_files::read("", &self.dumps, &self.traces));
        }
        Some(correlate_text(self.job.as_ref()?).unwrap())
    }

    pub fn add_to(&self, ledger: &mut Ledger, healthy: &Self) {
        let capture = |command: &str, stage, text: &str| Capture {
            about: Some(Place { port: String::new(), ..subject() }),
            ..Capture::pasted(&subject().device, command, stage, text.to_owned())
        };
        let unchanged = Table::new();
        for stage in [Stage::Before, Stage::After] {
            let (mut gpus, mut tree) = (Vec::new(), Vec::new());
            for rail in 0..4 {
                let at = |place: &str| format!("0000:{}{place}.0", rail + 1);
                let own = |table| if rail == 0 { table } else { &unchanged };
                let mut gpu = readings(
                    &healthy.gpu,
                    if rail == 0 { &self.gpu } else { &self.other_gpus },
                    stage,
                );
                gpu.push(Reading::new(Metric::PortAlias, format!("gpu{rail}")));
                gpus.extend(gpu.into_iter().map(|reading| reading.on(at("4:00"))));
                for (address, parent, changes) in [
                    ("0:01", None, Some(&unchanged)),
                    ("1:00", Some("0:01"), Some(own(&self.uplink))),
                    ("2:00", Some("1:00"), Some(own(&self.slot))),
                    ("2:01", Some("1:00"), Some(&unchanged)),
                    ("3:00", Some("2:00"), None),
                    ("4:00", Some("2:01"), None),
                ] {
                    let mut found =
                        changes.map(|it| readings(&healthy.slot, it, stage)).unwrap_or_default();
                    found.extend(parent.map(|parent| Reading::new(Metric::PcieParent, at(parent))));
                    tree.extend(found.into_iter().map(|reading| reading.on(at(address))));
                }
            }
            ledger.add_read(capture("", stage, ""), Ok(("pci-tree", tree)));
            ledger.add_read(
                capture("", stage, ""),
                Ok(("proc", readings(&healthy.host, &self.host, stage))),
            );
            let asked =
                capture("nvidia-smi -q -x", stage, self.nvidia_smi.as_deref().unwrap_or(""));
            match self.nvidia_smi.as_deref() {
                None => ledger.add_read(asked, Ok(("nvidia-smi-xml", gpus))),
                Some("hung") => ledger.add(Capture { ending: Ending::TimedOut, ..asked }),
                Some(_) => ledger.add(asked),
            }
            let later = if stage == Stage::After { &self.then_logged } else { "" };
            ledger.add(capture("dmesg", stage, &[&healthy.logged, &self.logged, later].join("\n")));
        }
    }
}
