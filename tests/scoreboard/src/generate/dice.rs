//! Seeded draws.

use std::ops::Range;

#[derive(Debug, Clone)]
pub(crate) struct Dice(fastrand::Rng);

impl Dice {
    /// Each scenario has its own stream, so any one can be drawn alone.
    pub fn new(seed: u64, number: u64) -> Self {
        let stream = fastrand::Rng::with_seed(seed).u64(..) ^ number;
        Self(fastrand::Rng::with_seed(fastrand::Rng::with_seed(stream).u64(..)))
    }

    pub fn fork(&mut self) -> Self {
        Self(self.0.fork())
    }

    pub fn seed(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.0.f64() < share
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.usize(..count)
    }

    pub fn between(&mut self, range: Range<f64>) -> f64 {
        range.start + (range.end - range.start) * self.0.f64()
    }

    /// Every decade of the range is as likely as another.
    pub fn decades(&mut self, range: Range<f64>) -> f64 {
        self.between(range.start.ln()..range.end.ln()).exp()
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a rough count")]
    pub fn count(&mut self, range: Range<f64>) -> u64 {
        self.decades(range) as u64
    }

    /// A choice that is listed twice is twice as likely.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
