//! One node's two snapshots, as it writes them itself.

use std::time::Duration;

use anyhow::bail;
use basics::{Seconds, hinted};
use evidence::{Capture, Contact, Evidence, Inventory, Ledger, Question, Stage, SurveyedDevice};
use runbooks::Runbooks;

use super::{Sweep, visit_until};
use crate::collect::Fleet;
use crate::judge::survey_device;

#[derive(Debug, Clone)]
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

    /// The node judged by itself, which spares a merge the parsing of its output.
    pub fn own_survey(&self) -> SurveyedDevice {
        let ledger = Ledger::new(self.clone().into_evidence(&nothing_given()));
        survey_device(&ledger, Runbooks::built_in())
    }

    pub(super) fn into_evidence(self, whole: &Evidence) -> Evidence {
        let blank = blank_for(&self.host, self.window, whole);
        Evidence { contacts: self.contacts, captures: self.captures, ..blank }
    }
}

/// Whether a merge knows nothing about this host that the host did not know when it judged itself.
pub(super) fn own_survey_holds(
    (host, window): (&str, Seconds),
    whole: &Evidence,
    runbooks: &Runbooks,
) -> bool {
    std::ptr::eq(runbooks, Runbooks::built_in())
        && blank_for(host, window, whole) == blank_for(host, window, &nothing_given())
}

fn nothing_given() -> Evidence {
    Evidence { limits: Runbooks::built_in().limits.clone(), ..Evidence::default() }
}

fn blank_for(host: &str, window: Seconds, whole: &Evidence) -> Evidence {
    let question = Question { host: Some(host.to_owned()), ..Question::default() };
    let mut evidence = super::of_one_device(question, whole);
    evidence.question.window = Some(window);
    evidence
}
