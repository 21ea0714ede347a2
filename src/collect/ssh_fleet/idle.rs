//! The connections on which no command is running.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::transport::Session;

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct IdleSessions {
    by_device: HashMap<String, Session>,
    kept_alive: Instant,
}

impl IdleSessions {
    pub fn new() -> Self {
        Self { by_device: HashMap::new(), kept_alive: Instant::now() }
    }

    pub fn take(&mut self, device: &str) -> Option<Session> {
        self.by_device.remove(device)
    }

    pub fn put(&mut self, device: String, session: Option<Session>) {
        self.by_device.extend(session.map(|session| (device, session)));
    }

    /// May be called as often as is convenient.
    pub fn keep_alive(&mut self) {
        if self.kept_alive.elapsed() >= KEEP_ALIVE_EVERY {
            self.by_device.values_mut().for_each(Session::keep_alive);
            self.kept_alive = Instant::now();
        }
    }
}
