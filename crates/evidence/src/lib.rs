//! Everything that a diagnosis rests on. The record keeps it whole, so a verdict can be recomputed.

mod bursts;
mod capture;
mod contact;
mod gap;
pub mod hostlist;
mod intake;
mod inventory;
pub mod job;
mod ledger;
mod load;
mod logs;
mod names;
mod output;
mod problem;
mod question;
mod since;
mod survey;
mod traffic;

use std::sync::Arc;

use basics::{Ber, Seconds, Total};
pub use bursts::{BurstRate, Bursts};
pub use capture::{Capture, CaptureId, LEFT_OUT, Place, Stage};
use chrono::{DateTime, Utc};
pub use contact::{ConnectError, ConnectErrorKind, Contact, Route};
pub use gap::{Gap, GapKind};
pub use intake::{
    Elapsed, Intake, LineStatus, Lines, NicNames, Origin, Passage, Remark, RemarkKind, ToldBy,
    Withheld,
};
pub use inventory::{Cable, DeviceEntry, Expected, Inventory, Monitoring, Scheduler};
pub use ledger::{Entry, Ledger, Report, read};
pub use load::LoadReport;
pub use names::*;
pub use output::{DeviceClock, Ending, Output};
pub use problem::Problem;
pub use question::{Past, Question, Symptom, Via};
use runbooks::Limit;
pub use since::dated;
pub use survey::{
    BriefFinding, Irrelevance, KeptHost, Open, PortLeftOut, Survey, SurveyedDevice, SurveyedPort,
    Tray,
};
pub use traffic::{FlowKind, TestFlow, TestedNic, TrafficSettings, TrafficTest};

/// The format of a journal's list of boots: each boot's first entry, then its last.
pub const JOURNAL_BOOTS: &str = "journal-boots";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Evidence {
    pub question: Question,
    pub coverage: Coverage,
    pub inventory: Inventory,
    pub limits: Vec<Limit>,
    pub earlier_readings: Vec<EarlierReading>,
    pub last_readings: Vec<LastReading>,
    pub unsampled: Vec<Gap>,
    pub contacts: Vec<Contact>,
    pub host_reads: bool,
    pub intake: Intake,
    pub load: Option<LoadReport>,
    /// Shared, since each host of a qualification is judged beside all the flows.
    pub traffic: Option<Arc<TrafficTest>>,
    pub captures: Vec<Capture>,
}

/// How much was asked for, which says what the lack of a reading means.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Coverage {
    /// The whole catalogue. What a listing lacks is not there.
    #[default]
    Full,
    /// The cheap reads of many devices, and the rest only for suspects.
    Brief(Survey),
    /// What someone chose to show. All of it is in question, and what it lacks may be there.
    Excerpt,
}

impl Coverage {
    pub fn is_excerpt(&self) -> bool {
        matches!(self, Self::Excerpt)
    }

    pub fn is_brief(&self) -> bool {
        matches!(self, Self::Brief(_))
    }
}

/// A port's raw BER in an earlier record.
#[derive(Debug, Clone, PartialEq)]
pub struct EarlierReading {
    pub record: String,
    pub taken_at: DateTime<Utc>,
    pub place: Place,
    pub mode: String,
    pub raw_ber: Ber,
}

/// What a port had counted when an earlier record last read it.
#[derive(Debug, Clone, PartialEq)]
pub struct LastReading {
    pub record: String,
    pub taken_at: DateTime<Utc>,
    pub place: Place,
    pub serial: Option<String>,
    pub flaps: FlapCount,
    pub was_at_fault: bool,
}

/// A link's flaps in all, as one tool counts them.
#[derive(Debug, Clone, PartialEq)]
pub struct FlapCount {
    pub total: Total,
    pub source: String,
    pub age: Option<Seconds>,
}

impl Evidence {
    /// It came from Prometheus, and no device was logged in to.
    pub fn is_of_the_past(&self) -> bool {
        self.question.past.is_some() && self.contacts.is_empty()
    }

    /// Only the cheap reads go to every device. A qualification has a survey too, but reads all in full.
    pub fn is_read_in_brief(&self) -> bool {
        self.coverage.is_brief() && !self.question.qualify
    }

    pub fn survey(&self) -> Option<&Survey> {
        if let Coverage::Brief(survey) = &self.coverage { Some(survey) } else { None }
    }

    /// The hosts that the verdict is about, and whose captures are here.
    pub fn subject_hosts(&self) -> impl Iterator<Item = &String> {
        let kept = self.survey().into_iter().flat_map(|survey| &survey.kept).map(|kept| &kept.host);
        self.question.hosts().chain(kept)
    }

    pub fn baseline_hosts(&self) -> impl Iterator<Item = &String> {
        let kept = self.survey().into_iter().flat_map(|survey| &survey.kept);
        self.question.baseline_hosts.iter().chain(kept.flat_map(|kept| &kept.controls))
    }

    pub fn named_hosts(&self) -> impl Iterator<Item = &String> {
        self.subject_hosts().chain(self.baseline_hosts())
    }

    /// It came from files, and not from devices that could be read again.
    pub fn was_saved(&self) -> bool {
        self.coverage.is_excerpt() || self.question.via == Some(Via::Files)
    }

    /// In words, for a Kubernetes node.
    pub fn pods_that_read(&self, node: &str) -> Option<&str> {
        let route = self.contacts.iter().find(|contact| contact.device == node)?.route.as_ref()?;
        (route.transport == "kubernetes").then_some(&route.reason)
    }

    pub fn failure_of(&self, device: &str) -> Option<&ConnectError> {
        self.contacts.iter().find(|contact| contact.device == device)?.failure.as_ref()
    }
}
