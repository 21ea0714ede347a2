//! Tells a prompt and its command from output.

use fabric_doctor_parsers::regex;
use runbooks::{Platform, Runbooks, Template};

use super::{prose, vocabulary};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Prompt<'a> {
    pub host: Option<&'a str>,
    pub folder: Option<&'a str>,
    pub command: &'a str,
    /// The prompt is that of a network OS that no parser was written for.
    pub foreign: bool,
    /// How its platform names the port that mlxlink takes by number.
    pub mlxlink_port: Option<&'static Template>,
}

pub(super) fn prompt(line: &str) -> Option<Prompt<'_>> {
    let line = line.trim();
    // Most lines of output are passed over here.
    if !line.contains(['$', '#', '>', '%', ']', '❯', '➜', '=', '@', '`'])
        && !vocabulary::starts_with_a_tool(line)
        && !line.starts_with(['+', '-', 'E'])
    {
        return None;
    }
    of_a_login(line).or_else(|| of_another_vendor(line)).or_else(|| with_no_login(line))
}

fn read<'a>(pattern: &regex::Regex, line: &'a str) -> Option<Prompt<'a>> {
    let found = pattern.captures(line)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    Some(Prompt {
        host: part("host"),
        folder: part("folder").map(str::trim),
        command: part("command").unwrap_or_default().trim(),
        foreign: false,
        mlxlink_port: None,
    })
}

fn platforms() -> impl Iterator<Item = &'static Platform> {
    Runbooks::built_in().platforms.values()
}

fn of_a_login(line: &str) -> Option<Prompt<'_>> {
    let prompt = platforms().flat_map(|it| &it.prompts).find_map(|pattern| read(pattern, line))?;
    let marked = platforms().find(|it| it.prompt_marks.iter().any(|mark| mark.is_match(line)));
    Some(Prompt { mlxlink_port: marked.and_then(|it| it.mlxlink_port.as_ref()), ..prompt })
}

fn of_another_vendor(line: &str) -> Option<Prompt<'_>> {
    let prompt = Runbooks::built_in().foreign_prompts.iter().find_map(|it| read(it, line))?;
    Some(Prompt { foreign: true, ..prompt })
}

/// Prompts that could be output, a comment or a heading, unless a known command follows.
fn with_no_login(line: &str) -> Option<Prompt<'_>> {
    let is_command = |prompt: &Prompt<'_>| {
        vocabulary::starts_with_a_tool(prompt.command) && !prose::has_grammar(prompt.command)
    };
    let marked = regex!(r"^(?:[#%+]+|[=*#-]{2,}|`)? ?(?<command>[a-z/.].*?)[ =*#`-]*$");
    let is_idle = |prompt: &Prompt<'_>| prompt.command.is_empty() && !line.ends_with('%');
    let named = platforms()
        .flat_map(|it| &it.weak_prompts)
        .find_map(|it| read(it, line))
        .filter(|prompt| is_idle(prompt) || is_command(prompt));
    named.or_else(|| {
        read(marked, line)
            .filter(is_command)
            .filter(|prompt| vocabulary::is_certainly_a_command(prompt.command))
    })
}

#[cfg(test)]
mod tests {
    use super::prompt;

    #[test]
    fn the_usual_prompts_give_their_host_and_command() {
        for (start, host) in [
            ("root@n1:~# ", Some("n1")),
            ("(venv) ops@n1.dc2:/var/tmp$ ", Some("n1.dc2")),
            ("[ops@n1 logs]$ ", Some("n1")),
            ("ops@n1 ~ % ", Some("n1")),
            ("ops@n1 logs % ", Some("n1")),
            ("cumulus@sw1:mgmt:~$ ", Some("sw1")),
            ("n1:~ # ", Some("n1")),
            ("ops@sw1> ", Some("sw1")),
            ("sw1#", Some("sw1")),
            ("sw1(config-if-Et1/1)# ", Some("sw1")),
            ("bash-5.1$ ", None),
            ("$ ", None),
            ("# ", None),
            ("=== ", None),
            ("", None),
        ] {
            let line = format!("{start}show interfaces counters errors");
            let found = prompt(&line).unwrap_or_else(|| panic!("{line}"));
            assert_eq!(
                (found.host, found.command),
                (host, "show interfaces counters errors"),
                "{line}"
            );
        }
    }

    #[test]
    fn output_and_prose_are_no_prompts() {
        for line in [
            "# Port counters: Lid 4 port 1",
            "# Avg bus bandwidth : 41",
            "<name>display</name>",
            "ethtool shows no errors on the port",
            "ethtool: bad command line argument(s)",
            "## ibstat output",
            "4: rail0.7@rail0: <BROADCAST,UP> mtu 9000",
            "From: Ana <ana@example.org>",
            "% Invalid input",
            "id           7",
        ] {
            assert!(prompt(line).is_none(), "{line}");
        }
    }

    #[test]
    fn other_vendors_prompts_are_marked() {
        for line in ["<agg1>display interface brief", "RP/0/RP0/CPU0:agg1#show interfaces"] {
            assert!(prompt(line).is_some_and(|found| found.foreign && found.host == Some("agg1")));
        }
    }
}
