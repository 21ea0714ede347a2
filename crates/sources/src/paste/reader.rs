//! Reads one file from top to bottom into outputs, each with its host, command, port and time.

use std::collections::HashMap;

use evidence::{LineStatus, Lines};
use fabric_doctor_parsers::{Timestamp, asks_for, without_remarks};

use super::cursor::Cursor;
use super::label::Label;
use super::lines::{self, Line};
use super::output::PastedOutput;
use super::passages::{PassageKind, passages, texts};
use super::program::{Action, Memory, Program};
use super::timing::Dated;
use super::transcript::{Block, blocks};
use super::{cut, mend, port_name, terminal, vocabulary};

/// All that one file holds.
#[derive(Debug, Default)]
pub(super) struct Contents {
    pub outputs: Vec<PastedOutput>,
    /// Prose, and output that tells nothing of a link.
    pub passed_over: Vec<(LineStatus, Lines)>,
}

/// `command` is for output that stands under no prompt.
pub(super) fn read(mut text: String, command: Option<&str>) -> Contents {
    let mut memory = Memory::default();
    let given = Program { repeats: true, ..Program::of(command.unwrap_or_default(), &mut memory) };
    if let Some(last) = last_line_of_lone_document(&text).filter(|_| given.steps.len() < 2) {
        let step = given.steps.first();
        let command = step.map_or("", |step| &step.text);
        let mut output = PastedOutput::new(text, command, Lines { first: 1, last }, false);
        output.label.port = port_name::in_command(command, None);
        output.label.host = step.and_then(|step| step.host.clone());
        output.is_from_a_pod = !memory.pods.is_empty();
        if output.report.is_ok() {
            return Contents { outputs: vec![output], passed_over: Vec::new() };
        }
        // Someone may have marked one of its lines.
        text = output.capture.stdout;
    }
    let text = terminal::as_seen(&text);
    let mut reader = Reader { memory, given, ..Reader::default() };
    for block in blocks(&lines::of(&text)) {
        reader.block(&block);
    }
    let outputs = reader.contents.outputs.iter_mut();
    if let Some(output) = outputs.max_by_key(|output| output.lines().last) {
        cut::note_open_end(output, &text);
    }
    reader.contents
}

/// A file that a tool's JSON was redirected to has nothing to undo or to part.
fn last_line_of_lone_document(text: &str) -> Option<usize> {
    let is_one_document =
        text.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    (is_one_document && text.is_ascii()).then(|| text.trim_end().lines().count())
}

#[derive(Default)]
struct Reader {
    contents: Contents,
    memory: Memory,
    given: Program,
    /// The last command line, and the host that it was typed on.
    typed: Program,
    session: Option<String>,
    /// Nothing has followed that command yet: its output may be in the next fence.
    is_unanswered: bool,
    /// What the last heading or caption said.
    label: Label,
    sitting: usize,
    slept: f64,
    clears: HashMap<Option<String>, usize>,
    /// The last `date` line of each session, and the seconds slept up to it.
    dates: HashMap<Option<String>, (Dated, f64)>,
    /// The outputs of each session since its last `date` line.
    undated: HashMap<Option<String>, Vec<usize>>,
}

impl Reader {
    fn block(&mut self, block: &Block<'_>) {
        if block.typed_at.is_some() {
            self.take_prompt(block);
        }
        let is_typed = !block.command.is_empty();
        let program =
            if is_typed || self.is_unanswered { &self.typed } else { &self.given }.clone();
        let mut cursor = Cursor::new(&program);
        let first_output = self.contents.outputs.len();
        if let Some(tag) = block.tag {
            self.label = Label::of_tag(tag);
        }

        let mut stretch: Vec<Line<'_>> = Vec::new();
        let mut answers = is_typed;
        let is_scripted =
            program.reads().all(|step| !fabric_doctor_parsers::is_known_command(&step.text));
        for line in after_login(&block.lines, &program) {
            let mut line = *line;
            while let Some(echoed) = cursor.echo_in(line.text) {
                self.stretch(&mut stretch, block, &program, &mut cursor, answers);
                cursor.take_echo(&echoed);
                if let Some(moment) = echoed.date {
                    self.date(moment, line.number, &mut cursor, block);
                }
                self.relabel(Label::of_heading(line.text).unwrap_or_default());
                line.text = echoed.rest;
            }
            let expects_a_date = cursor.is_at(Action::Date);
            let is_bare_number =
                !line.text.contains(':') && !program.does(Action::Date) && is_typed;
            let date = if expects_a_date && stretch.iter().all(Line::is_blank) {
                Timestamp::within(line.text)
            } else {
                Timestamp::parse(line.text).filter(|_| !is_bare_number)
            };
            let heading = || Label::of_heading(line.text).filter(|_| is_scripted);
            let own_name = Some(line.text.trim()).filter(|name| {
                cursor.is_at(Action::Hostname) && !name.is_empty() && !name.contains(' ')
            });
            if let Some(moment) = date {
                self.stretch(&mut stretch, block, &program, &mut cursor, answers);
                self.date(moment, line.number, &mut cursor, block);
                self.sitting += usize::from(!program.repeats || program.steps.len() < 2);
            } else if let Some(label) = own_name.map(Label::of_tag).or_else(heading) {
                self.stretch(&mut stretch, block, &program, &mut cursor, answers);
                cursor.pass(Action::Hostname);
                self.relabel(label);
            } else {
                stretch.push(line);
                continue;
            }
            answers = is_typed && program.reads().next().is_some();
        }
        self.stretch(&mut stretch, block, &program, &mut cursor, answers);
        if is_typed {
            cursor.finish();
            self.spend(&mut cursor);
        }
        let outputs = self.contents.outputs.get_mut(first_output..).unwrap_or_default();
        self.is_unanswered &=
            outputs.is_empty() && (!is_typed || block.lines.iter().all(Line::is_blank));
        if !cursor.saw_an_echo && block.tag.is_none() {
            doubt_miscounted_ports(outputs, &program, &block.command);
        }
    }

