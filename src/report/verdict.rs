//! The one-screen report, with the answer first.

use diagnose::{Assessment, DoNow, EndSummary, Finding, Severity, Signature, Status};
use record::{Record, RetestOutcome};
use runbooks::{Hypothesis, Reason, RuleId, Runbooks};

use super::layout::{BAD, DIM, GOOD, UNSURE};
use super::nodes::{NODE_HEADER, node_rows, tested};
use super::words::{abridged, location, ports_in_words};
use super::{Commands, Screen, gaps, left_out, words};

const MOST_FAULTS: usize = 4;
const MOST_WARNINGS: usize = 2;
const MOST_GAPS: usize = 3;
/// Groups of ports. One host never has more, and spare ports come first.
const MOST_LEFT_OUT: usize = 7;

/// What the screen ends with.
#[derive(Clone, Copy)]
pub enum Then<'a> {
    /// The command that repeats the round.
    Retest(&'a [String]),
    Record,
    /// No record was kept.
    Nothing,
}

pub fn verdict(screen: &mut Screen, record: &Record, then: Then<'_>, commands: &Commands) {
    let verdict = &record.verdict;
    let findings = record.latest_diagnosis().map_or(&[][..], |round| &round.assessment.findings);
    let style = match verdict.signature {
        Signature::NoFaultFound => GOOD,
        Signature::Inconclusive => UNSURE,
        _ => BAD,
    };
    let word = words::signature(verdict.signature).to_uppercase();
    let remark = if verdict.signature == Signature::Inconclusive {
        String::new()
    } else {
        format!("confidence: {}", verdict.confidence)
    };
    screen.headline(style, &word, &location(&verdict.location), &remark);
    screen.blank();
    screen.paragraph(&abridged(&verdict.statement));
    screen.blank();

    let leading = findings.iter().find(|finding| Some(&finding.rule) == verdict.rule.as_ref());
    let rows = record.hypotheses.iter().map(|(hypothesis, judgement)| {
        let evidence = match judgement.status {
            Status::Supported => support(*hypothesis, findings),
            Status::RuledOut | Status::Undecided => abridged(&judgement.evidence),
        };
        vec![hypothesis.in_words(), words::status(judgement.status).to_owned(), evidence]
    });
    let nodes = record.latest_diagnosis().map_or(&[][..], |round| &round.assessment.nodes);
    if nodes.is_empty() {
        screen.table(&["hypothesis", "status", "evidence"], 2, rows);
    } else {
        screen.table(&NODE_HEADER, 2, node_rows(nodes));
    }
    screen.blank();

    screen.list("Where", &words::whereabouts(&verdict.location), usize::MAX);
    if let Some(cost) = verdict.cost.as_ref().filter(|_| nodes.is_empty()) {
        screen.labelled("Cost", &abridged(&diagnose::capitalised(&format!("{cost}."))));
    }
    if let Some(figure) = &record.symptom.reported.figure {
        screen.labelled("The logs", &figure.to_string());
    }
    if let Some(logs) = &record.symptom.reported.logs {
        super::job::timeline(screen, logs);
    }
    // A sweep's table of suspects has the findings, but not what a slow plane costs.
    let is_news = |finding: &&Finding| {
        finding.explained_by.is_none()
            && (!record.is_a_sweep()
                || matches!(finding.rule, RuleId::PlaneSlow | RuleId::SlowPath)
                || finding.severity == Severity::Warning
                    && finding.settled_by.is_none()
                    && !nodes.is_empty())
            && !leading.is_some_and(|leading| std::ptr::eq(leading, *finding))
    };
    let of_severity = |severity| {
        statements(findings.iter().filter(is_news).filter(|finding| finding.severity == severity))
    };
    if let Some(round) = record.latest_diagnosis() {
        if nodes.is_empty() {
            super::fleet::fleet(screen, &round.assessment);
        }
        screen.list(
            "Traffic",
            &Vec::from_iter(round.evidence.traffic.as_deref().and_then(tested)),
            1,
        );
    }
    screen.list("Also", &of_severity(Severity::Fault), MOST_FAULTS);
    screen.list("Warning", &of_severity(Severity::Warning), MOST_WARNINGS);
    if leading.is_none() && !record.is_a_sweep() {
        let history = findings.iter().filter(|finding| {
            finding.severity == Severity::Note
                && (matches!(finding.rule, RuleId::OldFlaps | RuleId::OldErrors)
                    || finding.reason == Reason::History)
        });
        screen.list("History", &statements(history), 2);
    }
    if let Some(round) = record.latest_diagnosis() {
        let left_out = left_out::in_words(&round.assessment, round.evidence.survey());
        if !left_out.is_empty() {
            screen.labelled("Left out", &abridged(&basics::first_of(&left_out, MOST_LEFT_OUT)));
        }
    }
    // Nodes that are built alike lack the same things.
    let mut seen = std::collections::BTreeSet::new();
    let gaps =
        record.gaps.iter().filter(|gap| nodes.is_empty() || seen.insert((gap.kind, &gap.what)));
    let gaps = gaps.filter(|gap| nodes.is_empty() || gap.kind != evidence::GapKind::Idle);
    screen.list("Not read", &gaps::in_words(&gaps.cloned().collect::<Vec<_>>()), MOST_GAPS);
    what_to_do(screen, record, then, commands);
}

