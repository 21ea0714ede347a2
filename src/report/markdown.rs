//! A record short enough for a ticket. All outside text passes through [`escaped`] here.

use std::fmt::Write;

use basics::counted;
use diagnose::{Assessment, Severity, Signature};
use record::{Comparison, Record, link_named};

use super::{fleet, nodes, printable, words};

const MOST_LISTED: usize = 5;

pub fn markdown(record: &Record) -> anyhow::Result<String> {
    let (verdict, mut page) = (&record.verdict, Page::default());
    page.heading(2, &words::title(verdict));
    for notice in words::notices(record) {
        page.block(&format!("> {notice}"));
    }
    let confidence = match verdict.signature {
        Signature::Inconclusive => String::new(),
        _ => format!(" ({} confidence)", verdict.confidence),
    };
    page.block(&format!("**Verdict**{confidence}: {}", escaped(&verdict.statement)));
    page.labelled(words::symptom(record));
    if let Some(assessment) = record.latest_diagnosis().map(|round| &round.assessment) {
        many_links(&mut page, assessment);
    }
    let latest = record.latest_retest().and_then(|(_, round)| round.comparison.as_ref());
    if let Some(closure) = &record.root_cause {
        page.heading(3, "Root cause");
        page.labelled(
            [vec![("Cause", vec![closure.cause.clone()])], words::closure(closure)].concat(),
        );
    } else {
        open_incident(&mut page, record, latest);
    }
    if let Some(comparison) = latest {
        page.heading(3, &format!("Retest: {}", comparison.outcome));
        page.table(&words::CRITERION_HEADER, comparison.criteria.iter().map(words::criterion_row));
        page.labelled(vec![("Seen to change", words::each(&comparison.differences))]);
    }
    if record.root_cause.is_none() {
        let rows = record.changes.iter().map(|change| {
            vec![change.text.clone(), words::time(change.recorded_at), words::outcome(change)]
        });
        page.table(&["change", "retested", "result"], rows);
    }
    if let Some(link) = link_named(verdict, &record.links) {
        page.heading(3, "The link");
        let (header, rows) = words::parts(link);
        page.table(&header, rows.into_iter());
    }
    let footer = format!(
        "Record {}, {}, opened {}, {}.",
        record.id,
        record.status,
        words::time(record.created_at),
        counted(record.rounds.len(), "round")
    );
    page.block(&format!(
        "{} Its JSON export holds the raw output. `fabric-doctor verify` checks it, and must print the digest `{}`.",
        escaped(&footer),
        record.digest()?
    ));
    Ok(page.0.trim_end().to_owned() + "\n")
}

fn many_links(page: &mut Page, assessment: &Assessment) {
    const MOST_SUSPECTS: usize = 20;
    if !assessment.nodes.is_empty() {
        return page.table(&nodes::NODE_HEADER, nodes::node_rows(&assessment.nodes).into_iter());
    }
    let swept = assessment.fleet.iter().map(fleet::swept).collect();
    page.labelled(vec![("Swept", swept), ("Slowed", fleet::victims(assessment))]);
    let suspects = assessment.fleet.iter().flat_map(|fleet| &fleet.suspects);
    page.table(&fleet::SUSPECT_HEADER, suspects.take(MOST_SUSPECTS).map(fleet::suspect_row));
    if assessment.planes.iter().any(|plane| !plane.is_healthy()) {
        page.table(&fleet::PLANE_HEADER, assessment.planes.iter().map(fleet::plane_row));
    }
}

fn open_incident(page: &mut Page, record: &Record, latest: Option<&Comparison>) {
    let rows = record.hypotheses.iter().map(|(hypothesis, judgement)| {
        vec![
            hypothesis.in_words(),
            words::status(judgement.status).to_owned(),
            judgement.evidence.clone(),
        ]
    });
    page.table(&["hypothesis", "status", "evidence"], rows);
    let findings =
        record.latest_diagnosis().into_iter().flat_map(|round| &round.assessment.findings);
    let others = findings.filter(|finding| {
        finding.severity > Severity::Note && !record.verdict.statement.contains(&finding.statement)
    });
    let gaps = record.gaps.iter().map(|gap| format!("{}: {} ({})", gap.device, gap.what, gap.why));
    let swaps = latest.iter().flat_map(|retest| &retest.swaps);
    let rows = vec![
        ("Also", others.map(|finding| finding.statement.clone()).collect()),
        ("Not read", gaps.collect()),
        ("Left out", super::left_out::of(record)),
        ("Swap test", swaps.map(|swap| swap.statement.clone()).collect()),
        ("Warning", latest.map(|retest| retest.warnings.clone()).unwrap_or_default()),
        ("Refuted", latest.iter().filter_map(|retest| retest.refuted.clone()).collect()),
    ];
    page.labelled([rows, words::next_steps(record, latest)].concat());
}

/// Outside text never starts a line, so only what is special inside one needs escaping.
#[derive(Default)]
struct Page(String);

impl Page {
    fn block(&mut self, markup: &str) {
        write!(self.0, "{markup}\n\n").ok();
    }

    fn heading(&mut self, level: usize, text: &str) {
        self.block(&format!("{} {}", "#".repeat(level), escaped(text)));
    }

    pub fn labelled(&mut self, rows: Vec<words::Labelled>) {
        let mut lines = Vec::new();
        for (label, mut sentences) in rows {
            if sentences.len() > MOST_LISTED {
                let rest = sentences.split_off(MOST_LISTED).len();
                sentences.push(format!("And {rest} more in the record."));
            }
            let sentences: Vec<String> =
                sentences.iter().map(|sentence| escaped(sentence)).collect();
            let separator =
                if sentences.iter().all(|sentence| sentence.ends_with('.')) { " " } else { " · " };
            lines.extend(
                (!sentences.is_empty())
                    .then(|| format!("- **{label}:** {}", sentences.join(separator))),
            );
        }
        if !lines.is_empty() {
            self.block(&lines.join("\n"));
        }
    }

    fn table(&mut self, header: &[impl ToString], rows: impl Iterator<Item = Vec<String>>) {
        let line = |cells: Vec<String>| {
            format!(
                "| {} |",
                cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | ")
            )
        };
        let rows: Vec<String> = rows.map(line).collect();
        if !rows.is_empty() {
            self.block(&format!(
                "{}\n|{}\n{}",
                line(words::each(header)),
                "---|".repeat(header.len()),
                rows.join("\n")
            ));
        }
    }
}

/// One line that shows as it is written: no tag, link, image, emphasis or table cell of its own.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = printable(text).chars().collect();
    let is_word = |position: Option<usize>| {
        position.and_then(|at| letters.get(at)).is_some_and(|c| c.is_alphanumeric())
    };
    let mut shown = String::new();
    for (position, &letter) in letters.iter().enumerate() {
        match letter {
            '<' => shown.push_str("&lt;"),
            '>' => shown.push_str("&gt;"),
            '&' => shown.push_str("&amp;"),
            // Inside a word it emphasises nothing, and `mlx5_3` should stay searchable.
            '_' if is_word(position.checked_sub(1)) && is_word(Some(position + 1)) => {
                shown.push('_')
            }
            '(' if shown.ends_with(']') => shown.push_str("\\("),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => {
                shown.extend(['\\', letter])
            }
            _ => shown.push(letter),
        }
    }
    shown
}
