//! Real devices, each behind one connection that stays open across the window.

mod idle;
mod serve;
mod switchboard;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use self::idle::IdleSessions;
use super::{Batch, Conversation, Fleet, Reply, Step};
use crate::transport::Connector;

/// How soon a wait notices the stop flag.
const POLL_EVERY: Duration = Duration::from_millis(50);

pub struct SshFleet {
    // Before the connector, so that sessions close ahead of the bastions that carry them.
    idle: IdleSessions,
    connector: Connector,
    stop: Arc<AtomicBool>,
    made: Instant,
}

impl SshFleet {
    /// Setting `stop` ends whatever is running, and keeps what was complete.
    pub fn new(connector: Connector, stop: Arc<AtomicBool>) -> Self {
        Self { idle: IdleSessions::new(), connector, stop, made: Instant::now() }
    }

    /// For work outside the fleet that must end with it.
    pub(crate) fn stop_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.stop)
    }
}

impl Fleet for SshFleet {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let mut errands: Vec<_> =
            batches.iter().map(|batch| Errand { batch, reply: None }).collect();
        let mut conversations: Vec<&mut dyn Conversation> =
            errands.iter_mut().map(|errand| errand as _).collect();
        self.converse(&mut conversations);
        errands.into_iter().map(|errand| errand.reply.unwrap_or_default()).collect()
    }

    fn elapsed(&self) -> Duration {
        self.made.elapsed()
    }

    fn wait(&mut self, time: Duration) {
        let started = Instant::now();
        while let Some(left) =
            time.checked_sub(started.elapsed()).filter(|_| !self.is_interrupted())
        {
            std::thread::sleep(left.min(POLL_EVERY));
            self.idle.keep_alive();
        }
    }

    fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn converse(&mut self, conversations: &mut [&mut dyn Conversation]) {
        switchboard::converse(self, conversations);
    }
}

/// A conversation of one batch.
struct Errand<'a> {
    batch: &'a Batch,
    reply: Option<Reply>,
}

impl Conversation for Errand<'_> {
    fn next(&mut self, reply: Option<Reply>, _now: Duration) -> Step {
        self.reply = reply;
        if self.reply.is_some() { Step::Done } else { Step::Run(self.batch.clone()) }
    }
}
