//! When a job communicates: one burst in each of its steps.

use serde::Deserialize;

/// A fault lowers the rate inside the bursts, and leaves their timing alone.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rhythm {
    pub step_s: f64,
    /// The share of each step in which it communicates.
    pub duty: f64,
    /// How far into a step it is when the scenario begins.
    pub phase_s: f64,
}

impl Default for Rhythm {
    fn default() -> Self {
        Self { step_s: 1.0, duty: 1.0, phase_s: 0.0 }
    }
}

impl Rhythm {
    pub(crate) fn burst_s(self) -> f64 {
        self.step_s * self.duty
    }

    /// The seconds spent communicating since the start of the step in which the scenario began.
    pub(crate) fn busy_s(self, now: f64) -> f64 {
        let time = now + self.phase_s;
        let steps = (time / self.step_s).floor();
        steps * self.burst_s() + (time - steps * self.step_s).clamp(0.0, self.burst_s())
    }

    pub(crate) fn is_sending(self, now: f64) -> bool {
        (now + self.phase_s) % self.step_s <= self.burst_s()
    }

    /// The most of any one second that it communicates, nearly.
    pub(crate) fn busiest_second(self) -> f64 {
        self.burst_s().max(self.duty).min(1.0)
    }
}
