//! Replays packet-level runs through the lab's vendor output and a whole sweep, and scores them.

mod run;

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use diagnose::{Assessment, Location, Signature, Status};
use evidence::Inventory;
use fabric_doctor_lab::scenario::{Access, Rhythm};
use rayon::prelude::*;
use run::{Run, in_the_lab};
use runbooks::{Hypothesis, Runbooks};
use serde::Deserialize;

use crate::report::{Bound, Target, fraction, reasoning, table, targets};
use crate::{LabFleet, sweep_question_for, sweep_through};

const WINDOW_S: u64 = 60;
/// Each duty with its step in seconds. With none, the run's own phase repeats without a break.
const RHYTHMS: [(f64, Option<f64>); 4] =
    [(1.0, None), (0.3, Some(1.7)), (0.08, Some(4.3)), (0.1, Some(0.6))];
/// A burst shorter than four samples gives only a lower bound on the rate.
const SHORTEST_RESOLVED_S: f64 = 0.2;

#[derive(Debug, Clone, Deserialize)]
struct Truth {
    band: String,
    class: String,
    kind: String,
    roots: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    truth: Truth,
    #[serde(flatten)]
    run: Run,
}

/// How a run is put to the tool.
#[derive(Debug, Clone, Copy)]
struct Asked {
    duty: f64,
    step_s: Option<f64>,
    symptom: bool,
    switches: bool,
}

struct Replay {
    name: String,
    truth: Truth,
    asked: Asked,
    signature: Signature,
    place: String,
    rule: String,
    rules_out_congestion: bool,
    /// Kept only when asked for.
    reasoning: String,
}

const TARGETS: [Target<Replay>; 7] = [
    Target {
        name: "sick runs named with a true root",
        among: |it| it.is("sick") && it.asked.symptom && it.asked.switches,
        counts: Replay::is_right,
        bound: Bound::AtLeast(0.9),
    },
    Target {
        name: "healthy runs given a fabric fault",
        among: |it| it.is("healthy") && it.asked.symptom && it.asked.switches,
        counts: Replay::blames_the_fabric,
        bound: Bound::AtMost(0.05),
    },
    Target {
        name: "congestion wrongly ruled out from hosts alone",
        among: |it| {
            it.truth.class == "congestion"
                && it.is("sick")
                && !it.asked.switches
                && it.asked.is_resolved()
        },
        counts: |it| it.rules_out_congestion,
        bound: Bound::AtMost(0.0),
    },
    Target {
        name: "healthy runs cleared with no symptom",
        among: |it| it.is("healthy") && !it.asked.symptom,
        counts: |it| it.signature == Signature::NoFaultFound,
        bound: Bound::AtLeast(0.8),
    },
    Target {
        name: "congestion ruled out from hosts alone, for grey runs",
        among: |it| {
            it.truth.class == "congestion"
                && it.is("grey")
                && !it.asked.switches
                && it.asked.is_resolved()
        },
        counts: |it| it.rules_out_congestion,
        bound: Bound::None,
    },
    Target {
        name: "sick runs cleared, however asked",
        among: |it| it.is("sick"),
        counts: |it| it.signature == Signature::NoFaultFound,
        bound: Bound::None,
    },
    Target {
        name: "healthy runs given a fabric fault, however asked",
        among: |it| it.is("healthy"),
        counts: Replay::blames_the_fabric,
        bound: Bound::None,
    },
];

impl Asked {
    fn every_way() -> impl Iterator<Item = Self> {
        let logins = [(true, true), (true, false), (false, true), (false, false)].into_iter();
        logins.flat_map(|(symptom, switches)| {
            RHYTHMS.map(|(duty, step_s)| Self { duty, step_s, symptom, switches })
        })
    }

    fn is_resolved(self) -> bool {
        self.step_s.is_none_or(|step_s| step_s * self.duty >= SHORTEST_RESOLVED_S)
    }

    fn sweep(self, run: &Run) -> Result<Assessment> {
        let rhythm =
            Rhythm { step_s: self.step_s.unwrap_or(run.duration_s), duty: self.duty, phase_s: 0.0 };
        let access = if self.switches { Access::Open } else { Access::RefusedLogin };
        let mut scenario = run.scenario(rhythm, access)?;
        scenario.expect.window_s = WINDOW_S;
        scenario.expect.symptom = self.symptom.then(|| "the job is slow".to_owned());
        let (question, mut fleet) = (sweep_question_for(&scenario), LabFleet::new(&scenario)?);
        Ok(sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet)?.1)
    }
}

