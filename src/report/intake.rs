//! What was read of pasted text, which clock timed it, and what to run or ask for next.

use std::collections::{BTreeMap, BTreeSet};

use diagnose::PortCounter;
use evidence::{GapKind, Intake, LineStatus, Lines, Passage};
use record::Round;
use sources::investigation::Request;

use super::Screen;
use super::layout::BOLD;
use super::words::some_of;

const MOST_FILES: usize = 3;
const MOST_REMARKS: usize = 3;
const MOST_COMMANDS: usize = 8;

/// Follows the verdict. `again` is the command that takes a further reading into the record.
pub fn intake(screen: &mut Screen, round: &Round, again: &[String]) {
    let intake = &round.evidence.intake;
    screen.blank();
    screen.list("Read", &by_file(intake, &[LineStatus::Read]), MOST_FILES);
    screen.list("Unread", &by_file(intake, &[LineStatus::Unread, LineStatus::Failed]), MOST_FILES);
    screen.list(
        "Skipped",
        &by_file(intake, &[LineStatus::Prose, LineStatus::Irrelevant]),
        MOST_FILES,
    );
    if let Some(interval) = interval(round) {
        screen.labelled("Interval", &interval);
    }
    screen.list("Totals", &totals(round), MOST_FILES);
    let remarks: Vec<String> = intake.remarks.iter().map(|remark| remark.text.clone()).collect();
    screen.list("Note", &remarks, MOST_REMARKS);
    second_reading(screen, round, again);
}

/// A line for each file, or one for them all where there are many.
fn by_file(intake: &Intake, fates: &[LineStatus]) -> Vec<String> {
    let passages: Vec<&Passage> = intake.passages.iter().collect();
    let files = passages.chunk_by(|a, b| a.file == b.file);
    let files: Vec<_> =
        files.filter(|file| file.iter().any(|passage| fates.contains(&passage.fate))).collect();
    let kinds = |passages: &[&Passage]| {
        let meant = passages.iter().filter(|passage| fates.contains(&passage.fate));
        let kinds: BTreeSet<&str> = meant.map(|passage| kind_of(passage)).collect();
        some_of(&kinds.into_iter().map(str::to_owned).collect::<Vec<_>>())
    };
    if files.len() > MOST_FILES && fates == [LineStatus::Read] {
        return vec![format!("{} files ({})", files.len(), kinds(&passages))];
    }
    let line = |file: &&[&Passage]| {
        let runs = file.chunk_by(|a, b| fates.contains(&a.fate) == fates.contains(&b.fate));
        let ranges = runs.filter(|run| fates.contains(&run[0].fate)).map(|run| {
            let last = run.iter().map(|passage| passage.lines.last).max().unwrap_or_default();
            Lines { last, ..run[0].lines }.to_string()
        });
        let ranges = some_of(&ranges.collect::<Vec<_>>());
        let lines = if ranges.parse::<usize>().is_ok() { "line" } else { "lines" };
        format!("{} {lines} {ranges} ({})", file[0].file, kinds(file))
    };
    files.iter().map(line).collect()
}

fn kind_of(passage: &Passage) -> &str {
    match passage.fate {
        LineStatus::Read => &passage.detail,
        LineStatus::Failed => "a tool's error",
        LineStatus::Unread => "not understood",
        LineStatus::Prose => "prose",
        LineStatus::Irrelevant => "nothing about a link",
    }
}

/// Errors, drops and pauses that were read only once, by port.
fn totals(round: &Round) -> Vec<String> {
    let is_routine = |name: &str| {
        ["bytes", "packets", "bits", "histogram", "raw_errors", "corrected"]
            .iter()
            .any(|word| name.ends_with(word))
    };
    let once = round.assessment.counters.iter().filter(|row| {
        row.counter.captures.len() == 1
            && row.counter.delta.is_none()
            && row.counter.total().is_some_and(|total| total.0 > 0)
            && !is_routine(row.counter.metric.name())
    });
    let once: Vec<&PortCounter> = once.collect();
    let shown = |row: &&PortCounter| {
        let part = row.counter.index.map(|index| format!(" ({index})")).unwrap_or_default();
        Some(format!("{}{part} {}", row.counter.metric.name(), row.counter.total()?))
    };
    let line = |rows: &[&PortCounter]| {
        let totals: Vec<String> = rows.iter().filter_map(shown).collect();
        format!("{}, history and not a rate: {}", rows[0].place, some_of(&totals))
    };
    once.chunk_by(|a, b| a.place == b.place).map(line).collect()
}

