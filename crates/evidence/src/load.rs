//! What the operator's own load said of itself. Its command line and other output are not kept.

use basics::Gbps;

use crate::job::Correlation;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoadReport {
    pub exit_status: Option<i32>,
    pub logs: Option<Box<Correlation>>,
    pub stream_gbps: Option<Gbps>,
}
