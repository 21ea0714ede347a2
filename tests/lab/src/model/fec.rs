//! From bit errors by lane to the FEC histogram and the codewords that are lost.

use super::counts::{BINS, Count, Counts};
use super::noise::{Seed, whole};
use crate::scenario::{Direction, Fec};

/// The longest error pattern that is followed, in symbols.
const LONGEST: u16 = 200;

/// A code's shape, after IEEE 802.3 clauses 74, 91 and 119.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Code {
    symbols: u16,
    symbol_bits: u16,
    pub corrects: u16,
    /// Line rate over nominal rate.
    overhead: f64,
}

impl Code {
    pub fn of(fec: Fec) -> Self {
        let (symbols, symbol_bits, corrects, overhead) = match fec {
            Fec::None => (66, 1, 0, 1.03125),
            // It corrects one burst of up to 11 bits in 2112.
            Fec::Firecode => (192, 11, 1, 1.03125),
            Fec::Rs528 => (528, 10, 7, 1.03125),
            Fec::Rs544 => (544, 10, 15, 1.0625),
            Fec::Rs272 => (272, 10, 7, 1.0625),
        };
        Self { symbols, symbol_bits, corrects, overhead }
    }

    fn bits(self) -> f64 {
        f64::from(self.symbols * self.symbol_bits)
    }
}

/// Rates a second at one receiver.
#[derive(Debug, Clone)]
pub(crate) struct Coding {
    line_bits: f64,
    codewords: f64,
    /// By symbols corrected; bin 0 is whatever remains.
    bins: [f64; BINS],
    pub uncorrectable: f64,
    bits_per_uncorrectable: f64,
    lane_shares: Vec<f64>,
}

impl Coding {
    pub fn new(fec: Fec, speed_gbps: u32, lane_ber: &[f64], direction: &Direction) -> Self {
        let code = Code::of(fec);
        let line_bits = f64::from(speed_gbps) * 1e9 * code.overhead;
        let codewords = line_bits / code.bits();
        let lanes = lane_ber.len() as f64;
        let ber = (lane_ber.iter().sum::<f64>() / lanes).min(1e-2);
        let p = -(f64::from(code.symbol_bits) * (-ber).ln_1p()).exp_m1();
        let n = f64::from(code.symbols);
        let longer = 1.0 - 1.0 / direction.burst_symbols.max(1.0);

        let (mut bins, mut uncorrectable, mut lost_bits) = ([0.0; BINS], 0.0, 0.0);
        let mut binomial = codewords * (n * (-p).ln_1p()).exp();
        let singles = binomial * n * p / (1.0 - p);
        let mut bursts = direction.bursts_per_s * (1.0 - longer);
        for symbols in 1..=LONGEST.min(code.symbols) {
            let k = f64::from(symbols);
            binomial *= (n - k + 1.0) / k * p / (1.0 - p);
            let rate = binomial + bursts + singles * direction.tail * tail(symbols, code);
            bursts *= longer;
            if symbols <= code.corrects {
                bins[usize::from(symbols)] = rate;
            } else {
                uncorrectable += rate;
                lost_bits += rate * k;
            }
        }

        let burst_bits = direction.bursts_per_s * direction.burst_symbols;
        let weight = |(lane, ber): (usize, &f64)| {
            let hit = direction.burst_lane.map_or(1.0 / lanes, |hit| f64::from(hit == lane));
            ber * line_bits / lanes + burst_bits * hit
        };
        let weights: Vec<f64> = lane_ber.iter().enumerate().map(weight).collect();
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self {
            line_bits,
            codewords,
            bins,
            uncorrectable,
            bits_per_uncorrectable: (lost_bits / uncorrectable).max(f64::from(code.corrects + 1)),
            lane_shares: weights.iter().map(|weight| weight / total).collect(),
        }
    }

