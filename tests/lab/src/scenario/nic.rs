//! One NIC port, the switch port that it is cabled to, and the settings of both.

use serde::Deserialize;

use super::{Direction, Down, Fec, Gpu, History, Module, Rhythm};

/// A name or figure left as `None` follows from the NIC's position or its other settings.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct Nic {
    /// Stands for this many NICs with the same settings.
    pub count: usize,
    pub role: Role,
    pub rdma: Option<String>,
    pub netdev: Option<String>,
    /// The next PCI function of the adapter before it.
    pub same_adapter: bool,
    /// Members of a bond share one RDMA device, which sits on the first.
    pub bond: Option<String>,
    pub driver: Driver,
    pub board_id: Option<String>,
    pub firmware: Option<String>,
    /// The most that the card supports.
    pub card_gbps: u32,
    /// The most that a sick card moves of test traffic, looped or not.
    pub sick_gbps: Option<f64>,
    /// What the link runs at.
    pub speed_gbps: Option<u32>,
    pub width: Option<usize>,
    pub fec: Option<Fec>,
    pub autoneg: bool,
    pub mtu: u32,
    pub rdma_mtu: Option<u32>,
    pub vlan: Option<u16>,
    pub qos: Qos,
    pub roce_priority: u8,
    /// The index of its address's RoCE v2 GID, which moves when the address is added again.
    pub gid_index: u8,
    pub pcie: Pcie,
    pub gpu: Gpu,
    pub module: Module,
    pub port: Port,
    /// Its GPU stays.
    pub absent: Option<Absence>,
    /// The job's queue pairs are on a virtual function of this NIC, which the lab adds.
    pub job_on_vf: Option<VfPlace>,
    /// Its RDMA device has a port for the uplink, and one that represents the virtual function.
    pub switchdev: bool,
    pub down: Option<Down>,
    pub flap_every_s: Option<f64>,
    /// How long each flap lasts.
    pub flap_s: f64,
    /// The firmware reports bad signal integrity although the link is up.
    pub bad_signal: bool,
    /// What the job offers each way while it communicates, as a share of the link's speed.
    pub load: f64,
    pub rhythm: Rhythm,
    /// Steady TCP traffic each way on priority 0, as such a share. It gets at most half.
    pub storage_load: f64,
    /// The NIC's counters move in steps of this many seconds; 0 means at once.
    pub refresh_s: f64,
    /// Credits stand in for PFC, nothing marks, and the switch is read in-band.
    pub infiniband: bool,
    /// What the NIC receives.
    pub to_host: Direction,
    /// What the switch receives.
    pub to_switch: Direction,
    pub history: History,
}

impl Default for Nic {
    fn default() -> Self {
        Self {
            count: 1,
            role: Role::Fabric,
            rdma: None,
            netdev: None,
            same_adapter: false,
            bond: None,
            driver: Driver::Mlx5,
            board_id: None,
            firmware: None,
            card_gbps: 400,
            sick_gbps: None,
            speed_gbps: None,
            width: None,
            fec: None,
            autoneg: true,
            mtu: 9000,
            rdma_mtu: None,
            vlan: None,
            qos: Qos::default(),
            roce_priority: 3,
            gid_index: 3,
            pcie: Pcie::default(),
            gpu: Gpu::default(),
            module: Module::default(),
            port: Port::default(),
            absent: None,
            job_on_vf: None,
            switchdev: false,
            down: None,
            flap_every_s: None,
            flap_s: 0.5,
            bad_signal: false,
            load: 0.92,
            rhythm: Rhythm::default(),
            storage_load: 0.0,
            refresh_s: 0.0,
            infiniband: false,
            to_host: Direction::default(),
            to_switch: Direction::default(),
            history: History::default(),
        }
    }
}

