//! The short forms of a record, for other programs. docs/scripting.md describes them.

use std::fmt::Write;

use diagnose::{Signature, Status};
use record::{Record, Stored};
use serde_json::{Value, json};

use super::{printable, words};

/// Slurm and Node Problem Detector both cut a longer reason, so the verdict and its place come first.
const LONGEST_LINE: usize = 240;
const MOST_GAPS: usize = 8;

pub fn line(record: &Record) -> String {
    let verdict = &record.verdict;
    let retest =
        record.changes.last().map(|change| format!("retest {}; was ", words::outcome(change)));
    let place = Some(words::location(&verdict.location))
        .filter(|it| !it.is_empty())
        .map(|it| format!(" at {it}"));
    let first_sentence =
        verdict.statement.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let signature = words::signature(verdict.signature);
    let (retest, place) = (retest.unwrap_or_default(), place.unwrap_or_default());
    one_line(&format!("{retest}{signature}{place}: {first_sentence}"), &format!(" [{}]", record.id))
}

/// In ASCII where it can be, since a reason passes through tools that know no better.
pub fn one_line(text: &str, ending: &str) -> String {
    let text = printable(text).replace('←', "<-").replace('→', "->").replace('↔', "<->");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let room = LONGEST_LINE.saturating_sub(ending.len());
    let cut = if text.len() > room {
        format!("{}...", &text[..text.floor_char_boundary(room.saturating_sub(3))])
    } else {
        text
    };
    format!("{cut}{ending}\n")
}

/// The record's own fields, less the large ones.
pub fn summary(record: &Record) -> Value {
    let gaps = record.gaps.iter().take(MOST_GAPS).map(|gap| {
        let mut gap = json!(gap.to_wire());
        gap.as_object_mut().map(|fields| fields.shift_remove("commands"));
        gap
    });
    let nodes =
        record.latest_diagnosis().map(|round| &round.assessment.nodes).filter(|it| !it.is_empty());
    json!({
        "id": record.id,
        "status": record.status.to_wire(),
        "verdict": record.verdict.to_wire(),
        "hypotheses": record.hypotheses.to_wire(),
        "gaps": gaps.collect::<Vec<_>>(),
        "gaps_in_all": record.gaps.len(),
        "retest": record.latest_retest().and_then(|(_, round)| round.outcome).to_wire(),
        "nodes": nodes.map(Stored::to_wire),
    })
}

/// `status` is the command's exit status. A run that could not start has no record.
pub fn prometheus(record: Option<&Record>, status: u8) -> String {
    let mut page = String::new();
    let mut gauge = |name: &str, help: &str, samples: Vec<(Vec<(&str, String)>, i64)>| {
        let _ =
            writeln!(page, "# HELP fabric_doctor_{name} {help}\n# TYPE fabric_doctor_{name} gauge");
        for (labels, value) in samples {
            let quoted = |(name, text): (&str, String)| {
                format!("{name}=\"{}\"", printable(&text).replace('\\', r"\\").replace('"', "\\\""))
            };
            let labels = labels.into_iter().map(quoted).collect::<Vec<_>>().join(",");
            let _ = writeln!(page, "fabric_doctor_{name}{{{labels}}} {value}");
        }
    };
    let alone = |value| vec![(Vec::new(), value)];
    gauge(
        "exit_status",
        "0 no fault, 1 a fault, 3 inconclusive, 4 could not run.",
        alone(status.into()),
    );
    let began = record
        .and_then(|it| it.rounds.last())
        .map_or_else(chrono::Utc::now, |round| round.started_at);
    gauge("run_timestamp_seconds", "When the latest round began.", alone(began.timestamp()));
    let Some(record) = record else { return page };
    let others = [Signature::NoFaultFound, Signature::Inconclusive];
    let signatures = runbooks::Hypothesis::ALL.map(Signature::from).into_iter().chain(others);
    let signatures = signatures
        .map(|it| (vec![("signature", it.to_string())], i64::from(it == record.verdict.signature)));
    gauge("verdict", "1 for the verdict of the latest diagnosis.", signatures.collect());
    let open = record.hypotheses.iter().map(|(hypothesis, it)| {
        (vec![("hypothesis", hypothesis.to_string())], i64::from(it.status == Status::RuledOut))
    });
    gauge("ruled_out", "1 for each hypothesis that is ruled out.", open.collect());
    let findings =
        record.latest_diagnosis().into_iter().flat_map(|round| &round.assessment.findings);
    let faults = findings.filter(|it| it.is_fault() && it.explained_by.is_none()).map(|it| {
        (
            vec![
                ("device", it.link.device.clone()),
                ("port", it.link.port.clone()),
                ("rule", it.rule.to_string()),
            ],
            1,
        )
    });
    gauge("fault", "1 for each fault that no other explains.", basics::distinct(faults));
    gauge(
        "gaps",
        "Things that should have been read and were not.",
        alone(record.gaps.len().try_into().unwrap_or(i64::MAX)),
    );
    page
}
