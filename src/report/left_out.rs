//! The ports that were left out, and why, in the fewest words that name them all.

use std::collections::BTreeMap;

use diagnose::Assessment;
use diagnose::topology::LinkRole;
use evidence::{Irrelevance, Survey, hostlist};
use record::Record;

/// Those of the latest diagnosis.
pub(super) fn of(record: &Record) -> Vec<String> {
    let round = record.latest_diagnosis();
    round.map_or_else(Vec::new, |it| in_words(&it.assessment, it.evidence.survey()))
}

/// One item for each reason and set of ports, with the hosts that share it. A sweep's come from its survey.
pub(super) fn in_words(assessment: &Assessment, survey: Option<&Survey>) -> Vec<String> {
    let mut ports: BTreeMap<(Irrelevance, bool, &str), Vec<&str>> = BTreeMap::new();
    if let Some(survey) = survey {
        for (host, port) in survey.hosts().flat_map(|it| it.left_out.iter().map(move |p| (it, p))) {
            ports.entry((port.reason, false, &host.name)).or_default().push(&port.port);
        }
    }
    for port in assessment.left_out.iter().filter(|_| survey.is_none()) {
        let key = (port.reason, port.counted_with.is_some(), port.place.device.as_str());
        ports.entry(key).or_default().push(&port.place.port);
    }
    // A port that looked spare on its own may be the fault, once it is set against the other hosts.
    for link in assessment.fleet.iter().flat_map(|it| &it.suspects).flat_map(|it| &it.links) {
        if let Some(spare) = ports.get_mut(&(Irrelevance::Unused, false, link.device.as_str())) {
            spare.retain(|port| *port != link.port);
        }
    }
    ports.retain(|_, ports| !ports.is_empty());
    let mut links = assessment.links.iter().filter(|link| link.part != LinkRole::Path);
    let first = ports.keys().next().map(|key| key.2);
    let is_one_host = survey.is_none()
        && ports.keys().all(|key| Some(key.2) == first)
        && links.all(|link| Some(link.near.device.as_str()) == first);
    let mut hosts: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for ((reason, is_counted, host), ports) in ports {
        hosts.entry((reason, is_counted, hostlist::compress(ports))).or_default().push(host);
    }
    let item = |((reason, is_counted, ports), hosts): ((_, bool, String), Vec<&str>)| {
        let hosts = if is_one_host { String::new() } else { hostlist::compress(hosts) + " " };
        let counted = if is_counted { ", counted with its link" } else { "" };
        format!("{hosts}{ports} ({reason}{counted})")
    };
    hosts.into_iter().map(item).collect()
}
