//! Gaps that only the two snapshots together show: resets, saturation and idle links.

use evidence::{Gap, GapKind};

use crate::view::subject::{Fabric, Subject};
use crate::window::{Counter, CounterChange, Doubt};

const MOST_METRICS_NAMED: usize = 3;

pub(crate) fn of<'a>(fabric: &'a Fabric<'a>) -> Vec<Gap> {
    let mut all = Vec::new();
    let gaps = &mut all;
    for subject in fabric.subjects() {
        let place = &subject.end.place;
        let kinds = [
            (Doubt::Rebooted, GapKind::Reset),
            (Doubt::Cleared, GapKind::Reset),
            (Doubt::Inconsistent, GapKind::Reset),
            (Doubt::Saturated, GapKind::Saturated),
            (Doubt::NotRefreshed, GapKind::NotRefreshed),
            (Doubt::Repeated, GapKind::NotRefreshed),
            (Doubt::NotPolled, GapKind::NotRefreshed),
            (Doubt::Clamped, GapKind::Reset),
            (Doubt::CutShort, GapKind::Unreadable),
            (Doubt::ReadOnce, GapKind::ReadOnce),
        ];
        let is_in_doubt = subject.end.window.counters().any(|it| it.delta.is_none());
        for (doubt, kind) in kinds.into_iter().filter(|_| is_in_doubt) {
            let is_meant = |counter: &&Counter| {
                counter.rise().doubt == Some(doubt) && counter.change != CounterChange::Rounded
            };
            let counters: Vec<&Counter> = subject.end.window.counters().filter(is_meant).collect();
            if counters.is_empty() || (doubt == Doubt::ReadOnce && !expects_two_readings(subject)) {
                continue;
            }
            let when = counters
                .iter()
                .find_map(|counter| counter.reset?.at)
                .map(|at| at.format(" at about %H:%M:%S UTC").to_string());
            let figures: [(&str, &dyn std::fmt::Display); 2] =
                [("metrics", &metrics_in_words(&counters)), ("when", &when.unwrap_or_default())];
            Gap::worded(kind, &place.device, &doubt.to_string(), &figures, fabric.runbooks)
                .on(&place.port)
                .join(gaps);
        }
        if let Some(wrong) = subject.end.window.wrong_clock {
            let figures: [(&str, &dyn std::fmt::Display); 3] = [
                ("clock", &wrong.clock.in_words()),
                ("claimed", &wrong.claimed),
                (
                    "witness",
                    &fabric
                        .runbooks
                        .say(&format!("witness.{}", wrong.witness), &[("shown", &wrong.shown)]),
                ),
            ];
            Gap::worded(
                GapKind::WrongClock,
                &place.device,
                "wrong-clock",
                &figures,
                fabric.runbooks,
            )
            .on(&place.port)
            .join(gaps);
        }
        if subject.is_near()
            && !subject.end.is_down()
            && subject.peak_load().is_some()
            && !subject.is_loaded()
        {
            Gap::worded(GapKind::Idle, &place.device, "idle", &[], fabric.runbooks)
                .on(&place.port)
                .join(gaps);
        }
    }
    all
}

/// A down port prints no counters, and a live run that is still in its window has not lost any.
fn expects_two_readings(subject: Subject<'_>) -> bool {
    let evidence = subject.fabric.evidence;
    let has_second =
        || evidence.captures.iter().rev().any(|capture| capture.stage == evidence::Stage::After);
    !subject.end.is_down() && (subject.end.device.coverage.is_excerpt() || has_second())
}

fn metrics_in_words(counters: &[&Counter]) -> String {
    let mut names: Vec<&str> = counters.iter().map(|counter| counter.metric.name()).collect();
    names.dedup();
    basics::first_of(&names, MOST_METRICS_NAMED)
}
