//! Takes one round through mapping and both snapshots, saving the record after each step.

use chrono::{DateTime, Utc};
use diagnose::topology::LinkRole;
use diagnose::{Assessment, capitalised};
use evidence::{GapKind, Ledger, Place};
use record::store::{RecordFile, Store};
use record::{Comparison, Round, RoundKind};
use sources::investigation::Investigation;

use super::prelude::*;
use super::{dialogue, traffic};

/// Where a round is kept as it grows.
pub(super) struct RecordWriter<'a> {
    kind: RoundKind,
    started_at: DateTime<Utc>,
    change: Option<&'a str>,
    home: Destination,
}

pub(super) enum Destination {
    /// The first save makes the record.
    NewIn(Store),
    /// A record on disk, which others may be adding to.
    Shared(RecordFile),
    /// The demo keeps nothing on disk.
    Memory(Option<Box<Record>>),
    /// `--no-record`.
    Nowhere,
}

impl<'a> RecordWriter<'a> {
    pub fn diagnosis(home: Destination) -> Self {
        Self { kind: RoundKind::Diagnosis, started_at: Utc::now(), change: None, home }
    }

    pub fn retest(home: Destination, change: &'a str) -> Self {
        Self { kind: RoundKind::Retest, change: Some(change), ..Self::diagnosis(home) }
    }

    pub fn file(&self) -> Option<&RecordFile> {
        match &self.home {
            Destination::Shared(file) => Some(file),
            _ => None,
        }
    }

    pub fn judged(&self, ledger: &Ledger, runbooks: &Runbooks) -> Round {
        let assessment = sources::judge::assess(ledger, runbooks);
        Round::new(self.kind, self.started_at, ledger.evidence().clone(), &assessment)
            .worded_by(runbooks)
    }

    /// Saves what has been captured so far, and stops here if the operator interrupted.
    pub fn checkpoint(&mut self, investigation: &Investigation<'_>) -> Result<Assessment> {
        let assessment = investigation.assess();
        if !matches!(self.home, Destination::Memory(_) | Destination::Nowhere) {
            let evidence = investigation.evidence().clone();
            let round = Round::new(self.kind, self.started_at, evidence, &assessment);
            self.save(round.worded_by(investigation.runbooks()))?;
        }
        if investigation.is_interrupted() { Err(self.interrupted()) } else { Ok(assessment) }
    }

    pub fn interrupted(&self) -> Error {
        Error::interrupted(self.file().map(|file| file.path().display().to_string()))
    }

    pub fn finish(
        &mut self,
        investigation: Investigation<'_>,
        assessment: &Assessment,
        comparison: Option<Comparison>,
    ) -> Result<Record> {
        let (runbooks, benchmark) = (investigation.runbooks(), investigation.benchmark().cloned());
        let round =
            Round::new(self.kind, self.started_at, investigation.into_evidence(), assessment);
        self.save(Round { benchmark, ..round }.worded_by(runbooks).completed(comparison))
    }

    pub fn save(&mut self, round: Round) -> Result<Record> {
        match &mut self.home {
            Destination::NewIn(store) => {
                let mut record = Record::new(round);
                self.home = Destination::Shared(store.create(&mut record)?);
                Ok(record)
            }
            Destination::Nowhere => Ok(Record::new(round)),
            Destination::Shared(file) => Ok(file.update(|record| {
                record.put(round, self.change);
                Ok(())
            })?),
            Destination::Memory(record) => Ok(if let Some(mut record) = record.take() {
                record.put(round, self.change);
                *record
            } else {
                let mut record = Record::new(round);
                record.relabel(|record| record.simulated = true);
                record
            }),
        }
    }
}

/// Step 2. It fails when there is nothing to investigate.
pub(super) fn map(
    investigation: &mut Investigation<'_>,
    writer: &mut RecordWriter<'_>,
    ui: &Ui<'_>,
    reviews: bool,
) -> Result<()> {
    ui.busy("Logging in and finding the links", || investigation.map());
    let mut mapped = investigation.assess();
    if investigation.is_interrupted() {
        return writer.checkpoint(investigation).map(drop);
    }
    refuse_if_empty(investigation, &mapped, writer.kind)?;
    loop {
        writer.checkpoint(investigation)?;
        if writer.kind == RoundKind::Diagnosis {
            ui.narrate(|screen| report::path(screen, &mapped));
        }
        for host in investigation.evidence().named_hosts() {
            if let Some(pods) = investigation.evidence().pods_that_read(host) {
                Ui::tell(&format!("Reading {host} in {pods}."));
            }
        }
        for gap in mapped.gaps.iter().filter(|gap| gap.kind.is_of_the_whole_device()) {
            let how = capitalised(&gap.how);
            Ui::warn(&format!("{} is not read: {}. {how}", gap.device, gap.why));
        }
        let correction = if reviews { dialogue::correction(&mapped) } else { Ok(None) };
        let correction = correction.map_err(|_| writer.interrupted())?;
        let Some(cable) = correction else { return Ok(()) };
        ui.busy("Reading that switch", || investigation.correct(cable));
        mapped = investigation.assess();
    }
}

