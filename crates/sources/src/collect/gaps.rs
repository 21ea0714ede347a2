//! Turns each read that failed, or was never sent, into a gap.

use std::fmt::Display;

use diagnose::topology::{Recognition, Topology, recognise};
use evidence::{Entry, Gap, GapKind, Ledger, Place, Problem, Stage};
use runbooks::{Platform, Read, Role, Runbooks, program_of};
use transport::adapter_held_by;

use super::in_band::{self, Obstacle};
use super::need::{Need, Progress, cannot_open_umad};
use super::plan::{for_each_need, is_unlisted};
use super::targets::{Depth, Target, targets};
use super::{Pass, asides, bursts, host, kernel_log, path_gaps};

/// The gaps in collection, up to and including the stage reached.
pub fn gaps(
    suspects: &[Place],
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> Vec<Gap> {
    let reached = ledger.entries().map(|entry| entry.capture.stage).max().unwrap_or(Stage::Map);
    let mut gaps = kernel_log::gaps(topology, &ledger.evidence().question, runbooks);
    if ledger.evidence().coverage.is_excerpt() {
        return gaps;
    }
    for target in targets(topology, ledger.evidence()) {
        of_device(&target, reached, suspects, topology, ledger, runbooks, &mut gaps);
    }
    path_gaps::add(topology, &ledger.evidence().question, runbooks, &mut gaps);
    gaps
}

fn of_device(
    target: &Target<'_>,
    reached: Stage,
    suspects: &[Place],
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
    gaps: &mut Vec<Gap>,
) {
    let evidence = ledger.evidence();
    let worded = |kind, key, figures: &[(&str, &dyn Display)]| {
        Gap::worded(kind, &target.device, key, figures, runbooks)
    };
    if let Err(unsafe_name) = target.endpoints(evidence) {
        return gaps.push(worded(
            GapKind::UnsafeName,
            "unsafe-device",
            &[("problem", &unsafe_name)],
        ));
    }
    let failure = evidence.failure_of(&target.device);
    if let Some(failure) = failure {
        let key = if topology.device(&target.device).is_some() { "lost" } else { "unreachable" };
        gaps.push(worded(
            GapKind::Unreachable,
            key,
            &[("cause", &failure.cause), ("advice", &failure.advice)],
        ));
    }
    let unknown =
        |key, figures: &[(&str, &dyn Display)]| worded(GapKind::UnknownPlatform, key, figures);
    let platform = match recognise(&target.device, target.expected, ledger, runbooks) {
        Recognition::Known(platform) if platform.role == target.expected => platform,
        Recognition::Known(platform) if platform.role == Role::Switch => {
            return gaps.push(unknown("is-switch", &[("os", &platform.title)]));
        }
        Recognition::Known(_) => return gaps.push(unknown("is-host", &[])),
        Recognition::Unsupported(os) => return gaps.push(unknown("unsupported", &[("os", &os)])),
        Recognition::Unknown => {
            return gaps.push(unknown("unsupported", &[("os", &"an OS that no probe recognised")]));
        }
        Recognition::Hung(probe) => {
            return gaps.push(worded(GapKind::TimedOut, "probe-hung", &[("command", &probe)]));
        }
        Recognition::Ask(_) => return,
    };
    let Some(device) = topology.device(&target.device) else { return };
    for wanted in target.ports.iter().filter(|wanted| is_unlisted(wanted, device)) {
        worded(GapKind::UnknownPort, "unknown-port", &[]).on(&wanted.name).join(gaps);
    }
    add_not_offered(target, platform, reached, gaps);
    // Older captures have no samples, and a link can be judged without them.
    bursts::for_each_read(Stage::During, (target, device), platform, &evidence.question, |need| {
        if let Progress::Failed(entry) = need.progress(Stage::During, ledger) {
            of_failure(entry, need.read, runbooks).join(gaps);
        }
    });
    let stages = [Stage::Map, Stage::Before, Stage::Settings, Stage::After, Stage::Suspects];
    for stage in stages.into_iter().filter(|stage| *stage <= reached) {
        let mut note = |need: &Need<'_>, obstacle: Option<Obstacle>| {
            let is_spare_port = need.port.link.is_none() && need.port.port.is_some();
            let gap = match obstacle {
                Some(obstacle) => of_obstacle(need, obstacle, runbooks),
                None => of_need(need, stage, ledger, runbooks),
            };
            let gap = gap.filter(|gap| {
                !is_spare_port
                    && (gap.kind != GapKind::NotRun || failure.is_none())
                    && (!need.read.optional || gap.kind == GapKind::TimedOut)
            });
            match gap {
                Some(gap) if need.port.name.is_empty() => gap.join(gaps),
                Some(gap) => gap.on(&need.port.name).join(gaps),
                None => {}
            }
        };
        let pass = Pass { stage, suspects, deadline: None };
        for_each_need(&pass, target, device, platform, |need| note(need, None));
        host::for_each_read(stage, device, platform, ledger, runbooks, |need| note(need, None));
        let known = (topology, evidence);
        asides::for_each_read(stage, device, platform, known, runbooks, |need| note(need, None));
        in_band::for_each_read(stage, device, topology, ledger, runbooks, &mut note);
    }
}

