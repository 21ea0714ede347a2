//! Reads many hosts over one shared window, and keeps the raw output of only the few that matter.
//!
//! Each device is judged by itself as its readings arrive, and leaves a brief survey. The surveys
//! together give a shortlist, whose captures make up an ordinary round.

mod closer;
mod merge;
mod node;
mod slurm;
mod spill;
mod visit;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use basics::Seconds;
pub use closer::{look_closer, shortlisted};
use evidence::{
    Coverage, Evidence, Inventory, Ledger, Question, Stage, Survey, Symptom, TrafficTest, Via,
    device_key,
};
pub use merge::{ExpectedHosts, NodeReader, NodeSurvey, merge};
pub use node::NodeCapture;
use rayon::prelude::*;
use runbooks::Runbooks;
pub use slurm::{SlurmStep, frame, is_asked_to_stop};
use spill::SpillFile;
use visit::{CabledSwitch, Visit, visit_until};

use crate::collect::Fleet;
use crate::traffic::Candidate;

/// The hosts' leaves, and their spines.
const SWITCH_TIERS: usize = 2;

/// Hears of each device that has finished a phase, with the number of devices in it.
pub type OnDeviceDone<'t> = &'t (dyn Fn(usize) + Sync);

pub struct Sweep<'a> {
    /// The question, the inventory and the limits.
    blank: Evidence,
    runbooks: &'a Runbooks,
    deadline: Option<Duration>,
    spill: Arc<SpillFile>,
    visits: Vec<Visit<'a>>,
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
        let spill = Arc::new(SpillFile::open());
        let mut sweep = Self { blank, runbooks, deadline, spill, visits: Vec::new() };
        for host in sweep.blank.question.swept.clone() {
            sweep.add(Question { host: Some(host), ..Question::default() }, None);
        }
        sweep
    }

    fn add(&mut self, device: Question, seen_as: Option<CabledSwitch>) {
        let evidence = of_one_device(device, &self.blank);
        let spill = Arc::clone(&self.spill);
        self.visits.push(Visit::new(evidence, seen_as, self.deadline, self.runbooks, spill));
    }

    /// Logs in to the hosts, then to the switches that they are cabled to, then to those switches'.
    pub fn map(&mut self, fleet: &mut dyn Fleet) {
        let mut known: BTreeSet<_> = self.visits.iter().map(|it| device_key(&it.device)).collect();
        let mut mapped = 0;
        for tier in 0..=SWITCH_TIERS {
            visit_until(Stage::Map, &mut self.visits[mapped..], fleet);
            let seen = self.visits[mapped..].iter_mut().flat_map(|it| it.neighbours.split_off(0));
            let new: Vec<CabledSwitch> = seen
                .filter(|it| tier < SWITCH_TIERS && known.insert(device_key(&it.device)))
                .collect();
            mapped = self.visits.len();
            for switch in new {
                let named = Question { switch: Some(switch.device.clone()), ..Question::default() };
                self.add(named, Some(switch));
            }
        }
    }

    /// The hosts' first readings alone, for a window that someone else keeps.
    pub(crate) fn open_window(mut self, fleet: &mut dyn Fleet) -> anyhow::Result<Vec<Evidence>> {
        visit_until(Stage::Map, &mut self.visits, fleet);
        visit_until(Stage::Settings, &mut self.visits, fleet);
        self.visits.iter_mut().map(Visit::take_evidence).collect()
    }

    /// Ends that window. `first` gives a host's first reading.
    pub(crate) fn close_window(
        &mut self,
        first: impl Fn(&str) -> anyhow::Result<Evidence>,
        fleet: &mut dyn Fleet,
    ) -> anyhow::Result<()> {
        for visit in &mut self.visits {
            visit.go_on_from(first(&visit.device)?)?;
        }
        visit_until(Stage::Map, &mut self.visits, fleet);
        visit_until(Stage::After, &mut self.visits, fleet);
        Ok(())
    }

    /// Reads every device twice, a window apart.
    pub fn read_window(&mut self, fleet: &mut dyn Fleet) {
        self.read_first(fleet);
        visit_until(Stage::During, &mut self.visits, fleet);
        if let Some(opened) = self.visits.iter().filter_map(|visit| visit.opened).max() {
            let window = self.blank.question.window.map(Seconds::duration).unwrap_or_default();
            fleet.wait((opened + window).saturating_sub(fleet.elapsed()));
        }
        visit_until(Stage::Suspects, &mut self.visits, fleet);
    }

    pub fn read_first(&mut self, fleet: &mut dyn Fleet) {
        visit_until(Stage::Settings, &mut self.visits, fleet);
    }

    /// The hosts that test traffic could use, after the first reading.
    pub fn candidates(&mut self) -> anyhow::Result<Vec<Candidate>> {
        let all: anyhow::Result<Vec<_>> =
            self.visits.par_iter_mut().map(Visit::candidates).collect();
        // Each node has read the baselines.
        let mut seen = BTreeSet::new();
        Ok(all?.into_iter().flatten().filter(|it| seen.insert(it.host.name.clone())).collect())
    }

    pub fn set_traffic(&mut self, test: TrafficTest) {
        let test = Arc::new(test);
        for visit in &mut self.visits {
            visit.set_traffic(Arc::clone(&test));
        }
        self.blank.traffic = Some(test);
    }

    /// The round's evidence so far. The suspects of an `earlier` survey are among this one's.
    pub fn shortlist(mut self, earlier: Option<&Survey>) -> anyhow::Result<Ledger> {
        let devices = self.visits.iter_mut().map(Visit::survey).collect::<anyhow::Result<_>>()?;
        let mut evidence_of = |device: &str| {
            let position = self.visits.iter().position(|visit| {
                device_key(&visit.device) == device_key(device)
                    && (visit.device == device || visit.is_a_switch())
            });
            position.map(|position| self.visits.swap_remove(position).take_evidence()).transpose()
        };
        shortlisted(self.blank, devices, earlier, self.runbooks, &mut evidence_of)
    }
}

/// The start of the evidence on which one device is judged by itself.
pub(crate) fn of_one_device(device: Question, whole: &Evidence) -> Evidence {
    let names: Vec<&str> = device.host.iter().chain(&device.switch).map(String::as_str).collect();
    // A host's switches are logged in to as the inventory says, whichever they turn out to be.
    let inventory = Inventory {
        device: whole.inventory.logins_but_of(&whole.question.swept, &names),
        ..whole.inventory.about(&names)
    };
    // The kernel's messages are dated as for one host. What needs a symptom waits for the closer look.
    let Question { window, local, retest_of, symptom, no_bursts, past, qualify, traffic, .. } =
        &whole.question;
    let pods = names.iter().flat_map(|node| symptom.pods_on(node)).cloned().collect();
    let symptom = Symptom {
        since: symptom.since.clone(),
        began_at: symptom.began_at,
        pods,
        ..Symptom::default()
    };
    let (window, local, retest_of) = (*window, *local, retest_of.clone());
    Evidence {
        question: Question {
            local,
            window,
            symptom,
            retest_of,
            no_bursts: *no_bursts,
            past: *past,
            via: whole.question.via.filter(|via| *via == Via::Kubernetes),
            qualify: *qualify,
            traffic: *traffic,
            baseline_hosts: whole.question.baseline_hosts.clone(),
            ..device
        },
        inventory,
        limits: whole.limits.clone(),
        coverage: if *qualify { Coverage::Full } else { Coverage::Brief(Survey::default()) },
        host_reads: true,
        ..Evidence::default()
    }
}
