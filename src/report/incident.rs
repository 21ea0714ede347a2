//! A whole record on the terminal, ending with what to do next.

use record::{Comparison, Record, RetestOutcome};

use super::closure::closure;
use super::layout::DIM;
use super::{Screen, Then, retest, verdict, words};

/// The commands that take a record further, in words that a long line can break between. A record
/// that was not kept has none.
#[derive(Default)]
pub struct Commands {
    pub resume: Vec<String>,
    pub retest: Vec<String>,
    pub close: Vec<String>,
    pub export: Vec<String>,
    pub request: Vec<String>,
    /// Those that chose the cluster.
    pub kubectl_flags: Vec<String>,
}

impl Commands {
    pub fn after(&self, retest: &Comparison) -> &[String] {
        if retest.outcome == RetestOutcome::Fixed { &self.close } else { &self.retest }
    }
}

pub fn incident(screen: &mut Screen, record: &Record, commands: &Commands) {
    let is_kept = !commands.retest.is_empty();
    let offered = |command| Some(command).filter(|_| is_kept && !record.redacted);
    let latest = record.latest_retest().and_then(|(_, round)| round.comparison.as_ref());
    let is_cut_short = record.latest_diagnosis().is_some_and(|round| !round.complete);
    let mut notices = words::notices(record);
    if let Some(root_cause) = &record.root_cause {
        closure(screen, record, root_cause);
        match offered(&commands.export[..]) {
            Some(export) => screen.command("Hand over", export),
            None => screen.labelled("Record", &record.id),
        }
    } else {
        let is_next = latest.is_none() && !is_cut_short;
        let last = if is_kept { Then::Record } else { Then::Nothing };
        verdict(
            screen,
            record,
            offered(&commands.retest).filter(|_| is_next).map_or(last, Then::Retest),
            commands,
        );
        // The verdict's screen has said this.
        notices.retain(|notice| *notice != words::SIMULATED);
        if let Some(figure) = record.symptom.before.as_ref().filter(|_| is_next) {
            screen
                .labelled("Benchmark", &format!("{figure}, which a retest will be compared with"));
        }
        // With no rule behind the verdict, its screen offers no retest; a benchmark allows one.
        let has_only_a_benchmark = record.verdict.rule.is_none() && record.symptom.before.is_some();
        if let Some(retest) = offered(&commands.retest).filter(|_| is_next && has_only_a_benchmark)
        {
            screen.command("Then", retest);
        }
        if record.changes.len() > usize::from(latest.is_some()) {
            let rows = record.changes.iter().map(|change| {
                vec![words::time(change.recorded_at), words::outcome(change), change.text.clone()]
            });
            screen.blank();
            screen.table(&["retest", "result", "change"], 2, rows);
        }
        if let Some(comparison) = latest {
            screen.blank();
            retest(screen, record, comparison, offered(commands.after(comparison)));
        }
        if let Some(resume) = offered(&commands.resume).filter(|it| is_cut_short && !it.is_empty())
        {
            screen.command("Then", resume);
        }
    }
    for notice in notices {
        screen.styled(DIM, notice);
    }
}
