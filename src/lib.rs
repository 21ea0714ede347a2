//! Finds the failing layer behind a slow collective on a GPU cluster network.
//!
//! This is the library behind the `fabric-doctor` command. The interfaces to build on are that
//! command, its JSON record, and the `fabric-doctor-parsers` crate.

#[macro_use]
extern crate fabric_doctor_parsers;

mod cli;
mod collect;
mod correlate;
mod diagnose;
mod evidence;
mod hostlist;
mod inventory;
mod investigation;
mod judge;
mod lists;
mod names;
mod paste;
mod preflight;
mod record;
mod report;
mod runbook;
mod saved;
mod saved_text;
mod store;
mod sweep;
mod topology;
#[doc(hidden)]
pub mod transport;
mod units;
mod window;

pub use cli::run;

/// For this repository's tests, scoreboard and generators only. It is not a stable interface.
#[doc(hidden)]
pub mod harness {
    pub use crate::cli::run_with;
    pub use crate::collect::{Batch, Fleet, LiveFleet, Reply};
    pub use crate::correlate::{Correlation, SlurmJob};
    pub use crate::diagnose::{Assessment, Confidence, Severity, Signature, Status, rule_ids};
    pub use crate::evidence::{Capture, Evidence, Ledger, Question, Stage, Symptom};
    pub use crate::evidence::{Coverage, Place, Survey, Via};
    pub use crate::inventory::Inventory;
    pub use crate::investigation::Investigation;
    pub use crate::judge::assess;
    pub use crate::record::{
        Comparison, Record, RetestOutcome, Round, RoundKind, Standing, Stored, Trial,
        retest_question, since_the_change, verify, wire,
    };
    pub use crate::report::platforms_manual;
    pub use crate::report::rules_manual;
    pub use crate::runbook::{Hypothesis, Reason, RuleId, Runbooks};
    pub use crate::saved::read_beside_a_live_round;
    pub use crate::sweep::{NodeCapture, Sweep, merge, sweep_through};
    pub use crate::units::Seconds;

    pub mod hostlist {
        pub use crate::hostlist::{compress, expand};
    }
}
