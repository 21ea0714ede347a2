//! Reads text that gives each port, queue or lane a heading and the lines below it.

use regex::Regex;

use super::Outcome;
use crate::error::damaged;
use crate::sheet::Sheet;

/// The first group of the first match, trimmed, or `""`.
pub(crate) fn capture<'a>(text: &'a str, pattern: &Regex) -> &'a str {
    pattern.captures(text).and_then(|found| found.get(1)).map_or("", |group| group.as_str().trim())
}

/// Each heading's first group, with the text from that heading to the next.
pub(crate) fn headed<'a>(text: &'a str, heading: &Regex) -> Vec<(&'a str, &'a str)> {
    let starts: Vec<usize> = heading.find_iter(text).map(|found| found.start()).collect();
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    let blocks = starts.iter().zip(ends).filter_map(|(start, end)| text.get(*start..end));
    blocks.map(|block| (capture(block, heading), block)).collect()
}

/// As [`headed`], but a text whose headings were filtered out is one block with no name.
pub(crate) fn headed_or_whole<'a>(text: &'a str, heading: &Regex) -> Vec<(&'a str, &'a str)> {
    let blocks = headed(text, heading);
    if blocks.is_empty() { vec![("", text)] } else { blocks }
}

/// Refuses a block in which a label comes twice. A filter has then removed the names of several
/// ports, and the first port's figures would pass for all of them.
pub(crate) fn expect_one_port(format: &'static str, block: &str, labels: &[&str]) -> Outcome {
    match labels.iter().find(|label| block.matches(**label).count() > 1) {
        Some(label) => Err(damaged(
            format,
            format!(
                "`{label}` comes several times with no port's name; keep the names in the filter"
            ),
        )),
        None => Ok(()),
    }
}

/// The value of the first `key: value` line with this key, or `""`.
pub(crate) fn value<'a>(block: &'a str, key: &str) -> &'a str {
    crate::text::fields(block).find(|(name, _)| *name == key).map_or("", |(_, value)| value)
}

/// Reads each port's block, less its description: that is free text, and can look like anything.
/// A text with no heading is one port's, unless one of the `labels` comes twice.
pub(crate) fn each_port(
    format: &'static str,
    text: &str,
    (heading, labels): (&Regex, &[&str]),
    sheet: &mut Sheet,
    read: impl Fn(&str, &mut Sheet) -> Outcome,
) -> Outcome {
    let text = regex!(r"(?m)^[ \t]*Description:.*$").replace_all(text, "");
    for (port, block) in headed_or_whole(&text, heading) {
        if port.is_empty() {
            expect_one_port(format, block, labels)?;
        } else {
            sheet.on(port);
        }
        read(block, sheet)?;
    }
    Ok(())
}
