//! What the operator's own load said of itself. Its command line and other output are not kept.

use serde::{Deserialize, Serialize};

use crate::correlate::Correlation;
use crate::units::Gbps;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct LoadReport {
    /// None where it was stopped. A saved benchmark counts as 0.
    pub exit_status: Option<i32>,
    /// Its output, read as a job's logs are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logs: Option<Box<Correlation>>,
    /// What perftest measured in each direction, with messages large enough to fill a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream_gbps: Option<Gbps>,
}
