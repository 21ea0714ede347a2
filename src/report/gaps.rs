//! What was not read, in the few lines that a screen has room for.

use std::collections::BTreeMap;

use diagnose::capitalised;
use evidence::{Gap, GapKind, Place, hostlist};

use super::words::{abridged, ports_in_words};

/// What the operator can mend comes first. The table of hypotheses already says that a link was idle.
pub(super) fn in_words(gaps: &[Gap]) -> Vec<String> {
    let (not_offered, rest): (Vec<&Gap>, Vec<&Gap>) = gaps
        .iter()
        .filter(|gap| gap.kind != GapKind::Idle)
        .partition(|gap| gap.kind == GapKind::NotOffered);
    [by_cause(rest), by_os(not_offered)].concat()
}

/// One line for each device and kind of gap, since those share a cause and a cure.
fn by_cause(gaps: Vec<&Gap>) -> Vec<String> {
    let mut groups: Vec<(&Gap, usize)> = Vec::new();
    for gap in gaps {
        let shares_a_cause =
            matches!(gap.kind, GapKind::NotPermitted | GapKind::UnsafeName | GapKind::NotRun);
        match groups.iter_mut().find(|(first, _)| {
            shares_a_cause && (first.kind, &first.device) == (gap.kind, &gap.device)
        }) {
            Some((_, more)) => *more += 1,
            None => groups.push((gap, 0)),
        }
    }
    let line = |(gap, more): (&Gap, usize)| {
        let place =
            Place { device: abridged(&gap.device), port: ports_in_words(&gap.ports) }.to_string();
        let more = if more == 0 {
            String::new()
        } else {
            format!(", and {more} more for the same reason")
        };
        format!(
            "{}: {}{more} ({}). {}",
            place.trim_end(),
            gap.what,
            gap.why.trim_end_matches('.'),
            capitalised(&gap.how)
        )
    };
    groups.into_iter().map(line).collect()
}

/// Every run on a switch OS lacks the same things, so they get one line and no advice.
fn by_os(gaps: Vec<&Gap>) -> Vec<String> {
    let mut lacks: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for gap in gaps {
        lacks.entry(&gap.device).or_default().push(&gap.what);
    }
    let mut devices: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for (device, lacked) in lacks {
        devices.entry(lacked).or_default().push(device);
    }
    let line = |(lacked, devices): (Vec<&str>, Vec<&str>)| {
        let devices = abridged(&hostlist::compress(devices));
        format!("{devices}: {}. The record says why, and what to run instead.", lacked.join("; "))
    };
    devices.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gap(kind: GapKind, device: &str, what: &str) -> Gap {
        let [device, what, why, how] = [device, what, "no route", "try ssh"].map(str::to_owned);
        Gap { kind, device, ports: Vec::new(), what, why, how, commands: Vec::new() }
    }

    #[test]
    fn what_an_os_never_gives_takes_one_line_after_the_rest() {
        let lacks = ["spine1", "spine2"]
            .map(|spine| ["pause time", "trust"].map(|what| gap(GapKind::NotOffered, spine, what)));
        let gaps = [lacks.concat(), vec![gap(GapKind::Unreachable, "leaf1", "everything")]];
        assert_eq!(
            in_words(&gaps.concat()),
            [
                "leaf1: everything (no route). Try ssh",
                "spine[1-2]: pause time; trust. The record says why, and what to run instead."
            ]
        );
    }
}
