//! Runs one batch on one device, after logging in if need be.

use std::sync::atomic::AtomicBool;

use crate::collect::{Batch, Reply};
use crate::transport::{ConnectError, ConnectErrorKind, Connector, Ending, Job, Output, Session};

pub(super) fn serve(
    batch: &Batch,
    session: Option<Session>,
    connector: &Connector,
    stop: &AtomicBool,
) -> (Option<Session>, Reply) {
    let mut session = match session.map_or_else(|| connect(batch, connector, stop), Ok) {
        Ok(session) => session,
        Err(failure) => return (None, Reply { failure, ..Reply::default() }),
    };
    let mut run = |jobs: &[Job]| match (batch.scripted, batch.lean) {
        (true, true) => session.run_lean(jobs, stop),
        (true, false) => session.run_batch(jobs, stop),
        (false, _) => session.run_each(jobs, stop),
    };
    let singly = batch.gentle || (batch.lean && !batch.scripted);
    let mut outputs: Vec<Option<Output>> = Vec::new();
    for jobs in batch.jobs.chunks(if singly { 1 } else { batch.jobs.len().max(1) }) {
        outputs.extend(run(jobs));
        if outputs
            .last()
            .and_then(Option::as_ref)
            .is_none_or(|output| output.ending == Ending::TimedOut)
        {
            break;
        }
    }
    outputs.resize(batch.jobs.len(), None);
    let reply =
        Reply { outputs, route: Some(session.route().clone()), failure: session.lost().cloned() };
    (Some(session), reply)
}

/// Moves on to another spelling of the name only while no login has been tried.
fn connect(
    batch: &Batch,
    connector: &Connector,
    stop: &AtomicBool,
) -> Result<Session, Option<ConnectError>> {
    let mut reported: Option<ConnectError> = None;
    for address in &batch.addresses {
        match connector.connect_unless_stopped(address, stop).ok_or(None)? {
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
