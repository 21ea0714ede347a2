//! A folder for one input, and the command run on it in this process.
#![cfg(feature = "product")]

use std::fs;

use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn holding(name: &str, bytes: &[u8]) -> Self {
        let scratch = Self(TempDir::new().expect("a temporary folder"));
        fs::write(scratch.path(name), bytes).expect("room for the input");
        scratch
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Whether it ran to a result. `@NAME` is a file of this folder.
    pub fn run(&self, line: &str) -> bool {
        let word = |word: &str| word.strip_prefix('@').map_or(word.to_owned(), |it| self.path(it));
        let line = format!("fabric-doctor {line} --store @store --output @output");
        matches!(fabric_doctor::run_with(line.split(' ').map(word)), 0 | 1 | 3)
    }
}
