//! `show class-of-service`: a port's profiles, and what each sets. Unverified: the keys are those
//! of Juniper's schema, and no reply has been seen.

use super::reply::{self, Node};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number};

pub(super) const PORT: Format = switch_format!(
    "junos-cos-port",
    ["show class-of-service interface"],
    |text| reply::has(text, "interface-map"),
    read_port
);

pub(super) const PFC: Format = switch_format!(
    "junos-cos-pfc",
    ["show class-of-service congestion-notification"],
    |text| reply::has(text, "cos-congestion-notification"),
    |text, sheet| put_profiles(text, sheet, &PFC_PROFILES)
);

pub(super) const ECN: Format = switch_format!(
    "junos-cos-ecn",
    ["show class-of-service scheduler-map"],
    |text| reply::has(text, ECN_KEY),
    |text, sheet| put_profiles(text, sheet, &SCHEDULER_MAPS)
);

const ECN_KEY: &str = "scheduler-explicit-congestion-notification";

/// One kind of named profile.
struct Profiles {
    format: &'static str,
    metric: Metric,
    element: &'static str,
    name: &'static str,
    /// None where the reply does not say.
    setting: fn(&Node) -> Option<String>,
}

const PFC_PROFILES: Profiles = Profiles {
    format: "junos-cos-pfc",
    metric: Metric::PfcProfiles,
    element: "cos-congestion-notification",
    name: "congestion-notification-name",
    setting: |profile| {
        let mut lossless = Vec::new();
        let items = profile.find("congestion-notification-map-item");
        for item in &items {
            let priority = priority(item.text("pfc-priority"))?;
            lossless.extend(is_on(item.text("pfc-enable-state"))?.then(|| priority.to_string()));
        }
        (!items.is_empty()).then(|| lossless.join(","))
    },
};

const SCHEDULER_MAPS: Profiles = Profiles {
    format: "junos-cos-ecn",
    metric: Metric::EcnProfiles,
    element: "scheduler-map",
    name: "scheduler-map-name",
    setting: |map| {
        let queues = map.find(ECN_KEY).into_iter().map(|queue| is_on(queue.text("")));
        let marks = queues.collect::<Option<Vec<bool>>>()?.into_iter().max()?;
        Some(if marks { "on" } else { "off" }.to_owned())
    },
};

fn is_on(state: &str) -> Option<bool> {
    match state.to_ascii_lowercase().trim_end_matches('d') {
        "enable" => Some(true),
        "disable" => Some(false),
        _ => None,
    }
}

/// The text form prints a code point, `011`.
fn priority(text: &str) -> Option<u16> {
    if text.len() == 3 { u16::from_str_radix(text, 2).ok() } else { number::index(text) }
}

fn put_profiles(text: &str, sheet: &mut Sheet, kind: &Profiles) -> Outcome {
    let Some(reply) = Node::parse(kind.format, text)? else { return Ok(()) };
    let entry = |profile: &Node| {
        let name = reported(profile.text(kind.name)).filter(|name| !name.contains([';', '=']))?;
        Some(format!("{name}={}", (kind.setting)(profile)?))
    };
    let all: Vec<String> = reply.find(kind.element).into_iter().filter_map(entry).collect();
    sheet.put(kind.metric, (!all.is_empty()).then(|| all.join(";")));
    Ok(())
}

fn read_port(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = Node::parse(PORT.name, text)? else { return Ok(()) };
    // Only the command says which port it is.
    let [port] = reply.find("interface-map")[..] else { return Ok(()) };
    sheet
        .put(Metric::PfcProfile, reported(port.text("interface-congestion-notification-map-name")));
    sheet.put(Metric::EcnProfile, reported(port.text("scheduler-map-name")));
    let by_dscp = |objects: &&Node| {
        let has = |word: &str| objects.all_children().iter().any(|it| it.text("") == word);
        has("Classifier") && has("dscp") && !has("Rewrite")
    };
    sheet.put(Metric::QosTrust, port.find("cos-objects").iter().any(by_dscp).then_some("dscp"));
    Ok(())
}
