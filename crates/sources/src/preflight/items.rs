//! Sorts the gaps of a first reading under login, sudo, tools and switches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use diagnose::topology::{Device, LinkRole, Topology};
use diagnose::{Assessment, EndSummary};
use evidence::{Gap, GapKind};
use fabric_doctor_parsers::Metric;
use runbooks::ALWAYS_THERE;
use runbooks::{Runbooks, SUDO, program_of};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Item {
    pub topic: CheckTopic,
    pub device: String,
    pub status: ItemStatus,
    pub detail: String,
    pub mend: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CheckTopic {
    Cluster,
    Login,
    Nics,
    Sudo,
    Tools,
    Switch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ItemStatus {
    Ok,
    /// An investigation would run, with a gap.
    Limited,
    /// It would not run.
    Failed,
}

pub(super) struct Findings<'a> {
    pub host: &'a str,
    pub user: Option<&'a str>,
    /// On Kubernetes, those that the commands ran in.
    pub pods: Option<&'a str>,
    pub topology: &'a Topology<'a>,
    pub assessment: &'a Assessment,
    pub runbooks: &'a Runbooks,
}

impl Findings<'_> {
    pub fn items(&self) -> Vec<Item> {
        let device = self.topology.device(self.host);
        let is_unread = |gap: &&Gap| {
            gap.kind.is_of_the_whole_device() || device.is_none_or(|it| it.platform.is_none())
        };
        if let Some(gap) = self.gaps_of(self.host).find(is_unread) {
            let (detail, mend) = (gap.why.clone(), Some(gap.how.clone()));
            return vec![Item { detail, mend, ..self.failed(CheckTopic::Login, "no-answer") }];
        }
        let Some(device) = device else { return vec![self.failed(CheckTopic::Login, "no-answer")] };
        let user = self.user.unwrap_or("a user with no name");
        let login = match self.pods {
            Some(pods) => self.sound(
                CheckTopic::Login,
                self.host,
                "pods",
                &[("user", &user), ("pods", &pods)],
            ),
            None => self.sound(CheckTopic::Login, self.host, "login", &[("user", &user)]),
        };
        let first = [login, self.nics(), self.sudo(device)];
        first.into_iter().chain(self.tools(device)).chain(self.switches()).collect()
    }

    fn nics(&self) -> Item {
        let links = self.assessment.links.iter().filter(|link| link.part == LinkRole::Subject);
        let names: Vec<&str> = links.map(|link| link.near.port.as_str()).collect();
        if names.is_empty() {
            return self.failed(CheckTopic::Nics, "no-nic");
        }
        self.sound(CheckTopic::Nics, self.host, "list", &[("list", &names.join(", "))])
    }

    fn sudo(&self, device: &Device<'_>) -> Item {
        let refused: Vec<&Gap> =
            self.gaps_of(self.host).filter(|gap| gap.kind == GapKind::NotPermitted).collect();
        if let Some(first) = refused.first() {
            let what = refused.iter().map(|gap| gap.what.as_str()).collect::<Vec<_>>().join("; ");
            let mend = Some(self.say("sudo-mend", &[]));
            return Item { mend, ..self.limited(CheckTopic::Sudo, first, &what) };
        }
        let is_root = device.facts.number(Metric::HostUserId) == Some(0.0);
        let elevated = programs_that_answered(device, |command| command.starts_with(SUDO));
        let key = match () {
            () if is_root => "root",
            () if elevated.is_empty() => "sudo-unneeded",
            () => "sudo-runs",
        };
        self.sound(CheckTopic::Sudo, self.host, key, &[("list", &elevated)])
    }

    fn tools(&self, device: &Device<'_>) -> Vec<Item> {
        let answered = programs_that_answered(device, |_| true);
        let sound = self.sound(CheckTopic::Tools, self.host, "list", &[("list", &answered)]);
        let is_of_a_tool =
            |gap: &&Gap| gap.kind != GapKind::NotPermitted && gap.kind != GapKind::UnknownFarEnd;
        let lacking = self.gaps_of(self.host).filter(is_of_a_tool);
        let lacking = lacking.map(|gap| self.limited(CheckTopic::Tools, gap, &gap.what));
        (!answered.is_empty()).then_some(sound).into_iter().chain(lacking).collect()
    }

    fn switches(&self) -> Vec<Item> {
        let mut ends: BTreeMap<&str, Vec<&EndSummary>> = BTreeMap::new();
        for far in self.assessment.links.iter().filter_map(|link| link.far.as_ref()) {
            ends.entry(&far.device).or_default().push(far);
        }
        let unknown = self.gaps_of(self.host).filter(|gap| gap.kind == GapKind::UnknownFarEnd);
        let mut items: Vec<Item> = Vec::new();
        for (switch, ends) in ends {
            let read: Vec<&str> =
                ends.iter().filter(|end| end.read).map(|end| end.port.as_str()).collect();
            let platform = ends.iter().find_map(|end| end.platform.as_deref());
            if let Some(platform) = platform.filter(|_| !read.is_empty()) {
                let figures: [(&str, &dyn Display); 3] =
                    [("switch", &switch), ("platform", &platform), ("list", &read.join(", "))];
                items.push(self.sound(CheckTopic::Switch, switch, "switch", &figures));
            }
            items.extend(self.gaps_of(switch).map(|gap| {
                self.limited(CheckTopic::Switch, gap, &format!("{} on {switch}", gap.what))
            }));
        }
        items.extend(unknown.map(|gap| {
            self.limited(
                CheckTopic::Switch,
                gap,
                &format!("{} at {}", gap.what, gap.ports.join(", ")),
            )
        }));
        items
    }

    /// Those that access or a tool would fill. The others come of the window, or of the OS.
    fn gaps_of<'s>(&'s self, device: &'s str) -> impl Iterator<Item = &'s Gap> {
        let gaps = self.assessment.gaps.iter();
        gaps.filter(move |gap| gap.device == device && gap.kind <= GapKind::UnknownFarEnd)
    }

    fn sound(
        &self,
        topic: CheckTopic,
        device: &str,
        key: &str,
        figures: &[(&str, &dyn Display)],
    ) -> Item {
        let (device, detail) = (device.to_owned(), self.say(key, figures));
        Item { topic, device, status: ItemStatus::Ok, detail, mend: None }
    }

    fn limited(&self, topic: CheckTopic, gap: &Gap, what: &str) -> Item {
        let why = gap.why.trim_end_matches('.');
        let item = self.sound(topic, &gap.device, "unread", &[("what", &what), ("why", &why)]);
        Item { status: ItemStatus::Limited, mend: Some(gap.how.clone()), ..item }
    }

    fn failed(&self, topic: CheckTopic, key: &str) -> Item {
        let mend = Some(self.say(&format!("{key}-mend"), &[("host", &self.host)]));
        Item { status: ItemStatus::Failed, mend, ..self.sound(topic, self.host, key, &[]) }
    }

    fn say(&self, key: &str, figures: &[(&str, &dyn Display)]) -> String {
        self.runbooks.say(&format!("preflight.{key}"), figures)
    }
}

fn programs_that_answered(device: &Device<'_>, is_meant: impl Fn(&str) -> bool) -> String {
    let answered = device.entries.iter().filter(|entry| !entry.readings().is_empty());
    let commands = answered.map(|entry| entry.capture.command.as_str()).filter(|it| is_meant(it));
    let programs: BTreeSet<&str> =
        commands.map(program_of).filter(|program| !ALWAYS_THERE.contains(program)).collect();
    Vec::from_iter(programs).join(", ")
}
