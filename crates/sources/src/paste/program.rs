//! What a pasted command line did, step by step, with its loops written out.

use std::collections::{HashMap, HashSet};

use fabric_doctor_parsers::{is_known_command, regex};

use super::shell::{self, Variables};
use super::vocabulary::{IRRELEVANT, SILENT, clears_counters, program_of};
use super::wrapper::{self, Unwrapped};

const MOST_STEPS: usize = 8192;
const DEEPEST_NESTING: usize = 8;
/// A variable that is set from itself can double at each step.
const LONGEST_VALUE: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct ProgramStep {
    pub action: Action,
    /// The command without its wrappers. For an echo, the words that it prints.
    pub text: String,
    /// Where `ssh` ran it.
    pub host: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Action {
    Read,
    /// It shows two outputs against each other, which no parser may take for one.
    Compare,
    Echo {
        ends_line: bool,
    },
    Date,
    Hostname,
    Sleep(f64),
    /// It zeroes counters.
    Clear,
    Login,
    Irrelevant,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Program {
    pub steps: Vec<ProgramStep>,
    /// A loop ran an unknown number of times, so the steps may come round again.
    pub repeats: bool,
}

/// What a shell remembers from one command line to the next.
#[derive(Debug, Default)]
pub(super) struct Memory {
    variables: Variables,
    pub folder: String,
    /// The host of each session that is open, for prompts that name none.
    logins: Vec<Option<String>>,
    /// The names that stand for a pod, and not for the node under it.
    pub pods: HashSet<String>,
    /// The steps whose output went to a file, by that file's name.
    saved: HashMap<String, Vec<ProgramStep>>,
}

impl Memory {
    /// That of the innermost open session.
    pub fn host(&self) -> Option<String> {
        self.logins.last()?.clone()
    }
}

impl Program {
    pub fn of(line: &str, memory: &mut Memory) -> Self {
        let mut writer = Writer { program: Self::default(), memory, budget: MOST_STEPS };
        writer.line(line, None, 0);
        Self {
            repeats: writer.program.repeats || regex!(r"\| *refresh\b").is_match(line),
            ..writer.program
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = &ProgramStep> {
        self.steps.iter().filter(|step| step.action == Action::Read)
    }

    pub fn does(&self, action: Action) -> bool {
        self.steps.iter().any(|step| step.action == action)
    }
}

struct Writer<'a> {
    program: Program,
    memory: &'a mut Memory,
    budget: usize,
}

impl Writer<'_> {
    fn line(&mut self, line: &str, host: Option<&str>, depth: usize) {
        self.sequence(&shell::cut(line).commands, host, depth);
    }

    fn sequence(&mut self, mut commands: &[&str], host: Option<&str>, depth: usize) {
        while let Some((first, rest)) = commands.split_first() {
            if depth > DEEPEST_NESTING || self.budget == 0 {
                self.program.repeats = true;
                return;
            }
            self.budget -= 1;
            if matches!(shell::keyword(first), Some("for" | "while")) {
                let (body, after) = rest.split_at(length_of_body(rest));
                self.repeat(shell::bare(first), body, host, depth + 1);
                commands = after;
            } else {
                self.simple(shell::bare(first), host, depth + 1);
                commands = rest;
            }
        }
    }

    fn repeat(&mut self, head: &str, body: &[&str], host: Option<&str>, depth: usize) {
        let head = shell::substitute(head, &self.memory.variables);
        let found = regex!(r"^for (\w+) in (.*)$").captures(&head);
        let [name, list] = found.map_or(["", ""], |found| found.extract().1);
        // A loop over a folder of counters prints each under its own name.
        let as_one = || list.contains("counters/").then(|| vec![list.to_owned()]);
        let Some(values) = shell::list(list).filter(|_| !name.is_empty()).or_else(as_one) else {
            self.memory.variables.remove(name);
            self.program.repeats = true;
            return self.sequence(body, host, depth);
        };
        for value in values {
            self.memory.variables.insert(name.to_owned(), value);
            self.sequence(body, host, depth);
        }
    }

    fn simple(&mut self, command: &str, host: Option<&str>, depth: usize) {
        if depth > 2 * DEEPEST_NESTING {
            self.program.repeats = true;
            return;
        }
        let command = shell::substitute(command, &self.memory.variables);
        let assignment = regex!(r#"^(?:export )?(\w+)=("[^"]*"|'[^']*'|\$\(.*\)|\S*)$"#);
        if let Some((_, [name, value])) = assignment.captures(&command).map(|found| found.extract())
        {
            self.memory.variables.remove(name);
            if !value.contains(['$', '`']) && value.len() <= LONGEST_VALUE {
                self.memory
                    .variables
                    .insert(name.to_owned(), value.trim_matches(['"', '\'']).to_owned());
            }
            return;
        }
        let redirection = regex!(r"^(.*?[^0-9&>]) ?(>>?) ?([\w./~-]+)(?: 2>&1)?$");
        if let Some((_, [command, how, file])) =
            redirection.captures(&command).map(|found| found.extract())
        {
            let start = self.program.steps.len();
            self.simple(command.trim_end(), host, depth + 1);
            let (printing, others): (Vec<_>, _) =
                self.program.steps.drain(start..).partition(|step| step.action != Action::Clear);
            self.program.steps.extend(others);
            let saved = self.memory.saved.entry(file.to_owned()).or_default();
            saved.truncate(if how == ">" { 0 } else { MOST_STEPS });
            return saved.extend(printing);
        }
        // What is echoed into sudo is its password, and is not printed.
        let command = regex!(r"^(echo|printf) .*?\| *(sudo )").replace(&command, "$2");
        match wrapper::unwrap(&command) {
            Unwrapped::Itself(command) => self.act(command, host, depth),
            Unwrapped::Login(on) => {
                let on = on.or_else(|| self.memory.host());
                self.memory.logins.push(on);
                self.push(Action::Login, &command, host)
            }
            Unwrapped::InPod { pod, line } => {
                self.memory.pods.insert(pod.clone());
                if let Some(line) = line {
                    return self.line(&line, Some(&pod), depth);
                }
                self.memory.logins.push(Some(pod));
                self.push(Action::Login, &command, host);
            }
            Unwrapped::Inner { line, on, repeats } => {
                self.program.repeats |= repeats;
                self.line(&line, on.as_deref().or(host), depth);
            }
        }
    }

    fn act(&mut self, command: &str, host: Option<&str>, depth: usize) {
        let words = shell::words(command);
        let arguments: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
        let action = match (program_of(command), &arguments[..]) {
            ("echo" | "printf", _) => return self.echo(command, host, depth),
            ("cat" | "less" | "more", files) if !files.is_empty() => {
                return self.cat(command, files, host);
            }
            ("cd", folder) => {
                self.memory.folder = self.absolute(folder.first().unwrap_or(&"~"));
                return;
            }
            ("date", _) | ("show" | "sh", ["clock", ..] | ["system", "uptime", ..]) => Action::Date,
            ("exit" | "logout", _) => {
                self.memory.logins.pop();
                return;
            }
            ("hostname", _) => Action::Hostname,
            ("sleep", [time]) => Action::Sleep(seconds(time).unwrap_or_default()),
            ("diff" | "sdiff" | "paste" | "colordiff", _) => Action::Compare,
            _ if clears_counters(command) => Action::Clear,
            _ if is_known_command(command) => Action::Read,
            (program, _) if SILENT.contains(&program) => return,
            (program, _) if IRRELEVANT.contains(&program) => Action::Irrelevant,
            _ => Action::Read,
        };
        if self.memory.folder.starts_with("/sys/") && program_of(command) == "grep" {
            return self.push(action, &format!("cd {} && {command}", self.memory.folder), host);
        }
        self.push(action, command, host);
    }

    fn cat(&mut self, command: &str, files: &[&str], host: Option<&str>) {
        for file in files {
            let path = self.absolute(file);
            let paths = shell::list(&path).filter(|_| path.starts_with("/sys/"));
            if let Some(saved) = self.memory.saved.get(*file) {
                self.program.steps.extend(saved.iter().take(self.budget).cloned());
                self.budget = self.budget.saturating_sub(saved.len());
            } else if let Some(paths) = paths {
                for path in paths {
                    self.push(Action::Read, &format!("cat {path}"), host);
                }
            } else if path.starts_with("/etc/") {
                self.push(Action::Irrelevant, command, host);
            } else {
                return self.push(Action::Read, command, host);
            }
        }
    }

    fn absolute(&self, path: &str) -> String {
        if path.starts_with(['/', '~']) {
            path.to_owned()
        } else {
            format!("{}/{path}", self.memory.folder.trim_end_matches('/'))
        }
    }

    fn echo(&mut self, command: &str, host: Option<&str>, depth: usize) {
        let (tool, text) = command.split_once(' ').unwrap_or((command, ""));
        let ends_line =
            if tool == "printf" { text.contains("\\n") } else { !text.starts_with("-n") };
        let text = regex!(r"^(-[ne]+ )*|\\[nt]").replace_all(text, "");
        let unquoted = |text: &str| text.replace(['"', '\''], "");
        let with_output = regex!(r#"^([^(]*)\$\((.*)\)["']?$"#).captures(&text);
        match with_output.map(|found| found.extract().1) {
            _ if text.contains("counters/*") => self.push(Action::Read, command, host),
            Some([label, inner]) if !inner.contains("$(") => {
                self.push(Action::Echo { ends_line: false }, &unquoted(label), host);
                self.line(inner, host, depth);
            }
            _ if tool == "printf" => {
                let words = shell::words(&text);
                let mut words = words.iter();
                let format = words.next().map_or("", String::as_str);
                let filled = regex!(r"%-?[0-9]*[sd]")
                    .replace_all(format, |_: &regex::Captures<'_>| {
                        words.next().map_or("", String::as_str)
                    });
                self.push(Action::Echo { ends_line }, &filled, host);
            }
            _ => self.push(Action::Echo { ends_line }, &unquoted(&text), host),
        }
    }

    fn push(&mut self, action: Action, text: &str, host: Option<&str>) {
        if !text.trim().is_empty() {
            let (text, host) = (text.trim().to_owned(), host.map(str::to_owned));
            self.program.steps.push(ProgramStep { action, text, host });
        }
    }
}

/// How many commands come before the `done` that closes a loop.
fn length_of_body(commands: &[&str]) -> usize {
    let mut open = 1_usize;
    let closes = |command: &&str| {
        match shell::keyword(command) {
            Some("for" | "while") => open += 1,
            Some("done") => open -= 1,
            _ => {}
        }
        open == 0
    };
    commands.iter().position(closes).unwrap_or(commands.len())
}

fn seconds(time: &str) -> Option<f64> {
    let plain = time.parse().ok().filter(|seconds| (0.0..1e7).contains(seconds));
    plain.or_else(|| Some(humantime::parse_duration(time).ok()?.as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(line: &str) -> Vec<String> {
        let shown = |step: ProgramStep| match step.action {
            Action::Read => {
                format!("{}{}", step.host.map(|host| host + ": ").unwrap_or_default(), step.text)
            }
            action => format!("{action:?}"),
        };
        Program::of(line, &mut Memory::default()).steps.into_iter().map(shown).collect()
    }

    #[test]
    fn loops_are_written_out_across_hosts() {
        assert_eq!(
            steps(
                "for h in n1 n2; do ssh -o BatchMode=yes $h \"date; sudo -n ibstat\"; done; sleep 1m"
            ),
            ["Date", "n1: ibstat", "Date", "n2: ibstat", "Sleep(60.0)"]
        );
    }

    #[test]
    fn a_saved_output_keeps_its_command() {
        assert_eq!(steps("IF=rail0; ethtool -S $IF > a.txt; cat a.txt"), ["ethtool -S rail0"]);
    }

    #[test]
    fn a_file_is_found_from_the_working_folder() {
        assert_eq!(
            steps("cd /sys/class/net/rail0; cat mtu speed"),
            ["cat /sys/class/net/rail0/mtu", "cat /sys/class/net/rail0/speed"]
        );
    }

    #[test]
    fn a_variable_cannot_double_for_ever() {
        let line = "a=x; for i in {1..99}; do a=$a$a; done; ibstat $a";
        assert_eq!(steps(line), ["ibstat $a"]);
    }

    #[test]
    fn endless_redirections_do_not_overflow_the_stack() {
        assert_eq!(steps(&format!("ibstat{}", " > a".repeat(5000))), [""; 0]);
    }

    #[test]
    fn nested_loops_cannot_run_away() {
        let line = "for a in {1..999}; do for b in {1..999}; do for c in {1..999}; do ibstat; done; done; done";
        assert!(steps(line).len() <= MOST_STEPS);
    }
}
