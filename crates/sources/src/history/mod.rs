//! A window in the past, from Prometheus. Raw samples are fetched, and subtracted by the usual rules.
//!
//! `directory` finds a device's series, and `server` fetches them. `track` gives them this tool's
//! names, `ports` joins them, and `absence` reads what is missing. `scrapes` turns them into captures.

mod absence;
mod directory;
mod host;
mod pages;
mod ports;
mod recorded;
mod scrapes;
mod series;
mod server;
mod track;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use basics::hinted;
use chrono::TimeDelta;
use diagnose::Assessment;
use directory::{Directory, FEW_SCRAPES};
use evidence::{
    Cable, Coverage, Evidence, Gap, GapKind, Inventory, Ledger, Past, Place, Question, Survey,
    port_key, same_device,
};
use fabric_doctor_parsers::Family;
use host::HostSamples;
pub use pages::Pages;
use rayon::prelude::*;
pub use recorded::{Recorded, RecordedSign};
use runbooks::Runbooks;
use scrapes::Choice;
use series::{Millis, Span};
use server::Selector;
pub use server::Server;
use track::Candidates;

use crate::sweep::{OnDeviceDone, of_one_device, shortlisted};

pub const LONGEST_WINDOW: TimeDelta = TimeDelta::days(7);
const HOUR: Millis = 3_600_000;
/// What a fault is compared with.
const HOURS_BEFORE: Millis = 3 * HOUR;
/// So many hosts' samples of one hour are fetched together.
const HOSTS_AT_ONCE: Millis = 16;
const QUERIES_AT_ONCE: usize = 4;

pub struct History<'a> {
    server: &'a Server,
    runbooks: &'a Runbooks,
    /// The site's, with the cables that an exporter knows of.
    inventory: Inventory,
    directory: Directory<'a>,
}

fn span_of(past: Past) -> Span {
    Span { from: past.from.timestamp_millis(), to: past.to.timestamp_millis() }
}

fn choice_for(question: &Question) -> Result<Choice> {
    let window = span_of(question.past.context("no window in the past was named")?);
    Ok(Choice { window, starts_inside: question.retest_of.is_some(), is_for_a_record: true })
}

impl<'a> History<'a> {
    /// Asks what the server holds of that time.
    pub fn open(
        server: &'a Server,
        past: Past,
        mut inventory: Inventory,
        runbooks: &'a Runbooks,
    ) -> Result<Self> {
        let Span { from, to } = span_of(past);
        let directory =
            Directory::read(server, Span { from: from - FEW_SCRAPES, to }, &inventory, runbooks)?;
        let planned: std::collections::BTreeSet<_> =
            inventory.cable.iter().map(|it| evidence::device_key(&it.host)).collect();
        inventory.cable.extend(
            directory
                .cables
                .iter()
                .filter(|it| !planned.contains(&evidence::device_key(&it.host)))
                .cloned(),
        );
        Ok(Self { server, runbooks, inventory, directory })
    }

    fn blank(&self, question: Question) -> Evidence {
        Evidence {
            question,
            inventory: self.inventory.clone(),
            limits: self.runbooks.limits.clone(),
            ..Evidence::default()
        }
    }

    /// A round on the hosts that the question names, with its baseline hosts and its switch port.
    pub fn investigate(&self, question: Question) -> Result<Ledger> {
        let mut ledger = Ledger::new(self.blank(question));
        self.add_to(&mut ledger)?;
        Ok(ledger)
    }

    /// The same, beside whatever the ledger holds.
    pub fn add_to(&self, ledger: &mut Ledger) -> Result<()> {
        let (question, whole) =
            (ledger.evidence().question.clone(), choice_for(&ledger.evidence().question)?);
        let hosts = basics::distinct(ledger.evidence().named_hosts().map(String::as_str));
        let all = self.fetch(if hosts.is_empty() { &[""] } else { &hosts }, &question, whole)?;
        if let Some(gap) =
            all[0].gaps.first().filter(|_| !all.iter().any(|it| it.has_any_in(whole.window)))
        {
            bail!(hinted(&gap.why, &gap.how));
        }
        for host in all {
            let is_the_first = question.host.as_ref().is_none_or(|first| *first == host.name);
            let own = if is_the_first {
                question.clone()
            } else {
                Question {
                    host: Some(host.name.clone()),
                    past: question.past,
                    ..Question::default()
                }
            };
            let alone =
                Question { more_hosts: Vec::new(), baseline_hosts: Vec::new(), peer: None, ..own };
            let (window, ..) = host.judge(&self.blank(alone), whole, self.runbooks);
            host.enter(ledger, Choice { window, ..whole });
        }
        Ok(())
    }