    fn take_prompt(&mut self, block: &Block<'_>) {
        // A typed password such as `P@ssw0rd#` has the shape of a prompt, and names no host.
        let is_one_word = block.typed_at.is_some_and(|line| !line.text.trim().contains(' '));
        let is_doubtful = is_one_word
            && block.prompt.folder.is_none_or(str::is_empty)
            && !vocabulary::starts_with_a_tool(&block.command);
        let is_vouched_for = |host: &&str| !is_doubtful || Some(*host) == self.session.as_deref();
        let host = block.prompt.host.filter(is_vouched_for).map(str::to_owned);
        if host.is_some() {
            self.label = Label { turn: self.label.turn, ..Label::default() };
        }
        if let Some(folder) = block.prompt.folder.filter(|folder| folder.starts_with(['/', '~'])) {
            folder.clone_into(&mut self.memory.folder);
        }
        self.session = host.or_else(|| self.memory.host());
        self.typed = Program::of(&block.command, &mut self.memory);
        self.is_unanswered = self.typed.reads().next().is_some();
        self.sitting += 1;
    }

    fn relabel(&mut self, label: Label) {
        self.sitting += usize::from(label.turn.is_some() && label.turn != self.label.turn);
        let port = label.port.clone().or_else(|| {
            self.label.port.take().filter(|_| label.host.is_none() && label.turn.is_some())
        });
        self.label = Label { port, ..label.or(&self.label) };
    }

    /// Accounts for the sleeps and clears that the cursor has passed.
    fn spend(&mut self, cursor: &mut Cursor<'_>) {
        for action in cursor.passed.drain(..) {
            match action {
                Action::Sleep(seconds) => {
                    (self.slept, self.sitting) = (self.slept + seconds, self.sitting + 1)
                }
                Action::Clear => *self.clears.entry(self.session.clone()).or_default() += 1,
                _ => {}
            }
        }
    }

    fn clock_of(&self, block: &Block<'_>) -> Option<String> {
        block
            .tag
            .map(str::to_owned)
            .filter(|_| block.typed_at.is_some())
            .or_else(|| self.session.clone())
    }

    fn date(&mut self, moment: Timestamp, line: usize, cursor: &mut Cursor<'_>, block: &Block<'_>) {
        cursor.pass(Action::Date);
        self.spend(cursor);
        let clock = self.clock_of(block);
        for position in self.undated.remove(&clock).unwrap_or_default() {
            if let Some(PastedOutput { timing, .. }) = self.contents.outputs.get_mut(position) {
                timing.date_below =
                    Some(Dated { moment: moment.plus(timing.slept - self.slept), line });
            }
        }
        self.dates.insert(clock, (Dated { moment, line }, self.slept));
    }

