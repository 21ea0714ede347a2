//! Keeps a sweep's raw output in an unnamed file while it is not needed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use basics::hinted;

pub struct SpillFile {
    /// None where there is no room for temporary files. Output then stays in memory.
    file: Option<File>,
    used: AtomicU64,
}

/// An offset and a length.
pub(super) type Extent = (u64, usize);

impl SpillFile {
    pub fn open() -> Self {
        Self { file: tempfile::tempfile().ok(), used: AtomicU64::new(0) }
    }

    /// None when the disk is full.
    pub(super) fn put(&self, text: &str) -> Option<Extent> {
        let offset = self.used.fetch_add(text.len() as u64, Ordering::Relaxed);
        self.file.as_ref()?.write_all_at(text.as_bytes(), offset).ok()?;
        Some((offset, text.len()))
    }

    pub(super) fn get(&self, (offset, length): Extent) -> anyhow::Result<String> {
        let mut bytes = vec![0; length];
        let read = self.file.as_ref().and_then(|it| it.read_exact_at(&mut bytes, offset).ok());
        read.and_then(|()| String::from_utf8(bytes).ok())
            .context(hinted("cannot read back a temporary file", "check the disk under TMPDIR"))
    }
}
