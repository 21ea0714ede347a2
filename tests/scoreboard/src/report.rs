//! The scoreboard's tables, in Markdown, and its targets.

use std::collections::BTreeMap;

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use diagnose::{Assessment, Confidence};

use crate::score::{Miss, Said, Scored};
use crate::truth::{Class, Group};

const COLUMNS: [(&str, Said); 7] = [
    ("signal", Said::Fault(Class::Signal)),
    ("congestion", Said::Fault(Class::Congestion)),
    ("config", Said::Fault(Class::Configuration)),
    ("host", Said::Fault(Class::Host)),
    ("by elimination", Said::ByElimination),
    ("no fault", Said::NoFault),
    ("inconclusive", Said::Inconclusive),
];
/// Scenario numbers listed for each kind of miss.
const EXAMPLES: usize = 6;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Bound {
    AtLeast(f64),
    AtMost(f64),
    /// Only reported.
    None,
}

/// A count among some cases, and what it is held to.
pub(crate) struct Target<Case> {
    pub name: &'static str,
    pub among: fn(&Case) -> bool,
    pub counts: fn(&Case) -> bool,
    pub bound: Bound,
}

fn is_harmed(it: &Scored) -> bool {
    matches!(it.truth.group(), Group::Shown | Group::Hidden)
}

fn is_healthy(it: &Scored) -> bool {
    it.truth.group() == Group::Healthy
}

const TARGETS: [Target<Scored>; 10] = [
    Target {
        name: "all harmful faults: named, by class and port",
        among: is_harmed,
        counts: |it| it.tool.has_right_port(&it.truth),
        bound: Bound::AtLeast(0.9),
    },
    Target {
        name: "all healthy cases: cleared",
        among: is_healthy,
        counts: |it| it.tool.said == Said::NoFault,
        bound: Bound::None,
    },
    Target {
        name: "all healthy cases: blamed, by elimination too",
        among: is_healthy,
        counts: |it| matches!(it.tool.said, Said::Fault(_) | Said::ByElimination),
        bound: Bound::None,
    },
    Target {
        name: "loaded healthy routine checks: cleared",
        among: |it| is_healthy(it) && it.is_loaded && !it.ticket,
        counts: |it| it.tool.said == Said::NoFault,
        bound: Bound::AtLeast(0.9),
    },
    Target {
        name: "healthy: false alarms",
        among: is_healthy,
        counts: |it| matches!(it.tool.said, Said::Fault(_)),
        bound: Bound::AtMost(0.002),
    },
    Target {
        name: "healthy: false alarms with high confidence",
        among: is_healthy,
        counts: |it| {
            matches!(it.tool.said, Said::Fault(_)) && it.tool.confidence == Some(Confidence::High)
        },
        bound: Bound::AtMost(0.0),
    },
    Target {
        name: "shown faults: right class",
        among: |it| it.truth.group() == Group::Shown,
        counts: |it| it.tool.has_right_class(&it.truth),
        bound: Bound::AtLeast(0.99),
    },
    Target {
        name: "shown faults: named, by class and port",
        among: |it| it.truth.group() == Group::Shown,
        counts: |it| it.tool.has_right_port(&it.truth),
        bound: Bound::AtLeast(0.98),
    },
    Target {
        name: "hidden faults: something else blamed",
        among: |it| it.truth.group() == Group::Hidden,
        counts: |it| it.tool.miss(&it.truth, it.ticket) == Some(Miss::Guessed),
        bound: Bound::AtMost(0.0),
    },
    Target {
        name: "hidden faults: a ticket cleared",
        among: |it| it.truth.group() == Group::Hidden,
        counts: |it| it.tool.miss(&it.truth, it.ticket) == Some(Miss::Cleared),
        bound: Bound::AtMost(0.0),
    },
];

impl<Case> Target<Case> {
    /// How many count, and out of how many.
    pub fn tally(&self, all: &[Case]) -> (usize, usize) {
        let among = || all.iter().filter(|it| (self.among)(it));
        (among().filter(|it| (self.counts)(it)).count(), among().count())
    }

    /// A target with no case to judge it by is not met.
    pub fn is_met(&self, all: &[Case]) -> bool {
        let (count, of) = self.tally(all);
        let share = count as f64 / of as f64;
        match self.bound {
            Bound::AtLeast(least) => share >= least,
            Bound::AtMost(most) => share <= most,
            Bound::None => true,
        }
    }
}

pub fn meets_targets(all: &[Scored]) -> bool {
    TARGETS.iter().all(|target| target.is_met(all))
}

/// Each hypothesis, finding and gap.
pub fn reasoning(assessment: &Assessment) -> String {
    let hypotheses = assessment.hypotheses.iter().map(|(hypothesis, judgement)| {
        format!("hypothesis: {hypothesis:?} {:?}: {}\n", judgement.status, judgement.evidence)
    });
    let findings = assessment.findings.iter().map(|it| {
        let effect =
            it.explained_by.map(|rule| format!(" (an effect of {rule})")).unwrap_or_default();
        format!(
            "finding: {:?} {} at {}{effect}: {}\n",
            it.severity, it.rule, it.seen_at, it.statement
        )
    });
    let gaps = assessment
        .gaps
        .iter()
        .map(|it| format!("gap: {:?} at {}: {}\n", it.kind, it.device, it.how));
    hypotheses.chain(findings).chain(gaps).collect()
}