fn interval(round: &Round) -> Option<String> {
    let is_pasted = |id: &evidence::CaptureId| {
        round.evidence.captures.get(id.0).is_some_and(|capture| capture.origin.is_some())
    };
    let counters = round.assessment.counters.iter().map(|row| &row.counter);
    let paired = counters
        .filter(|counter| counter.captures.len() > 1 && counter.captures.iter().all(is_pasted));
    let mut lengths = BTreeMap::new();
    let mut is_unknown = false;
    for interval in paired.map(|counter| counter.interval) {
        let Some(interval) = interval else {
            is_unknown = true;
            continue;
        };
        let (shortest, longest) =
            lengths.entry(interval.clock.in_words()).or_insert((interval.length, interval.length));
        shortest.0 = shortest.0.min(interval.length.0);
        longest.0 = longest.0.max(interval.length.0);
    }
    let told = lengths.into_iter().map(|(source, (shortest, longest))| {
        let mut lengths = vec![shortest.to_string(), longest.to_string()];
        lengths.dedup();
        format!("{}, from {source}", lengths.join(" to "))
    });
    let mut parts: Vec<String> = told.collect();
    if is_unknown {
        let which = if parts.is_empty() { "" } else { " for some counters" };
        let wrong = round.assessment.gaps.iter().find(|gap| gap.kind == GapKind::WrongClock);
        let why = wrong.map_or("give it with --interval", |gap| &gap.why);
        parts.push(format!("not known{which}, so there are rises but no rates: {why}"));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn second_reading(screen: &mut Screen, round: &Round, again: &[String]) {
    let assessment = &round.assessment;
    let has_rises = assessment.counters.iter().any(|row| row.counter.captures.len() > 1);
    let lacking = assessment
        .gaps
        .iter()
        .filter(|gap| gap.kind == GapKind::ReadOnce && !gap.commands.is_empty());
    let gaps: Vec<_> = lacking.filter(|_| !has_rises).collect();
    let leading =
        gaps.iter().find(|gap| Some(&gap.device) == assessment.verdict.location.device.as_ref());
    let Some(device) = leading.or(gaps.first()).map(|gap| &gap.device) else { return };
    let mut commands: Vec<&String> =
        gaps.iter().filter(|gap| gap.device == *device).flat_map(|gap| &gap.commands).collect();
    let mut seen = BTreeSet::new();
    commands.retain(|command| seen.insert(*command));
    let has_first = assessment.counters.iter().any(|row| row.place.device == *device);
    let when = if has_first { "again, under load" } else { "twice, 60 s apart and under load" };
    let place = if device.starts_with("unnamed") { String::new() } else { format!(" on {device}") };
    screen
        .labelled("For rates", &format!("Run these{place} {when}, and save all that they print:"));
    for command in commands.iter().take(MOST_COMMANDS) {
        screen.command("", &[(*command).clone()]);
    }
    if commands.len() > MOST_COMMANDS || gaps.iter().any(|gap| gap.device != *device) {
        screen.labelled("", "and more, which the record's gaps list");
    }
    if !again.is_empty() {
        screen.command("Then", again);
    }
}

/// What the switch's team needs to know to take the request seriously.
pub fn reason_to_ask(record: &record::Record) -> String {
    let symptom = record.symptom.reported.text.as_deref().map(|it| it.trim_end_matches('.'));
    let symptom = symptom.map(|text| format!(" The symptom: {text}.")).unwrap_or_default();
    format!(
        "We are tracing a problem on the GPU network (record {}).{symptom} What we have read: {} \
         The switch's counters will show whether the other end of the link agrees.",
        record.id, record.verdict.statement
    )
}

/// A message that can be sent as it is. Commands are never wrapped, since they will be pasted.
pub fn request(screen: &mut Screen, requests: &[Request], window: &str, why: &str) {
    screen.paragraph(why);
    screen.blank();
    screen.paragraph(&format!(
        "Please run these commands and send back the whole session, prompts included. They only read. \
         Run the first list twice, {window} apart, while the job is running, and do not clear any counters."
    ));
    for request in requests {
        let is_guess = requests.iter().filter(|other| other.device == request.device).count() > 1;
        let os = format!("{}{}", if is_guess { "if it runs " } else { "" }, request.os);
        screen.blank();
        screen.styled(BOLD, &format!("{} {} ({os})", request.device, request.ports.join(", ")));
        for (label, commands) in [("Twice", &request.twice), ("Once", &request.once)] {
            for (position, command) in commands.iter().enumerate() {
                screen
                    .command(if position == 0 { label } else { "" }, std::slice::from_ref(command));
            }
        }
    }
}
