//! The VLAN, or the InfiniBand partition, across the two ends, the plan and the siblings.

use crate::rules::prelude::*;

/// A partition key's top bit says full or limited member; the rest names the partition.
const PARTITION_BITS: u16 = 0x7fff;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let refusals = subject.both_ends().filter_map(|end| end.rise(Metric::IbConstraintErrors));
    if let Some(refused) = refusals.max_by_key(|rise| rise.count).filter(|rise| rise.happened()) {
        let outcome =
            Outcome::clear(Measure::no_new(Metric::IbConstraintErrors, refused)).counting(refused);
        let is_many = refused.count.as_f64() >= subject.limit(LimitName::Drops)?.value;
        return Some(if is_many {
            outcome.fault(Reason::Refused).at_most(Confidence::Medium)
        } else {
            outcome.doubt(Reason::Refused)
        });
    }
    let (metric, kind) = if subject.is_infiniband() {
        (Metric::IbPkey, "partition")
    } else {
        (Metric::LinkVlan, "VLAN")
    };
    let at = |end: &End<'_>| end.value(metric).map(ToString::to_string);
    let of_link = |side: Subject<'_>| side.both_ends().find_map(at);
    let own = of_link(subject)?;
    // A switch port's partitions are read only where it drops all others.
    let differs = |other: &String| {
        let is_missing = |key| !partitions(other).any(|allowed| allowed == key);
        *other != own && (!subject.is_infiniband() || partitions(&own).any(is_missing))
    };
    let against = |other: &String| {
        let measure =
            Measure::holds("link.vlan_agrees", !differs(other), format!("{own} against {other}"));
        Outcome::clear(measure).with("kind", kind).with("own", &own).with("other", other)
    };
    if let Some(far) = subject.other.and_then(at).filter(differs) {
        return Some(against(&far).fault(Reason::Ends));
    }
    if let Some(planned) = subject
        .link
        .link
        .expected
        .vlan
        .filter(|_| !subject.is_infiniband())
        .map(|vlan| vlan.to_string())
    {
        return Some(if differs(&planned) {
            against(&planned).fault(Reason::Plan)
        } else {
            against(&planned)
        });
    }
    // Rails often have a VLAN each, so only an odd one among several alike says anything.
    let peers: Vec<String> = subject.peers().filter_map(of_link).collect();
    let usual = majority(&peers).filter(|usual| peers.len() >= 2 && *usual != own);
    Some(usual.map_or_else(|| against(&own), |usual| against(&usual).doubt(Reason::Siblings)))
}

fn partitions(keys: &str) -> impl Iterator<Item = u16> {
    let key = |text: &str| u16::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok();
    keys.split(',').filter_map(key).map(|key| key & PARTITION_BITS)
}
