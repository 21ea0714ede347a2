//! What the operator asked and answered.

use serde::{Deserialize, Serialize};

use crate::inventory::Cable;
use crate::runbook::Hypothesis;
use crate::units::Seconds;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Question {
    pub host: Option<String>,
    /// The host is the machine that ran the investigation.
    pub local: bool,
    /// The NICs under suspicion, by any of their names. With none, all fabric NICs are.
    pub devices: Vec<String>,
    pub switch: Option<String>,
    pub switch_port: Option<String>,
    pub baseline_hosts: Vec<String>,
    /// The host at the other end of the slow traffic.
    pub peer: Option<String>,
    /// All the hosts of a sweep.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// The hosts wrote their own captures, and were not logged in to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// The switches beyond the first are read too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follow: bool,
    /// Buffer peaks may be read where reading resets them.
    pub buffer_peaks: bool,
    /// The operator's corrections to the mapped path.
    pub corrections: Vec<Cable>,
    /// The hypotheses to decide. With none, all four.
    pub only: Vec<Hypothesis>,
    /// The window asked for, or the stated interval between two pasted readings.
    #[serde(rename = "window_s")]
    pub window: Option<Seconds>,
    /// The captures were pasted, not collected.
    pub pasted: bool,
    pub symptom: Symptom,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// `srun`, in the allocation of the symptom's job.
    Slurm,
    /// Files that `capture` wrote.
    Files,
}

/// What is slow, by how much, and since when.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Symptom {
    pub text: Option<String>,
    pub job: Option<String>,
    pub rank: Option<u32>,
    pub phase: Option<String>,
    pub since: Option<String>,
    pub recent_changes: Vec<String>,
    pub ticket: Option<String>,
}

impl Symptom {
    /// Whether something is said to be wrong. A job id or a ticket alone says no such thing.
    pub fn is_reported(&self) -> bool {
        self.text.as_ref().is_some_and(|text| !text.trim().is_empty()) || self.rank.is_some()
    }
}

impl Question {
    pub fn asks_about(&self, hypothesis: Hypothesis) -> bool {
        self.only.is_empty() || self.only.contains(&hypothesis)
    }
}