fn refuse_if_empty(
    investigation: &Investigation<'_>,
    mapped: &Assessment,
    kind: RoundKind,
) -> Result<()> {
    let question = &investigation.evidence().question;
    let device = question.host.as_ref().or(question.switch.as_ref()).map_or("", String::as_str);
    let nics = mapped.links.iter().map(|link| &link.near).filter(|end| end.device == device);
    let left_out = mapped.left_out.iter().map(|it| it.place.port.as_str());
    let known: Vec<&str> = nics.map(|end| end.port.as_str()).chain(left_out).collect();
    let blocker = mapped.gaps.iter().find(|gap| gap.device == device && gap.kind < GapKind::NotRun);
    let is_unread =
        blocker.is_some_and(|gap| gap.kind.is_of_the_whole_device()) && known.is_empty();
    // A NIC that has vanished since the diagnosis is a retest's result, not a slip of the keyboard.
    let not_found = investigation.topology().not_found;
    if let Some(name) =
        not_found.first().filter(|_| kind == RoundKind::Diagnosis && !known.is_empty())
    {
        return Err(Error::usage(format!("{device} has no NIC called {name}"))
            .hint(format!("it has {}", known.join(", "))));
    }
    // A host that is down may be the very one that the logs blame, but the others can be read.
    let has_a_subject = mapped.links.iter().any(|link| link.part == LinkRole::Subject);
    if has_a_subject && !(is_unread && question.more_hosts.is_empty()) {
        return Ok(());
    }
    // NCCL's set-up is read from the logs, so it needs no host.
    if mapped.findings.iter().any(|finding| finding.is_fault() && finding.is_off_the_links()) {
        return Ok(());
    }
    let unreadable = |what: &str, gap: &evidence::Gap| {
        Err(Error::failed(format!("cannot read {what}: {}", gap.why)).hint(&gap.how))
    };
    let is_unused =
        |port: &diagnose::topology::LeftOut| port.reason == evidence::Irrelevance::Unused;
    match blocker {
        Some(gap) if gap.kind.is_of_the_whole_device() => unreadable(device, gap),
        // Down ports are read all the same: only their modules and old traffic tell if they are spare.
        _ if mapped.left_out.iter().any(is_unused) => Ok(()),
        Some(gap) => unreadable(&format!("{} on {device}", gap.what), gap),
        None => Err(Error::failed(format!("{device} has no fabric NIC with an RDMA device"))
            .hint("name its interface with --device")),
    }
}

/// Step 3. The modules of the links in `also` are read whatever the window shows.
pub(super) fn capture_twice(
    investigation: &mut Investigation<'_>,
    writer: &mut RecordWriter<'_>,
    ui: &Ui<'_>,
    also: &[Place],
) -> Result<Assessment> {
    let mut told = Vec::new();
    ui.busy("Taking the first reading", || investigation.first_snapshot());
    ui.narrate(|screen| report::first_look(screen, &investigation.assess(), &mut told));
    ui.busy("Reading the settings", || investigation.read_settings());
    let so_far = writer.checkpoint(investigation)?;
    ui.narrate(|screen| {
        report::first_look(screen, &so_far, &mut told);
        if told.is_empty() {
            screen.labelled("So far", "Nothing stands out. Error rates need the second reading.");
        }
    });
    drop(so_far);
    if let Some(prepared) =
        ui.busy("Checking that the hosts are idle", || investigation.prepare_traffic())
        && !investigation.is_interrupted()
    {
        traffic::confirm(&prepared, ui)?;
        ui.busy("Test traffic", || investigation.run_traffic(prepared, |it| traffic::show(it, ui)));
    }

    let assessment = second_reading(investigation, writer, ui, also)?;
    let following = || investigation.follow_if_called_for(&assessment);
    if ui.busy("Looking for a queue beyond these links", following) {
        writer.checkpoint(investigation)?;
        ui.narrate(|screen| screen.labelled("Following", FOLLOWING));
        return second_reading(investigation, writer, ui, also);
    }
    if investigation.evidence().question.follow {
        writer.checkpoint(investigation)
    } else {
        Ok(assessment)
    }
}

const FOLLOWING: &str =
    "These links do not explain what the hosts show, so the switches beyond get a window too.";

fn second_reading(
    investigation: &mut Investigation<'_>,
    writer: &mut RecordWriter<'_>,
    ui: &Ui<'_>,
    also: &[Place],
) -> Result<Assessment> {
    let window = investigation.window();
    let bar = ui.window_bar(window);
    let load = investigation.wait_out_window(|passed| {
        bar.set_message(if passed > window {
            "waiting for the load to end"
        } else {
            "keep the load running"
        });
    });
    bar.finish_and_clear();
    if let Some(run) = &load {
        super::load::warn_about(run, window);
    }

    ui.busy("Taking the second reading", || investigation.second_snapshot(also));
    if investigation.is_interrupted() {
        writer.checkpoint(investigation)
    } else {
        Ok(investigation.assess())
    }
}
