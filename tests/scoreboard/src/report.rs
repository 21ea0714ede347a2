//! The scoreboard's tables, in Markdown, and its targets.

use std::collections::BTreeMap;

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use diagnose::Confidence;

use crate::score::{Answer, Miss, Said, Scored};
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

type Whose = fn(&Scored) -> &Answer;
const TOOL: Whose = |scored| &scored.tool;
const BASELINE: Whose = |scored| &scored.baseline;

#[derive(Debug, Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

struct Target {
    name: &'static str,
    among: Group,
    counts: fn(&Answer, &Scored) -> bool,
    bound: Bound,
}

const TARGETS: [Target; 6] = [
    Target {
        name: "shown faults: right class",
        among: Group::Shown,
        counts: |answer, it| answer.has_right_class(&it.truth),
        bound: Bound::AtLeast(0.99),
    },
    Target {
        name: "shown faults: right class and port",
        among: Group::Shown,
        counts: |answer, it| answer.has_right_port(&it.truth),
        bound: Bound::AtLeast(0.98),
    },
    Target {
        name: "healthy: false alarms",
        among: Group::Healthy,
        counts: |answer, _| matches!(answer.said, Said::Fault(_)),
        bound: Bound::AtMost(0.002),
    },
    Target {
        name: "healthy: false alarms with high confidence",
        among: Group::Healthy,
        counts: |answer, _| {
            matches!(answer.said, Said::Fault(_))
                && answer.confidence.is_none_or(|confidence| confidence == Confidence::High)
        },
        bound: Bound::AtMost(0.0),
    },
    Target {
        name: "hidden faults: something else blamed",
        among: Group::Hidden,
        counts: |answer, it| answer.miss(&it.truth, it.ticket) == Some(Miss::Guessed),
        bound: Bound::AtMost(0.0),
    },
    Target {
        name: "hidden faults: a ticket cleared",
        among: Group::Hidden,
        counts: |answer, it| answer.miss(&it.truth, it.ticket) == Some(Miss::Cleared),
        bound: Bound::AtMost(0.0),
    },
];

impl Target {
    /// How many count, and out of how many.
    fn tally(&self, all: &[Scored], whose: Whose) -> (usize, usize) {
        let among = || all.iter().filter(|it| it.truth.group() == self.among);
        (among().filter(|it| (self.counts)(whose(it), it)).count(), among().count())
    }

    /// A target with no scenario to judge it by is not met.
    fn is_met(&self, all: &[Scored]) -> bool {
        let (count, of) = self.tally(all, TOOL);
        let share = count as f64 / of as f64;
        match self.bound {
            Bound::AtLeast(least) => share >= least,
            Bound::AtMost(most) => share <= most,
        }
    }
}

pub fn meets_targets(all: &[Scored]) -> bool {
    TARGETS.iter().all(|target| target.is_met(all))
}

pub fn render(all: &[Scored]) -> String {
    let by_cause = |it: &Scored| {
        let cause = it.truth.main_cause().map_or("a trap", |cause| cause.name);
        vec![format!("{cause}, {}", word(it.truth.band()))]
    };
    let by_trap = |it: &Scored| it.truth.traps.iter().map(|&trap| trap.to_owned()).collect();
    let of = |group| all.iter().filter(move |it| it.truth.group() == group);
    let sections = [
        ("Targets", targets(all)),
        ("What the tool said", matrix(all.iter(), TOOL, by_truth)),
        ("What the usual practice said", matrix(all.iter(), BASELINE, by_truth)),
        ("What the tool said of each trap", matrix(of(Group::Healthy), TOOL, by_trap)),
        ("What the tool said in the grey band", matrix(of(Group::Grey), TOOL, by_cause)),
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
    whose: Whose,
    labels: impl Fn(&Scored) -> Vec<L>,
) -> Table {
    let mut rows: BTreeMap<L, Vec<Said>> = BTreeMap::new();
    for scored in scenarios {
        for label in labels(scored) {
            rows.entry(label).or_default().push(whose(scored).said);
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

fn targets(all: &[Scored]) -> Table {
    let mut table = table(["measure", "fabric-doctor", "target", "met", "usual practice"]);
    for target in &TARGETS {
        let bound = match target.bound {
            Bound::AtLeast(share) => format!("at least {:.1}%", share * 100.0),
            Bound::AtMost(0.0) => "none".to_owned(),
            Bound::AtMost(share) => format!("at most {:.1}%", share * 100.0),
        };
        let met = if target.is_met(all) { "yes" } else { "NO" }.to_owned();
        let [tool, baseline] = [TOOL, BASELINE].map(|whose| fraction(target.tally(all, whose)));
        table.add_row([target.name.to_owned(), tool, bound, met, baseline]);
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

fn table(header: impl IntoIterator<Item = &'static str>) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(header.into_iter().collect::<Vec<_>>());
    table
}

fn fraction((count, of): (usize, usize)) -> String {
    format!("{count} of {of} ({:.2}%)", 100.0 * count as f64 / of.max(1) as f64)
}

fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