    /// Every host in brief, then the suspects in full.
    pub fn sweep(
        &self,
        question: Question,
        earlier: Option<&Survey>,
        tally: OnDeviceDone<'_>,
    ) -> Result<Ledger> {
        let (whole, blank) = (choice_for(&question)?, self.blank(question));
        let episodes = Mutex::new(BTreeMap::new());
        let survey = |host: &HostSamples, own: &Evidence, choice| {
            let (window, ledger, assessment) = host.judge(own, choice, self.runbooks);
            if let Ok(mut all) = episodes.lock() {
                all.insert(host.name.clone(), window);
            }
            tally(blank.question.swept.len());
            assessment.survey(&ledger, self.runbooks)
        };
        let devices = self.each_host(&blank, whole, survey)?;
        let episodes = episodes.into_inner().unwrap_or_default();
        let question = blank.question.clone();
        let mut in_full = |name: &str| {
            let Some(&window) = episodes.get(name) else { return Ok(None) };
            let mut ledger = Ledger::default();
            self.fetch(&[name], &question, whole)?
                .iter()
                .for_each(|it| it.enter(&mut ledger, Choice { window, ..whole }));
            Ok(Some(ledger.into_evidence()))
        };
        shortlisted(blank, devices, earlier, self.runbooks, &mut in_full)
    }

    /// What each host's links measured over a window, in brief.
    pub fn measure(&self, hosts: &[String], past: Past) -> Result<Vec<Assessment>> {
        let blank =
            self.blank(Question { swept: hosts.to_vec(), past: Some(past), ..Question::default() });
        self.each_host(&blank, choice_for(&blank.question)?, |host, own, choice| {
            let mut ledger = Ledger::new(own.clone());
            host.enter(&mut ledger, choice);
            crate::judge::assess(&ledger, self.runbooks)
        })
    }

