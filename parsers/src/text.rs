//! Clean-up and small readers that every vendor's parser shares.

use std::borrow::Cow;

/// A pattern compiled once, on first use. Its `\w` is ASCII, which takes far less time and memory.
#[doc(hidden)]
#[macro_export]
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(&$pattern.replace(r"\w", "[[:word:]]")).expect("a valid pattern")
        });
        &*COMPILED
    }};
}

/// Removes what a terminal or an editor adds: a BOM, colour codes, CRs and non-breaking spaces.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    // 0xa0 ends a non-breaking space, and some other characters that are then left as they are.
    if memchr::memchr3(0x1b, b'\r', 0xa0, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let text = without_escapes(text);
    let plain = regex!(r"\r+$|\r+(\n)").replace_all(&text, "$1");
    Cow::Owned(plain.replace('\r', "\n").replace('\u{a0}', " "))
}

/// Removes a terminal's window titles, colours, cursor moves and character sets.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    regex!(r"\x1b(?:\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[[0-9;?]*[ -/]*[@-~]|[()][0-9A-Z]|[=>78])")
        .replace_all(text, "")
}

/// The `key : value` lines, both sides trimmed. The first colon divides them.
pub(crate) fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(field)
}

pub(crate) fn field(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').map(|(key, value)| (key.trim(), value.trim()))
}

/// The word that follows `key` among the blank-separated words, or `""`.
pub(crate) fn word_after<'a>(text: &'a str, key: &str) -> &'a str {
    text.split_whitespace().skip_while(|word| *word != key).nth(1).unwrap_or_default()
}

/// The first line that `pattern` matches, trimmed: how a tool's error is quoted.
pub(crate) fn line_matching(text: &str, pattern: &regex::Regex) -> Option<String> {
    text.lines().map(str::trim).find(|line| pattern.is_match(line)).map(str::to_owned)
}

/// The arguments that a command line gives to `tool`, up to any pipe. `None` if it is not run.
pub(crate) fn arguments<'a>(command: &'a str, tool: &str) -> Option<Vec<&'a str>> {
    if !command.contains(tool) {
        return None;
    }
    command.split(['|', ';', '&']).find_map(|simple| {
        let mut words = simple.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
        words.find(|word| word.rsplit('/').next() == Some(tool))?;
        Some(words.take_while(|word| !word.contains('>')).collect())
    })
}

pub(crate) fn runs(command: &str, tool: &str) -> bool {
    arguments(command, tool).is_some()
}

pub(crate) fn contains_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.contains(mark))
}

/// Cuts a text before each line that opens a block. Lines before the first are a block too.
pub(crate) fn blocks_opening_with(text: &str, opens: impl Fn(&str) -> bool) -> Vec<Vec<&str>> {
    let mut blocks: Vec<Vec<&str>> = Vec::new();
    for line in text.lines().map(str::trim) {
        match blocks.last_mut() {
            Some(block) if !opens(line) => block.push(line),
            _ => blocks.push(vec![line]),
        }
    }
    blocks
}

/// The value of the first `key : value` line with this key, or `""`.
pub(crate) fn value_of<'a>(lines: &[&'a str], key: &str) -> &'a str {
    let mut fields = lines.iter().filter_map(|line| field(line));
    fields.find(|(name, _)| *name == key).map_or("", |(_, value)| value)
}
