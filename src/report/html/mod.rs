//! One self-contained page: no scripts, no outside resources, and every value escaped.

mod bursts;
mod chart;
mod drawing;
mod fabric;
mod figures;
mod timeline;
mod traffic;

use diagnose::{Finding, LinkSummary, Severity, Signature, capitalised};
use evidence::Capture;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use record::{Record, RetestOutcome, Round, Stored, link_named};
use serde_json::{Value, json};

use super::words::location;
use super::{printable, words};

/// The ending `.html` turns on escaping.
const TEMPLATES: [(&str, &str); 4] = [
    ("fabric.html", include_str!("fabric.html")),
    ("page.html", include_str!("page.html")),
    ("graphics.html", include_str!("graphics.html")),
    ("style.css", include_str!("style.css")),
];

pub fn html(record: &Record) -> anyhow::Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    let mut page = view(record);
    page["digest"] = record.digest()?.into();
    make_printable(&mut page);
    Ok(templates.get_template("page.html")?.render(Serde(page))? + "\n")
}

fn view(record: &Record) -> Value {
    let verdict = &record.verdict;
    let latest = record.latest_retest().and_then(|(_, round)| round.comparison.as_ref());
    let findings = record.latest_diagnosis().map_or(&[][..], |round| &round.assessment.findings);
    let (state, state_tone) = match (&record.root_cause, latest.map(|retest| retest.outcome)) {
        (Some(closure), _) if closure.proven => ("closed, fix proven".to_owned(), "good"),
        (Some(_), _) => ("closed, unproven".to_owned(), "unsure"),
        (None, Some(outcome)) => (format!("open, {outcome}"), tone(Some(outcome))),
        (None, None) => ("open".to_owned(), "plain"),
    };
    let hypotheses = record.hypotheses.iter().map(|(hypothesis, judgement)| {
        json!({ "name": hypothesis.in_words(), "status": words::status(judgement.status), "evidence": judgement.evidence })
    });
    let criteria = latest.iter().flat_map(|retest| &retest.criteria);
    let mut next_steps = words::next_steps(record, latest);
    next_steps.push(("Restore", latest.map(|retest| retest.restore.clone()).unwrap_or_default()));
    json!({
        "id": record.id,
        "title": words::title(verdict),
        "opened": words::time(record.created_at),
        "signature": capitalised(&words::signature(verdict.signature)),
        "tone": match verdict.signature {
            Signature::NoFaultFound => "good",
            Signature::Inconclusive => "unsure",
            _ => "bad",
        },
        "confidence": (verdict.signature != Signature::Inconclusive).then_some(verdict.confidence.to_wire()),
        "location": location(&verdict.location),
        "state": state,
        "state_tone": state_tone,
        "statement": verdict.statement,
        "notices": words::notices(record),
        "symptom": words::symptom(record),
        "path": drawing::of(record).filter(|_| !record.is_a_sweep() || verdict.rule.is_some()),
        "fabric": record.latest_diagnosis().map(fabric::of),
        "closure": record.root_cause.as_ref().map(|closure| {
            json!({ "cause": closure.cause, "at": words::time(closure.closed_at), "rows": words::closure(closure) })
        }),
        "next_steps": next_steps,
        "hypotheses": hypotheses.collect::<Vec<_>>(),
        "criteria": criteria.map(|result| json!({ "cells": words::criterion_row(result), "tone": tone(Some(result.outcome)) })).collect::<Vec<_>>(),
        "changes": changes(record),
        "timelines": timeline::of(record),
        "traffic": traffic::of(record),
        "bursts": bursts::of(record),
        "charts": figures::of(record),
        "link": link_named(verdict, &record.links).map(parts),
        "findings": findings.iter().filter(|finding| finding.severity > Severity::Note).map(finding).collect::<Vec<_>>(),
        "gaps": record.gaps.to_wire(),
        "left_out": super::left_out::of(record),
        "rounds": record.rounds.iter().enumerate().map(|(position, round)| raw(record, position, round)).collect::<Vec<_>>(),
    })
}

fn tone(outcome: Option<RetestOutcome>) -> &'static str {
    match outcome {
        Some(RetestOutcome::Fixed) => "good",
        Some(RetestOutcome::NotFixed) => "bad",
        Some(RetestOutcome::CannotTell) | None => "unsure",
    }
}

fn changes(record: &Record) -> Vec<Value> {
    let changes = record.changes.iter().map(|change| {
        let comparison =
            record.rounds.get(change.round).and_then(|round| round.comparison.as_ref());
        let notes = comparison.map(|retest| {
            let swaps = retest.swaps.iter().map(|swap| swap.statement.clone()).collect();
            let open = (retest.outcome != RetestOutcome::Fixed
                && !retest.swaps.iter().any(|swap| swap.statement == retest.statement))
            .then(|| retest.statement.clone());
            [Vec::from_iter(open), words::each(&retest.differences), swaps, retest.warnings.clone()]
                .concat()
        });
        json!({
            "text": change.text,
            "at": words::time(change.recorded_at),
            "outcome": words::outcome(change),
            "tone": tone(change.outcome),
            "notes": notes.unwrap_or_default(),
        })
    });
    changes.collect()
}

fn parts(link: &LinkSummary) -> Value {
    let (header, rows) = words::parts(link);
    json!({ "header": header, "rows": rows })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "severity": finding.severity.to_wire(),
        "rule": finding.rule.name(),
        "statement": finding.statement,
        "cost": finding.cost.as_ref().map(ToString::to_string),
        "effect_of": finding.explained_by.to_wire(),
        "limit": finding.limit.as_ref().map(|limit| &limit.source),
        "captures": finding.captures.to_wire(),
    })
}

fn raw(record: &Record, position: usize, round: &Round) -> Value {
    let capture = |(number, capture): (usize, &Capture)| {
        json!({
            "number": number,
            "device": capture.device,
            "command": if capture.command.is_empty() { capture.file.as_ref() } else { Some(&capture.command) },
            "stage": capture.stage.to_wire(),
            "at": capture.started_at.map(|time| time.format("%Y-%m-%d %H:%M:%S%.3f UTC").to_string()),
            "exit_status": capture.exit_status,
            "sha256": capture.sha256,
            "text": format!("{}{}", capture.stdout, capture.stderr),
        })
    };
    json!({
        "title": record.change_in(position).map_or_else(|| "Diagnosis".to_owned(), |change| format!("Retest after “{change}”")),
        "is_the_diagnosis": record.thread().first() == Some(&position),
        "at": words::time(round.started_at),
        "release": round.tool_version,
        "captures": round.captures().enumerate().map(capture).collect::<Vec<_>>(),
    })
}

/// Escaping stops markup. Control and direction characters must be shown too, not obeyed.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => {
            let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
            *text = text.lines().map(line).collect::<Vec<_>>().join("\n");
        }
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
