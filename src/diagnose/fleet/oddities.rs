//! The fleet as the baseline: the ports that differ from most others of their kind.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::diagnose::Severity;
use crate::diagnose::statistics::{SMALLEST_GROUP, median, outlier_threshold};
use crate::evidence::{Sign, Survey, SurveyedDevice, SurveyedPort};
use crate::runbook::{Limit, LimitName, LinkKind, Runbooks, limit_for};
use crate::units::Ber;

/// A value that more than this share of the ports have is a second design, not an oddity.
const ODD_SHARE: f64 = 0.25;
/// Below this a BER rests on a handful of errors.
const LOWEST_BER: f64 = 1e-15;

type Member<'a> = (&'a SurveyedDevice, &'a SurveyedPort);

/// A setting that like ports should share.
pub(super) struct Setting {
    /// The rule that judges it once the host has been set beside its controls.
    rule: &'static str,
    name: &'static str,
    pub of: fn(&SurveyedPort) -> Option<String>,
}

pub(super) const SETTINGS: [Setting; 5] = [
    Setting {
        rule: "speed-low",
        name: "speed",
        of: |port| port.speed_gbps.map(|speed| speed.to_string()),
    },
    Setting { rule: "mtu-mismatch", name: "MTU", of: |port| port.mtu.map(|mtu| mtu.to_string()) },
    Setting { rule: "fec-mismatch", name: "FEC", of: |port| port.fec.map(|fec| fec.to_string()) },
    Setting {
        rule: "roce-on-lossy-priority",
        name: "traffic on priority",
        of: |port| port.data_priority.map(|priority| priority.to_string()),
    },
    Setting { rule: "firmware-differs", name: "firmware", of: |port| port.firmware.clone() },
];

pub(super) fn of(survey: &Survey, limits: &[Limit], runbooks: &Runbooks) -> Vec<Sign> {
    let live = || survey.host_ports().filter(|(_, port)| port.up != Some(false));
    let sign = |rule: &str, (host, port): Member<'_>, key, figures: &[(&str, &dyn Display)]| {
        let link = host.place(port);
        Some(Sign {
            rule: rule.to_owned(),
            hypothesis: runbooks.rules.get(rule)?.hypothesis,
            severity: Severity::Warning,
            statement: runbooks.say(key, &[figures, &[("port", &link)]].concat()),
            link,
            leaves_open: false,
        })
    };
    let mut signs = Vec::new();
    for alike in grouped(live(), |port| Some((&port.model, &port.layer))).into_values() {
        for Setting { rule, name, of } in &SETTINGS {
            let by_value = grouped(alike.iter().copied(), of);
            let all: usize = by_value.values().map(Vec::len).sum();
            let Some((usual, most)) = by_value.iter().find(|(_, ports)| ports.len() * 2 > all)
            else {
                continue;
            };
            for (own, odd) in
                by_value.iter().filter(|(_, ports)| ports.len() as f64 <= all as f64 * ODD_SHARE)
            {
                let figures: [(&str, &dyn Display); 5] = [
                    ("setting", name),
                    ("own", own),
                    ("usual", usual),
                    ("count", &most.len()),
                    ("all", &all),
                ];
                signs.extend(
                    odd.iter().filter_map(|&member| sign(rule, member, "fleet.odd", &figures)),
                );
            }
        }
    }
    let Some(spread) = limit_for(limits, LimitName::SiblingSpreadDecades, LinkKind::default) else {
        return signs;
    };
    let mode = |port: &SurveyedPort| {
        port.raw_ber.map(|_| format!("{:?} {:?} {:?}", port.speed_gbps, port.fec, port.part_number))
    };
    for alike in grouped(live(), mode).into_values().filter(|alike| alike.len() >= SMALLEST_GROUP) {
        let decades: Vec<f64> = alike
            .iter()
            .filter_map(|(_, port)| Some(port.raw_ber?.0.max(LOWEST_BER).log10()))
            .collect();
        let (most, typical) =
            (outlier_threshold(&decades, spread.value), Ber(10f64.powf(median(decades.clone()))));
        for (&member, own) in alike.iter().zip(decades).filter(|(_, own)| *own > most) {
            let figures: [(&str, &dyn Display); 3] =
                [("own", &Ber(10f64.powf(own))), ("usual", &typical), ("all", &alike.len())];
            signs.extend(sign("ber-outlier", member, "fleet.odd-ber", &figures));
        }
    }
    signs
}

/// A port with no key is in no group.
fn grouped<'a, K: Ord>(
    members: impl Iterator<Item = Member<'a>>,
    key: impl Fn(&'a SurveyedPort) -> Option<K>,
) -> BTreeMap<K, Vec<Member<'a>>> {
    let mut groups: BTreeMap<K, Vec<Member<'a>>> = BTreeMap::new();
    for member in members {
        if let Some(key) = key(member.1) {
            groups.entry(key).or_default().push(member);
        }
    }
    groups
}
