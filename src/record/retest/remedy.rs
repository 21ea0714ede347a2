//! Matches what the operator did with the runbook's steps, so that none is skipped or repeated.

use std::sync::LazyLock;

use regex::Regex;

use super::difference::{Aspect, Difference};
use super::distinct;

/// The work on a link that can be told from its description.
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
}

static REMEDIES: LazyLock<[(Remedy, Regex); 4]> = LazyLock::new(|| {
    let swap = r"\b(swap|replac|exchang|new)\w*(\s+\S+){0,3}?\s+";
    [
        (Remedy::Clean, r"\bclean(ed|ing|s)?\b".to_owned()),
        (Remedy::Fibre, format!(r"{swap}(fibre|fiber|cable|patch|dac|aoc)")),
        (Remedy::Module, format!(r"{swap}(module|optic|transceiver)s?\b")),
        (Remedy::Port, r"\bmov\w*\s.*\bto\b.*\bport\b".to_owned()),
    ]
    .map(|(remedy, pattern)| {
        (remedy, Regex::new(&format!("(?i){pattern}")).expect("a valid pattern"))
    })
});

static NO_CHANGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^(nothing|none|no change|wait)").expect("a valid pattern"));
/// It tries no step, unless the step itself asks for it.
static RESTART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(reboot|restart|rerun|reran|bounce)").expect("a valid pattern")
});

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
        // Connectors are cleaned as a matter of course whenever a part is swapped.
        let said = remedies_in(self.change)
            .filter(|said| *said != Remedy::Clean && !self.seen().any(|(seen, _)| seen == *said));
        distinct(seen.map(|aspect| aspect.to_string()).chain(said.map(|remedy| remedy.to_string())))
    }

    fn seen(&self) -> impl Iterator<Item = (Remedy, &Difference)> {
        self.differences.iter().filter_map(|difference| match difference.what {
            Aspect::Module | Aspect::FarModule => Some((Remedy::Module, difference)),
            Aspect::Cable => Some((Remedy::Fibre, difference)),
            Aspect::FarPort => Some((Remedy::Port, difference)),
            _ => None,
        })
    }

    fn strike_from(&self, steps: &mut Vec<&str>) {
        let is = |step: &str, remedy| remedies_in(step).next() == Some(remedy);
        let count = steps.len();
        for (remedy, difference) in self.seen() {
            let at_that_end = format!("at {}", difference.place);
            steps.retain(|step| {
                !(is(step, remedy) && (remedy != Remedy::Module || step.contains(&at_that_end)))
            });
        }
        let said: Vec<Remedy> = remedies_in(self.change).collect();
        for remedy in said.iter().filter(|said| !self.seen().any(|(seen, _)| seen == **said)) {
            if let Some(position) = steps.iter().position(|step| is(step, *remedy)) {
                steps.remove(position);
            }
        }
        // Words that match no kind of work are taken to mean the step that was proposed.
        let means_first = |first: &&str| {
            !NO_CHANGE.is_match(self.change)
                && (!RESTART.is_match(self.change) || RESTART.is_match(first))
        };
        if said.is_empty() && steps.len() == count && steps.first().is_some_and(means_first) {
            steps.remove(0);
        }
    }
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

fn remedies_in(text: &str) -> impl Iterator<Item = Remedy> {
    REMEDIES.iter().filter(move |(_, pattern)| pattern.is_match(text)).map(|(remedy, _)| *remedy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::Place;
    use crate::runbook::Runbooks;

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