    /// The share of frames of this size that a lost codeword overlaps.
    pub fn frame_loss(&self, frame_bytes: f64) -> f64 {
        let overlapped = 1.0 + frame_bytes * 8.0 * self.codewords / self.line_bits;
        -(-overlapped * self.uncorrectable / self.codewords).exp_m1()
    }

    /// Lane errors are shared out from the histogram, so the two agree as they do on hardware.
    pub fn count(&self, seconds: f64, seed: Seed) -> Counts {
        let mut counts = Counts::default();
        for (bin, (count, rate)) in counts.bins.iter_mut().zip(self.bins).enumerate() {
            *count = seed.with(bin).events(rate * seconds);
        }
        let lost = seed.with(BINS).events(self.uncorrectable * seconds);
        let sound = self.codewords - self.bins.iter().sum::<f64>() - self.uncorrectable;
        counts.bins[0] = whole(sound * seconds);
        counts[Count::LineBits] = whole(self.line_bits * seconds);
        counts[Count::Uncorrectable] = lost;
        counts[Count::EffectiveErrors] = whole(lost as f64 * self.bits_per_uncorrectable);
        let raw = counts.corrected_bits() as f64 + counts[Count::EffectiveErrors] as f64;
        for (lane, share) in counts.lanes.iter_mut().zip(&self.lane_shares) {
            *lane = whole((raw * share).round());
        }
        counts
    }
}

/// Codewords with this many bad symbols for each with one, beyond the binomial. Fitted to a sound
/// 400G DR4 link (test data of yuuki/mlxlink_exporter), whose tail stops well short of the limit.
fn tail(symbols: u16, code: Code) -> f64 {
    match symbols {
        _ if symbols > code.corrects * 2 / 3 => 0.0,
        0 | 1 => 0.0,
        2 => 1.2e-4,
        _ => 3e-6 * 0.3_f64.powi(i32::from(symbols) - 3),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_400g(ber: f64, tail: f64) -> Coding {
        Coding::new(Fec::Rs544, 400, &[ber; 4], &Direction { tail, ..Direction::default() })
    }

    #[test]
    fn random_errors_follow_the_binomial() {
        for (ber, corrected, lost) in
            [(1e-5, 0.053, 2e-34), (1e-4, 0.42, 1.4e-18), (2.4e-4, 0.73, 8.2e-13)]
        {
            let coding = at_400g(ber, 0.0);
            assert!((coding.codewords - 7.8125e7).abs() < 1.0);
            assert!(
                (coding.bins.iter().sum::<f64>() / coding.codewords / corrected - 1.0).abs() < 0.01
            );
            assert!(
                (coding.uncorrectable / coding.codewords / lost - 1.0).abs() < 0.2,
                "{coding:?}"
            );
        }
    }

    #[test]
    fn a_sound_link_has_a_heavy_tail_that_adds_up() {
        let seconds = 300_000.0;
        let counts = at_400g(5e-10, 1.0).count(seconds, Seed(7));
        let observed = counts.bins.iter().sum::<u64>() as f64 * 5440.0 / 425e9;
        assert!((observed / seconds - 1.0).abs() < 1e-4);
        assert!(counts.raw_errors().abs_diff(counts.corrected_bits()) <= 2);
        assert!((counts.raw_errors() as f64 / (425e9 * seconds) / 5e-10 - 1.0).abs() < 0.01);
        assert!(counts.bins[2] > 5000 && counts.bins[4] > 20, "{:?}", counts.bins);
        assert_eq!(counts[Count::Uncorrectable], 0);
    }

    #[test]
    fn bursts_lose_codewords_at_a_low_raw_ber() {
        let direction = Direction { bursts_per_s: 10.0, ..Direction::default() };
        let counts = Coding::new(Fec::Rs544, 400, &[1e-9; 4], &direction).count(60.0, Seed(7));
        assert!(counts[Count::Uncorrectable] > 200);
        assert!(counts.raw_errors() as f64 / (425e9 * 60.0) < 1e-8);
    }
}
