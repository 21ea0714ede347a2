//! How far back a host's kernel log is asked for, and the gaps where that is not far enough.

use std::fmt::Display;

use basics::Seconds;
use chrono::{DateTime, Utc};
use diagnose::topology::{Device, KERNEL_LOG, Topology};
use evidence::{Entry, Gap, GapKind, JOURNAL_BOOTS, Question, Stage, Symptom, UNNAMED};
use fabric_doctor_parsers::{EventTime, Reading};
use runbooks::{LOG_SPANS_H, Runbooks, program_of};

const HOUR_S: f64 = 3600.0;
/// For the time that the commands take, and for clocks that differ a little.
const SLACK_S: f64 = 60.0;

/// The shortest span that holds both the symptom and, at the second reading, the whole window.
pub(super) fn hours_to_read(device: &Device<'_>, question: &Question) -> u32 {
    let window = question.window.map_or(0.0, |window| window.0 + 10.0 * SLACK_S);
    let needed = reach(device, question).0.max(window);
    let [.., longest] = LOG_SPANS_H;
    LOG_SPANS_H.into_iter().find(|hours| f64::from(*hours) * HOUR_S >= needed).unwrap_or(longest)
}

/// From a capture's time and not from a clock, so that the plan stays a function of the evidence.
fn reach(device: &Device<'_>, question: &Question) -> Seconds {
    let reached_at = device.entries.iter().find_map(|entry| entry.capture.started_at);
    let now = reached_at.filter(|_| question.retest_of.is_none());
    now.map_or(Symptom::LEAST_REACH, |now| question.reach(now))
}

pub fn gaps(topology: &Topology<'_>, question: &Question, runbooks: &Runbooks) -> Vec<Gap> {
    let symptom = &question.symptom;
    let has_a_past = symptom.is_reported() || symptom.since.is_some() || symptom.began_at.is_some();
    if !has_a_past || question.retest_of.is_some() {
        return Vec::new();
    }
    let undated = symptom.is_undated().then(|| {
        let first = topology.devices.first().map(|device| &device.name);
        let device = question
            .hosts()
            .chain(&question.swept)
            .chain(first)
            .next()
            .map_or(UNNAMED, String::as_str);
        Gap::worded(GapKind::Unreadable, device, "undated", &[], runbooks)
    });
    let short = topology.devices.iter().filter_map(|device| {
        let is_the_log =
            |it: &&Entry<'_>| it.capture.stage == Stage::Before && it.format() == KERNEL_LOG;
        let log =
            *device.entries.iter().filter(|_| !device.coverage.is_excerpt()).find(is_the_log)?;
        let (held, key) = match program_of(&log.capture.command) {
            "dmesg" => (age_of_first_line(log)?, "ring-too-short"),
            _ => held_by_the_journal(log, device, question)?,
        };
        let needed = reach(device, question);
        let figures: [(&str, &dyn Display); 2] = [("held", &held), ("needed", &needed)];
        (held.0 + SLACK_S < needed.0)
            .then(|| Gap::worded(GapKind::Reset, &device.name, key, &figures, runbooks))
    });
    undated.into_iter().chain(short).collect()
}

/// A quiet start says nothing of how far back the journal goes. Its list of boots does.
fn held_by_the_journal(
    log: Entry<'_>,
    device: &Device<'_>,
    question: &Question,
) -> Option<(Seconds, &'static str)> {
    let boots = device.entries.iter().filter(|entry| entry.format() == JOURNAL_BOOTS);
    let entries = boots.flat_map(|entry| entry.readings()).filter_map(|it| age(it, log));
    let held = entries.chain(age_of_first_line(log)).map(|age| age.0).reduce(f64::max)?;
    let asked = f64::from(hours_to_read(device, question)) * HOUR_S;
    Some(if held < asked {
        (Seconds(held), "journal-too-short")
    } else {
        (Seconds(asked), "too-long-ago")
    })
}

fn age_of_first_line(log: Entry<'_>) -> Option<Seconds> {
    log.capture.stdout.lines().find_map(|line| {
        let parsed = fabric_doctor_parsers::parse(line, Some(&log.capture.command)).ok()?;
        parsed.readings.iter().find_map(|reading| age(reading, log))
    })
}

fn age(reading: &Reading, log: Entry<'_>) -> Option<Seconds> {
    let unix = |time: DateTime<Utc>| time.timestamp() as f64;
    Some(Seconds(match reading.time()? {
        EventTime::Unix(then) => unix(log.capture.started_at?) - then,
        EventTime::SinceBoot(then) => log.capture.device_clock?.started_s - then,
        EventTime::Local(_) | EventTime::IntoYear(_) => return None,
    }))
}