pub fn render(all: &[Scored]) -> String {
    let by_cause = |it: &Scored| {
        let cause = it.truth.main_cause().map_or("a trap", |cause| cause.name);
        vec![format!("{cause}, {}", word(it.truth.band()))]
    };
    let by_trap = |it: &Scored| it.truth.traps.iter().map(|&trap| trap.to_owned()).collect();
    let of = |group| all.iter().filter(move |it| it.truth.group() == group);
    let sections = [
        ("Targets", targets(&TARGETS, all)),
        ("What the tool said", matrix(all.iter(), by_truth)),
        ("What the tool said of each trap", matrix(of(Group::Healthy), by_trap)),
        ("What the tool said in the grey band", matrix(of(Group::Grey), by_cause)),
        ("The tool's misses", misses(all)),
    ];
    let sizes = [Group::Healthy, Group::Grey, Group::Shown, Group::Hidden]
        .map(|group| format!("{} {}", word(group), fraction((of(group).count(), all.len()))));
    let sections = sections.map(|(title, table)| format!("## {title}\n\n{table}\n"));
    format!("Simulated scenarios: {}.\n\n{}", sizes.join(", "), sections.join("\n"))
}

fn by_truth(scored: &Scored) -> Vec<(Group, String, String)> {
    let (truth, group) = (&scored.truth, scored.truth.group());
    let class = truth.main_cause().and_then(|cause| cause.classes.first());
    let class = class.map_or_else(|| "no defect".to_owned(), word);
    let detail = match (group, scored.ticket) {
        (Group::Shown | Group::Grey, _) => word(truth.band()),
        (_, true) => "ticket".to_owned(),
        (_, false) => "routine".to_owned(),
    };
    vec![(group, class, detail)]
}

/// A row's name, which also gives the order of the rows.
trait Label: Ord {
    fn text(&self) -> String;
}

impl Label for String {
    fn text(&self) -> String {
        self.clone()
    }
}

impl Label for (Group, String, String) {
    fn text(&self) -> String {
        format!("{}: {}, {}", word(self.0), self.1, self.2)
    }
}

fn matrix<'a, L: Label>(
    scenarios: impl Iterator<Item = &'a Scored>,
    labels: impl Fn(&Scored) -> Vec<L>,
) -> Table {
    let mut rows: BTreeMap<L, Vec<Said>> = BTreeMap::new();
    for scored in scenarios {
        for label in labels(scored) {
            rows.entry(label).or_default().push(scored.tool.said);
        }
    }
    let mut table = table(["truth", "count"].into_iter().chain(COLUMNS.map(|(name, _)| name)));
    for (label, said) in rows {
        let cells =
            COLUMNS.map(|(_, column)| match said.iter().filter(|&&it| it == column).count() {
                0 => String::new(),
                count => count.to_string(),
            });
        table.add_row([label.text(), said.len().to_string()].into_iter().chain(cells));
    }
    table
}

pub(crate) fn targets<Case>(targets: &[Target<Case>], all: &[Case]) -> Table {
    let mut table = table(["measure", "fabric-doctor", "target", "met"]);
    for target in targets {
        let bound = match target.bound {
            Bound::AtLeast(share) => format!("at least {:.1}%", share * 100.0),
            Bound::AtMost(0.0) => "none".to_owned(),
            Bound::AtMost(share) => format!("at most {:.1}%", share * 100.0),
            Bound::None => String::new(),
        };
        let met = match (target.bound, target.is_met(all)) {
            (Bound::None, _) => "",
            (_, true) => "yes",
            (_, false) => "NO",
        };
        table.add_row([target.name.to_owned(), fraction(target.tally(all)), bound, met.to_owned()]);
    }
    table
}

fn misses(all: &[Scored]) -> Table {
    let mut kinds: BTreeMap<(Miss, String, String), Vec<String>> = BTreeMap::new();
    for Scored { number, truth, ticket, tool, .. } in all {
        let Some(miss) = tool.miss(truth, *ticket) else { continue };
        let cause = truth.main_cause().map_or("healthy", |cause| cause.name);
        let said = match (&tool.rule, tool.confidence) {
            (Some(rule), Some(confidence)) => format!("{rule}, {} confidence", word(confidence)),
            _ => "no rule".to_owned(),
        };
        let cause = format!("{cause}, {}", word(truth.band()));
        kinds.entry((miss, cause, said)).or_default().push(number.to_string());
    }
    let mut table = table(["miss", "truth", "verdict by", "count", "scenarios"]);
    for ((miss, cause, said), numbers) in kinds {
        let examples = numbers[..numbers.len().min(EXAMPLES)].join(" ");
        table.add_row([format!("{miss:?}"), cause, said, numbers.len().to_string(), examples]);
    }
    table
}

pub(crate) fn table(header: impl IntoIterator<Item = &'static str>) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(header.into_iter().collect::<Vec<_>>());
    table
}

pub(crate) fn fraction((count, of): (usize, usize)) -> String {
    format!("{count} of {of} ({:.2}%)", 100.0 * count as f64 / of.max(1) as f64)
}

fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
