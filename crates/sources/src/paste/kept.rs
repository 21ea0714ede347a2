//! What a record keeps of a pasted output: the lines that are its tool's, and the command's own
//! words. Of text that was not read it keeps the line numbers and the kind of trouble.

use evidence::{self, Capture, LineStatus, Lines, Problem, Report};
use fabric_doctor_parsers::{ParseError, parse, regex, sieve, without_remarks};
use runbooks::Runbooks;

use super::marks;
use super::output::PastedOutput;
use super::prose::{is_logged, is_prose, tells_of_trouble};
use super::recognised::recognised;

/// Returns the lines inside the output that were someone's words, or another tool's.
pub(super) fn keep_what_was_read(output: &mut PastedOutput) -> Vec<(LineStatus, Lines)> {
    let numbers = std::mem::take(&mut output.numbers);
    let command = recognised(&output.capture.command, Some(output.format()));
    let mut is_changed = command != output.capture.command;
    output.typed = std::mem::replace(&mut output.capture.command, command);
    let mut strays: Vec<(LineStatus, Lines)> = Vec::new();
    // A file of JSON alone has no numbered lines, and no room for others.
    if output.report.is_ok() && !numbers.is_empty() {
        let whole = output.capture.stdout.clone();
        let lines: Vec<&str> = whole.lines().collect();
        let (left_out, is_regular) = sieve_output(&mut output.capture);
        let is_empty = output.readings().is_empty();
        is_changed |= output.capture.stdout != whole;
        for (line, number) in left_out.iter().filter_map(|&at| lines.get(at).zip(numbers.get(at))) {
            // A report of nothing may be one whose rows were not understood.
            let is_a_lost_row = is_empty && regex!(r"[1-9].*\S  +\S|\S  +.*[1-9]").is_match(line);
            let fate = if is_a_lost_row {
                Some(LineStatus::Unread)
            } else {
                fate_of_stray(line, is_regular)
            };
            let Some(fate) = fate else { continue };
            match strays.last_mut() {
                Some((last, lines)) if *last == fate && lines.last + 1 == *number => {
                    lines.last += 1
                }
                _ => strays.push((fate, Lines { first: *number, last: *number })),
            }
        }
    }
    if is_changed && output.report.is_ok() {
        output.report = evidence::read(&output.capture);
    }
    strays
}

/// Takes the lines that are not the tool's out of a capture that can be read.
pub fn sieve_output(capture: &mut Capture) -> (Vec<usize>, bool) {
    let command = Some(capture.command.as_str()).filter(|command| !command.is_empty());
    let Ok(parsed) = parse(&capture.stdout, command) else { return Default::default() };
    let runbooks = Runbooks::built_in();
    let probe = runbooks.probes.iter().filter(|probe| Some(probe.command.as_str()) == command);
    let answers = probe.flat_map(|probe| &probe.answer).map(|answer| &answer.contains);
    let marks: Vec<&str> =
        answers.chain(&runbooks.source(parsed.format).ends_with).map(String::as_str).collect();
    let sieved = sieve(&capture.stdout, command, &parsed, &marks);
    capture.set_stdout(sieved.text);
    (sieved.left_out, sieved.is_regular)
}

/// None for what is likely the tool's own. A line that may be another tool's report of trouble
/// is unread, and so stands in the way of an all-clear.
fn fate_of_stray(line: &str, is_regular: bool) -> Option<LineStatus> {
    let is_indented = line.starts_with([' ', '\t']);
    let is_a_title_or_legend = line.starts_with(['#', '+'])
        || regex!(r" statistics {4,}Errors$").is_match(line)
        || (is_indented
            && regex!(r"^(\s+[A-Z][A-Za-z]*)+$|^[A-Za-z ]+[a-z] {4,}[A-Z][a-z]+$").is_match(line));
    let stands_out = (is_regular || !is_indented) && !is_a_title_or_legend;
    let is_a_loose_number = regex!(r"^[1-9][0-9,]*\s*$").is_match(line);
    if is_logged(line) || is_a_loose_number || (stands_out && tells_of_trouble(line)) {
        Some(LineStatus::Unread)
    } else {
        let is_said = if line.trim().contains(' ') { is_prose(line) } else { !is_indented };
        (is_regular && is_said).then_some(LineStatus::Prose)
    }
}

/// Empties a capture that gave no readings. Returns its report as a record will give it.
pub(super) fn withhold(capture: &mut Capture, report: Report) -> Report {
    let Err(problem) = report else { return report };
    let lost = regex!(
        r"^Unable to determine the device handle for GPU[0-9]* ?:? ?[[:xdigit:]:.]*(: Unknown Error|: GPU is lost)?"
    );
    let evidence = problem.lost_gpu().and_then(|message| lost.find(message));
    capture.set_stdout(evidence.map(|it| format!("{}\n", it.as_str())).unwrap_or_default());
    if let Some(origin) = capture.origin.as_mut().filter(|_| evidence.is_none()) {
        origin.withheld = Some(problem.withheld());
    }
    evidence::read(capture)
}

/// Why an output gave no readings, with nothing of it quoted.
pub(super) fn unquoted(problem: &Problem) -> String {
    match problem {
        Problem::NotUnderstood(ParseError::Damaged { format, reason }) => {
            let own = regex!(r#"( at)? ?[`"'(].*$"#)
                .replace(&reason.replace("'s ", "’s "), "")
                .replace('’', "'");
            ParseError::Damaged { format, reason: own }.to_string()
        }
        Problem::NotUnderstood(error @ ParseError::Ambiguous { .. }) => error.to_string(),
        _ => Problem::from(problem.withheld()).to_string(),
    }
}

/// Brings a capture that an earlier release kept whole down to what this one keeps.
pub fn keep_of_earlier(capture: &mut Capture) {
    let report = evidence::read(capture);
    capture.command = recognised(&capture.command, report.as_ref().ok().map(|(format, _)| *format));
    if withhold(capture, report).is_ok() {
        let lines = capture.stdout.lines().map(|line| marks::without(line, || 0) + "\n");
        let text: String = lines.collect();
        let command = Some(capture.command.as_str()).filter(|command| !command.is_empty());
        capture.set_stdout(without_remarks(&text, command).unwrap_or(text));
        sieve_output(capture);
    }
}
