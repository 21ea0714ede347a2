//! The physical line: how many bits it moves, and what its FEC can correct.

use basics::{Fec, Gbps, Seconds};

use crate::view::end::End;
use crate::view::subject::Subject;

/// Lanes of this speed and above are PAM4, which always runs RS(544,514) or its low-latency cut.
const SLOWEST_PAM4_LANE: f64 = 50.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct LinkMode {
    pub speed: Option<Gbps>,
    pub width: Option<u16>,
    /// The variant is inferred where a device says only "RS".
    pub fec: Option<Fec>,
}

impl LinkMode {
    pub fn of(subject: Subject<'_>) -> Self {
        let speed = subject.both_ends().find_map(End::speed);
        let width = subject.both_ends().find_map(End::width);
        let stated = subject.end.stated_fec();
        let variant = subject
            .both_ends()
            .filter_map(End::stated_fec)
            .find(|fec| *fec != Fec::Rs && stated.is_none_or(|own| own.agrees_with(*fec)));
        let lane = speed.zip(width).map(|(speed, width)| speed.0 / f64::from(width));
        let is_pam4 = lane
            .map_or(speed.map(|speed| speed.0 >= 200.0).filter(|fast| *fast), |lane| {
                Some(lane >= SLOWEST_PAM4_LANE)
            });
        let inferred = match is_pam4 {
            Some(true) => Some(Fec::Rs544),
            Some(false) if stated == Some(Fec::Rs) => Some(Fec::Rs528),
            _ => stated,
        };
        Self { speed, width, fec: variant.or(inferred) }
    }

    /// Bits on the wire, coding included. An idle link sends them too.
    pub fn bits_in(self, time: Seconds) -> Option<f64> {
        let overhead =
            if matches!(self.fec, Some(Fec::Rs544 | Fec::Rs272)) { 1.0625 } else { 1.03125 };
        Some(self.speed?.bits_in(time) * overhead)
    }

    /// The most symbol errors that one codeword survives.
    pub fn correctable_symbols(self) -> Option<u16> {
        match self.fec? {
            Fec::Rs544 => Some(15),
            Fec::Rs528 | Fec::Rs272 => Some(7),
            Fec::None | Fec::Firecode | Fec::Rs => None,
        }
    }

    /// Speed and FEC, within which BERs can be compared.
    pub fn mode(self) -> Option<String> {
        Some(format!("{} {}", self.speed?, self.fec?))
    }
}
