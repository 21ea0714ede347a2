//! What lies behind a host's NICs: a GPU beside each rail, the host's load, and the job's logs.

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    pub model: GpuModel,
    /// The GPU driver's branch. From 580 on it counts the time of each slowdown.
    pub driver: u32,
    /// How busy a GPU is when nothing keeps it waiting.
    pub utilisation: f64,
    /// As systemd-detect-virt names it. A guest has ACS on at every bridge.
    pub hypervisor: Option<String>,
    /// ACS is on at the bridges that are between no GPU and NIC.
    pub acs_elsewhere: bool,
    /// Grace with ConnectX-8: each GPU shares a switch with its NIC's DMA function instead.
    pub data_direct: Option<DataDirect>,
    /// Shares of the time in which tasks that are no part of the job wait.
    pub background: Pressure,
    /// The chance that a starved CPU halves one run of perftest.
    pub hiccups: f64,
    pub lacks: Vec<Feature>,
    pub tray: Option<Tray>,
    /// The Unix time at which the scenario begins. The served lab sets it to the present.
    pub clock_s: f64,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            model: GpuModel::H100,
            driver: 580,
            utilisation: 0.98,
            hypervisor: None,
            acs_elsewhere: false,
            data_direct: None,
            background: Pressure::default(),
            hiccups: 0.0,
            lacks: Vec::new(),
            tray: None,
            clock_s: 1_772_528_400.0,
        }
    }
}

/// The host is a compute tray of the scenario's one NVLink rack.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tray {
    pub index: u32,
    pub clique: u32,
    /// The branch of its IMEX daemon.
    pub imex: u32,
}

/// An NVLink that goes down at a second of the scenario, and stays so until it is mended.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LostLink {
    pub link: usize,
    /// As Xid 149 gives it: 4 for lost alignment, 33 for a far end that was disabled.
    pub reason: u32,
    pub at_s: f64,
}

/// What most hosts' kernels have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    Pressure,
    PeerMemory,
    /// Its perftest is built with CUDA.
    Cuda,
}

/// How ACS is set on that switch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DataDirect {
    AsRequired,
    KernelDefault,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GpuModel {
    V100,
    A100,
    H100,
    B200,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pressure {
    pub cpu: f64,
    pub io: f64,
    pub memory: f64,
}

/// The GPU on a rail's PCIe switch. It works while its rail has load.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    pub slowdown: Option<Slowdown>,
    /// The share of its clock that the slowdown takes or, with none, that a locked clock does.
    pub clock_lost: f64,
    /// It computes at its power cap, as a sound GPU does at full load.
    pub at_power_cap: bool,
    /// What its data loader waits for, and the share of each step for which the GPU then waits.
    pub starved: Option<(Resource, f64)>,
    pub pcie_width: Option<u32>,
    /// ACS is on between it and its NIC.
    pub acs: bool,
    pub nvlinks_down: usize,
    /// Every other GPU of its rack then logs Xid 145, and asks for a reset.
    pub lost_link: Option<LostLink>,
    /// On its NVLink 5: errors that are sent again, and from Blackwell on those that are not.
    pub nvlink_repairs_per_s: f64,
    pub nvlink_losses_per_s: f64,
    /// Replays and corrected errors from before the scenario.
    pub old_errors: u64,
    /// An Xid's code, and the second of the scenario at which it is logged: negative for the past.
    pub xid: Option<(u32, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Slowdown {
    Thermal,
    PowerBrake,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Cpu,
    Io,
    Memory,
}

/// What the operator has of the job, which runs one rank on each GPU of every host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobLog {
    /// NCCL's debug lines, with an error for each transfer that a bad link made time out.
    Nccl,
    NcclTests,
    Inspector,
}

impl Gpu {
    /// History and habits stay.
    pub(crate) fn mended(self) -> Self {
        let Self { at_power_cap, old_errors, xid, .. } = self;
        Self { at_power_cap, old_errors, xid, ..Self::default() }
    }
}
