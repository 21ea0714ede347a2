//! Reads many hosts over one shared window, and keeps the raw output of only the few that matter.
//!
//! Each device is judged by itself as its readings arrive, and leaves a brief survey. The surveys
//! together give a shortlist, whose captures make up an ordinary round.

mod allocation;
mod closer;
mod merge;
mod node;
mod slurm;

use std::collections::BTreeSet;
use std::time::Duration;

pub use allocation::Allocation;
pub use closer::{look_closer, shortlisted};
pub use merge::{Expected, holds_captures, merge};
pub use node::NodeCapture;
pub use slurm::{Step as SlurmStep, frame, is_asked_to_stop};

use crate::collect::{Conversation, Fleet, Neighbour, Progress, Reply, Step, Visit};
use crate::diagnose::{Assessment, assess, survey_device};
use crate::evidence::{Evidence, Ledger, Question, Shelf, Survey, SurveyedDevice, Symptom};
use crate::inventory::Inventory;
use crate::names::device_key;
use crate::runbook::Runbooks;

/// The hosts' leaves, and their spines.
const SWITCH_TIERS: usize = 2;

/// Hears of each device that has finished a phase, with the number of devices in it.
pub type Tally<'t> = &'t (dyn Fn(usize) + Sync);

pub struct Sweep<'a> {
    /// The question, the inventory and the limits.
    blank: Evidence,
    runbooks: &'a Runbooks,
    deadline: Option<Duration>,
    shelf: Option<Shelf>,
    stops: Vec<Stop<'a>>,
}

/// One device, and what its visit has come to.
struct Stop<'a> {
    visit: Visit<'a>,
    neighbours: Vec<Neighbour>,
    surveyed: Option<anyhow::Result<SurveyedDevice>>,
}

struct Talk<'s, 'a> {
    stop: &'s mut Stop<'a>,
    runbooks: &'a Runbooks,
    on_end: &'s (dyn Fn() + Sync),
}

impl Conversation for Talk<'_, '_> {
    fn next(&mut self, reply: Option<Reply>, now: Duration) -> Step {
        match self.stop.visit.advance(reply, now) {
            Ok(Progress::Next(step)) => return step,
            Ok(Progress::Mapped(neighbours)) => self.stop.neighbours = neighbours,
            Ok(Progress::Read(ledger)) => {
                self.stop.surveyed = Some(Ok(survey_device(&ledger, self.runbooks)));
                self.stop.visit.put_away(*ledger);
            }
            Err(error) => self.stop.surveyed = Some(Err(error)),
        }
        (self.on_end)();
        Step::Done
    }
}

impl<'a> Sweep<'a> {
    /// `deadline` replaces every platform's deadline for a command.
    pub fn new(
        question: Question,
        inventory: Inventory,
        runbooks: &'a Runbooks,
        deadline: Option<Duration>,
    ) -> Self {
        let blank = Evidence {
            question,
            inventory,
            limits: runbooks.limits.clone(),
            ..Evidence::default()
        };
        let mut sweep = Self { blank, runbooks, deadline, shelf: Shelf::open(), stops: Vec::new() };
        for host in sweep.blank.question.swept.clone() {
            sweep.add(Question { host: Some(host), ..Question::default() }, None);
        }
        sweep
    }

    fn add(&mut self, device: Question, seen_as: Option<Neighbour>) {
        let evidence = of_one_device(device, &self.blank);
        let visit = Visit::new(evidence, seen_as, self.deadline, self.runbooks, self.shelf.clone());
        self.stops.push(Stop { visit, neighbours: Vec::new(), surveyed: None });
    }

    /// Logs in to the hosts, then to the switches that they are cabled to, then to those switches'.
    pub fn map(&mut self, fleet: &mut dyn Fleet, tally: Tally<'_>) {
        let mut known: BTreeSet<String> =
            self.stops.iter().map(|stop| device_key(&stop.visit.device)).collect();
        let mut mapped = 0;
        for tier in 0..=SWITCH_TIERS {
            self.converse(mapped, fleet, tally);
            let seen = self.stops[mapped..]
                .iter_mut()
                .flat_map(|stop| std::mem::take(&mut stop.neighbours));
            let new: Vec<Neighbour> = seen
                .filter(|it| tier < SWITCH_TIERS && known.insert(device_key(&it.device)))
                .collect();
            mapped = self.stops.len();
            for switch in new {
                self.add(
                    Question { switch: Some(switch.device.clone()), ..Question::default() },
                    Some(switch),
                );
            }
        }
    }

