//! Gathers the signs that share a cause: one host, one switch, one rail or one kind of module.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evidence::{BriefFinding, Place, SurveyedPort};
use runbooks::{Hypothesis, RuleId};
use statrs::distribution::{DiscreteCDF, Hypergeometric};

use super::roster::Roster;
use crate::Severity;

/// How rarely chance alone may put so many of a rule's signs on any one leaf, rail or part.
const CHANCE: f64 = 0.05;
/// More of one rule's signs than this are one entry, even with nothing in common.
const MOST_APART: usize = 5;

/// One thing to look at: a finding, and the links that share it.
#[derive(Debug, Clone, PartialEq)]
pub struct FleetSuspect {
    pub rule: RuleId,
    pub hypothesis: Hypothesis,
    pub severity: Severity,
    pub statement: String,
    pub links: Vec<Place>,
    pub shared: Option<Shared>,
    pub victims: Vec<Place>,
    pub senders: Vec<Place>,
    pub senders_or_victims: Vec<Place>,
    pub leaves_open: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shared {
    pub kind: SharedKind,
    pub name: String,
    pub of: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum SharedKind {
    Host,
    Switch,
    Rail,
    Plane,
    PartNumber,
    Firmware,
}

type Trait<'a> = (SharedKind, &'a str);

fn traits<'a>(link: &'a Place, port: &'a SurveyedPort) -> impl Iterator<Item = Trait<'a>> {
    let traits = [
        (SharedKind::Host, Some(&link.device)),
        (SharedKind::Switch, port.far.as_ref().map(|far| &far.device)),
        (SharedKind::Rail, Some(&link.port)),
        (SharedKind::Plane, port.plane.as_ref()),
        (SharedKind::PartNumber, port.part_number.as_ref()),
        (SharedKind::Firmware, port.firmware.as_ref()),
    ];
    traits.into_iter().filter_map(|(kind, name)| Some((kind, name?.as_str())))
}

/// Worst first. Of equally bad ones, that whose sign came first.
pub(super) fn gather(signs: &[BriefFinding], roster: &Roster<'_>) -> Vec<FleetSuspect> {
    let mut sizes: BTreeMap<Trait<'_>, usize> = BTreeMap::new();
    for shared in roster.links.iter().flat_map(|(link, port)| traits(link, port)) {
        *sizes.entry(shared).or_default() += 1;
    }
    let (mut by_rule, mut seen) = (BTreeMap::<&RuleId, Vec<usize>>::new(), BTreeSet::new());
    let faults = signs.iter().filter(|sign| sign.severity == Severity::Fault);
    let faulty: BTreeSet<_> = faults.map(|sign| (sign.hypothesis, &sign.link)).collect();
    for (position, sign) in signs.iter().enumerate() {
        let adds_nothing =
            sign.severity < Severity::Fault && faulty.contains(&(sign.hypothesis, &sign.link));
        if !adds_nothing && seen.insert((&sign.rule, &sign.link)) {
            by_rule.entry(&sign.rule).or_default().push(position);
        }
    }
    let traits_of = |sign: usize| {
        roster.link(&signs[sign].link).into_iter().flat_map(|(link, port)| traits(link, port))
    };
    let mut groups: Vec<(Vec<usize>, Option<Shared>)> = Vec::new();
    for mut left in by_rule.into_values() {
        let mut unclaimed = roster.links.len();
        let on_hosts = |sign: usize| traits_of(sign).map(move |it| (it, &*signs[sign].link.device));
        while let Some(best) =
            likeliest(left.iter().flat_map(|&sign| on_hosts(sign)), left.len(), unclaimed, &sizes)
        {
            let members =
                left.extract_if(.., |&mut sign| traits_of(sign).any(|own| own == best)).collect();
            unclaimed = unclaimed.saturating_sub(sizes[&best]);
            groups.push((
                members,
                Some(Shared { kind: best.0, name: best.1.to_owned(), of: sizes[&best] }),
            ));
        }
        let together = if left.len() > MOST_APART { left.len() } else { 1 };
        groups.extend(left.chunks(together).map(|members| (members.to_vec(), None)));
    }
    let standing = |sign: usize| (Reverse((signs[sign].severity, signs[sign].leaves_open)), sign);
    for (members, _) in &mut groups {
        members.sort_by_key(|&sign| standing(sign));
    }
    groups.sort_by_key(|(members, _)| standing(members[0]));
    let suspect = |(members, shared): (Vec<usize>, _)| {
        let BriefFinding { rule, hypothesis, severity, statement, leaves_open, .. } =
            signs[members[0]].clone();
        let links = members.iter().map(|&sign| signs[sign].link.clone()).collect();
        FleetSuspect {
            rule,
            hypothesis,
            severity,
            statement,
            links,
            shared,
            victims: Vec::new(),
            senders: Vec::new(),
            senders_or_victims: Vec::new(),
            leaves_open,
        }
    };
    groups.into_iter().map(suspect).collect()
}

/// The trait on which the signs crowd most improbably, if chance does not explain even that one.
fn likeliest<'a>(
    of_signs: impl Iterator<Item = (Trait<'a>, &'a str)>,
    signs: usize,
    links: usize,
    sizes: &BTreeMap<Trait<'a>, usize>,
) -> Option<Trait<'a>> {
    let (mut counts, mut choices) =
        (BTreeMap::<Trait<'a>, u64>::new(), BTreeMap::<SharedKind, f64>::new());
    let mut hosts = BTreeMap::<Trait<'a>, BTreeSet<&str>>::new();
    for (shared, host) in of_signs {
        *counts.entry(shared).or_default() += 1;
        hosts.entry(shared).or_default().insert(host);
    }
    // What the links of one host share tells no more than the host does.
    counts.retain(|shared, _| shared.0 == SharedKind::Host || hosts[shared].len() > 1);
    for (kind, _) in sizes.keys() {
        *choices.entry(*kind).or_default() += 1.0;
    }
    let chance = |(shared, count): (Trait<'a>, u64)| {
        let size = (*sizes.get(&shared)?).min(links) as u64;
        let draws = Hypergeometric::new(links as u64, size, signs.min(links) as u64)
            .ok()
            .filter(|_| count > 1)?;
        // Chances too small to tell apart go to the trait that takes in more signs, then fewer links.
        Some((draws.sf(count - 1) * choices[&shared.0], Reverse(count), size, shared))
    };
    let unlikely = counts.into_iter().filter_map(chance).filter(|(chance, ..)| *chance < CHANCE);
    unlikely
        .min_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))))
        .map(|(.., shared)| shared)
}