fn what_to_do(screen: &mut Screen, record: &Record, then: Then<'_>, commands: &Commands) {
    let verdict = &record.verdict;
    if let Some(now) = verdict.now.as_ref().filter(|_| !is_fixed(record)) {
        do_now(screen, now, &commands.kubectl_flags);
    }
    screen.labelled("Do next", &abridged(&verdict.next));
    screen.labelled("Wrong if", &verdict.refuted_if);
    if lacks_a_switch(record) && !commands.request.is_empty() {
        screen.labelled("Switch", "It was not read. This writes the request to its owner:");
        screen.command("", &commands.request);
    }
    match then {
        Then::Retest(command) if verdict.rule.is_some() => screen.command("Then", command),
        Then::Retest(_) | Then::Record => screen.labelled("Record", &record.id),
        Then::Nothing => {}
    }
    if record.simulated {
        screen.styled(DIM, words::SIMULATED);
    }
}

fn is_fixed(record: &Record) -> bool {
    record.changes.last().is_some_and(|change| change.outcome == Some(RetestOutcome::Fixed))
}

fn do_now(screen: &mut Screen, now: &DoNow, kubectl_flags: &[String]) {
    screen.labelled("Do now", &abridged(&now.statement));
    for (label, command) in [("", &now.command), ("  to undo", &now.undo)] {
        let Some(command) = command else { continue };
        // Without them it would cordon a node of whichever cluster is the default.
        let flags = kubectl_flags.iter().filter(|_| command.starts_with("kubectl ")).cloned();
        let words: Vec<_> = command.split(' ').map(str::to_owned).chain(flags).collect();
        screen.command(label, &words);
    }
}

/// Whether `request` has anything to ask that the round could not read.
fn lacks_a_switch(record: &Record) -> bool {
    let Some(round) = record.latest_diagnosis() else { return false };
    let unread: Vec<&EndSummary> =
        record.links.iter().filter_map(|it| it.far.as_ref()).filter(|far| !far.read).collect();
    let is_of_the_links =
        !matches!(record.verdict.signature, Signature::NoFaultFound | Signature::Host);
    if !is_of_the_links || record.redacted || unread.is_empty() {
        return false;
    }
    let asked =
        sources::investigation::requests(&round.assessment, None, None, Runbooks::built_in());
    unread.iter().any(|far| {
        asked.iter().flatten().any(|it| it.device == far.device && it.ports.contains(&far.port))
    })
}

/// What one reading already tells, while the window runs. `told` holds what was shown before.
pub fn first_look(screen: &mut Screen, assessment: &Assessment, told: &mut Vec<String>) {
    let findings = assessment.findings.iter().filter(|finding| finding.severity > Severity::Note);
    let mut news = statements(findings);
    news.retain(|it| !told.contains(it));
    screen.list("So far", &news, MOST_FAULTS);
    told.extend(news);
}

/// The figures behind a hypothesis, one for each rule that found a fault on the leading link.
fn support(hypothesis: Hypothesis, findings: &[Finding]) -> String {
    let faults: Vec<&Finding> = findings
        .iter()
        .filter(|finding| finding.is_fault() && finding.hypothesis == hypothesis)
        .collect();
    let in_words = |rule| Runbooks::built_in().in_words(rule);
    let on_one_link = faults.iter().filter(|fault| fault.link == faults[0].link).take(3);
    let figure = |fault: &&Finding| {
        let limit = fault.limit.as_ref().zip(fault.figures.get("limit"));
        let limit = limit.map(|(limit, shown)| format!(" (limit {shown}: {})", limit.source));
        let (title, shown) = (in_words(fault.rule), &fault.measure.shown);
        let shown = if title.ends_with(shown) { String::new() } else { format!(": {shown}") };
        format!("{title}{shown}{}", limit.unwrap_or_default())
    };
    let cause = faults
        .first()
        .and_then(|fault| fault.explained_by.as_ref())
        .map(|cause| format!("a result of another fault ({}); ", in_words(*cause)));
    format!(
        "{}{}",
        cause.unwrap_or_default(),
        on_one_link.map(figure).collect::<Vec<_>>().join("; ")
    )
}

/// One sentence for each rule and case, however many links share it.
fn statements<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let mut groups: Vec<(&Finding, Vec<String>)> = Vec::new();
    for finding in findings {
        match groups
            .iter_mut()
            .find(|(first, _)| (&first.rule, &first.reason) == (&finding.rule, &finding.reason))
        {
            Some((first, others)) => others.push(match &finding.part {
                Some(part) if first.seen_at.device == finding.seen_at.device => part.name.clone(),
                Some(part) => part.on(&finding.seen_at.device),
                None if first.seen_at.device == finding.seen_at.device => {
                    finding.seen_at.port.clone()
                }
                None => finding.seen_at.to_string(),
            }),
            None => groups.push((finding, Vec::new())),
        }
    }
    let sentence = |(first, others): (&Finding, Vec<String>)| {
        let control = if first.fault_on_control { "A fault on a control: " } else { "" };
        let likewise = if others.is_empty() {
            String::new()
        } else {
            format!(" Likewise {}.", ports_in_words(&others))
        };
        format!("{control}{}{likewise}", first.statement)
    };
    groups.into_iter().map(sentence).collect()
}
