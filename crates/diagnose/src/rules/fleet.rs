//! The fleet as the baseline: the ports and hosts that differ from most others of their kind.

use std::collections::BTreeMap;

use evidence::{Evidence, Place, Survey, SurveyedDevice, SurveyedPort};
use runbooks::{LinkKind, Runbooks, limit_for};

pub(super) use super::host::gpu_missing::in_the_fleet as gpu_missing;
use super::prelude::*;
use crate::topology::{Absence, RailLayout, shortfalls};
use crate::view::rails;
use crate::view::statistics::{SMALLEST_GROUP, median, outlier_threshold};

/// A value that more than this share of the ports have is a second design, not an oddity.
pub(super) const ODD_SHARE: f64 = 0.25;
/// Below this a BER rests on a handful of errors.
const LOWEST_BER: f64 = 1e-15;

type HostPort<'a> = (&'a SurveyedDevice, &'a SurveyedPort);

type Found = Vec<(Place, Outcome)>;
type ReadSetting = fn(&SurveyedPort) -> Option<String>;

/// A setting is only a warning, until its rule has set the host beside its controls.
macro_rules! settings {
    ($($rule:ident: $of:expr,)*) => {
        /// Those that like ports should share.
        pub(crate) const SETTINGS: &[ReadSetting] = &[$($of),*];

        $(pub(super) fn $rule(survey: &Survey, _: &Evidence, _: &Runbooks) -> Found {
            odd_ones(survey, $of)
        })*
    };
}

settings! {
    speed_low: |port| Some(port.speed_gbps?.to_string()),
    mtu_mismatch: |port| Some(port.mtu?.to_string()),
    fec_mismatch: |port| Some(port.fec?.to_string()),
    roce_on_lossy_priority: |port| Some(port.data_priority?.to_string()),
    firmware_differs: |port| port.firmware.clone(),
}

fn odd_ones(survey: &Survey, setting: ReadSetting) -> Found {
    let mut found = Vec::new();
    for alike in grouped(survey, |port| Some((&port.model, &port.layer))).into_values() {
        let mut by_value: BTreeMap<String, Vec<Place>> = BTreeMap::new();
        for (value, host, port) in
            alike.iter().filter_map(|(host, it)| Some((setting(it)?, host, it)))
        {
            by_value.entry(value).or_default().push(host.place(port));
        }
        let all: usize = by_value.values().map(Vec::len).sum();
        let Some((usual, most)) = by_value.iter().find(|(_, it)| it.len() * 2 > all) else {
            continue;
        };
        for (own, odd) in
            by_value.iter().filter(|(_, it)| it.len() as f64 <= all as f64 * ODD_SHARE)
        {
            let outcome = oddity(own, usual, all).with("count", most.len());
            found.extend(odd.iter().map(|link| (link.clone(), outcome.clone())));
        }
    }
    found
}

pub(super) fn ber_outlier(survey: &Survey, evidence: &Evidence, _: &Runbooks) -> Found {
    let spread = limit_for(&evidence.limits, LimitName::SiblingSpreadDecades, LinkKind::default);
    let Some(spread) = spread else { return Vec::new() };
    let mode = |port: &SurveyedPort| {
        port.raw_ber.map(|_| format!("{:?} {:?} {:?}", port.speed_gbps, port.fec, port.part_number))
    };
    let mut found = Vec::new();
    for alike in grouped(survey, mode).into_values().filter(|alike| alike.len() >= SMALLEST_GROUP) {
        let bers = alike.iter().filter_map(|(_, port)| port.raw_ber);
        let decades: Vec<f64> = bers.map(|ber| ber.0.max(LOWEST_BER).log10()).collect();
        let most = outlier_threshold(&decades, spread.value);
        let usual = Ber(10f64.powf(median(decades.clone())));
        for ((host, port), own) in alike.iter().zip(decades).filter(|(_, own)| *own > most) {
            found.push((host.place(port), oddity(Ber(10f64.powf(own)), usual, alike.len())));
        }
    }
    found
}

