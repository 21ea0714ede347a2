//! Real devices, each behind one connection that stays open across the window.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Batch, Fleet, Reply};
use crate::transport::{ConnectError, ConnectErrorKind, Connector, Ending, Job, Output, Session};

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(1);
const POLL_EVERY: Duration = Duration::from_millis(50);

pub struct SshFleet {
    // Before the connector, so that sessions close ahead of the bastions that carry them.
    sessions: HashMap<String, Session>,
    connector: Connector,
    stop: Arc<AtomicBool>,
    made: Instant,
    kept_alive: Instant,
}

impl SshFleet {
    /// Setting `stop` ends whatever is running, and keeps what was complete.
    pub fn new(connector: Connector, stop: Arc<AtomicBool>) -> Self {
        let now = Instant::now();
        Self { sessions: HashMap::new(), connector, stop, made: now, kept_alive: now }
    }
}

impl Fleet for SshFleet {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let Self { sessions, connector, stop, kept_alive, .. } = self;
        let (connector, stop) = (&*connector, &**stop);
        let mut replies = vec![Reply::default(); batches.len()];
        std::thread::scope(|scope| {
            let (done, finished) = std::sync::mpsc::channel();
            for (position, batch) in batches.iter().enumerate() {
                let (session, done) = (sessions.remove(&batch.device), done.clone());
                scope.spawn(move || {
                    done.send((position, serve(batch, session, connector, stop))).ok()
                });
            }
            drop(done);
            loop {
                match finished.recv_timeout(KEEP_ALIVE_EVERY) {
                    Ok((position, (session, reply))) => {
                        sessions.extend(
                            session.map(|session| (batches[position].device.clone(), session)),
                        );
                        replies[position] = reply;
                    }
                    Err(std::sync::mpsc::RecvTimeoutError::Timeout) => {
                        keep_alive(sessions, kept_alive);
                    }
                    Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => break,
                }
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
            keep_alive(&mut self.sessions, &mut self.kept_alive);
        }
    }

    fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

fn keep_alive(sessions: &mut HashMap<String, Session>, last: &mut Instant) {
    if last.elapsed() >= KEEP_ALIVE_EVERY {
        sessions.values_mut().for_each(Session::keep_alive);
        *last = Instant::now();
    }
}

fn serve(
    batch: &Batch,
    session: Option<Session>,
    connector: &Connector,
    stop: &AtomicBool,
) -> (Option<Session>, Reply) {
    let mut session = match session.map_or_else(|| connect(batch, connector), Ok) {
        Ok(session) => session,
        Err(failure) => return (None, Reply { failure, ..Reply::default() }),
    };
    let mut run = |jobs: &[Job]| {
        if batch.scripted { session.run_batch(jobs, stop) } else { session.run_each(jobs, stop) }
    };
    let mut outputs: Vec<Option<Output>> = Vec::new();
    for jobs in batch.jobs.chunks(if batch.gentle { 1 } else { batch.jobs.len().max(1) }) {
        outputs.extend(run(jobs));
        if outputs
            .last()
            .and_then(Option::as_ref)
            .is_none_or(|output| output.ending == Ending::TimedOut)
        {
            break;
        }
    }
    let reply =
        Reply { outputs, route: Some(session.route().clone()), failure: session.lost().cloned() };
    (Some(session), reply)
}

/// Moves on to another spelling of the name only while no login has been tried.
fn connect(batch: &Batch, connector: &Connector) -> Result<Session, Option<ConnectError>> {
    let mut reported: Option<ConnectError> = None;
    for address in &batch.addresses {
        match connector.connect(address) {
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
