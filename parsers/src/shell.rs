//! What the shell, `sudo`, the kernel or a pager add to any tool's output, or print in its place.

use std::borrow::Cow;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor { formats: &[], error_in };

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"^(sudo: |Sorry, user |Command '.*' not found)|is not in the sudoers file|: (command )?not found|No such (file or directory|device)|Permission denied|Operation not (permitted|supported)|Input/output error"
    );
    text::line_matching(text, error)
}

/// `--More--` and Junos's `---(more 40%)---`, with the backspaces that rub them out.
fn pager_prompt() -> &'static regex::Regex {
    regex!(r" ?(?:-- ?More ?--(?:\([0-9]+%\))?|---\(more(?: [0-9]+%)?\)---)(?: ?\x08+ +\x08+)?")
}

/// Whether the output stops at a pager's prompt, so that the rest was never shown.
pub(crate) fn stops_at_pager(text: &str) -> bool {
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    pager_prompt().find_iter(last).any(|prompt| prompt.end() == last.len())
}

pub(crate) fn without_pager_prompts(text: &str) -> Cow<'_, str> {
    pager_prompt().replace_all(text, "")
}

/// `cat` of one sysfs file prints a bare value. This names each line, as `grep -H` would have.
pub(crate) fn with_file_name<'a>(text: &'a str, command: Option<&str>) -> Cow<'a, str> {
    let files = command.and_then(|command| text::arguments(command, "cat")).unwrap_or_default();
    match files[..] {
        [path]
            if path.starts_with("/sys/")
                && !path.contains(['*', '?', '{', '[', '$'])
                && error_in(text).is_none() =>
        {
            let lines: Vec<String> = text.lines().map(|line| format!("{path}:{line}")).collect();
            Cow::Owned(lines.join("\n"))
        }
        _ => Cow::Borrowed(text),
    }
}
