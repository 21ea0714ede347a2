//! A table that stops growing at a limit, and remembers that it did.

use std::collections::BTreeMap;
use std::ops::Deref;

/// Ordered, so that the same logs always give the same answer.
pub(super) struct Bounded<K, V, const LIMIT: usize> {
    entries: BTreeMap<K, V>,
    overflowed: bool,
}

impl<K, V, const LIMIT: usize> Default for Bounded<K, V, LIMIT> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), overflowed: false }
    }
}

impl<K: Ord, V, const LIMIT: usize> Bounded<K, V, LIMIT> {
    /// The entry, made if there is room for it.
    pub fn entry_or(&mut self, key: K, make: impl FnOnce() -> V) -> Option<&mut V> {
        if self.entries.len() >= LIMIT && !self.entries.contains_key(&key) {
            self.overflowed = true;
            return None;
        }
        Some(self.entries.entry(key).or_insert_with(make))
    }

    pub fn entry(&mut self, key: K) -> Option<&mut V>
    where
        V: Default,
    {
        self.entry_or(key, V::default)
    }

    /// A sentence for the record, if some `things` were dropped.
    pub fn overflow(&self, things: &str) -> Option<String> {
        self.overflowed.then(|| format!("only the first {LIMIT} {things} were kept"))
    }
}

impl<K, V, const LIMIT: usize> Deref for Bounded<K, V, LIMIT> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}