    /// Reads every device twice. Each waits out the window from its own first reading.
    pub fn read_window(&mut self, fleet: &mut dyn Fleet, tally: Tally<'_>) {
        self.stops.iter_mut().for_each(|stop| stop.visit.open_window());
        self.converse(0, fleet, tally);
    }

    fn converse(&mut self, from: usize, fleet: &mut dyn Fleet, tally: Tally<'_>) {
        let (all, runbooks) = (self.stops.len(), self.runbooks);
        let on_end = &|| tally(all);
        let open = self.stops[from..].iter_mut().filter(|stop| stop.surveyed.is_none());
        let mut talks: Vec<_> = open.map(|stop| Talk { stop, runbooks, on_end }).collect();
        if !talks.is_empty() && !fleet.is_interrupted() {
            fleet.converse(
                &mut talks.iter_mut().map(|talk| talk as &mut dyn Conversation).collect::<Vec<_>>(),
            );
        }
    }

    /// The round's evidence so far. The suspects of an `earlier` survey are among this one's.
    pub fn shortlist(mut self, earlier: Option<&Survey>) -> anyhow::Result<Ledger> {
        let mut devices = Vec::with_capacity(self.stops.len());
        for stop in &mut self.stops {
            devices.push(match stop.surveyed.take() {
                Some(surveyed) => surveyed?,
                None => stop.visit.with_ledger(|ledger| survey_device(ledger, self.runbooks))?,
            });
        }
        let mut visits: Vec<Visit<'_>> = self.stops.into_iter().map(|stop| stop.visit).collect();
        let mut evidence_of = |device: &str| {
            let position = visits.iter().position(|visit| {
                device_key(&visit.device) == device_key(device)
                    && (visit.device == device || visit.is_a_switch())
            });
            position.map(|position| visits.swap_remove(position).into_evidence()).transpose()
        };
        shortlisted(self.blank, devices, earlier, self.runbooks, &mut evidence_of)
    }

    /// All that was read of the one host of a sweep that was not mapped any further.
    fn into_only_host(mut self) -> anyhow::Result<Evidence> {
        self.stops.swap_remove(0).visit.into_evidence()
    }
}

/// The start of the evidence on which one device is judged by itself.
fn of_one_device(device: Question, whole: &Evidence) -> Evidence {
    let names: Vec<&str> = device.host.iter().chain(&device.switch).map(String::as_str).collect();
    // A host's switches are logged in to as the inventory says, whichever they turn out to be.
    let inventory = Inventory {
        device: whole.inventory.logins_but_of(&whole.question.swept, &names),
        ..whole.inventory.about(&names)
    };
    // The kernel's messages are dated as for one host. What needs a symptom waits for the closer look.
    let Question { window, local, retest_of, symptom, .. } = &whole.question;
    let symptom =
        Symptom { since: symptom.since.clone(), began_at: symptom.began_at, ..Symptom::default() };
    let (window, local, retest_of) = (*window, *local, retest_of.clone());
    Evidence {
        question: Question { local, window, symptom, retest_of, ..device },
        inventory,
        limits: whole.limits.clone(),
        survey: Some(Survey::default()),
        host_reads: true,
        ..Evidence::default()
    }
}

/// Every step, with nobody to tell and nothing to save.
pub fn sweep_through(
    question: Question,
    inventory: Inventory,
    runbooks: &Runbooks,
    fleet: &mut dyn Fleet,
) -> anyhow::Result<(Evidence, Assessment)> {
    let mut sweep = Sweep::new(question, inventory, runbooks, None);
    sweep.map(fleet, &|_| {});
    sweep.read_window(fleet, &|_| {});
    let ledger = look_closer(sweep.shortlist(None)?, None, runbooks, fleet, |_| {});
    let assessment = assess(&ledger, runbooks);
    Ok((ledger.into_evidence(), assessment))
}
