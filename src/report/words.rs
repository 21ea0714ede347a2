//! The wording that the terminal, Markdown and HTML forms of a record share.

use basics::counted;
use chrono::{DateTime, Utc};
use diagnose::topology::ComponentKind;
use diagnose::{EndSummary, LinkSummary, Location, Signature, Status, Verdict, capitalised};
use evidence::{Place, hostlist};
use record::{Change, Closure, Comparison, CriterionResult, Record};

pub(super) const CRITERION_HEADER: [&str; 4] = ["exit criterion", "before", "after", "result"];
pub(super) const SIMULATED: &str = "These captures are simulated. No real device was read.";
const UNPROVEN: &str = "Closed unproven: no retest has shown that this was the cause.";

const MOST_PORTS: usize = 3;
const MOST_ITEMS: usize = 6;
/// The longest word that fits the evidence column at 80 columns.
const LONGEST_HOST_LIST: usize = 48;

/// Sentences under one label.
pub(super) type Labelled = (&'static str, Vec<String>);

pub(super) fn each<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

pub(super) fn some_of(items: &[String]) -> String {
    basics::first_of(items, MOST_ITEMS)
}

pub(super) fn ports_in_words(ports: &[String]) -> String {
    match ports {
        [first, rest @ ..] if ports.len() > MOST_PORTS => {
            format!("{first} and {} more", rest.len())
        }
        _ => ports.join(", "),
    }
}

/// Cuts each long host list in a text to its first names. Names with a domain make no ranges.
pub(super) fn abridged(text: &str) -> String {
    let word = |word: &str| {
        let list = word.trim_end_matches(['.', ',', ':']);
        let hosts = (list.len() > LONGEST_HOST_LIST).then(|| hostlist::expand(list).ok()).flatten();
        hosts.map_or_else(|| word.to_owned(), |hosts| some_of(&hosts) + &word[list.len()..])
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A sweep's verdict may name no place.
pub(super) fn title(verdict: &Verdict) -> String {
    let (class, place) = (capitalised(&signature(verdict.signature)), location(&verdict.location));
    if place.is_empty() { class } else { format!("{class}: {place}") }
}

pub(super) fn whereabouts(location: &Location) -> Vec<String> {
    location.whereabouts.iter().chain(&location.tray).cloned().collect()
}

pub(super) fn location(location: &Location) -> String {
    if let Some(subject) = &location.subject {
        return subject.clone();
    }
    let place = place(location);
    if location.pods.is_empty() {
        place
    } else {
        format!("{place} (pod {})", basics::first_of(&location.pods, 2))
    }
}

/// The arrow points at the receiver that saw a signal fault.
fn place(location: &Location) -> String {
    let near = match (location.device.clone(), location.port.clone()) {
        (Some(device), Some(port)) => Place { device, port }.to_string(),
        (device, port) => device.or(port).unwrap_or_default(),
    };
    let arrow = match location.suspect {
        None => "↔",
        Some(_) if location.seen_at == location.far => "→",
        Some(_) => "←",
    };
    let far = location.far.as_ref().map(|far| format!(" {arrow} {far}")).unwrap_or_default();
    let lane = location.lane.map(|lane| format!(", lane {lane}")).unwrap_or_default();
    let part = location.part.as_ref();
    let nvlink = part.and_then(|part| part.nvlink).map(|link| format!(", NVLink {link}"));
    if !location.ranks.is_empty() && location.port.is_none() {
        let ranks = location.ranks.iter().map(u32::to_string).collect::<Vec<_>>();
        let word = if ranks.len() == 1 { "rank" } else { "ranks" };
        let part = part.filter(|part| part.pci_address.is_some()).map(ToString::to_string);
        let named = location.device.clone().into_iter().chain(part);
        return named
            .chain([format!("{word} {}", basics::first_of(&ranks, 8))])
            .collect::<Vec<_>>()
            .join(", ");
    }
    match part.filter(|part| !matches!(part.kind, ComponentKind::Host | ComponentKind::Nic)) {
        Some(part) if near.is_empty() => part.to_string(),
        Some(part) => format!("{near}, {part}{}", nvlink.unwrap_or_default()),
        None => format!("{near}{far}{lane}"),
    }
}

pub(super) fn signature(signature: Signature) -> String {
    signature.to_string().replace('-', " ")
}

pub(super) fn status(status: Status) -> &'static str {
    match status {
        Status::Supported => "supported",
        Status::RuledOut => "ruled out",
        Status::Undecided => "undecided",
    }
}

pub(super) fn time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

pub(super) fn outcome(change: &Change) -> String {
    change.outcome.map_or_else(|| "interrupted".to_owned(), |outcome| outcome.to_string())
}

pub(super) fn criterion_row(result: &CriterionResult) -> Vec<String> {
    let after = result.after.clone().unwrap_or_else(|| "not measured".to_owned());
    vec![result.text.clone(), result.before.clone(), after, result.why.clone()]
}

/// The swap tests that the statement does not already tell of.
pub(super) fn swaps(comparison: &Comparison) -> Vec<String> {
    let statements = comparison.swaps.iter().map(|swap| swap.statement.clone());
    statements.filter(|statement| *statement != comparison.statement).collect()
}

/// What a reader must know before trusting the rest.
pub(super) fn notices(record: &Record) -> Vec<&'static str> {
    let is_cut_short = record.latest_diagnosis().is_some_and(|round| !round.complete);
    let notices = [
        (record.root_cause.as_ref().is_some_and(|closure| !closure.proven), UNPROVEN),
        (
            is_cut_short,
            "The investigation was cut short. The verdict rests on what had been read by then.",
        ),
        (record.simulated, SIMULATED),
        (record.redacted, "Redacted copy: names, addresses and serial numbers are stand-ins."),
    ];
    notices.into_iter().filter_map(|(applies, notice)| applies.then_some(notice)).collect()
}

pub(super) fn symptom(record: &Record) -> Vec<Labelled> {
    let (symptom, reported) = (&record.symptom, &record.symptom.reported);
    let job = [
        reported.job.clone(),
        reported.rank.map(|rank| format!("rank {rank}")),
        reported.phase.clone(),
    ];
    let figures = [
        symptom.before.as_ref().map(|figure| format!("{figure} before")),
        symptom.after.as_ref().map(|figure| format!("{figure} after")),
    ];
    // "3h" and "yesterday" mean nothing to whoever reads the ticket later.
    let dated = |since: &String| match reported.began_at.filter(|_| !reported.is_undated()) {
        Some(began_at) if !since.contains(&began_at.format("%F").to_string()) => {
            format!("{} ({since})", time(began_at))
        }
        Some(_) => since.clone(),
        None => format!("{since} (could not be dated)"),
    };
    filled(vec![
        ("Symptom", reported.text.iter().cloned().collect()),
        ("The logs", reported.figure.iter().map(ToString::to_string).collect()),
        ("Benchmark", joined(figures).into_iter().collect()),
        ("Job", joined(job).into_iter().collect()),
        ("Since", reported.since.iter().map(dated).collect()),
        ("Just before", reported.recent_changes.clone()),
        ("Ticket", reported.ticket.iter().cloned().collect()),
    ])
}

pub(super) fn next_steps(record: &Record, retest: Option<&Comparison>) -> Vec<Labelled> {
    let criteria = record.exit_criteria.iter().filter(|_| retest.is_none());
    let cost = record.verdict.cost.iter().filter(|_| retest.is_none());
    let now = record.verdict.now.iter().filter(|_| retest.is_none()).flat_map(|now| {
        let undo = now.undo.as_ref().map(|undo| format!("To undo: {undo}"));
        [Some(now.statement.clone()), now.command.clone(), undo].into_iter().flatten()
    });
    vec![
        ("Where", whereabouts(&record.verdict.location)),
        ("Do now", now.collect()),
        ("Cost", cost.map(|cost| diagnose::capitalised(&format!("{cost}."))).collect()),
        ("Do next", vec![retest.map_or(&record.verdict.next, |retest| &retest.next).clone()]),
        ("Wrong if", vec![record.verdict.refuted_if.clone()]),
        ("Fixed when", criteria.map(|criterion| criterion.text.clone()).collect()),
    ]
}

pub(super) fn closure(closure: &Closure) -> Vec<Labelled> {
    let rivals = |wanted: Status| {
        let rivals = closure.rivals.iter().filter(|rival| rival.status == wanted);
        rivals.map(|rival| format!("{}: {}", rival.hypothesis.in_words(), rival.evidence)).collect()
    };
    let nothing = vec!["Nothing.".to_owned()];
    filled(vec![
        ("Evidence", closure.evidence.clone()),
        ("Ruled out", rivals(Status::RuledOut)),
        ("Undecided", rivals(Status::Undecided)),
        ("Also seen", rivals(Status::Supported)),
        ("No help", closure.did_not_help.clone()),
        (
            if closure.proven { "Fixed by" } else { "Change" },
            closure.change.iter().cloned().collect(),
        ),
        ("Caveat", closure.caveats.clone()),
        ("Wrong if", vec![closure.refuted_if.clone()]),
        ("Restore", if closure.restore.is_empty() { nothing } else { closure.restore.clone() }),
    ])
}

/// What a vendor asks about a link: a header, and rows with a column for each end.
pub(super) fn parts(link: &LinkSummary) -> (Vec<String>, Vec<Vec<String>>) {
    let far_name = link
        .far
        .as_ref()
        .map_or_else(|| "far end unknown".to_owned(), |far| far.place().to_string());
    let rows =
        parts_of(&link.near).into_iter().zip(parts_of(&link.far.clone().unwrap_or_default()));
    let rows = rows.filter(|((_, near), (_, far))| near.is_some() || far.is_some());
    let rows = rows.map(|((label, near), (_, far))| {
        vec![label.to_owned(), near.unwrap_or_default(), far.unwrap_or_default()]
    });
    (vec![String::new(), link.near.place().to_string(), far_name], rows.collect())
}

fn parts_of(end: &EndSummary) -> [(&'static str, Option<String>); 7] {
    let optic = end.optic.as_ref();
    let mode = [
        (end.up == Some(false)).then(|| "down".to_owned()),
        end.speed_gbps.map(|speed| speed.to_string()),
        end.width.map(|width| counted(width as usize, "lane")),
        end.fec.map(|fec| format!("FEC {fec}")),
        end.mtu.map(|mtu| format!("MTU {mtu}")),
    ];
    [
        ("Platform", joined([end.platform.clone(), end.model.clone()])),
        ("Firmware", end.firmware.clone()),
        ("Also named", joined([end.netdev.clone(), end.pci_address.clone()])),
        ("Link", joined(mode)),
        (
            "Module",
            optic.and_then(|optic| {
                joined([optic.vendor.clone(), optic.part_number.clone(), optic.cable_type.clone()])
            }),
        ),
        ("Serial number", optic.and_then(|optic| optic.serial.clone())),
        (
            "Load",
            joined([
                end.rx_load.map(|load| format!("{load} in")),
                end.tx_load.map(|load| format!("{load} out")),
            ]),
        ),
    ]
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

fn filled(mut rows: Vec<Labelled>) -> Vec<Labelled> {
    rows.retain(|(_, sentences)| !sentences.is_empty());
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_host_list_is_cut() {
        let hosts: Vec<String> = (1..=40).map(|number| format!("n{number}-ib")).collect();
        assert_eq!(
            abridged(&format!("No answer from {}. Try gpu[001-512].", hosts.join(","))),
            "No answer from n1-ib, n2-ib, n3-ib, n4-ib, n5-ib, n6-ib and 34 more. Try gpu[001-512]."
        );
        let long_name = format!("See {}.", "a".repeat(60));
        assert_eq!(abridged(&long_name), long_name);
    }
}
