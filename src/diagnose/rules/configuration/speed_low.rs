//! The link runs slower or narrower than its plan, its parts or its siblings.

use crate::diagnose::end::End;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::statistics::majority;
use crate::topology::Part;
use crate::units::Gbps;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (end, speed) = (subject.end, subject.end.speed()?);
    let width = end
        .width()
        .map(|width| format!(" on {width} {}", if width == 1 { "lane" } else { "lanes" }))
        .unwrap_or_default();
    let against = |expected: Gbps| {
        Outcome::clear(Measure::at_least(Metric::LinkSpeedGbps, speed.0, speed, expected.0))
            .with("expected", expected)
            .with("width", &width)
    };
    if let Some(planned) = subject.link.link.expected.speed_gbps {
        return Some(if speed < planned {
            against(planned).fault("below-plan")
        } else {
            against(planned)
        });
    }
    let card = end
        .number(Metric::LinkMaxSpeedGbps)
        .or_else(|| end.number(Metric::LinkEnabledSpeedGbps))
        .map(Gbps);
    let cable = end.number(Metric::LinkCableSpeedGbps).map(Gbps);
    let parts_allow = card.zip(cable).map(|(card, cable)| Gbps(card.0.min(cable.0)));
    let peers = |part: Option<Part>| -> Vec<Gbps> {
        subject
            .peers()
            .filter(|peer| part.is_none_or(|part| peer.link.link.part == part))
            .filter_map(|peer| peer.end.speed())
            .collect()
    };
    let fastest_peer = majority(&peers(Some(Part::Baseline)))
        .into_iter()
        .chain(peers(None))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let is_held_back_by = |part: Option<Gbps>| part.is_some_and(|most| most <= speed);
    // InfiniBand names speeds by the lane, so missing lanes hide in every figure but the width.
    let lanes_missing = subject.is_infiniband()
        && end.width() == Some(1)
        && max_width(end).is_some_and(|most| most >= 4.0);
    Some(match (fastest_peer, parts_allow) {
        (Some(peer), _)
            if peer > speed
                && !subject.is_infiniband()
                && (is_held_back_by(cable)
                    || is_held_back_by(end.number(Metric::LinkMaxSpeedGbps).map(Gbps))) =>
        {
            against(peer).doubt("slower-parts")
        }
        (Some(peer), _) if peer > speed => {
            let is_same_hardware = card.is_some() || end.text(Metric::DeviceModel).is_some();
            let outcome = against(peer).at_most(if parts_allow.is_some() {
                Confidence::High
            } else {
                Confidence::Medium
            });
            if is_same_hardware {
                outcome.fault("below-siblings")
            } else {
                outcome.doubt("below-siblings")
            }
        }
        (Some(_), Some(allowed)) if allowed > speed => against(allowed).warning("all-alike"),
        (None, Some(allowed)) if allowed > speed => {
            against(allowed).fault("below-parts").at_most(Confidence::Medium)
        }
        _ if lanes_missing => against(Gbps(speed.0 * 4.0)).fault("one-lane"),
        (None, None) if card.is_some_and(|card| card > speed) => {
            against(card?).warning("below-card")
        }
        _ => against(speed),
    })
}

fn max_width(end: &End<'_>) -> Option<f64> {
    end.number(Metric::LinkMaxWidth)
}