fn oddity(own: impl std::fmt::Display, usual: impl std::fmt::Display, all: usize) -> Outcome {
    let outcome = Outcome::clear(Measure::holds("fleet.like_the_others", false, own));
    outcome
        .with("usual", &usual)
        .with("expected", usual)
        .with("all", all)
        .warning(Reason::OddInTheFleet)
}

pub(super) fn rail_missing(survey: &Survey, evidence: &Evidence, runbooks: &Runbooks) -> Found {
    let (layouts, mut found) = (RailLayout::of_survey(survey, &evidence.inventory), Vec::new());
    for (host, missing) in shortfalls(&layouts) {
        for rail in missing {
            let Some(port) = rail.name.clone() else { continue };
            let is_a_link = rail.absence == Absence::Down && rail.is_sure;
            let unmeasured = Outcome::clear(Measure::holds("rails.up", false, ""));
            let mut outcome = rails::weigh(unmeasured, host, &[rail], runbooks);
            // The closer look judges an unplugged rail as the link that it is.
            if let Some((_, reason)) = outcome.reason.filter(|_| is_a_link) {
                outcome = outcome.warning(reason).with(rails::UNPLUGGED, "");
            }
            let link = Place { device: host.to_owned(), port };
            found.push((link, Outcome { leaves_open: true, ..outcome }));
        }
    }
    found
}

/// The live ports. One with no key is in no group.
fn grouped<'a, K: Ord>(
    survey: &'a Survey,
    key: impl Fn(&'a SurveyedPort) -> Option<K>,
) -> BTreeMap<K, Vec<HostPort<'a>>> {
    let mut groups: BTreeMap<K, Vec<HostPort<'a>>> = BTreeMap::new();
    for member in survey.host_ports().filter(|(_, port)| port.up != Some(false)) {
        if let Some(key) = key(member.1) {
            groups.entry(key).or_default().push(member);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use basics::{Fec, Gbps};
    use runbooks::Role;

    use super::*;

    #[test]
    fn each_setting_and_the_ber_stand_out_on_the_one_odd_port() {
        let host = |number: usize| {
            let odd = usize::from(number == 0);
            let port = SurveyedPort {
                port: "rail0".to_owned(),
                speed_gbps: Some(Gbps([400.0, 200.0][odd])),
                mtu: Some([9000, 1500][odd]),
                fec: Some([Fec::Rs544, Fec::None][odd]),
                data_priority: Some([3, 0][odd]),
                firmware: Some(["28.43", "28.39"][odd].to_owned()),
                raw_ber: Some(Ber(if number == 1 { 1e-5 } else { 1e-10 })),
                ..SurveyedPort::default()
            };
            let (unread, left_out, gpus, signs, unproven, gaps, tray) = Default::default();
            let (name, role, ports) = (format!("n{number}"), Role::Host, vec![port]);
            SurveyedDevice {
                name,
                role,
                unread,
                ports,
                left_out,
                gpus,
                signs,
                unproven,
                gaps,
                tray,
            }
        };
        let survey = Survey { devices: (0..12).map(host).collect(), ..Survey::default() };
        let runbooks = Runbooks::built_in();
        let evidence = Evidence { limits: runbooks.limits.clone(), ..Evidence::default() };
        let found = super::super::apply_to_the_fleet(&survey, &evidence, runbooks);
        assert_eq!(
            found.iter().map(|it| it.statement.as_str()).collect::<Vec<_>>(),
            [
                "n0 rail0 has speed 200G, while 11 of 12 similar ports have 400G.",
                "n0 rail0 has MTU 1500, while 11 of 12 similar ports have 9000.",
                "n0 rail0 has FEC none, while 11 of 12 similar ports have rs544.",
                "n0 rail0 has traffic on priority 0, while 11 of 12 similar ports have 3.",
                "n0 rail0 has firmware 28.39, while 11 of 12 similar ports have 28.43.",
                "n1 rail0 has a raw BER of 1e-5, while the median of 11 similar ports is 1e-10.",
            ]
        );
    }
}
