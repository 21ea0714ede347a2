//! Bytes that a device cannot guess.

use std::hash::{BuildHasher, RandomState};

/// Drawn from the standard library's hash keys, which the operating system seeds.
pub(super) fn random_bytes<const N: usize>() -> [u8; N] {
    let keys = RandomState::new();
    std::array::from_fn(|index| keys.hash_one(index).to_le_bytes()[0])
}
