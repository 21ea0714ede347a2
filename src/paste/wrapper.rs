//! Finds the command inside `sudo`, `ssh`, `pdsh`, `watch` and their like.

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
}

pub(super) fn unwrap(command: &str) -> Unwrapped<'_> {
    let prefixes = pattern!(
        r"^(?:(?:sudo(?: -[ug] \S+| -\w+)*|time|nohup|stdbuf -\S+|timeout(?: -\S+)* [0-9]\S*|\w+=[^\s$]*) +)*"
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
            let node = pattern!(r"(?:^| )(?:-w ?|--nodelist[= ])([\w.$-]+) ").captures(rest);
            let node = node.and_then(|found| found.get(1)).map(|found| found.as_str());
            let starts = rest.match_indices(' ').map(|(at, _)| at + 1);
            let mut lines = std::iter::once(0).chain(starts).filter_map(|at| rest.get(at..));
            let line = lines.find(|line| starts_with_a_tool(line));
            line.map_or(Unwrapped::Itself(command), |line| inner(line, node, false))
        }
        "kubectl" | "oc" => {
            let exec = rest.split_once("exec ").and_then(|(_, rest)| rest.split_once(" -- "));
            exec.map_or(Unwrapped::Itself(command), |(pod, line)| {
                let pod = after_options(pod, "nc").split(' ').next();
                inner(line, pod.map(|pod| pod.trim_start_matches("pod/")), false)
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

/// What follows a tool's options. `with_value` holds the letters of those that take one.
fn after_options<'a>(mut rest: &'a str, with_value: &str) -> &'a str {
    let skip_word = |text: &'a str| text.split_once(' ').map_or("", |(_, rest)| rest.trim_start());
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
