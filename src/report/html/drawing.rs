//! The path from the host to the fabric, a row a link, with the faulty hop marked.

use diagnose::topology::LinkRole;
use diagnose::{EndSummary, Finding, LinkSummary, Signature};
use evidence::same_device;
use record::Record;
use runbooks::RuleId::{
    HashCollision, Incast, OtherTraffic, PcieErrors, PcieHopSlow, PciePathErrors, PcieStalls,
    PcieTooSlow, PfcStorm,
};
use runbooks::{Hypothesis, Role};
use serde::Serialize;

const MOST_ROWS: usize = 8;
/// What fits in a box.
const LONGEST_LABEL: usize = 20;
const LONGEST_HOST: usize = 12;

#[derive(Serialize)]
pub(super) struct Drawing {
    /// None unless every link starts at one host.
    host: Option<String>,
    host_is_faulty: bool,
    rows: Vec<DrawnRow>,
    left_off: usize,
}

#[derive(Serialize)]
struct DrawnRow {
    near: DrawnEnd,
    far: DrawnEnd,
    /// Speed, FEC and load.
    link: String,
    hop: Option<DrawnHop>,
    /// What is wrong there, in a few words.
    fault: String,
}

#[derive(Serialize)]
struct DrawnEnd {
    name: String,
    detail: String,
    read: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum DrawnHop {
    Host,
    Pcie,
    Cable,
    /// The settings of the link's two ends.
    Ports,
    /// The switch's queues, and what lies behind them.
    Fabric,
}

pub(super) fn of(record: &Record) -> Option<Drawing> {
    let round = record.latest_diagnosis()?;
    let findings = &round.assessment.findings;
    // A sweep keeps the raw output of few hosts, but it has read the others too.
    let surveyed = round.evidence.survey().into_iter().flat_map(|survey| &survey.devices);
    let swept: Vec<&str> = surveyed.filter(|it| it.unread.is_none()).map(|it| &*it.name).collect();
    let cause_on = |link: &LinkSummary| {
        findings.iter().find(|finding| {
            finding.is_fault()
                && finding.explained_by.is_none()
                && finding.link == link.near.place()
        })
    };
    let mut links: Vec<&LinkSummary> =
        record.links.iter().filter(|link| link.part != LinkRole::Baseline).collect();
    if links.len() > MOST_ROWS {
        links.sort_by_key(|link| cause_on(link).is_none());
    }
    let left_off = links.split_off(links.len().min(MOST_ROWS)).len();
    let first = &links.first()?.near;
    let is_one_host = links
        .iter()
        .all(|link| link.near.device == first.device && link.near.role == Some(Role::Host));
    Some(Drawing {
        host: is_one_host.then(|| fitted(&first.device, LONGEST_HOST)),
        host_is_faulty: record.verdict.signature == Signature::Host,
        rows: links.iter().map(|link| row(link, cause_on(link), is_one_host, &swept)).collect(),
        left_off,
    })
}

fn row(
    link: &LinkSummary,
    cause: Option<&Finding>,
    host_is_drawn: bool,
    swept: &[&str],
) -> DrawnRow {
    let was_swept = |end: &EndSummary| swept.iter().any(|it| same_device(it, &end.device));
    let end = |at: &EndSummary, detail: &str| end(at, detail, at.read || was_swept(at));
    let near = &link.near;
    let state = [
        (near.up == Some(false)).then(|| "down".to_owned()),
        near.speed_gbps.map(|speed| speed.to_string()),
        near.fec.or(link.far.as_ref().and_then(|far| far.fec)).map(|fec| fec.to_string()),
        link.load.map(|load| format!("{load} load")),
    ];
    let unknown =
        || DrawnEnd { name: "far end unknown".to_owned(), detail: String::new(), read: false };
    DrawnRow {
        near: end(
            near,
            if host_is_drawn { near.netdev.as_deref().unwrap_or_default() } else { &near.device },
        ),
        far: link.far.as_ref().map_or_else(unknown, |far| end(far, &far.device)),
        link: state.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        hop: cause.map(|fault| match fault.hypothesis {
            Hypothesis::SignalIntegrity => DrawnHop::Cable,
            Hypothesis::Configuration => DrawnHop::Ports,
            // The full or stalled queue is this link's own.
            Hypothesis::Congestion
                if near.role == Some(Role::Switch)
                    || matches!(fault.rule, Incast | HashCollision | PfcStorm | OtherTraffic) =>
            {
                DrawnHop::Cable
            }
            Hypothesis::Congestion => DrawnHop::Fabric,
            Hypothesis::Host if !host_is_drawn => DrawnHop::Ports,
            Hypothesis::Host
                if matches!(
                    fault.rule,
                    PcieTooSlow | PcieStalls | PcieErrors | PcieHopSlow | PciePathErrors
                ) =>
            {
                DrawnHop::Pcie
            }
            Hypothesis::Host => DrawnHop::Host,
        }),
        fault: cause
            .map(|fault| {
                format!(
                    "{}{}",
                    fault.rule,
                    fault.lane.map(|lane| format!(", lane {lane}")).unwrap_or_default()
                )
            })
            .unwrap_or_default(),
    }
}

fn end(end: &EndSummary, detail: &str, read: bool) -> DrawnEnd {
    let detail = if read { detail.to_owned() } else { format!("{detail}, not read") };
    DrawnEnd {
        name: fitted(&end.port, LONGEST_LABEL),
        detail: fitted(&detail, LONGEST_LABEL),
        read,
    }
}

fn fitted(label: &str, most: usize) -> String {
    if label.chars().count() <= most {
        label.to_owned()
    } else {
        label.chars().take(most - 1).chain(['…']).collect()
    }
}
