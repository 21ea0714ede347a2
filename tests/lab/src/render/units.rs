//! Figures and names that several tools print alike.

use super::PortView;
use crate::model::{DARK_DBM, End, Light, Seed};
use crate::scenario::Down;

/// NVIDIA's one-digit BER, in which `15E-255` stands for no errors.
pub(super) fn ber(errors: u64, bits: f64) -> String {
    if errors == 0 || bits <= 0.0 {
        "15E-255".into()
    } else {
        format!("{:.0E}", errors as f64 / bits)
    }
}

pub(super) fn power(dbm: f64) -> String {
    format!("{:.4} mW / {dbm:.2} dBm", 10_f64.powf(dbm / 10.0))
}

/// A 32-bit counter wraps.
pub(super) fn wrap32(count: u64) -> u64 {
    count % (1 << 32)
}

pub(super) fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A locally administered address.
pub(super) fn mac(device: usize, port: usize) -> String {
    format!("02:fd:00:{:02x}:{:02x}:{:02x}", device % 256, port / 256 % 256, port % 256)
}

/// One lane as a module's monitor reads it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Channel {
    pub light: Light,
    pub bias_ma: f64,
}

impl Channel {
    pub const DARK: Self =
        Self { light: Light { tx_dbm: DARK_DBM, rx_dbm: DARK_DBM }, bias_ma: 0.0 };
}

impl PortView<'_> {
    /// Lanes beyond the link's width are switched off.
    pub(super) fn channel(&self, lane: usize) -> Channel {
        if lane >= self.physics.width {
            return Channel::DARK;
        }
        let end = self.call.device.end();
        let unlit = matches!(self.down(), Some(Down::NoSignal | Down::Unplugged | Down::Disabled));
        let rx_dbm = if unlit { DARK_DBM } else { self.physics.towards(end).light[lane].rx_dbm };
        let tx_dbm = self.physics.towards(end.far()).light[lane].tx_dbm;
        let spread = Seed(self.link.id as u64).with(lane).with(end as usize).spread();
        let bias_ma = self.physics.module(end).bias_ma * (1.0 + 0.02 * spread);
        Channel { light: Light { tx_dbm, rx_dbm }, bias_ma }
    }

    pub(super) fn module_part(&self) -> String {
        let usual = || {
            let medium = if self.physics.is_copper() { "CR" } else { "DR" };
            format!("LAB-{}G-{medium}{}", self.physics.cable_gbps, self.physics.cable_lanes)
        };
        self.physics.module(self.call.device.end()).part.clone().unwrap_or_else(usual)
    }

    pub(super) fn module_serial(&self) -> String {
        let end = self.call.device.end();
        let usual = || format!("LAB26{}{:05}", end.pick('N', 'S'), 4100 + self.link.id);
        self.physics.module(end).serial.clone().unwrap_or_else(usual)
    }

    pub(super) fn mac(&self, end: End) -> String {
        mac(self.link.device(end).unwrap_or(255), self.link.id + 1)
    }
}