    /// Takes the lines gathered since the last prompt, echo or date.
    fn stretch(
        &mut self,
        lines: &mut Vec<Line<'_>>,
        block: &Block<'_>,
        program: &Program,
        cursor: &mut Cursor<'_>,
        answers: bool,
    ) {
        let lines = std::mem::take(lines);
        if lines.iter().all(Line::is_blank) {
            return;
        }
        let hints = cursor.hints();
        let hints: Vec<&str> = hints.iter().map(String::as_str).collect();
        let mended = mend::mended(&lines, &hints);
        let lines: Vec<Line<'_>> =
            mended.iter().map(|(line, text)| Line { text, ..*line }).collect();
        let filled: Vec<Line<'_>> = lines.iter().filter(|line| !line.is_blank()).copied().collect();
        let is_a_value_a_file = filled.len() > 1 && filled.len() == cursor.bare_values_ahead();
        let found = if is_a_value_a_file {
            filled.chunks(1).map(|line| (PassageKind::Output(None), line)).collect()
        } else {
            passages(&lines, &hints, answers && !program.steps.is_empty())
        };
        let is_aside = answers
            && program.reads().next().is_none()
            && !program.does(Action::Compare)
            && !program.steps.is_empty()
            && !program.does(Action::Login);
        for (position, (nature, lines)) in found.into_iter().enumerate() {
            match nature {
                PassageKind::Prose => {
                    self.pass_over(LineStatus::Prose, lines);
                    self.relabel(
                        lines.last().map(|line| Label::of_caption(line.text)).unwrap_or_default(),
                    );
                }
                PassageKind::Output(None) if is_aside && position == 0 => {
                    let (own, rest) =
                        lines.split_at(lines.iter().take_while(|line| !line.is_blank()).count());
                    self.pass_over(LineStatus::Irrelevant, own);
                    self.stretch(&mut rest.to_vec(), block, program, cursor, false);
                }
                PassageKind::Output(format) => {
                    let is_next =
                        is_a_value_a_file || (answers && position == 0 && hints.len() == 1);
                    let step =
                        (format.is_some() || is_next).then(|| cursor.step_for(format)).flatten();
                    self.spend(cursor);
                    let command = step.as_ref().map_or("", |step| &step.text);
                    let mut output = self.output(lines, command, block, program);
                    let host = step.as_ref().and_then(|step| step.host.clone());
                    let port = port_name::in_command(command, block.prompt.mlxlink_port);
                    let named = host.as_ref().or(self.session.as_ref());
                    output.is_from_a_pod = named.is_some_and(|it| self.memory.pods.contains(it));
                    let told =
                        Label { host: host.filter(|host| !host.contains('$')), port, turn: None };
                    output.label = told.or(&self.label);
                    output.label.host = output.label.host.or_else(|| self.session.clone());
                    self.contents.outputs.push(output);
                }
            }
        }
    }

    fn pass_over(&mut self, fate: LineStatus, lines: &[Line<'_>]) {
        self.contents.passed_over.push((fate, range_of(lines)));
    }

    fn output(
        &mut self,
        lines: &[Line<'_>],
        command: &str,
        block: &Block<'_>,
        program: &Program,
    ) -> PastedOutput {
        let foreign = block.prompt.foreign
            || program.does(Action::Compare)
            || mend::is_a_wrapped_table(lines);
        let text = texts(lines).join("\n") + "\n";
        let text =
            without_remarks(&text, Some(command).filter(|it| !it.is_empty())).unwrap_or(text);
        let mut output = PastedOutput::new(text, command, range_of(lines), foreign);
        output.numbers = lines.iter().map(|line| line.number).collect();
        let clock = self.clock_of(block);
        output.timing.stamp = lines.first().and_then(|line| line.stamp);
        output.timing.slept = self.slept;
        output.timing.date_above = self
            .dates
            .get(&clock)
            .map(|(date, slept)| Dated { moment: date.moment.plus(self.slept - slept), ..*date });
        output.sitting = (0, self.sitting);
        output.clears = self.clears.get(&self.session).copied().unwrap_or_default();
        self.undated.entry(clock).or_default().push(self.contents.outputs.len());
        output
    }
}

fn range_of(lines: &[Line<'_>]) -> Lines {
    let first = lines.iter().map(|line| line.number).min().unwrap_or_default();
    Lines { first, last: lines.iter().map(|line| line.through).max().unwrap_or_default() }
}

/// A login's banner ends with the time of the last one.
fn after_login<'l, 'a>(lines: &'l [Line<'a>], program: &Program) -> &'l [Line<'a>] {
    let may_have_a_banner = program.does(Action::Login) || program.steps.is_empty();
    let end =
        lines.iter().take(60).position(|line| line.text.trim_start().starts_with("Last login:"));
    let is_banner = |end: &usize| {
        may_have_a_banner && fabric_doctor_parsers::parse_any(&texts(&lines[..*end]), &[]).is_err()
    };
    end.filter(is_banner).and_then(|end| lines.get(end + 1..)).unwrap_or(lines)
}

/// A loop that echoes no names gives its outputs to its ports by order. If one port printed
/// nothing the order is lost, and a wrong name would send someone to a good cable.
fn doubt_miscounted_ports(outputs: &mut [PastedOutput], program: &Program, typed: &str) {
    let mut formats: Vec<&'static str> = outputs.iter().map(PastedOutput::format).collect();
    formats.sort_unstable();
    formats.dedup();
    for format in formats {
        let steps: Vec<_> = program.reads().filter(|step| asks_for(&step.text, format)).collect();
        let ports: Vec<_> =
            steps.iter().map(|step| port_name::in_command(&step.text, None)).collect();
        let printed = outputs.iter().filter(|output| output.format() == format).count();
        let is_complete =
            printed == steps.len() || (program.repeats && printed.is_multiple_of(steps.len()));
        let several_ports = ports.windows(2).any(|pair| pair[0] != pair[1]);
        let several_hosts = steps.windows(2).any(|pair| pair[0].host != pair[1].host);
        for output in outputs.iter_mut().filter(|output| output.format() == format && !is_complete)
        {
            if several_ports || several_hosts {
                output.label.port = None;
                output.label.host.take_if(|_| several_hosts);
                typed.clone_into(&mut output.capture.command);
                output.report = evidence::read(&output.capture);
            }
        }
    }
}
