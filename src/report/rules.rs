//! The rules' manual pages, for the terminal and for `docs/rules.md`, from the same text.

use std::fmt::Write;

use runbooks::{Hypothesis, Limit, RulePage, Runbooks, Template};

use super::Screen;
use super::layout::BOLD;

pub fn rule_list(screen: &mut Screen, runbooks: &Runbooks) {
    let rows = in_order(runbooks)
        .map(|(id, page)| vec![id.to_owned(), page.hypothesis.in_words(), page.title.clone()]);
    screen.table(&["rule", "hypothesis", "finds"], 2, rows);
}

pub fn rule_page(screen: &mut Screen, id: &str, page: &RulePage, runbooks: &Runbooks) {
    screen.headline(BOLD, id, &page.title, &page.hypothesis.in_words());
    screen.blank();
    for (label, items) in sections(page, runbooks) {
        screen.list(label, &items, usize::MAX);
    }
}

pub fn rules_manual(runbooks: &Runbooks) -> String {
    let mut manual = String::from(
        "# Rules\n\n<!-- Generated from runbooks/ by `make docs`. -->\n\n`fabric-doctor rules ID` prints the same pages, with a site's own \
         limits when `--runbooks` is given.\nOnly a fault supports a hypothesis. Where light levels place a signal fault, the steps come \
         from\n`runbooks/suspects.toml` instead.\n",
    );
    let mut hypothesis = None;
    for (id, page) in in_order(runbooks) {
        if hypothesis.replace(page.hypothesis) != Some(page.hypothesis) {
            write!(manual, "\n## Hypothesis: {}\n", page.hypothesis.in_words()).ok();
        }
        write!(manual, "\n### `{id}`\n\n{}.\n\n", page.title).ok();
        for (label, items) in
            sections(page, runbooks).into_iter().filter(|(_, items)| !items.is_empty())
        {
            match &items[..] {
                [one] => writeln!(manual, "- **{label}:** {one}"),
                _ => writeln!(manual, "- **{label}:**\n  - {}", items.join("\n  - ")),
            }
            .ok();
        }
    }
    manual
}

fn in_order(runbooks: &Runbooks) -> impl Iterator<Item = (&'static str, &RulePage)> {
    Hypothesis::ALL.into_iter().flat_map(|hypothesis| {
        let own = runbooks.rules.iter().filter(move |(_, page)| page.hypothesis == hypothesis);
        own.map(|(id, page)| (id.name(), page))
    })
}

fn sections(page: &RulePage, runbooks: &Runbooks) -> [(&'static str, Vec<String>); 6] {
    let limits = page
        .limits
        .iter()
        .flat_map(|name| runbooks.limits.iter().filter(move |limit| limit.name == *name));
    let explains = super::words::each(&page.explains);
    [
        ("Detects", vec![page.detects.clone()]),
        ("Limits", limits.map(limit_in_words).collect()),
        ("Misleads", vec![page.misleads.clone()]),
        ("Wrong if", vec![in_general(&page.procedure.refuted_if)]),
        ("Explains", Vec::from_iter((!explains.is_empty()).then(|| explains.join(", ")))),
        ("Steps", page.procedure.steps.iter().map(in_general).collect()),
    ]
}

/// A procedure's text with no one port in mind.
pub fn in_general(text: &Template) -> String {
    text.fill(|blank| {
        let words = match blank {
            "far" => "the far end",
            "link" => "the link",
            "part" => "the part",
            "host" => "the host",
            _ => "the port",
        };
        Some(words.to_owned())
    })
}

fn limit_in_words(limit: &Limit) -> String {
    let selectors = [
        limit.speed_gbps.map(|speed| speed.to_string()),
        limit.fec.map(|fec| format!("FEC {fec}")),
        limit.part_number.clone(),
    ];
    let selectors: Vec<String> = selectors.into_iter().flatten().collect();
    let scope =
        if selectors.is_empty() { String::new() } else { format!(" for {}", selectors.join(", ")) };
    let site = limit.site_file.as_ref().map(|file| format!("; set in {file}")).unwrap_or_default();
    let value = fabric_doctor_parsers::Value::Number(limit.value);
    format!("{} = {value}{scope} ({}{site})", limit.name, limit.source)
}