    fn each_host<T: Send>(
        &self,
        blank: &Evidence,
        whole: Choice,
        work: impl Fn(&HostSamples, &Evidence, Choice) -> T + Sync,
    ) -> Result<Vec<T>> {
        let choice = Choice { is_for_a_record: false, ..whole };
        let at_once = (HOSTS_AT_ONCE * HOUR / whole.window.length().max(HOUR)).max(1);
        let hosts: Vec<&str> = blank.question.swept.iter().map(String::as_str).collect();
        let of_some = |some: &[&str]| {
            let judge = |host: &HostSamples| {
                let own = of_one_device(
                    Question { host: Some(host.name.clone()), ..Question::default() },
                    blank,
                );
                work(
                    host,
                    &Evidence {
                        coverage: Coverage::Brief(Survey::default()),
                        host_reads: false,
                        ..own
                    },
                    choice,
                )
            };
            Ok(self.fetch(some, &blank.question, choice)?.iter().map(judge).collect::<Vec<_>>())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(QUERIES_AT_ONCE).build()?;
        let at_once = usize::try_from(at_once)?;
        let all: Result<Vec<_>> =
            pool.install(|| hosts.par_chunks(at_once).with_max_len(1).map(of_some).collect());
        Ok(all?.into_iter().flatten().collect())
    }

    /// The far ends of a host's links, as far as anyone has said.
    fn far_ends(&self, host: &str, question: &Question) -> Vec<Place> {
        let end = |it: &Cable| Place { device: it.switch.clone(), port: it.switch_port.clone() };
        let cables = self
            .inventory
            .cable
            .iter()
            .chain(&question.corrections)
            .filter(|it| same_device(&it.host, host));
        let named = question.switch.clone().zip(question.switch_port.clone());
        let named = named.filter(|_| question.host.as_deref().unwrap_or_default() == host);
        cables.map(end).chain(named.map(|(device, port)| Place { device, port })).collect()
    }

    fn fetch(
        &self,
        hosts: &[&str],
        question: &Question,
        choice: Choice,
    ) -> Result<Vec<HostSamples>> {
        let window = choice.window;
        ensure!(window.length() > 0, "the window is empty");
        let before = if choice.has_surroundings() { HOURS_BEFORE } else { FEW_SCRAPES / 2 };
        let span = Span { from: window.from - before, to: window.to + FEW_SCRAPES / 2 };
        let far_ends: Vec<Vec<Place>> =
            hosts.iter().map(|host| self.far_ends(host, question)).collect();
        let switches = basics::distinct(far_ends.iter().flatten().map(|end| end.device.as_str()));
        let (mut found, is_partial) = self.candidates((hosts, &switches), span, choice)?;
        let of_switches: BTreeMap<&str, _> = switches
            .iter()
            .map(|it| (*it, track::one_each(found.remove(*it).unwrap_or_default().into_tracks())))
            .collect();

        let of_host = |(name, ends): (&&str, &Vec<Place>)| {
            let (site, runbooks) = (&self.inventory.prometheus, self.runbooks);
            let (tracks, gaps) =
                ports::settle(name, found.remove(*name).unwrap_or_default(), site, runbooks);
            let shown = ends.first().filter(|_| name.is_empty()).map_or(*name, |end| &end.device);
            let mut host = HostSamples {
                name: shown.to_owned(),
                devices: vec![(shown.to_owned(), tracks)],
                gaps: Vec::new(),
            };
            for (switch, all) in
                of_switches.iter().filter(|it| ends.iter().any(|end| end.device == *it.0))
            {
                let ports: Vec<_> = ends
                    .iter()
                    .filter(|end| end.device == *switch)
                    .map(|end| port_key(&end.port))
                    .collect();
                let own = all.iter().filter(|it| {
                    it.key.port.as_deref().is_some_and(|port| ports.contains(&port_key(port)))
                });
                host.devices.push(((*switch).to_owned(), own.cloned().collect()));
            }
            host.gaps = host.lacks(window, runbooks);
            if host.has_any_in(window) {
                host.gaps.extend(gaps);
                for (device, tracks) in &mut host.devices {
                    host.gaps.extend(absence::interpret(device, tracks, window, runbooks));
                }
            }
            host.gaps.extend(
                is_partial
                    .then(|| Gap::worded(GapKind::Unreadable, shown, "partial", &[], runbooks)),
            );
            host
        };
        Ok(hosts.iter().zip(&far_ends).map(of_host).collect())
    }

    /// One query for each exporter, and whether any answer may be incomplete.
    fn candidates<'n>(
        &self,
        (hosts, switches): (&[&'n str], &[&'n str]),
        span: Span,
        choice: Choice,
    ) -> Result<(BTreeMap<&'n str, Candidates>, bool)> {
        let (mut found, mut is_partial) = (BTreeMap::<_, Candidates>::new(), false);
        for (position, listed) in self.directory.exporters.iter().enumerate() {
            let exporter = listed.exporter;
            let entries =
                listed.names.iter().map(|name| (name.as_str(), exporter.entries_for(name)));
            let entries: BTreeMap<_, _> = entries
                .filter(|(_, it)| choice.is_for_a_record || it.iter().any(|it| !it.0.closer))
                .collect();
            let mut by_label: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
            for device in if exporter.family == Family::Switch { switches } else { hosts } {
                if let Some((label, values)) = self.directory.find(listed, device)? {
                    by_label
                        .entry(label)
                        .or_default()
                        .extend(values.into_iter().map(|it| (it, *device)));
                }
            }
            let names: Vec<&str> = entries.keys().copied().collect();
            for (label, devices) in by_label.iter().filter(|_| !names.is_empty()) {
                let values: Vec<&str> = devices.keys().copied().collect();
                let answer = self
                    .server
                    .samples(Selector { names: &names, label, values: &values }, span)?;
                is_partial |= answer.is_partial;
                for series in answer.series {
                    let device = series.label(label).and_then(|value| devices.get(value));
                    if let Some((device, entries)) = device.zip(entries.get(series.name())) {
                        found.entry(*device).or_default().add(
                            &series,
                            (position, exporter),
                            entries,
                        );
                    }
                }
            }
        }
        Ok((found, is_partial))
    }
}
