//! What a NIC says of itself, whichever tool asks.

use super::bond_members;
use crate::model::End;
use crate::render::PortView;
use crate::scenario::{Down, Driver, Role};

/// A speed on a number of lanes, with its bit in the PTYS register's extended mask.
pub(super) type Mode = (u32, usize, u32);

const MODES: [Mode; 16] = [
    (800, 4, 20),
    (800, 8, 19),
    (400, 2, 17),
    (400, 4, 16),
    (400, 8, 15),
    (200, 1, 14),
    (200, 2, 13),
    (200, 4, 12),
    (100, 1, 11),
    (100, 2, 10),
    (100, 4, 9),
    (50, 1, 8),
    (50, 2, 7),
    (25, 1, 6),
    (10, 1, 4),
    (1, 1, 1),
];

impl<'a> PortView<'a> {
    pub(super) fn driver(&self) -> &'static str {
        match self.physics.nic.driver {
            Driver::Mlx5 => "mlx5_core",
            Driver::BnxtEn => "bnxt_en",
            Driver::Ionic => "ionic",
        }
    }

    pub(super) fn link_layer(&self) -> &'static str {
        if self.physics.nic.infiniband { "InfiniBand" } else { "Ethernet" }
    }

    pub(super) fn is_virtual(&self) -> bool {
        self.physics.nic.role == Role::VirtualFunction
    }

    /// The PCI device id, board id and firmware of the ConnectX generation with this top speed.
    pub(super) fn connectx(&self) -> (u32, &'static str, &'static str) {
        match self.physics.nic.card_gbps {
            ..=50 => (4127, "MT_0000000531", "26.43.2026"),
            51..=100 => (4125, "MT_0000000359", "22.43.2026"),
            101..=400 => (4129, "MT_0000000838", "28.43.2026"),
            _ => (4131, "MT_0000001167", "40.44.1036"),
        }
    }

    pub(super) fn firmware(&self) -> &'a str {
        self.physics.nic.firmware.as_deref().unwrap_or(match self.physics.nic.driver {
            Driver::Mlx5 => self.connectx().2,
            Driver::BnxtEn => "231.2.63.0",
            Driver::Ionic => "1.117.1-a-42",
        })
    }

    pub(super) fn board_id(&self) -> &'a str {
        self.physics.nic.board_id.as_deref().unwrap_or(self.connectx().1)
    }

    pub(super) fn guid(&self) -> String {
        format!("02fd:0003:{:04x}:{:04x}", self.link.host, self.link.id + 1)
    }

    /// Members of a bond take the first one's address.
    pub(super) fn address(&self) -> String {
        self.members().first().unwrap_or(self).mac(End::Nic)
    }

    /// The ports behind this port's RDMA device.
    pub(super) fn members(&self) -> Vec<Self> {
        self.physics
            .nic
            .bond
            .as_ref()
            .map_or_else(|| vec![*self], |bond| bond_members(&self.call, bond))
    }

    pub(super) fn rdma_is_up(&self) -> bool {
        self.members().iter().any(Self::is_up)
    }

    pub(super) fn is_admin_up(&self) -> bool {
        self.down() != Some(Down::Disabled)
    }

    pub(super) fn card_modes(&self) -> Vec<Mode> {
        let card = self.physics.nic.card_gbps;
        let lane = match card {
            ..=50 => 25,
            51..=100 => 50,
            101..=400 => 100,
            _ => 200,
        };
        MODES
            .into_iter()
            .filter(|&(gbps, lanes, _)| gbps <= card && gbps as usize / lanes <= lane)
            .collect()
    }

    /// Forcing the speed leaves one mode on.
    pub(super) fn enabled_modes(&self) -> Vec<Mode> {
        let running = (self.physics.speed_gbps, self.physics.width);
        let mut modes = self.card_modes();
        modes.retain(|&(gbps, lanes, _)| self.physics.nic.autoneg || (gbps, lanes) == running);
        modes
    }

    pub(super) fn cable_modes(&self) -> Vec<Mode> {
        let (cable, cable_lanes) = (self.physics.cable_gbps as usize, self.physics.cable_lanes);
        let fits = |&(gbps, lanes, _): &Mode| {
            lanes <= cable_lanes && gbps as usize * cable_lanes == cable * lanes
        };
        MODES.into_iter().filter(|mode| self.has_module() && fits(mode)).collect()
    }

    pub(super) fn has_module(&self) -> bool {
        self.down() != Some(Down::Unplugged) && !self.is_virtual()
    }

    /// The SFF-8024 identifier and its name.
    pub(super) fn form_factor(&self) -> (u8, &'static str) {
        match (self.physics.cable_lanes, self.physics.cable_gbps) {
            (1, _) => (0x03, "SFP"),
            (_, ..=200) => (0x11, "QSFP28"),
            _ => (0x19, "OSFP"),
        }
    }
}