/// Only for ports that were read: of any other, everything is missing.
fn add_not_offered(target: &Target<'_>, platform: &Platform, reached: Stage, gaps: &mut Vec<Gap>) {
    let in_full = target.ports.iter().filter(|wanted| wanted.depth == Depth::Full);
    for (wanted, port) in in_full.filter_map(|wanted| Some((wanted, wanted.port?))) {
        let is_unread = |metric| reached >= Stage::After && port.facts.samples(metric).is_empty();
        for lack in platform.lacks.iter().filter(|lack| lack.metric.is_none_or(is_unread)) {
            let [what, why, how] = [&lack.what, &lack.why, &lack.how].map(String::clone);
            let (kind, device) = (GapKind::NotOffered, target.device.clone());
            let gap = Gap { kind, device, ports: Vec::new(), what, why, how, commands: Vec::new() };
            gap.on(&wanted.name).join(gaps);
        }
    }
}

fn of_obstacle(need: &Need<'_>, obstacle: Obstacle, runbooks: &Runbooks) -> Option<Gap> {
    Some(unsent(need, GapKind::OutOfReach, &obstacle.to_string(), need.first_command()?, runbooks))
}

fn unsent(need: &Need<'_>, kind: GapKind, key: &str, line: String, runbooks: &Runbooks) -> Gap {
    let figures: [(&str, &dyn Display); 3] =
        [("gives", &need.read.gives), ("command", &line), ("program", &program_of(&line))];
    let gap = Gap::worded(kind, &need.device.name, key, &figures, runbooks);
    Gap { commands: vec![line], ..gap }
}

fn of_need(need: &Need<'_>, stage: Stage, ledger: &Ledger, runbooks: &Runbooks) -> Option<Gap> {
    let gives = &need.read.gives;
    let unsent = |kind, key, line| unsent(need, kind, key, line, runbooks);
    match need.progress(stage, ledger) {
        Progress::Met(_) | Progress::Inapplicable => None,
        Progress::Failed(entry) => Some(of_failure(entry, need.read, runbooks)),
        Progress::Next(command) => Some(unsent(GapKind::NotRun, "not-run", command.line)),
        Progress::Spared(command) => Some(unsent(GapKind::TimedOut, "spared", command.line)),
        Progress::Unsafe(name) => {
            let figures: [(&str, &dyn Display); 2] = [("gives", gives), ("problem", &name)];
            Some(Gap::worded(
                GapKind::UnsafeName,
                &need.device.name,
                "unsafe-port",
                &figures,
                runbooks,
            ))
        }
    }
}

fn of_failure(entry: Entry<'_>, read: &Read, runbooks: &Runbooks) -> Gap {
    let capture = entry.capture;
    let problem = entry.problem().unwrap_or(&Problem::Silent);
    let is_in_band = ["smpquery", "perfquery", "ibtracert"].contains(&program_of(&capture.command));
    let (kind, key) = match problem {
        Problem::ToolMissing if is_in_band => (GapKind::ToolMissing, "no-diags"),
        Problem::SudoRefused(_) if is_in_band => (GapKind::NotPermitted, "no-umad"),
        _ if cannot_open_umad(entry) => (GapKind::NotPermitted, "no-umad"),
        Problem::ToolMissing => (GapKind::ToolMissing, "tool-missing"),
        Problem::SudoRefused(_) | Problem::NotPermitted(_) => {
            (GapKind::NotPermitted, "not-permitted")
        }
        Problem::TimedOut if adapter_held_by(&capture.command).is_some() => {
            (GapKind::TimedOut, "left-running")
        }
        Problem::TimedOut => (GapKind::TimedOut, "timed-out"),
        _ => (GapKind::Unreadable, "unreadable"),
    };
    let command = &capture.command;
    // The sysfs reads are long lists of paths, which the gap's `commands` holds whole.
    let brief = command.split_inclusive(' ').scan(0, |length, word| {
        *length += word.len();
        (*length <= 90).then_some(word)
    });
    let brief: String = brief.collect();
    let brief = if brief.len() < command.len() { format!("{brief}...") } else { brief };
    let program = program_of(command);
    let package = runbooks.package_of(program).map_or(program, String::as_str);
    let figures: [(&str, &dyn Display); 5] = [
        ("gives", &read.gives),
        ("command", &brief),
        ("program", &program),
        ("package", &package),
        ("problem", problem),
    ];
    let commands = Vec::from_iter((!command.is_empty()).then(|| command.clone()));
    let gap = Gap::worded(kind, &capture.device, key, &figures, runbooks);
    let advice = read.if_silent.clone().filter(|_| *problem == Problem::Silent);
    Gap { commands, how: advice.unwrap_or(gap.how), ..gap }
}
