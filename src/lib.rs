//! Finds the failing layer behind a slow collective on a GPU cluster network.
//!
//! This is the command line and its reports. The interfaces to build on are the `fabric-doctor`
//! command, its JSON record, and the `fabric-doctor-parsers` crate.

mod cli;
mod report;

pub use cli::{run, run_with};
pub use report::rules_manual;