impl Nic {
    /// The same hardware, names and load, with every fault and odd setting put right.
    pub(crate) fn mended(&self) -> Self {
        if self.role != Role::Fabric {
            return self.clone();
        }
        let sound = Self::default();
        let pcie =
            Pcie { max_gts: self.pcie.max_gts, max_width: self.pcie.max_width, ..sound.pcie };
        let Port { switch, name, lldp_system, lldp_port, module, .. } = self.port.clone();
        let (module, vlan) = (module.mended(), self.vlan);
        // A fabric that is lossy at both ends is so by design.
        let lossy = self.qos.pfc.is_empty() && self.port.qos.pfc.is_empty();
        let qos = Qos { pfc: if lossy { Vec::new() } else { sound.qos.pfc }, ..sound.qos };
        Self {
            sick_gbps: None,
            speed_gbps: None,
            width: None,
            fec: None,
            autoneg: true,
            mtu: sound.mtu,
            rdma_mtu: None,
            qos: qos.clone(),
            roce_priority: sound.roce_priority,
            pcie,
            gpu: self.gpu.mended(),
            module: self.module.mended(),
            port: Port { switch, name, lldp_system, lldp_port, vlan, qos, module, ..sound.port },
            // Names are given once, so a NIC that had none cannot come back.
            absent: self.absent.filter(|it| it.frees_its_name()),
            down: None,
            flap_every_s: None,
            bad_signal: false,
            storage_load: self.storage_load.min(1.0 - self.load).max(0.0),
            to_host: self.to_host.mended(),
            to_switch: self.to_switch.mended(),
            ..self.clone()
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Fabric,
    /// Holds the default route.
    Management,
    /// Has no cable.
    Unused,
    /// Belongs to the host's first NIC, unless a NIC's `job_on_vf` brought it.
    VirtualFunction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absence {
    /// It left a running host, so the other NICs keep their names.
    OffTheBus,
    /// It was gone at boot, so the later NICs have moved up by one name.
    GoneAtBoot,
    /// Only its netdev is there.
    NoRdma,
    /// The host was built without it.
    NotFitted,
}

impl Absence {
    pub(crate) fn frees_its_name(self) -> bool {
        matches!(self, Self::GoneAtBoot | Self::NotFitted)
    }

    pub(crate) fn is_off_the_bus(self) -> bool {
        self != Self::NoRdma
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VfPlace {
    /// The login sees it.
    Here,
    /// A pod or a guest has it to itself.
    Elsewhere,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    Mlx5,
    BnxtEn,
    Ionic,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Qos {
    /// The priorities with PFC on.
    pub pfc: Vec<u8>,
    pub trust: Trust,
    /// A switch marks packets; a NIC slows down when told of marks.
    pub ecn: bool,
}

impl Default for Qos {
    fn default() -> Self {
        Self { pfc: vec![3], trust: Trust::Dscp, ecn: true }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    Dscp,
    Pcp,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pcie {
    pub max_gts: f64,
    pub max_width: u32,
    pub gts: Option<f64>,
    pub width: Option<u32>,
    /// The lanes between the NIC's PCIe switch and the CPU. Its traffic is taken to pass them.
    pub uplink_width: Option<u32>,
    /// The share of the link's bits that is payload; lower where the host drains slowly.
    pub efficiency: f64,
    pub errors_per_s: f64,
}

impl Default for Pcie {
    fn default() -> Self {
        Self {
            max_gts: 32.0,
            max_width: 16,
            gts: None,
            width: None,
            uplink_width: None,
            efficiency: 0.9,
            errors_per_s: 0.0,
        }
    }
}

impl Pcie {
    pub(crate) fn narrowest(&self) -> (f64, u32) {
        let uplink = self.uplink_width.map(|lanes| (self.max_gts, lanes));
        let raw = |(gts, lanes): (f64, u32)| gts * f64::from(lanes);
        uplink.filter(|uplink| raw(*uplink) < raw(self.running())).unwrap_or(self.running())
    }

    pub(crate) fn running(&self) -> (f64, u32) {
        (self.gts.unwrap_or(self.max_gts), self.width.unwrap_or(self.max_width))
    }
}

/// The switch's end of the link.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct Port {
    /// The first switch, unless named. One that the scenario lacks is seen by LLDP alone.
    pub switch: Option<String>,
    pub name: Option<String>,
    /// What LLDP says in place of the true names.
    pub lldp_system: Option<String>,
    pub lldp_port: Option<String>,
    pub lldp: bool,
    /// It counts only where the switch has it on.
    pub adaptive_routing: bool,
    /// An uplink is a member of the ECMP group.
    pub routed: bool,
    /// A mode other than the NIC's keeps the link down.
    pub fec: Option<Fec>,
    pub autoneg: bool,
    pub mtu: u32,
    /// A VLAN other than the NIC's discards its frames.
    pub vlan: Option<u16>,
    pub qos: Qos,
    /// Its medium, speed and lanes are those of the NIC's module.
    pub module: Module,
}

impl Default for Port {
    fn default() -> Self {
        Self {
            switch: None,
            name: None,
            lldp_system: None,
            lldp_port: None,
            lldp: true,
            adaptive_routing: true,
            routed: true,
            fec: None,
            autoneg: true,
            mtu: 9216,
            vlan: None,
            qos: Qos::default(),
            module: Module::default(),
        }
    }
}
