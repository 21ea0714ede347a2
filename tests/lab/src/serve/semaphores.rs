//! Each adapter's firmware semaphore, which mlxlink and mstlink hold for as long as they run.

use std::collections::BTreeSet;

/// A device, and a PCI address less its function.
pub(super) type Adapter = (String, String);

#[derive(Debug, Default)]
pub(super) struct Semaphores {
    held: BTreeSet<Adapter>,
    /// What a careful client never causes.
    pub mishaps: Vec<String>,
}

impl Semaphores {
    pub fn take(&mut self, adapter: &Adapter) {
        if !self.held.insert(adapter.clone()) {
            self.mishaps
                .push(format!("{}: a second firmware tool ran on {}", adapter.0, adapter.1));
        }
    }

    /// A tool that is killed never frees it.
    pub fn leave(&mut self, adapter: &Adapter, was_killed: bool) {
        if !was_killed {
            self.held.remove(adapter);
        } else if self.held.contains(adapter) {
            self.mishaps.push(format!("{}: the semaphore of {} is stuck", adapter.0, adapter.1));
        }
    }

    pub fn reset(&mut self) {
        self.held.clear();
    }
}

pub(super) fn semaphore_taken_by(argv: &[String]) -> Option<&str> {
    let mut words = argv.iter().skip_while(|word| !matches!(word.as_str(), "mlxlink" | "mstlink"));
    words.find(|word| *word == "-d")?;
    words.next()?.split('.').next()
}
