//! An error of the RDMA stack, as a job prints it.

use serde::Deserialize;

use crate::Pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RdmaErrors {
    pub error: Vec<RdmaError>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RdmaError {
    pub id: String,
    pub lines: Vec<Pattern>,
    pub unless: Option<Pattern>,
    /// It is no error in a job on one host.
    #[serde(default)]
    pub across_hosts: bool,
    #[serde(default)]
    pub is_a_transfer: bool,
    pub cause: String,
    pub confirm: String,
    pub fix: String,
}
