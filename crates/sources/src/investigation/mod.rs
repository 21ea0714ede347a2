//! One round of evidence, step by step. The caller asks the questions and saves the record.

mod benchmark;
mod here;
mod load;
mod request;

use std::time::Duration;

pub use benchmark::{Benchmark, Figure};
use chrono::{DateTime, Utc};
use diagnose::Assessment;
use diagnose::topology::Topology;
use evidence::{Cable, Capture, Evidence, Inventory, Ledger, Place, Question, Stage};
pub use here::run_here;
use load::Load;
pub use request::{Request, requests};
use runbooks::Runbooks;

use crate::collect::{Fleet, Pass, collect, sampling_time};
use crate::judge::{assess, with_pasted};
use crate::paste::Pasted;
use crate::traffic::{Candidate, Progress, Traffic};

pub const DEFAULT_WINDOW: Duration = Duration::from_mins(1);
/// How often the caller hears how much of the window has passed.
const TICK: Duration = Duration::from_millis(250);

pub struct Investigation<'a> {
    ledger: Ledger,
    runbooks: &'a Runbooks,
    fleet: &'a mut dyn Fleet,
    deadline: Option<Duration>,
    /// The fleet's time when the first snapshot was taken.
    window_opened: Duration,
    /// How much of the window had passed by then, in a run that was interrupted.
    already_passed: Duration,
    load: Option<Load>,
    benchmark: Option<Benchmark>,
}

impl<'a> Investigation<'a> {
    pub fn new(
        question: Question,
        inventory: Inventory,
        runbooks: &'a Runbooks,
        fleet: &'a mut dyn Fleet,
    ) -> Self {
        let evidence = Evidence {
            host_reads: true,
            question,
            inventory,
            limits: runbooks.limits.clone(),
            ..Evidence::default()
        };
        Self::resuming(Ledger::new(evidence), runbooks, fleet)
    }

    /// Reads only what the ledger lacks.
    pub fn resuming(ledger: Ledger, runbooks: &'a Runbooks, fleet: &'a mut dyn Fleet) -> Self {
        Self {
            ledger,
            runbooks,
            fleet,
            deadline: None,
            window_opened: Duration::ZERO,
            already_passed: Duration::ZERO,
            load: None,
            benchmark: None,
        }
    }

    /// Takes up a window that was interrupted after its first reading. The counters went on counting.
    pub fn going_on_from(mut self, earlier: &Evidence, now: DateTime<Utc>) -> Self {
        let first = earlier
            .captures
            .iter()
            .filter(|it| it.stage == Stage::Before)
            .filter_map(|it| it.started_at);
        let is_whole =
            |capture: &&Capture| capture.origin.is_none() && capture.stage <= Stage::During;
        if let Some(passed) = first.max().and_then(|opened| (now - opened).to_std().ok()) {
            earlier.captures.iter().filter(is_whole).for_each(|it| self.ledger.add(it.clone()));
            self.already_passed = passed;
        }
        self
    }

    /// Replaces every platform's deadline for a command.
    pub fn with_deadline(self, deadline: Option<Duration>) -> Self {
        Self { deadline, ..self }
    }

    /// Runs the operator's command between the snapshots, on this machine.
    pub fn with_load(self, command: Option<&str>) -> Self {
        Self { load: command.map(Load::new), ..self }
    }

    /// A saved benchmark, whose figure stands for the symptom in place of the load's own.
    pub fn with_benchmark(mut self, benchmark: Option<Benchmark>) -> Self {
        self.ledger.set_load(benchmark.as_ref().map(|saved| load::report(&saved.capture)));
        Self { benchmark, ..self }
    }

    /// Finds the NICs and their far ends. After a correction it reads only what is new.
    pub fn map(&mut self) {
        self.collect(Stage::Map, &[]);
    }

    pub fn correct(&mut self, cable: Cable) {
        self.ledger.question_mut().corrections.push(cable);
        self.map();
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// Returns whether it read anything that a second snapshot could be set against.
    pub fn first_snapshot(&mut self) -> bool {
        let known = self.evidence().captures.len();
        self.window_opened = self.collect(Stage::Before, &[]);
        if let Some(load) = self.load.as_mut().filter(|_| !self.fleet.is_interrupted()) {
            load.start();
        }
        let mut new = self.ledger.entries().skip(known);
        new.any(|entry| entry.capture.stage == Stage::Before && !entry.readings().is_empty())
    }

    /// Settings do not count anything, so they are read while the window runs.
    pub fn read_settings(&mut self) {
        self.collect(Stage::Settings, &[]);
    }

    /// Asks the hosts how they can run test traffic, and sends none yet.
    pub fn prepare_traffic(&mut self) -> Option<Traffic<'a>> {
        let settings = self.evidence().question.traffic?;
        Some(Traffic::prepare(
            Candidate::all_in(&self.ledger, self.runbooks),
            settings,
            self.runbooks,
            self.fleet,
        ))
    }

