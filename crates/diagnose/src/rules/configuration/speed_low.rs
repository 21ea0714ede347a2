//! The link runs slower or narrower than its plan, its parts or its siblings.

use evidence::Question;

use crate::rules::prelude::*;

/// A cable this many times slower than the rails' is likelier another network's than a mistake.
const OTHER_NETWORK_RATIO: f64 = 4.0;
/// mlxlink's status opcodes for a degraded speed.
const DEGRADED_OPCODES: [u64; 2] = [34, 35];

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (end, speed) = (subject.end, subject.end.speed()?);
    let lanes = |width| format!(" on {width} {}", if width == 1 { "lane" } else { "lanes" });
    let against = |expected: Gbps| {
        Outcome::clear(Measure::at_least(Metric::LinkSpeedGbps, speed.0, speed, expected.0))
            .with("expected", expected)
            .with("width", end.width().map(lanes).unwrap_or_default())
    };
    if let Some(planned) = subject.link.link.expected.speed_gbps {
        return Some(if speed < planned {
            against(planned).fault(Reason::BelowPlan)
        } else {
            against(planned)
        });
    }
    let settable =
        [Metric::LinkMaxSpeedGbps, Metric::LinkEnabledSpeedGbps].map(|metric| end.number(metric));
    let card = settable.into_iter().flatten().reduce(f64::max).map(Gbps);
    let cable = end.number(Metric::LinkCableSpeedGbps).map(Gbps);
    let parts_allow = card.zip(cable).map(|(card, cable)| Gbps(card.0.min(cable.0)));
    let peers: Vec<Gbps> = subject.peers().filter_map(|peer| peer.end.speed()).collect();
    let fastest_peer = peers.iter().copied().max_by(|a, b| a.0.total_cmp(&b.0));
    // InfiniBand states what card and cable can do by the lane, so that says nothing of lost lanes.
    let is_narrower =
        subject.is_infiniband() && subject.peers().any(|peer| peer.end.width() > end.width());
    let cable_is_slow = cable.is_some_and(|most| most <= speed) && !is_narrower;
    let one_lane_of_four = subject.is_infiniband()
        && end.width() == Some(1)
        && end.number(Metric::LinkMaxWidth) >= Some(4.0);
    let Question { qualify: is_strict, baseline_hosts, .. } = &subject.fabric.evidence.question;
    let is_as_the_baseline =
        subject.peers().any(|peer| baseline_hosts.contains(&peer.end.place.device));
    Some(match (fastest_peer, parts_allow) {
        (Some(peer), _) if peer > speed && cable_is_slow => {
            let is_the_odd_one = peers.len() > 1 && peers.iter().all(|peer| *peer > speed);
            if is_the_odd_one && card > Some(speed) && peer.0 < speed.0 * OTHER_NETWORK_RATIO {
                against(peer).fault(Reason::SlowerCable).at_most(Confidence::Medium)
            } else {
                against(peer).doubt(Reason::SlowerCable)
            }
        }
        (Some(peer), _) if peer > speed => {
            let outcome = against(peer).at_most(if parts_allow.is_some() {
                Confidence::High
            } else {
                Confidence::Medium
            });
            let is_like_hardware = card > Some(speed) || end.text(Metric::DeviceModel).is_some();
            if is_like_hardware {
                outcome.fault(Reason::BelowSiblings)
            } else {
                outcome.doubt(Reason::BelowSiblings)
            }
        }
        _ if *is_strict && is_as_the_baseline => against(speed),
        (_, None) if *is_strict && end.is_host() && card > Some(speed) => {
            against(card?).doubt(Reason::BelowCard)
        }
        (Some(_), Some(allowed)) if allowed > speed => against(allowed).warning(Reason::AllAlike),
        (None, Some(allowed)) if allowed > speed => {
            against(allowed).fault(Reason::BelowParts).at_most(Confidence::Medium)
        }
        _ if one_lane_of_four => against(Gbps(speed.0 * 4.0)).fault(Reason::OneLane),
        (None, None) if card > Some(speed) && subject.fabric.has_symptom() => {
            against(card?).doubt(Reason::BelowCard)
        }
        (None, None) if card > Some(speed) => against(card?).warning(Reason::BelowCard),
        _ if end
            .whole(Metric::PhyStatusOpcode)
            .is_some_and(|it| DEGRADED_OPCODES.contains(&it)) =>
        {
            against(speed).doubt(Reason::Firmware)
        }
        _ => against(speed),
    })
}
