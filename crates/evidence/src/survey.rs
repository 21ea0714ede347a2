//! What a sweep keeps of the devices whose raw output it drops.

use std::collections::BTreeMap;

use basics::{Ber, Dbm, Fec, Gbps, Share};
use runbooks::{Hypothesis, Role, RuleId, Severity};

use super::{Bursts, FlapCount, Gap, Place};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Survey {
    pub devices: Vec<SurveyedDevice>,
    pub kept: Vec<KeptHost>,
    pub suspects: Vec<Place>,
    pub followed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct KeptHost {
    pub host: String,
    pub controls: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SurveyedDevice {
    pub name: String,
    pub role: Role,
    pub unread: Option<String>,
    pub ports: Vec<SurveyedPort>,
    pub left_out: Vec<PortLeftOut>,
    pub gpus: Option<usize>,
    pub tray: Option<Tray>,
    pub signs: Vec<BriefFinding>,
    pub unproven: Vec<Open>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SurveyedPort {
    pub port: String,
    pub netdev: Option<String>,
    pub pci_address: Option<String>,
    pub far: Option<Place>,
    pub plane: Option<String>,
    pub layer: Option<String>,
    pub model: Option<String>,
    pub firmware: Option<String>,
    pub up: Option<bool>,
    pub speed_gbps: Option<Gbps>,
    pub fec: Option<Fec>,
    pub mtu: Option<u32>,
    pub part_number: Option<String>,
    pub serial: Option<String>,
    pub raw_ber: Option<Ber>,
    pub ber_bound: Option<Ber>,
    pub rx_load: Option<Share>,
    pub tx_load: Option<Share>,
    pub paused: Option<Share>,
    pub throttled: Option<Share>,
    pub marked: Option<Share>,
    pub bursts: Option<Bursts>,
    pub data_priority: Option<u16>,
    pub least_light: Option<Dbm>,
    pub temperature_c: Option<f64>,
    pub flaps: Option<FlapCount>,
    pub ruled_out: Vec<Hypothesis>,
    pub open: Vec<Open>,
    pub readings: BTreeMap<String, f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Open {
    pub hypothesis: Hypothesis,
    pub why: String,
    pub next: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PortLeftOut {
    pub port: String,
    pub reason: Irrelevance,
    pub pci_address: Option<String>,
}

/// A host as one compute tray of an NVLink rack.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tray {
    pub host: String,
    pub cluster_uuid: Option<String>,
    pub clique: Option<u64>,
    pub chassis: Option<String>,
    pub tray_index: Option<u64>,
    pub slot: Option<u64>,
    pub failing_links: Vec<u16>,
}

impl Tray {
    /// Where a technician finds it.
    pub fn in_words(&self) -> Option<String> {
        let numbers = [("tray", self.tray_index), ("slot", self.slot), ("clique", self.clique)];
        let numbers =
            numbers.into_iter().filter_map(|(word, number)| Some(format!("{word} {}", number?)));
        let parts: Vec<_> =
            self.chassis.iter().map(|serial| format!("chassis {serial}")).chain(numbers).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

/// Why a port is no link of the fabric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Irrelevance {
    #[strum(serialize = "unused")]
    Unused,
    #[strum(serialize = "management or storage")]
    Management,
    #[strum(serialize = "no RDMA device")]
    NoRdma,
    #[strum(serialize = "outside this container")]
    OutsideTheContainer,
    #[strum(serialize = "virtual function")]
    VirtualFunction,
    #[strum(serialize = "subnet management only")]
    SubnetManagement,
}

/// A finding in brief.
#[derive(Debug, Clone, PartialEq)]
pub struct BriefFinding {
    pub rule: RuleId,
    pub hypothesis: Hypothesis,
    pub severity: Severity,
    pub link: Place,
    pub statement: String,
    pub leaves_open: bool,
}

impl Survey {
    pub fn hosts(&self) -> impl Iterator<Item = &SurveyedDevice> + Clone {
        self.devices.iter().filter(|device| device.role == Role::Host)
    }

    pub fn host_ports(&self) -> impl Iterator<Item = (&SurveyedDevice, &SurveyedPort)> + Clone {
        self.hosts().flat_map(|host| host.ports.iter().map(move |port| (host, port)))
    }
}

impl SurveyedDevice {
    pub fn place(&self, port: &SurveyedPort) -> Place {
        Place { device: self.name.clone(), port: port.port.clone() }
    }
}

impl SurveyedPort {
    /// The load in the busier direction.
    pub fn load(&self) -> Option<Share> {
        self.rx_load.into_iter().chain(self.tx_load).max_by(|a, b| a.0.total_cmp(&b.0))
    }
}
