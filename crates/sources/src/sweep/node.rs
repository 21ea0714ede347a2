//! One node's two snapshots, as it writes them itself.

use std::time::Duration;

use anyhow::bail;
use basics::{Seconds, hinted};
use evidence::{Capture, Contact, Evidence, Inventory, Question, Stage};
use runbooks::Runbooks;

use super::{Sweep, visit_until};
use crate::collect::Fleet;

#[derive(Debug)]
pub struct NodeCapture {
    pub host: String,
    pub window: Seconds,
    pub contacts: Vec<Contact>,
    pub captures: Vec<Capture>,
}

impl NodeCapture {
    /// Reads this machine as a sweep would, and calls it `host`.
    pub fn take(
        host: &str,
        (window, no_bursts): (Duration, bool),
        deadline: Option<Duration>,
        fleet: &mut dyn Fleet,
    ) -> anyhow::Result<Self> {
        let question = Question {
            swept: vec![host.to_owned()],
            local: true,
            no_bursts,
            window: Some(window.into()),
            ..Question::default()
        };
        let mut sweep = Sweep::new(question, Inventory::default(), Runbooks::built_in(), deadline);
        visit_until(Stage::Map, &mut sweep.visits, fleet);
        sweep.read_window(fleet);
        let Evidence { contacts, captures, .. } = sweep.visits.swap_remove(0).take_evidence()?;
        if captures.is_empty() {
            bail!(hinted("no command could be run on this machine", "check that it has `sh`"));
        }
        Ok(Self { host: host.to_owned(), window: window.into(), contacts, captures })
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
