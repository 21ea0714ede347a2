//! Takes out the kernel's messages that no finding rests on, and the names of processes.

use std::sync::LazyLock;

use diagnose::topology::KERNEL_LOG;
use diagnose::{Assessment, Finding};
use evidence::Capture;
use fabric_doctor_parsers::{Reading, parse, sieve_log};
use regex::Regex;

use super::free_text::Removed;
use super::names::pattern;
use crate::Round;
use crate::round::reassess;

static PROCESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\bname=|\bcomm=|Killed process \d+ \()[^,)\n]+"));

pub(super) fn keep_what_findings_rest_on(round: &mut Round, removed: &mut Removed) {
    let is_a_log = |capture: &Capture| {
        parse(&capture.stdout, hint(capture)).is_ok_and(|parsed| parsed.format == KERNEL_LOG)
    };
    let logs: Vec<(usize, Capture)> = (0..)
        .zip(&round.evidence.captures)
        .filter(|it| is_a_log(it.1))
        .map(|(at, it)| (at, it.clone()))
        .collect();
    if logs.is_empty() {
        return;
    }
    let whole = reassess(round).0;
    let on_its_host = |log: &Capture| -> Vec<&Finding> {
        let of_its_logs = |id| logs.iter().any(|(_, it)| it.device == log.device && it.id == id);
        whole.findings.iter().filter(|it| it.captures.iter().copied().any(of_its_logs)).collect()
    };
    // A finding may rest on more than the messages that it counts, so each try keeps more.
    let tries: [fn(&[&Finding], &Reading) -> bool; 3] = [
        |findings, reading| findings.iter().any(|it| it.measure.metric == reading.metric.name()),
        |findings, _| !findings.is_empty(),
        |_, _| true,
    ];
    for is_wanted in tries {
        for (position, log) in &logs {
            let findings = on_its_host(log);
            let kept = sieve_log(&log.stdout, hint(log), |it| is_wanted(&findings, it)).text;
            PROCESS.find_iter(&kept).for_each(|name| removed.note(name.as_str()));
            let kept = PROCESS.replace_all(&kept, "${1}removed").into_owned();
            round.evidence.captures[*position].set_stdout(kept);
        }
        if gist(&reassess(round).0) == gist(&whole) {
            break;
        }
    }
}

pub(super) fn hint(capture: &Capture) -> Option<&str> {
    Some(capture.command.as_str()).filter(|command| !command.is_empty())
}

fn gist(assessment: &Assessment) -> impl PartialEq {
    let findings = assessment.findings.iter();
    let findings = findings.map(|it| (&it.rule, &it.reason, it.severity, &it.seen_at));
    (assessment.verdict.signature, findings.collect::<Vec<_>>())
}
