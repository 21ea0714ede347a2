//! Follows a command line's steps through what it printed, to tell which step printed what.

use fabric_doctor_parsers::{Timestamp, asks_for, regex};
use regex::Regex;

use super::program::{Action, Program, ProgramStep};
use super::shell::{self, Variables};

/// An echo is looked for this far ahead, since a filter may have eaten a few.
const ECHOES_AHEAD: usize = 4;
const MOST_HINTS: usize = 16;
/// What a loop's variable can stand for: a PCI address, or a name or path with a digit in it.
const NAME: &str = r"([0-9a-f:]{5,10}\.[0-7]|[\w./@-]*[0-9][\w./@-]*)";

pub(super) struct Cursor<'p> {
    program: &'p Program,
    next: usize,
    /// The values that echoes showed for the variables of a loop.
    variables: Variables,
    /// By step, for echoes with blanks in them.
    patterns: Vec<Option<Regex>>,
    /// The steps passed since they were last taken, for their sleeps and clears.
    pub passed: Vec<Action>,
    pub saw_an_echo: bool,
}

/// An echo found at the start of a line.
pub(super) struct Echoed<'a> {
    step: usize,
    values: Vec<(String, &'a str)>,
    pub rest: &'a str,
    pub date: Option<Timestamp>,
}

impl<'p> Cursor<'p> {
    pub fn new(program: &'p Program) -> Self {
        let patterns = program.steps.iter().map(pattern_of).collect();
        Self {
            program,
            next: 0,
            variables: Variables::new(),
            patterns,
            passed: Vec::new(),
            saw_an_echo: false,
        }
    }

    fn ahead(&self) -> impl Iterator<Item = (usize, &'p ProgramStep)> + use<'p> {
        let steps = || self.program.steps.iter().enumerate();
        steps().skip(self.next).chain(steps().take(if self.program.repeats {
            self.next
        } else {
            0
        }))
    }

    /// The reads that may print next. Where echoes show, those are the reads before the next one.
    fn reads_ahead(&self) -> impl Iterator<Item = (usize, &'p ProgramStep)> + use<'p> {
        let bounded = self.saw_an_echo;
        let within = move |(_, step): &(usize, &ProgramStep)| {
            !bounded || !matches!(step.action, Action::Echo { .. })
        };
        self.ahead().take_while(within).filter(|(_, step)| step.action == Action::Read)
    }

    fn move_past(&mut self, step: usize) {
        let passed = self.ahead().take_while(|(position, _)| *position != step);
        self.passed.extend(passed.map(|(_, step)| step.action));
        self.next = step + 1;
    }

    pub fn finish(&mut self) {
        self.passed.extend(self.program.steps.iter().skip(self.next).map(|step| step.action));
    }

    pub fn pass(&mut self, action: Action) {
        if let Some((step, _)) = self.ahead().find(|(_, step)| step.action == action) {
            self.move_past(step);
        }
    }

    pub fn is_at(&self, action: Action) -> bool {
        self.ahead().next().is_some_and(|(_, step)| step.action == action)
    }

    pub fn hints(&self) -> Vec<String> {
        let mut hints: Vec<String> = Vec::new();
        for (_, step) in self.reads_ahead().take(MOST_HINTS) {
            let hint = shell::substitute(&step.text, &self.variables);
            if !hints.contains(&hint) {
                hints.push(hint);
            }
        }
        hints
    }

    /// How many reads in a row, from here on, each print one file of sysfs.
    pub fn bare_values_ahead(&self) -> usize {
        let is_bare = |(_, step): &(usize, &ProgramStep)| {
            step.text.starts_with("cat /sys/") && !step.text.contains('*')
        };
        self.reads_ahead().take_while(is_bare).count()
    }

    /// Moves to the step that printed an output. With no format, any read may have.
    pub fn step_for(&mut self, format: Option<&str>) -> Option<ProgramStep> {
        let prints = |(_, step): &(usize, &ProgramStep)| {
            format.is_none_or(|format| asks_for(&step.text, format))
        };
        // A script or an alias asks for no format by name.
        let is_opaque = |(_, step): &(usize, &ProgramStep)| {
            !fabric_doctor_parsers::is_known_command(&step.text)
        };
        let (position, step) =
            self.reads_ahead().find(prints).or_else(|| self.reads_ahead().find(is_opaque))?;
        if !is_opaque(&(position, step)) {
            self.move_past(position);
        }
        let filled = |text: &str| shell::substitute(text, &self.variables);
        Some(ProgramStep {
            action: step.action,
            text: filled(&step.text),
            host: step.host.as_deref().map(filled),
        })
    }

    pub fn echo_in<'a>(&self, line: &'a str) -> Option<Echoed<'a>> {
        let line = line.trim();
        let echoes = self.ahead().filter_map(|(position, step)| match step.action {
            Action::Echo { ends_line } => Some((position, step, ends_line)),
            _ => None,
        });
        echoes.take(ECHOES_AHEAD).find_map(|(position, step, ends_line)| {
            let mut echoed = Echoed { step: position, values: Vec::new(), rest: "", date: None };
            if let Some(pattern) = self.patterns.get(position)? {
                let found = pattern.captures(line)?;
                let blanks = blank().find_iter(&step.text).zip(found.iter().skip(1).flatten());
                for (blank, value) in blanks.map(|(blank, value)| (blank.as_str(), value.as_str()))
                {
                    echoed.date =
                        echoed.date.or(Timestamp::within(value).filter(|_| blank.contains("date")));
                    echoed.values.push((blank.trim_matches(['$', '{', '}']).to_owned(), value));
                }
                echoed.rest = line.get(found.get(0)?.end()..)?;
            } else {
                let strip = |rest: &'a str, word| rest.trim_start().strip_prefix(word);
                echoed.rest = step.text.split_whitespace().try_fold(line, strip)?;
            }
            let ends_a_word = !step.text.ends_with(char::is_alphanumeric)
                || !echoed.rest.starts_with(char::is_alphanumeric);
            (echoed.rest.is_empty() || (!ends_line && ends_a_word)).then_some(echoed)
        })
    }

    pub fn take_echo(&mut self, echoed: &Echoed<'_>) {
        self.move_past(echoed.step);
        self.saw_an_echo = true;
        self.variables
            .extend(echoed.values.iter().map(|(name, value)| (name.clone(), (*value).to_owned())));
    }
}

fn blank() -> &'static Regex {
    regex!(r"\$\([^)]*\)|`[^`]*`|\$\w+|\$\{[^}]*\}")
}

fn pattern_of(step: &ProgramStep) -> Option<Regex> {
    if !matches!(step.action, Action::Echo { .. }) || !blank().is_match(&step.text) {
        return None;
    }
    let mut blanks = blank().find_iter(&step.text);
    let mut pattern = "^".to_owned();
    for literal in blank().split(&step.text) {
        let words: Vec<String> = literal.split(' ').map(regex::escape).collect();
        pattern += &words.join(r"\s*");
        pattern += blanks.next().map_or("", |blank| {
            if blank.as_str().contains("date") {
                r"(.*[0-9]:[0-9]{2}:[0-9]{2}[\w :+-]*|[0-9]{10})"
            } else {
                NAME
            }
        });
    }
    Regex::new(&pattern).ok()
}
