//! Matches what the operator did with the runbook's steps, so that none is skipped or repeated.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::distinct;
use crate::comparison::{Aspect, Difference};

/// The work that can be told from its description. A step is of the first kind that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
enum Remedy {
    #[strum(to_string = "cleaning")]
    Clean,
    #[strum(to_string = "fibre or cable")]
    Fibre,
    #[strum(to_string = "module")]
    Module,
    #[strum(to_string = "far port")]
    Port,
    #[strum(to_string = "slot")]
    Slot,
    ReseatCable,
    ReseatCard,
    PowerCycle,
    Restart,
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a valid pattern")
}

static REMEDIES: LazyLock<[(Remedy, Regex); 9]> = LazyLock::new(|| {
    let gap = r"\w*(\s+[!-~]+){0,3}?\s+";
    let (swap, reseat) = (format!(r"\b(swap|replac|exchang|new){gap}"), r"\bre-?(seat|plug)");
    let done_to = |thing: &str, verb: &str| format!(r"\b{thing}s?\s+(was\s+|were\s+)?({verb})ed\b");
    let swapped = |thing: &str| format!(r"{swap}{thing}|{}", done_to(thing, "swapp|replac"));
    let (cable, module) = ("(fibre|fiber|cable|patch|dac|aoc)", "(module|optic|transceiver)");
    // "Clean" is an adjective too, and a faceplate or a fan can be cleaned.
    let clean = r"(\b(re-?)?(cleaned|cleaning|wiped)|(^|([,;.]|\band|\bthen) )clean)\b";
    let on_a_link = format!(r"connector|ferrule|mpo|ends?\b|link|{cable}|{module}");
    let card = r"(card|nic|hca|adapter|riser|gpu\d?|heat sink)";
    [
        (
            Remedy::Clean,
            format!(r"{clean}(\s*([,;.]|$|and\b)|{gap}({on_a_link}|(it|them|both)\b|[a-z_]+\d))"),
        ),
        (Remedy::Fibre, swapped(cable)),
        (Remedy::Module, swapped(&format!(r"(?:{module}s?\b)"))),
        (Remedy::Port, r"\bmov\w*\s[ -~]*\bto\b[ -~]*\b(port\b|(swp|eth|et-)[a-z]*\d)".to_owned()),
        (Remedy::Slot, r"\bmov\w*\s[ -~]*\bto\b[ -~]*\bslot\b".to_owned()),
        (
            Remedy::ReseatCable,
            format!(r"{reseat}{gap}({cable}|link)|{}|^reseated$", done_to(cable, "re-?seat")),
        ),
        (
            Remedy::ReseatCard,
            format!(r"({reseat}|\b(replac|swap)){gap}{card}\b|\b{card}\b[ -~]*{reseat}ed\b"),
        ),
        (Remedy::PowerCycle, r"\bpower[- ]?cycl|\bcold[- ](re)?boot".to_owned()),
        (
            Remedy::Restart,
            r"\breboot|\bpower[- ]?cycl|\brestart\w*(\s+(it\b|the (host|node|driver))|$)"
                .to_owned(),
        ),
    ]
    .map(|(remedy, text)| (remedy, pattern(&text)))
});

static NO_CHANGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(nothing|none|no change|wait)"));
static AS_PROPOSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(as|what (was|you)) (propos|suggest|advis|recommend)ed\b|\b(propos|suggest|recommend)ed (step|change|fix)",
    )
});
/// What was not done, or is to be left alone, up to the end of its clause.
static LEFT_UNDONE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(\b(no|not|never|without|skip\w*|will|leave|keep|change nothing)\b|n['’]t\b).*?([,;.]|\bbut\b|$)")
        .expect("a valid pattern")
});
/// Too common, in steps and in accounts of work, to tell one from another.
const FILLERS: &str = "the and its with that this then from for one both host node port link \
    cable switch check chang job again";
/// So many words in common name a step that is of no known kind. A lone word must do by itself.
const WORDS_IN_COMMON: usize = 2;

pub(super) struct Attempt<'a> {
    pub change: &'a str,
    pub differences: &'a [Difference],
    /// Its retest gave an answer. One that did not is usually run again under the same words.
    pub is_decided: bool,
}