    pub fn run_traffic(&mut self, traffic: Traffic<'_>, progress: impl FnMut(Progress<'_>)) {
        self.ledger.set_traffic(traffic.run(self.fleet, progress));
    }

    pub fn window(&self) -> Duration {
        self.evidence().question.window.map_or(DEFAULT_WINDOW, basics::Seconds::duration)
    }

    /// Returns when the window has passed and the load has ended, telling `progress` the time.
    /// It gives the whole of what the load printed, which no record keeps.
    pub fn wait_out_window(&mut self, mut progress: impl FnMut(Duration)) -> Option<Capture> {
        // A benchmark takes a while to start, so the bursts are sampled in the middle.
        let time = sampling_time(&self.evidence().question);
        let (mut run, mut sampled_at) = (None, time.map(|it| self.window().saturating_sub(it) / 2));
        // With no device reached, there is no second reading to wait for.
        while !self.is_interrupted() && !self.evidence().captures.is_empty() {
            let passed =
                self.fleet.elapsed().saturating_sub(self.window_opened) + self.already_passed;
            if sampled_at.take_if(|due| passed >= *due).is_some() {
                self.collect(Stage::During, &[]);
                continue;
            }
            let left = self.window().saturating_sub(passed);
            run = run.or_else(|| self.load.as_mut()?.take_if_ended());
            let is_loading = self.load.as_ref().is_some_and(Load::is_running);
            if left.is_zero() && !is_loading {
                break;
            }
            progress(passed);
            self.fleet.wait(if left.is_zero() { TICK } else { left.min(TICK) });
        }
        let run = run?;
        self.ledger.set_load(Some(load::report(&run)));
        self.benchmark.get_or_insert_with(|| Benchmark::of(run.clone()));
        Some(run)
    }

    pub fn pause(&mut self, time: Duration) {
        self.fleet.wait(time);
    }

    pub fn benchmark(&self) -> Option<&Benchmark> {
        self.benchmark.as_ref()
    }

    pub fn runbooks(&self) -> &'a Runbooks {
        self.runbooks
    }

    /// Reads the counters again, then the modules of links under suspicion and of `also`.
    pub fn second_snapshot(&mut self, also: &[Place]) {
        self.collect(Stage::After, &[]);
        let suspects = [&self.assess().suspects(), also].concat();
        self.collect(Stage::Suspects, &suspects);
    }

    /// Where the hosts show congestion that their own links do not explain, maps the switches
    /// beyond and takes their first reading. Returns whether that calls for a second window.
    pub fn follow_if_called_for(&mut self, so_far: &Assessment) -> bool {
        let question = &self.evidence().question;
        // A retest repeats what the diagnosis read, and test traffic would be over by then.
        if question.follow
            || question.retest_of.is_some()
            || question.traffic.is_some()
            || self.is_interrupted()
        {
            return false;
        }
        let has_a_switch =
            so_far.links.iter().any(|link| link.far.as_ref().is_some_and(|far| far.read));
        if !(has_a_switch && so_far.points_beyond_the_links(self.runbooks)) {
            return false;
        }
        self.ledger.question_mut().follow = true;
        self.map();
        let has_new_counters = self.first_snapshot();
        self.read_settings();
        if !has_new_counters {
            self.second_snapshot(&[]);
        }
        has_new_counters
    }

    /// Adds saved output of any device. If that fails, the round is as it was.
    pub fn add_pasted(&mut self, pasted: Pasted) -> anyhow::Result<()> {
        self.ledger = with_pasted(&self.ledger, pasted, self.runbooks)?;
        Ok(())
    }

    /// Every step, with nobody to ask and nothing to save.
    pub fn run_through(&mut self) {
        self.map();
        self.first_snapshot();
        self.read_settings();
        if let Some(traffic) = self.prepare_traffic() {
            self.run_traffic(traffic, |_| {});
        }
        self.wait_out_window(|_| {});
        self.second_snapshot(&[]);
        if self.follow_if_called_for(&self.assess()) {
            self.wait_out_window(|_| {});
            self.second_snapshot(&[]);
        }
    }

    pub fn assess(&self) -> Assessment {
        assess(&self.ledger, self.runbooks)
    }

    pub fn topology(&self) -> Topology<'_> {
        Topology::build(&self.ledger, self.runbooks)
    }

    pub fn evidence(&self) -> &Evidence {
        self.ledger.evidence()
    }

    pub fn into_evidence(self) -> Evidence {
        self.ledger.into_evidence()
    }

    pub fn into_ledger(self) -> Ledger {
        self.ledger
    }

    pub fn is_interrupted(&self) -> bool {
        self.fleet.is_interrupted()
    }

    fn collect(&mut self, stage: Stage, suspects: &[Place]) -> Duration {
        if self.is_interrupted() {
            return self.fleet.elapsed();
        }
        collect(
            &Pass { stage, suspects, deadline: self.deadline },
            &mut self.ledger,
            self.runbooks,
            self.fleet,
        )
    }
}
