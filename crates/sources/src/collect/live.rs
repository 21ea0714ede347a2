//! Real devices, each behind one connection that stays open across the window.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use evidence::{ConnectError, ConnectErrorKind};
use transport::{Connector, Session};

use super::{Batch, Fleet, Reply};

/// How soon a wait notices the stop flag.
const POLL_EVERY: Duration = Duration::from_millis(50);
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(1);

pub struct LiveFleet {
    // Before the connector, so that sessions close ahead of the bastions that carry them.
    idle: IdleSessions,
    connector: Connector,
    stop: Arc<AtomicBool>,
    made: Instant,
    /// Hears how many of an exchange's devices have answered, and of how many.
    pub on_reply: Box<dyn Fn(usize, usize)>,
}

/// The connections on which no command is running.
struct IdleSessions {
    by_device: HashMap<String, Session>,
    kept_alive: Instant,
}

impl IdleSessions {
    fn keep_alive(&mut self) {
        if self.kept_alive.elapsed() >= KEEP_ALIVE_EVERY {
            self.by_device.values_mut().for_each(Session::keep_alive);
            self.kept_alive = Instant::now();
        }
    }
}

impl LiveFleet {
    /// Setting `stop` ends whatever is running, and keeps what was complete.
    pub fn new(connector: Connector, stop: Arc<AtomicBool>) -> Self {
        let made = Instant::now();
        let idle = IdleSessions { by_device: HashMap::new(), kept_alive: made };
        Self { idle, connector, stop, made, on_reply: Box::new(|_, _| {}) }
    }

    /// For work outside the fleet that must end with it.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.stop)
    }
}

impl Fleet for LiveFleet {
    /// A batch has a thread while it runs, since it only waits.
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let mut replies = vec![Reply::default(); batches.len()];
        let (connector, stop, mut answered) = (&self.connector, &*self.stop, 0);
        std::thread::scope(|scope| {
            let (sender, served) = mpsc::channel();
            for (position, batch) in batches.iter().enumerate() {
                let (sender, session) = (sender.clone(), self.idle.by_device.remove(&batch.device));
                let work =
                    move || sender.send((position, serve(batch, session, connector, stop))).ok();
                if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, work) {
                    replies[position].failure =
                        Some(ConnectError::no_thread(&batch.device, &error));
                }
            }
            drop(sender);
            loop {
                match served.recv_timeout(KEEP_ALIVE_EVERY) {
                    Ok((position, (session, reply))) => {
                        let device = batches[position].device.clone();
                        self.idle.by_device.extend(session.map(|session| (device, session)));
                        (replies[position], answered) = (reply, answered + 1);
                        (self.on_reply)(answered, batches.len());
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                self.idle.keep_alive();
            }
        });
        replies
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

    fn forget(&mut self, device: &str) {
        self.idle.by_device.remove(device);
    }

    fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

fn serve(
    batch: &Batch,
    session: Option<Session>,
    connector: &Connector,
    stop: &AtomicBool,
) -> (Option<Session>, Reply) {
    match session.map_or_else(|| connect(batch, connector, stop), Ok) {
        Ok(mut session) => {
            let outputs = session.run(&batch.jobs, batch.pace, stop);
            let (route, failure) = (Some(session.route().clone()), session.lost().cloned());
            (Some(session), Reply { outputs, route, failure })
        }
        Err(failure) => (None, Reply { failure, ..Reply::default() }),
    }
}

/// Moves on to another spelling of the name only while no login has been tried.
fn connect(
    batch: &Batch,
    connector: &Connector,
    stop: &AtomicBool,
) -> Result<Session, Option<ConnectError>> {
    let mut reported: Option<ConnectError> = None;
    for endpoint in &batch.endpoints {
        match connector.connect_unless_stopped(endpoint, stop).ok_or(None)? {
            Ok(session) => return Ok(session),
            Err(error) if error.kind == ConnectErrorKind::UnknownHostKey => {
                reported = reported.or(Some(error));
            }
            Err(error) if error.kind == ConnectErrorKind::Unreachable => reported = Some(error),
            Err(error) => return Err(Some(error)),
        }
    }
    Err(reported)
}
