//! Exit statuses, which scripts depend on.

use diagnose::Signature;
use record::{Record, RetestOutcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    Fault = 1,
    Usage = 2,
    Inconclusive = 3,
    CouldNotRun = 4,
    /// As a shell reports SIGINT.
    Interrupted = 130,
}

impl Exit {
    /// That of the latest retest, or of the verdict where there has been none.
    pub fn of_record(record: &Record) -> Self {
        let retest = record.latest_retest().and_then(|(_, round)| round.outcome);
        retest.map_or(record.verdict.signature.into(), Self::from)
    }
}

impl From<Signature> for Exit {
    fn from(signature: Signature) -> Self {
        match signature {
            Signature::NoFaultFound => Self::Done,
            Signature::Inconclusive => Self::Inconclusive,
            Signature::SignalIntegrity
            | Signature::Congestion
            | Signature::Configuration
            | Signature::Host => Self::Fault,
        }
    }
}

impl From<RetestOutcome> for Exit {
    fn from(outcome: RetestOutcome) -> Self {
        match outcome {
            RetestOutcome::Fixed => Self::Done,
            RetestOutcome::NotFixed => Self::Fault,
            RetestOutcome::CannotTell => Self::Inconclusive,
        }
    }
}
