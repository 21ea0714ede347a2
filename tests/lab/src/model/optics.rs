//! Light by lane, and the bit errors that weak light brings.

use super::noise::Seed;
use crate::scenario::{Direction, Medium, Module};

/// What a module reports for no light.
pub(crate) const DARK_DBM: f64 = -40.0;
const USUAL_LOSS_DB: f64 = 1.0;
/// The Q factor at a BER of 2.4e-4.
const Q_AT_SENSITIVITY: f64 = 3.49;

/// One lane of one direction: sent at one end, received at the other.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Light {
    pub tx_dbm: f64,
    pub rx_dbm: f64,
}

impl Light {
    pub fn new(sender: &Module, direction: &Direction, lane: usize) -> Self {
        let tx_dbm = sender.tx_dbm - by_lane(&direction.weak_tx_db, lane).unwrap_or(0.0);
        let loss = USUAL_LOSS_DB + by_lane(&direction.loss_db, lane).unwrap_or(0.0);
        Self { tx_dbm, rx_dbm: tx_dbm - loss }
    }

    /// As the modules report it: their monitors are good to about 10%.
    pub fn measured(self, seed: Seed) -> Self {
        let read = |dbm: f64, key| (dbm + 0.4 * seed.with(key).spread()).max(DARK_DBM);
        Self { tx_dbm: read(self.tx_dbm, 0), rx_dbm: read(self.rx_dbm, 1) }
    }

    /// The lane's own floor, plus receiver noise, against which Q grows with the power.
    pub fn ber(self, receiver: &Module, direction: &Direction, lane: usize, floor: f64) -> f64 {
        let floor = by_lane(&direction.ber, lane).unwrap_or(floor).max(0.0);
        if receiver.medium == Medium::Copper {
            return floor;
        }
        let q = Q_AT_SENSITIVITY * 10_f64.powf((self.rx_dbm - receiver.sensitivity_dbm) / 10.0);
        floor + 0.5 * libm::erfc(q / std::f64::consts::SQRT_2)
    }
}

fn by_lane(values: &[f64], lane: usize) -> Option<f64> {
    match values {
        [every] => Some(*every),
        _ => values.get(lane).copied(),
    }
}