impl Attempt<'_> {
    /// The separate things that were said or seen to change.
    pub fn things_changed(&self) -> Vec<String> {
        let seen = self.differences.iter().map(|difference| difference.what);
        // Cleaning, reseating and restarts are a matter of course whenever a part is swapped.
        let said = remedies_in(self.change).into_iter().filter(|said| {
            matches!(said, Remedy::Fibre | Remedy::Module | Remedy::Port | Remedy::Slot)
                && !self.seen().any(|(seen, _)| seen == *said)
        });
        distinct(seen.map(|aspect| aspect.to_string()).chain(said.map(|remedy| remedy.to_string())))
    }

    fn seen(&self) -> impl Iterator<Item = (Remedy, &Difference)> {
        self.differences.iter().filter_map(|difference| match difference.what {
            Aspect::Module | Aspect::FarModule => Some((Remedy::Module, difference)),
            Aspect::Cable => Some((Remedy::Fibre, difference)),
            Aspect::FarPort => Some((Remedy::Port, difference)),
            Aspect::Slot => Some((Remedy::Slot, difference)),
            Aspect::Adapter => Some((Remedy::ReseatCard, difference)),
            _ => None,
        })
    }

    fn strike_from(&self, steps: &mut Vec<&str>) {
        let is = |step: &str, remedy| remedies_in(step).first() == Some(&remedy);
        let count = steps.len();
        for (remedy, difference) in self.seen() {
            let at_that_end = format!("at {}", difference.place);
            steps.retain(|step| {
                !(is(step, remedy) && (remedy != Remedy::Module || step.contains(&at_that_end)))
            });
        }
        let said = remedies_in(self.change);
        for remedy in said.iter().filter(|said| !self.seen().any(|(seen, _)| seen == **said)) {
            if let Some(position) = steps.iter().position(|step| is(step, *remedy)) {
                steps.remove(position);
            }
        }
        if steps.len() == count
            && let Some(position) = self.step_named_among(steps)
        {
            steps.remove(position);
        }
    }

    /// Words that name no step try none, least of all the one that was proposed.
    fn step_named_among(&self, steps: &[&str]) -> Option<usize> {
        if AS_PROPOSED.is_match(&done_in(self.change)) {
            return steps.first().map(|_| 0);
        }
        let said = stems_in(self.change);
        let others = steps.iter().enumerate().filter(|(_, step)| remedies_in(step).is_empty());
        let shared = others.map(|(at, step)| (stems_in(step).intersection(&said).count(), at));
        let best = shared.max_by_key(|(count, position)| (*count, Reverse(*position)));
        best.filter(|(count, _)| *count >= said.len().clamp(1, WORDS_IN_COMMON))
            .map(|(_, position)| position)
    }
}

/// No more work was done since the change that was retested before.
pub(super) fn adds_nothing(change: &str, earlier: &str) -> bool {
    change.eq_ignore_ascii_case(earlier) || is_no_change(change)
}

/// Such as "nothing", for a retest that only waited.
pub fn is_no_change(change: &str) -> bool {
    NO_CHANGE.is_match(change)
}

/// The first step that no attempt has tried.
pub(super) fn next_step<'a>(steps: &'a [String], attempts: &[Attempt<'_>]) -> Option<&'a str> {
    let mut left: Vec<&str> = steps.iter().map(String::as_str).collect();
    let mut undecided = None;
    for attempt in attempts {
        if undecided != Some(attempt.change) {
            attempt.strike_from(&mut left);
        }
        undecided = (!attempt.is_decided).then_some(attempt.change);
    }
    left.first().copied()
}

fn done_in(text: &str) -> Cow<'_, str> {
    LEFT_UNDONE.replace_all(text, ",")
}

fn remedies_in(text: &str) -> Vec<Remedy> {
    let done = done_in(text);
    REMEDIES.iter().filter(|(_, it)| it.is_match(&done)).map(|(remedy, _)| *remedy).collect()
}

