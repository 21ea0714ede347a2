//! The words for what concerns many links: a sweep's suspects, victims and planes.

use basics::counted;
use diagnose::{Assessment, BranchRole, FleetSummary, FleetSuspect, Plane};
use evidence::{Place, hostlist};
use runbooks::RuleId;

use super::Screen;
use super::words::abridged;

const MOST_SUSPECTS: usize = 6;
pub(super) const SUSPECT_HEADER: [&str; 4] = ["suspect", "severity", "where", "common to them"];
pub(super) const PLANE_HEADER: [&str; 6] =
    ["plane", "state", "links up", "with errors", "capacity", "carried"];

/// One screen's worth. The record and its exports have the rest.
pub(super) fn fleet(screen: &mut Screen, assessment: &Assessment) {
    if let Some(fleet) = &assessment.fleet {
        if !fleet.suspects.is_empty() {
            screen.blank();
            screen.table(
                &SUSPECT_HEADER,
                2,
                fleet.suspects.iter().take(MOST_SUSPECTS).map(suspect_row),
            );
            if let Some(rest) =
                fleet.suspects.len().checked_sub(MOST_SUSPECTS).filter(|rest| *rest > 0)
            {
                screen.paragraph(&format!(" and {rest} more in the record"));
            }
            screen.blank();
        }
        screen.labelled("Swept", &abridged(&swept(fleet)));
    }
    if assessment.planes.iter().any(|plane| !plane.is_healthy()) {
        screen.blank();
        screen.table(&PLANE_HEADER, 0, assessment.planes.iter().map(plane_row));
        screen.blank();
    }
    screen.list("Slowed", &victims(assessment), 2);
}

pub(super) fn swept(fleet: &FleetSummary) -> String {
    let unread = match hostlist::compress(fleet.unread.iter().map(String::as_str)) {
        hosts if hosts.is_empty() => hosts,
        hosts => format!(" No answer in full from {hosts}."),
    };
    format!(
        "{} on {} of {}, and {} switch{}.{unread}",
        counted(fleet.links, "link"),
        fleet.hosts - fleet.unread.len().min(fleet.hosts),
        counted(fleet.hosts, "host"),
        fleet.switches,
        if fleet.switches == 1 { "" } else { "es" }
    )
}

pub(super) fn suspect_row(suspect: &FleetSuspect) -> Vec<String> {
    let shared = suspect.shared.as_ref().map(|shared| {
        format!(
            "{} {} ({} of its {})",
            shared.kind.to_string().replace('-', " "),
            shared.name,
            suspect.links.len(),
            shared.of
        )
    });
    vec![
        suspect.rule.to_string(),
        suspect.severity.to_string(),
        links_in_words(&suspect.links),
        shared.unwrap_or_default(),
    ]
}

pub(super) fn plane_row(plane: &Plane) -> Vec<String> {
    vec![
        plane.name.trim_start_matches("the plane of ").to_owned(),
        plane.state.to_string(),
        format!("{} of {}", plane.links - plane.down.min(plane.links), plane.links),
        plane.with_errors.map(|links| links.to_string()).unwrap_or_default(),
        format!("{} of {}", plane.capacity_gbps, plane.full_capacity_gbps),
        plane.carried_gbps.map(|carried| format!("{:.0}G", carried.0)).unwrap_or_default(),
    ]
}

/// A sentence for each root that holds back hosts which are not known to send to it.
pub(super) fn victims(assessment: &Assessment) -> Vec<String> {
    let roles = [
        (BranchRole::Victim, "as bystanders"),
        (BranchRole::SenderOrVictim, "as senders to it or as bystanders: no counter tells which"),
    ];
    let sentences = assessment.congestion_trees.iter().flat_map(|tree| {
        roles.iter().filter_map(move |(role, how)| {
            let held = tree.branches.iter().filter(|branch| branch.role == *role);
            let held: Vec<Place> = held.map(|branch| branch.port.clone()).collect();
            let links = Some(links_in_words(&held)).filter(|_| !held.is_empty())?;
            let how = if tree.rule == RuleId::Incast { format!(", {how}") } else { String::new() };
            Some(format!("{links}, held back by {}{how}.", tree.root))
        })
    });
    sentences.collect()
}

/// `gpu[001-004] mlx5_3`, or a count where the ports differ too.
fn links_in_words(links: &[Place]) -> String {
    const LONGEST: usize = 48;
    let hosts = hostlist::compress(links.iter().map(|link| link.device.as_str()));
    match links {
        [] => String::new(),
        [first, rest @ ..] if hosts.len() > LONGEST => format!("{first} and {} more", rest.len()),
        [first, rest @ ..] if rest.iter().all(|link| link.port == first.port) => {
            format!("{hosts} {}", first.port)
        }
        _ => format!("{} links of {hosts}", links.len()),
    }
}
