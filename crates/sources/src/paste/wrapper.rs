//! Finds the command inside `sudo`, `ssh`, `pdsh`, `watch` and their like.

use fabric_doctor_parsers::regex;

use super::vocabulary::starts_with_a_tool;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unwrapped<'a> {
    Itself(&'a str),
    /// It opens a session, perhaps on another host, and runs nothing.
    Login(Option<String>),
    /// It hands a command line to another shell, perhaps on another host.
    Inner {
        line: String,
        on: Option<String>,
        repeats: bool,
    },
    /// It runs a command line in a pod, or opens a shell there.
    InPod {
        pod: String,
        line: Option<String>,
    },
}

pub(super) fn unwrap(command: &str) -> Unwrapped<'_> {
    let prefixes = regex!(
        r#"^(?:(?:sudo(?: -[ugp] \S+| -\w+)*|time|nohup|env|stdbuf -\S+|timeout(?: -\S+)* [0-9]\S*|sshpass(?: -e| -[pfd] ?(?:'[^']*'|"[^"]*"|\S+))|\w+=(?:'[^']*'|"[^"]*"|[^\s$]*)) +)*"#
    );
    let command =
        command.get(prefixes.find(command).map_or(0, |found| found.end())..).unwrap_or(command);
    let command = if command.contains('(') { command } else { command.trim_end_matches(')') };
    let (tool, rest) = command.split_once(' ').unwrap_or((command, ""));
    let host_of = |login: &str| login.rsplit('@').next().unwrap_or(login).to_owned();
    let inner = |line: &str, on: Option<&str>, repeats| Unwrapped::Inner {
        line: unquoted(line),
        on: on.map(host_of),
        repeats,
    };
    match tool {
        "ssh" => {
            let operands = after_options(rest, "BbcDEeFIiJLlmOoPpQRSWw");
            match operands.split_once(' ') {
                Some((host, line)) => inner(line, Some(host), false),
                None => Unwrapped::Login(Some(host_of(operands)).filter(|host| !host.is_empty())),
            }
        }
        "pdsh" | "clush" => inner(after_options(rest, "wxgXlftuRo"), None, false),
        "srun" => {
            let node = regex!(r"(?:^| )(?:-w ?|--nodelist[= ])([\w.$-]+) ").captures(rest);
            let node = node.and_then(|found| found.get(1)).map(|found| found.as_str());
            let starts = rest.match_indices(' ').map(|(at, _)| at + 1);
            let mut lines = std::iter::once(0).chain(starts).filter_map(|at| rest.get(at..));
            let line = lines.find(|line| starts_with_a_tool(line));
            line.map_or(Unwrapped::Itself(command), |line| inner(line, node, false))
        }
        "kubectl" | "oc" | "k" => {
            let exec = rest.split_once("exec ").and_then(|(_, rest)| rest.split_once(" -- "));
            exec.map_or(Unwrapped::Itself(command), |(operands, line)| {
                let is_a_shell = regex!(r"^(/\S*/)?(ba|z)?sh$").is_match(line.trim());
                Unwrapped::InPod {
                    pod: pod_in(operands),
                    line: (!is_a_shell).then(|| unquoted(line)),
                }
            })
        }
        "ansible" => rest
            .split_once("-a ")
            .map_or(Unwrapped::Itself(command), |(_, line)| inner(line, None, false)),
        "watch" => inner(after_options(rest, "n"), None, true),
        "bash" | "sh" | "cli" | "Cli" | "FastCli" if rest.starts_with("-c ") => {
            inner(after_options(rest, ""), None, false)
        }
        "sudo" | "su" | "telnet" => Unwrapped::Login(None),
        _ if tool.starts_with('-') => Unwrapped::Login(None),
        _ => Unwrapped::Itself(command),
    }
}

/// Any option of `kubectl exec` but these takes a value, which may be a token.
fn pod_in(operands: &str) -> String {
    let stands_alone =
        regex!(r"^(-[itq]+|--(stdin|tty|quiet|insecure-skip-tls-verify)|-\S*=.*|-[nc].+)$");
    let mut words = super::shell::words(operands).into_iter();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            return word.rsplit('/').next().unwrap_or_default().to_owned();
        } else if !stands_alone.is_match(&word) {
            words.next();
        }
    }
    String::new()
}

/// What follows a tool's options. `with_value` holds the letters of those that take one.
fn after_options<'a>(mut rest: &'a str, with_value: &str) -> &'a str {
    let skip_word = |text: &'a str| {
        let word = regex!(r#"^(?:'[^']*'|"[^"]*"|\S)*\s*"#).find(text);
        text.get(word.map_or(0, |word| word.end())..).unwrap_or_default()
    };
    rest = rest.trim_start();
    while let Some(option) = rest.strip_prefix('-') {
        let letters = option.split(' ').next().unwrap_or_default();
        let takes_value = letters.len() <= 2 && letters.ends_with(|c| with_value.contains(c));
        rest = if takes_value { skip_word(skip_word(rest)) } else { skip_word(rest) };
    }
    rest
}

fn unquoted(line: &str) -> String {
    let line = line.trim();
    let inside = |quote: char| line.strip_prefix(quote)?.rsplit_once(quote);
    let joined =
        inside('\'').or_else(|| inside('"')).map(|(quoted, rest)| format!("{quoted}{rest}"));
    joined.unwrap_or_else(|| line.to_owned()).replace("\\$", "$").replace("\\\"", "\"")
}