/// Its telling words without their endings. Names, which have digits, tell nothing of the work.
fn stems_in(text: &str) -> BTreeSet<String> {
    let done = done_in(text).to_lowercase();
    let words = done.split(|c: char| !c.is_alphanumeric());
    let stem = |word: &str| {
        let stem = ["ing", "ed", "s", "e"].iter().find_map(|ending| word.strip_suffix(ending));
        stem.filter(|stem| stem.len() > 2).unwrap_or(word).trim_end_matches('e').to_owned()
    };
    let fillers: Vec<String> = FILLERS.split_whitespace().map(stem).collect();
    let words = words.filter(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
    words.map(stem).filter(|stem| !fillers.contains(stem)).collect()
}

#[cfg(test)]
mod tests {
    use evidence::Place;
    use runbooks::Runbooks;

    use super::*;

    fn next_after(changes: &[&str], differences: &[Difference]) -> Option<usize> {
        let end = |blank: &str| {
            Some(if blank == "port" { "gpu017 mlx5_3" } else { "leaf03 swp17" }.to_owned())
        };
        let steps: Vec<String> = Runbooks::built_in().suspects["fibre"]
            .procedure
            .steps
            .iter()
            .map(|step| step.fill(end))
            .collect();
        let attempts: Vec<_> = changes
            .iter()
            .map(|change| Attempt { change, differences, is_decided: true })
            .collect();
        next_step(&steps, &attempts).and_then(|next| steps.iter().position(|step| step == next))
    }

    #[test]
    fn the_next_step_is_the_first_that_was_not_really_tried() {
        assert_eq!(next_after(&["cleaned both connectors"], &[]), Some(1));
        assert_eq!(next_after(&["did as proposed"], &[]), Some(1));
        assert_eq!(next_after(&["Nothing yet"], &[]), Some(0));
        assert_eq!(next_after(&["rebooted the host"], &[]), Some(0));
        assert_eq!(next_after(&["swapped the patch fiber"], &[]), Some(0));
        assert_eq!(next_after(&["swapped the patch fiber", "cleaned it"], &[]), Some(2));
        let all = [
            "cleaned",
            "new fibre",
            "replaced the optic",
            "replaced the other optic",
            "moved it to port 18",
        ];
        assert_eq!(next_after(&all[..4], &[]), Some(4));
        assert_eq!(next_after(&all, &[]), None);
    }

    #[test]
    fn words_that_name_no_step_try_none() {
        for change in [
            "reseated the optic",
            "looked at it",
            "updated the firmware",
            "inspected both connectors",
            "reseated, did not clean the connectors",
            "didn't do as proposed",
            "the fibre looks clean",
            "wiped the faceplate",
            "cleaned the air filter",
        ] {
            assert_eq!(next_after(&[change], &[]), Some(0), "{change}");
        }
        assert_eq!(next_after(&["no new fibre, but cleaned it"], &[]), Some(1));
        assert_eq!(next_after(&["connectors cleaned", "fibre replaced"], &[]), Some(2));
    }

    #[test]
    fn a_step_of_any_rule_is_tried_by_words_that_name_it() {
        let runbooks = Runbooks::built_in();
        let procedure = |name: &str| match runbooks.suspects.get(name) {
            Some(suspect) => &suspect.procedure,
            None => &runbooks.rules[&runbooks::RuleId::named(name)].procedure,
        };
        for (name, names_it, does_not) in [
            ("copper", "reseated the DAC", "reseated the card"),
            ("pcie-too-slow", "reseated the NIC", "reseated the optic"),
            ("gpu-lost", "power-cycled the node", "rebooted"),
            ("gpu-xid", "rebooted", "restarted the job"),
            ("gpu-throttled", "replaced a fan and cleared the airflow", "checked the cables"),
            ("mtu-mismatch", "set the MTU to 9000", "set the speed"),
            ("paused-by-fabric", "paced the senders", "cleaned both connectors"),
        ] {
            let steps = procedure(name).steps.iter().map(|it| it.fill(|_| Some("gpu017".into())));
            let steps: Vec<String> = steps.collect();
            let is_tried = |change| {
                let attempt = Attempt { change, differences: &[], is_decided: true };
                next_step(&steps, &[attempt]) != Some(&steps[0])
            };
            assert!(is_tried(names_it) && !is_tried(does_not), "{name}");
        }
    }

    #[test]
    fn every_built_in_step_that_asks_for_cleaning_is_known_as_one() {
        let runbooks = Runbooks::built_in();
        let of_rules = runbooks.rules.values().map(|page| &page.procedure);
        let procedures = of_rules.chain(runbooks.suspects.values().map(|it| &it.procedure));
        let steps = procedures.flat_map(|it| &it.steps).map(|it| it.fill(|_| Some("x".into())));
        let cleanings: Vec<String> = steps.filter(|step| step.contains("connectors")).collect();
        for step in cleanings.iter().filter(|step| step.contains("clean ")) {
            assert_eq!(remedies_in(step).first(), Some(&Remedy::Clean), "{step}");
        }
        assert!(cleanings.len() > 5);
    }

    #[test]
    fn a_serial_number_tells_which_module_was_swapped() {
        let place = Place { device: "gpu017".into(), port: "mlx5_3".into() };
        let near =
            [Difference { what: Aspect::Module, place, before: "A".into(), after: "B".into() }];
        assert_eq!(next_after(&["cleaned", "new fibre", "swapped a module"], &near), Some(3));
        let attempt = |change| Attempt { change, differences: &near, is_decided: true };
        assert_eq!(attempt("cleaned and swapped the module").things_changed(), ["module"]);
        assert_eq!(attempt("replaced the fibre").things_changed(), ["module", "fibre or cable"]);
    }
}
