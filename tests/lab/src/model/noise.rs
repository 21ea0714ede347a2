//! Seeded randomness without state, so that a counter is a pure function of time.

/// Up to this many expected events, each one is drawn; beyond it only their scatter is.
const EXACT_EVENTS: f64 = 16.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Seed(pub u64);

impl Seed {
    /// An independent seed for each `key` (the SplitMix64 finaliser).
    pub fn with(self, key: usize) -> Self {
        let step = (key as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut z = self.0.wrapping_add(step);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }

    /// Uniform in (0, 1).
    fn unit(self) -> f64 {
        ((self.0 >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// Uniform in (-1, 1).
    pub fn spread(self) -> f64 {
        2.0 * self.unit() - 1.0
    }

    /// How many random events have happened by the time that `expected` were due. Never falls.
    pub fn events(self, expected: f64) -> u64 {
        if expected <= 0.0 {
            return 0;
        }
        let (mut count, mut arrival) = (0, -self.with(0).unit().ln());
        while arrival < expected.min(EXACT_EVENTS) {
            count += 1;
            arrival -= self.with(count).unit().ln();
        }
        (count as u64).wrapping_add(whole(self.scattered((expected - EXACT_EVENTS).max(0.0))))
    }

    /// Knots at n² are moved by less than n, so the line through them rises and strays by about
    /// the square root, as a Poisson count does.
    fn scattered(self, expected: f64) -> f64 {
        let n = expected.sqrt().floor();
        let knot =
            |n: f64| n * n + 0.95 * n * Self(self.0 ^ whole(n)).with(usize::MAX - 1).spread();
        knot(n) + (knot(n + 1.0) - knot(n)) * (expected - n * n) / (2.0 * n + 1.0)
    }
}

/// Rounds down into a 64-bit counter, which wraps.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "that is its job")]
pub(crate) fn whole(value: f64) -> u64 {
    value as u128 as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_never_fall() {
        for key in 0..20 {
            let counts = (0..3000).map(|step| Seed(1).with(key).events(1.01_f64.powi(step) - 1.0));
            assert!(counts.is_sorted());
        }
    }

    #[test]
    fn rare_events_are_poisson() {
        let counts: Vec<u64> = (0..10_000).map(|key| Seed(1).with(key).events(2.0)).collect();
        let mean = counts.iter().sum::<u64>() as f64 / 1e4;
        let none = counts.iter().filter(|&&count| count == 0).count() as f64 / 1e4;
        assert!((mean - 2.0).abs() < 0.05, "{mean}");
        assert!((none - (-2.0_f64).exp()).abs() < 0.015, "{none}");
    }
}