impl std::fmt::Display for Asked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let symptom = if self.symptom { "symptom" } else { "routine" };
        let reach = if self.switches { "switches" } else { "hosts only" };
        write!(f, "{symptom}, {reach}, {:.0}%", self.duty * 100.0)
    }
}

impl Replay {
    fn of(path: &Path, asked: Asked, explains: bool) -> Result<Self> {
        let File { truth, run } = serde_json::from_str(&std::fs::read_to_string(path)?)?;
        let assessment = asked.sweep(&run)?;
        let (verdict, congestion) =
            (&assessment.verdict, assessment.hypotheses.get(&Hypothesis::Congestion));
        let Location { device, port, seen_at, .. } = &verdict.location;
        // A link is named by its host's end, and a queue is at the end that showed it.
        let place = match seen_at.as_ref().filter(|_| verdict.signature == Signature::Congestion) {
            Some(egress) => [egress.device.as_str(), &egress.port],
            None => [device, port].map(|it| it.as_deref().unwrap_or("-")),
        };
        Ok(Self {
            name: path.file_stem().unwrap_or_default().display().to_string(),
            truth,
            asked,
            signature: verdict.signature,
            place: place.join("/"),
            rule: verdict.rule.map(|rule| rule.to_string()).unwrap_or_default(),
            rules_out_congestion: congestion.is_some_and(|it| it.status == Status::RuledOut),
            reasoning: if explains {
                format!("{}\n{}", verdict.statement, reasoning(&assessment))
            } else {
                String::new()
            },
        })
    }

    fn is(&self, band: &str) -> bool {
        self.truth.band == band
    }

    fn is_right(&self) -> bool {
        self.signature.to_string() == self.truth.class
            && self.truth.roots.iter().any(|root| in_the_lab(root) == self.place)
    }

    fn blames_the_fabric(&self) -> bool {
        matches!(
            self.signature,
            Signature::SignalIntegrity | Signature::Congestion | Signature::Configuration
        )
    }

    fn is_a_miss(&self) -> bool {
        let wanted = |target: &Target<Self>| matches!(target.bound, Bound::AtLeast(_));
        TARGETS.iter().any(|target| (target.among)(self) && (target.counts)(self) != wanted(target))
    }
}

/// The report, whose last line sums up, and whether every target is met. With `explain`, the
/// reasoning for the run of that number.
pub fn report(folder: &Path, explain: Option<u64>) -> Result<(String, bool)> {
    let entries =
        std::fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut files: Vec<PathBuf> = entries.map(|it| Ok(it?.path())).collect::<Result<_>>()?;
    let ending = explain.map_or(".json".to_owned(), |number| format!("{number:03}.json"));
    files.retain(|path| path.to_string_lossy().ends_with(&ending));
    files.sort();
    ensure!(!files.is_empty(), "{} has no run whose name ends in {ending}", folder.display());
    let work: Vec<_> =
        files.iter().flat_map(|path| Asked::every_way().map(move |it| (path, it))).collect();
    let replay = |(path, asked): (&PathBuf, Asked)| {
        Replay::of(path, asked, explain.is_some())
            .with_context(|| format!("cannot replay {}", path.display()))
    };
    let all: Vec<Replay> = work.into_par_iter().map(replay).collect::<Result<_>>()?;

    let (mut out, mut misses) =
        (String::new(), table(["run", "truth", "asked", "verdict", "at", "by"]));
    for it in &all {
        let Replay { name, truth, asked, signature, place, rule, .. } = it;
        if explain.is_some() {
            writeln!(out, "## {asked}: {signature} at {place}\n{}", it.reasoning)?;
        }
        if it.is_a_miss() {
            let truth = format!("{} {}", truth.band, truth.kind);
            misses.add_row([name, &truth, &asked.to_string(), &signature.to_string(), place, rule]);
        }
    }
    let met = TARGETS.iter().all(|target| target.is_met(&all));
    let figures: Vec<_> =
        TARGETS[..4].iter().map(|it| format!("{} {}", it.name, fraction(it.tally(&all)))).collect();
    writeln!(out, "## Misses\n\n{misses}\n\n## Targets\n\n{}\n", targets(&TARGETS, &all))?;
    let outcome = if met { "Every target is met" } else { "A target is missed" };
    writeln!(
        out,
        "{} runs, {} replays: {}. {outcome}.",
        files.len(),
        all.len(),
        figures.join("; ")
    )?;
    Ok((out, met))
}
