//! What the operator's own load said of itself. Its command line and other output are not kept.

use basics::units::Gbps;

use crate::job::Correlation;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoadReport {
    /// None where it was stopped. A saved benchmark counts as 0.
    pub exit_status: Option<i32>,
    /// Its output, read as a job's logs are.
    pub logs: Option<Box<Correlation>>,
    /// What perftest measured in each direction, with messages large enough to fill a link.
    pub stream_gbps: Option<Gbps>,
}
