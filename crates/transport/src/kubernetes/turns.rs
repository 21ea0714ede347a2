//! Bounds the kubectls that run at once. Each takes 56 MB.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::link::TICK;
use crate::lock;

pub const AT_ONCE: usize = 20;

#[derive(Default)]
pub(super) struct Turns {
    taken: Mutex<usize>,
    freed: Condvar,
}

pub(crate) struct Turn<'a>(&'a Turns);

impl Turns {
    /// None once `stop` is set.
    pub fn take(&self, stop: &AtomicBool) -> Option<Turn<'_>> {
        let mut taken = lock(&self.taken);
        while *taken >= AT_ONCE {
            if stop.load(Ordering::Relaxed) {
                return None;
            }
            taken = self.freed.wait_timeout(taken, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        *taken += 1;
        Some(Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.taken) -= 1;
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_more_waits_until_another_ends() {
        let (turns, stop) = (Turns::default(), AtomicBool::new(true));
        let mut taken: Vec<_> = std::iter::from_fn(|| turns.take(&stop)).collect();
        assert_eq!(taken.len(), AT_ONCE);
        taken.pop();
        assert!(turns.take(&stop).is_some());
    }
}
