//! The VLAN, or the InfiniBand partition, across the two ends, the plan and the siblings.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::statistics::majority;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (metric, kind) = if subject.is_infiniband() {
        (Metric::IbPkey, "partition")
    } else {
        (Metric::LinkVlan, "VLAN")
    };
    let at = |end: &crate::diagnose::end::End<'_>| end.value(metric).map(ToString::to_string);
    let of_link = |side: Subject<'_>| side.both_ends().find_map(at);
    let own = of_link(subject)?;
    let against = |other: &str| {
        let measure =
            Measure::holds("link.vlan_agrees", own == other, format!("{own} against {other}"));
        Outcome::clear(measure).with("kind", kind).with("own", &own).with("other", other)
    };
    let differs = |other: &String| *other != own;
    if let Some(far) = subject.other.and_then(at).filter(differs) {
        return Some(against(&far).fault("ends"));
    }
    if let Some(planned) = subject
        .link
        .link
        .expected
        .vlan
        .filter(|_| !subject.is_infiniband())
        .map(|vlan| vlan.to_string())
        .filter(differs)
    {
        return Some(against(&planned).fault("plan"));
    }
    // Rails often have a VLAN each, so only an odd one among several alike says anything.
    let peers: Vec<String> = subject.peers().filter_map(of_link).collect();
    let usual = majority(&peers).filter(|_| peers.len() >= 2).filter(differs);
    Some(usual.map_or_else(|| against(&own), |usual| against(&usual).doubt("siblings")))
}
