//! One node's two snapshots, as it writes them itself.

use std::time::Duration;

use anyhow::bail;
use serde::{Deserialize, Serialize};

use super::Sweep;
use crate::collect::Fleet;
use crate::evidence::{Capture, Contact, Evidence, Question, Stage};
use crate::inventory::Inventory;
use crate::runbook::Runbooks;
use crate::units::Seconds;

/// Raised when a capture can no longer be read the old way.
pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct NodeCapture {
    /// The format's number. It comes first, so that a file is known by its opening.
    pub(super) fabric_doctor_capture: u32,
    pub host: String,
    tool_version: String,
    #[serde(rename = "window_s")]
    pub(super) window: Seconds,
    contacts: Vec<Contact>,
    pub(super) captures: Vec<Capture>,
}

impl NodeCapture {
    /// Reads this machine as a sweep would, and calls it `host`.
    pub fn take(
        host: &str,
        window: Duration,
        deadline: Option<Duration>,
        fleet: &mut dyn Fleet,
    ) -> anyhow::Result<Self> {
        let question = Question {
            swept: vec![host.to_owned()],
            local: true,
            window: Some(window.into()),
            ..Question::default()
        };
        let mut sweep = Sweep::new(question, Inventory::default(), Runbooks::built_in(), deadline);
        sweep.converse(0, fleet, &|_| {});
        sweep.read_window(fleet, &|_| {});
        let Evidence { contacts, captures, .. } = sweep.into_only_host()?;
        if captures.is_empty() {
            bail!("no command could be run on this machine; check that it has `sh`");
        }
        let tool_version = env!("CARGO_PKG_VERSION").to_owned();
        Ok(Self {
            fabric_doctor_capture: FORMAT,
            host: host.to_owned(),
            tool_version,
            window: window.into(),
            contacts,
            captures,
        })
    }

    pub fn has_two_snapshots(&self) -> bool {
        self.captures.iter().any(|capture| capture.stage == Stage::After)
    }

    pub(super) fn into_evidence(self, whole: &Evidence) -> Evidence {
        let mut evidence =
            super::of_one_device(Question { host: Some(self.host), ..Question::default() }, whole);
        evidence.question.window = Some(self.window);
        Evidence { contacts: self.contacts, captures: self.captures, ..evidence }
    }
}
