//! One run of a packet-level simulator, and the lab that counts what it counted.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Access, Host, Nic, Platform, Port, Recorded, Rhythm, Switch};
use serde::Deserialize;

/// The simulator acknowledges every frame, which real NICs do not, so its ACKs are taken out.
const DATA_FRAME_BYTES: f64 = 4144.0;
const ACK_BYTES: f64 = 60.0;

/// All that the lab is given. The answer is not among it.
#[derive(Debug, Deserialize)]
pub(super) struct Run {
    control: String,
    pub duration_s: f64,
    job_hosts: Vec<String>,
    links: Vec<Cable>,
    ports: BTreeMap<String, Counted>,
}

#[derive(Debug, Deserialize)]
struct Cable {
    a: String,
    b: String,
    gbps: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Counted {
    tx_bytes: f64,
    tx_packets: f64,
    rx_pause_frames: f64,
    rx_pause_us: f64,
    ecn_marked: f64,
    ecn_received: f64,
    cnp_sent: f64,
    cnp_handled: f64,
    out_of_sequence: f64,
    drops: f64,
    crc_errors: f64,
    max_queue_bytes: u64,
    tx_bytes_by_slice: Vec<f64>,
}

fn split(end: &str) -> Result<(&str, &str)> {
    end.split_once('/').with_context(|| format!("{end} is not DEVICE/PORT"))
}

/// A spine runs EOS, which has other names for its ports.
pub(super) fn in_the_lab(end: &str) -> String {
    match end.split_once("/swp") {
        Some((spine, number)) if spine.starts_with("spine") => {
            format!("{spine}/Ethernet{number}/1")
        }
        _ => end.to_owned(),
    }
}

impl Run {
    /// Each burst is the run's one phase, stretched.
    pub fn scenario(&self, rhythm: Rhythm, switches: Access) -> Result<Scenario> {
        ensure!(self.duration_s > 0.0, "duration_s is not above 0");
        let (mut hosts, mut leaves) = (BTreeMap::new(), BTreeMap::new());
        for Cable { a, b, gbps } in &self.links {
            let (near, far) = if a.starts_with("leaf") { (b, a) } else { (a, b) };
            let (renamed, (leaf, port)) = (in_the_lab(near), split(far)?);
            let (owner, own_port) = split(&renamed)?;
            let mut nic = Nic { card_gbps: *gbps, rhythm, ..Nic::default() };
            (nic.port.switch, nic.port.name) = (Some(leaf.to_owned()), Some(port.to_owned()));
            (nic.qos.ecn, nic.port.qos.ecn) = (self.control == "dcqcn", self.control == "dcqcn");
            nic.to_switch.recorded = Some(self.recorded(near, far)?);
            nic.to_host.recorded = Some(self.recorded(far, near)?);
            let host = hosts.entry(owner.to_owned()).or_insert_with(|| Host {
                name: owner.to_owned(),
                extras: false,
                nics: Vec::new(),
                ..Host::default()
            });
            if owner.starts_with("spine") {
                (host.acts_as, host.system.access) = (Some(Platform::Eos), switches);
                (nic.netdev, nic.mtu) = (Some(own_port.to_owned()), Port::default().mtu);
            } else if !self.job_hosts.contains(&host.name) {
                host.system.access = Access::RefusedLogin;
            }
            host.nics.push(nic);
            let switch = Switch { name: leaf.to_owned(), ..Switch::default() };
            leaves.entry(leaf).or_insert(switch).system.access = switches;
        }
        let (hosts, switches) = (hosts.into_values().collect(), leaves.into_values().collect());
        let mut scenario = Scenario { hosts, switches, ..Scenario::default() };
        scenario.expect.job.clone_from(&self.job_hosts);
        Ok(scenario)
    }

    fn recorded(&self, from: &str, to: &str) -> Result<Recorded> {
        let counted = |end| self.ports.get(end).with_context(|| format!("ports lacks {end}"));
        let (sender, receiver) = (counted(from)?, counted(to)?);
        let frames =
            (sender.tx_bytes - ACK_BYTES * sender.tx_packets) / (DATA_FRAME_BYTES - ACK_BYTES);
        let rate = |count: f64| count.max(0.0) / self.duration_s;
        Ok(Recorded {
            bytes: rate(frames * DATA_FRAME_BYTES),
            packets: rate(frames),
            pauses: rate(sender.rx_pause_frames),
            paused_us: rate(sender.rx_pause_us),
            marks: rate(sender.ecn_marked),
            earlier_marks: rate(receiver.ecn_received - sender.ecn_marked),
            // One end is a switch, which counts neither.
            cnps: rate(sender.cnp_handled + receiver.cnp_sent),
            gaps: rate(receiver.out_of_sequence),
            drops: rate(sender.drops),
            crc_errors: rate(receiver.crc_errors),
            peak_queue_bytes: sender.max_queue_bytes,
            slices: sender.tx_bytes_by_slice.clone(),
        })
    }
}
