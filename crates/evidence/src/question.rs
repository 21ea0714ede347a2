//! What the operator asked and answered.

use basics::{Seconds, age_in};
use chrono::{DateTime, TimeDelta, Utc};
use runbooks::{Hypothesis, RuleId};

use super::dated;
use crate::inventory::Cable;
use crate::job::{Correlation, JobPod, LoggedFigure, SlurmJob};

#[derive(Debug, Clone, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Question {
    pub host: Option<String>,
    pub more_hosts: Vec<String>,
    pub local: bool,
    pub devices: Vec<String>,
    pub switch: Option<String>,
    pub switch_port: Option<String>,
    pub baseline_hosts: Vec<String>,
    pub peer: Option<String>,
    pub swept: Vec<String>,
    pub via: Option<Via>,
    pub past: Option<Past>,
    pub qualify: bool,
    pub traffic: Option<crate::TrafficSettings>,
    pub follow: bool,
    pub buffer_peaks: bool,
    pub no_bursts: bool,
    pub corrections: Vec<Cable>,
    pub only: Vec<Hypothesis>,
    pub window: Option<Seconds>,
    pub symptom: Symptom,
    pub retest_of: Option<Vec<RuleId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Slurm,
    Files,
    Kubernetes,
}

/// A window that is read from Prometheus.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Past {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    pub job_failed_at: Option<DateTime<Utc>>,
}

/// What is slow, by how much, and since when.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Symptom {
    pub text: Option<String>,
    pub job: Option<String>,
    pub rank: Option<u32>,
    pub phase: Option<String>,
    pub since: Option<String>,
    pub recent_changes: Vec<String>,
    pub ticket: Option<String>,
    pub figure: Option<LoggedFigure>,
    pub began_at: Option<DateTime<Utc>>,
    pub logs: Option<Box<Correlation>>,
    pub slurm: Option<SlurmJob>,
    pub pods: Vec<JobPod>,
}

impl Symptom {
    pub fn updated(self, news: Self) -> Self {
        Self {
            text: news.text.or(self.text),
            job: news.job.or(self.job),
            rank: news.rank.or(self.rank),
            phase: news.phase.or(self.phase),
            // New words that cannot be dated must not take the date of the old ones.
            began_at: news.began_at.or(self.began_at.filter(|_| news.since.is_none())),
            since: news.since.or(self.since),
            ticket: news.ticket.or(self.ticket),
            figure: news.figure.or(self.figure),
            logs: news.logs.or(self.logs),
            slurm: news.slurm.or(self.slurm),
            pods: if news.pods.is_empty() { self.pods } else { news.pods },
            recent_changes: [self.recent_changes, news.recent_changes].concat(),
        }
    }

    /// With no start to go by, the kernel's log is read this far back. This tool's own figure.
    pub const LEAST_REACH: Seconds = Seconds(3600.0);

    /// With a start that is not known, or only guessed from a job's, the log counts this far back.
    pub const WIDE_REACH: Seconds = Seconds(7.0 * Seconds::DAY.0);
    const CAUSE_TO_SYMPTOM_S: f64 = 600.0;

    /// How long before `now` something may have happened and still bear on the symptom.
    pub fn reach(&self, now: DateTime<Utc>) -> Seconds {
        let age = self.began_at.map_or(0.0, |began| (now - began).as_seconds_f64());
        let reach = (age + Self::CAUSE_TO_SYMPTOM_S).max(Self::LEAST_REACH.0);
        let runs_on = self.slurm.as_ref().is_some_and(|job| job.ended.is_none())
            || !self.pods.is_empty() && self.pods.iter().all(|pod| pod.failed_at.is_none());
        Seconds(match () {
            () if self.is_undated() => reach.max(Self::WIDE_REACH.0),
            () if self.since.is_none() && runs_on => reach.min(Self::WIDE_REACH.0),
            () => reach,
        })
    }

    /// The reach in pasted output. `logged_until` is the time of its log's last line, if it has one.
    pub fn reach_in_a_paste(&self, logged_until: Option<DateTime<Utc>>) -> Seconds {
        let stated = self.since.as_deref().and_then(age_in).map(|age| age.as_secs_f64());
        let by_the_log = logged_until.map(|end| self.reach(end).0);
        let stated = stated.map(|age| age + Self::CAUSE_TO_SYMPTOM_S);
        Seconds(match stated.into_iter().chain(by_the_log).reduce(f64::max) {
            Some(reach) => reach.max(Self::LEAST_REACH.0),
            None if self.since.is_some() => Self::WIDE_REACH.0,
            None => Self::LEAST_REACH.0,
        })
    }

    /// The operator said when it began, in words that name no time. Logs or Slurm may give one.
    pub fn is_undated(&self) -> bool {
        // Whether words name a time does not depend on the day, so any late one will do.
        let late = DateTime::UNIX_EPOCH + TimeDelta::days(1_000_000);
        let is_unreadable =
            |words: &String| self.began_at.is_none() || dated(words, &late).is_none();
        self.since.as_ref().is_some_and(is_unreadable)
    }

    pub fn pods_on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a JobPod> {
        self.pods.iter().filter(move |pod| pod.node == node)
    }

    /// Whether something is said to be wrong. A job id or a ticket alone says no such thing.
    pub fn is_reported(&self) -> bool {
        self.text.as_ref().is_some_and(|text| !text.trim().is_empty()) || self.rank.is_some()
    }
}

impl Question {
    /// How long before `now` a logged event still counts. For a qualification that is since the
    /// repair, and otherwise a day, which is this tool's own figure.
    pub fn reach(&self, now: DateTime<Utc>) -> Seconds {
        match self.symptom.began_at {
            _ if !self.qualify => self.symptom.reach(now),
            Some(repaired) => Seconds((now - repaired).as_seconds_f64().max(0.0)),
            None => Seconds::DAY,
        }
    }

    /// The peer, unless it is the host itself.
    pub fn distinct_peer(&self) -> Option<&String> {
        self.peer.as_ref().filter(|peer| self.host.as_ref() != Some(peer))
    }

    /// The hosts that the verdict is about.
    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        self.host.iter().chain(&self.peer).chain(&self.more_hosts)
    }
}
