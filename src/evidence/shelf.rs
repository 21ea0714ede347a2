//! Keeps raw output in an unnamed file while only its readings are needed.

use std::fs::File;
use std::io::{self, IoSlice};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use serde::ser::Error;
use serde::{Serialize, Serializer};

use super::Capture;
use crate::parallel;

const IN_ONE_WRITE: usize = 256;

#[derive(Debug, Clone)]
pub struct Shelf(Arc<Space>);

#[derive(Debug)]
struct Space {
    file: File,
    used: AtomicU64,
}

/// Where a capture's stdout is.
#[derive(Debug, Clone)]
pub struct Slot {
    shelf: Shelf,
    offset: u64,
    length: usize,
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shelf.0, &other.shelf.0) && self.offset == other.offset
    }
}

impl Shelf {
    /// None where there is no room for temporary files. Output then stays in memory.
    pub fn open() -> Option<Self> {
        let file = tempfile::tempfile().ok()?;
        Some(Self(Arc::new(Space { file, used: AtomicU64::new(0) })))
    }

    /// Takes the captures' stdout out of memory, unless the disk is full.
    pub fn put<'a>(&self, captures: impl IntoIterator<Item = &'a mut Capture>) {
        let (old, mut new): (Vec<_>, Vec<_>) =
            captures.into_iter().partition(|it| it.shelved.is_some());
        for capture in old {
            capture.stdout = String::new();
        }
        for batch in new.chunks_mut(IN_ONE_WRITE) {
            let texts: Vec<_> = batch.iter().map(|it| IoSlice::new(it.stdout.as_bytes())).collect();
            let bytes: usize = texts.iter().map(|text| text.len()).sum();
            let mut offset = self.0.used.fetch_add(bytes as u64, Ordering::Relaxed);
            if rustix::io::pwritev(&self.0.file, &texts, offset) != Ok(bytes) {
                return;
            }
            for capture in batch {
                let length = std::mem::take(&mut capture.stdout).len();
                capture.shelved = Some(Slot { shelf: self.clone(), offset, length });
                offset += length as u64;
            }
        }
    }
}

impl Capture {
    /// Brings back stdout, if it is on a shelf.
    pub fn restore(&mut self) -> anyhow::Result<()> {
        let Some(slot) = self.shelved.as_ref().filter(|_| self.stdout.is_empty()) else {
            return Ok(());
        };
        let mut bytes = vec![0; slot.length];
        let read = slot.shelf.0.file.read_exact_at(&mut bytes, slot.offset);
        self.stdout = read
            .and_then(|()| String::from_utf8(bytes).map_err(io::Error::other))
            .context("cannot read back a temporary file; check the disk under TMPDIR")?;
        Ok(())
    }

    /// Whether the last lines of stdout hold this text, wherever stdout is kept.
    pub fn closes_with(&self, mark: &str) -> bool {
        const LAST_LINES: usize = 8;
        let closes =
            |stdout: &str| stdout.lines().rev().take(LAST_LINES).any(|it| it.contains(mark));
        if self.shelved.is_none() {
            return closes(&self.stdout);
        }
        let mut whole = self.clone();
        whole.restore().is_ok() && closes(&whole.stdout)
    }
}

/// Serialises captures whole, each one off its shelf only for that moment.
pub(super) fn with_their_output<S: Serializer>(
    captures: &[Capture],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    parallel::rows(&captures.iter().map(Whole).collect::<Vec<_>>(), serializer)
}

struct Whole<'a>(&'a Capture);

impl Serialize for Whole<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.shelved.is_none() {
            return self.0.serialize(serializer);
        }
        let mut capture = self.0.clone();
        capture.restore().map_err(|error| S::Error::custom(format!("{error:#}")))?;
        capture.serialize(serializer)
    }
}
