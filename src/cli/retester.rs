//! Takes a retest through its window, and judges it against the diagnosis.

use evidence::Inventory;
use record::{Benchmark, Comparison, Trial, retest_question, since_the_change};
use sources::collect::Fleet;

use super::Ui;
use super::plan::{Plan, open_diagnosis};
use super::prelude::*;
use super::round::{self, Destination, RecordWriter};

pub(super) struct Retester<'a> {
    pub fleet: &'a mut dyn Fleet,
    pub runbooks: &'a Runbooks,
    pub ui: &'a Ui<'a>,
    pub deadline: Option<Duration>,
    pub window: Option<Duration>,
    /// Replaces the entries that the record kept.
    pub inventory: Option<Inventory>,
}

impl<'a> Retester<'a> {
    /// Retests a record that this process made, on the fleet that it was read from.
    pub fn retest(
        &mut self,
        record: &Record,
        home: Destination,
        change: &str,
    ) -> Result<(Record, Comparison)> {
        let plan = Plan::after(open_diagnosis(record)?, Question::default(), None, self.runbooks);
        self.follow(&plan, (None, None), record, home, change)
    }

    /// What a stored record would have this retest read.
    pub fn plan(&self, record: &Record, news: Question) -> Result<Plan<'a>> {
        let news = Question { window: self.window.map(Into::into), ..news };
        Plan::repeating(record, news, self.inventory.clone(), self.runbooks)
    }

    pub fn follow(
        &mut self,
        plan: &Plan<'_>,
        (load, benchmark): (Option<&str>, Option<Benchmark>),
        record: &Record,
        home: Destination,
        change: &str,
    ) -> Result<(Record, Comparison)> {
        let diagnosis = &open_diagnosis(record)?.assessment;
        let question = since_the_change(plan.question.clone(), open_diagnosis(record)?);
        let question = retest_question(question, diagnosis);
        let plan = Plan::new(question, Some(plan.inventory.clone()), &plan.runbooks);
        let mut investigation = plan
            .investigation(self.fleet)
            .with_deadline(self.deadline)
            .with_load(load)
            .with_benchmark(benchmark);
        let mut writer = RecordWriter::retest(home, change);
        round::map(&mut investigation, &mut writer, self.ui, false)?;
        let assessment =
            round::capture_twice(&mut investigation, &mut writer, self.ui, &diagnosis.suspects())?;
        let (evidence, benchmark) = (investigation.evidence(), investigation.benchmark());
        let comparison =
            record.judge(&Trial { change, evidence, assessment: &assessment, benchmark })?;
        self.ui.narrate(|screen| screen.paragraph(""));
        Ok((writer.finish(investigation, &assessment, Some(comparison.clone()))?, comparison))
    }
}
