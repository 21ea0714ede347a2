//! Picks the format for a text. The text's own shape wins; the command only settles doubt.

use crate::error::damaged;
use crate::format::{Format, Vendor};
use crate::{ParseError, Reading, shell, text};

const VENDORS: &[Vendor] = &[
    crate::mellanox::VENDOR,
    crate::linux::VENDOR,
    crate::cumulus::VENDOR,
    crate::nvos::VENDOR,
    crate::infiniband::VENDOR,
    crate::sonic::VENDOR,
    crate::junos::VENDOR,
    crate::eos::VENDOR,
    crate::nxos::VENDOR,
    crate::nvidia::VENDOR,
    crate::host::VENDOR,
    crate::nccl::VENDOR,
    crate::perftest::VENDOR,
    crate::samples::VENDOR,
    // Last, so that a tool's own wording is quoted before the shell's.
    shell::VENDOR,
];

/// The readings of one output.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parsed {
    /// The name of the format that was read. Counters are comparable only within one format.
    pub format: &'static str,
    /// Empty for a well-formed report of nothing, such as an empty neighbour table.
    pub readings: Vec<Reading>,
}

/// The name of every format that [`parse`] reads.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    formats().map(|format| format.name)
}

/// Whether a command line asks for output of the format with this name.
pub fn asks_for(command: &str, format: &str) -> bool {
    formats().any(|known| known.name == format && (known.asked_by)(command))
}

/// Whether a command line asks for any output that [`parse`] reads.
pub fn is_known_command(command: &str) -> bool {
    !command.is_empty() && formats().any(|format| (format.asked_by)(command))
}

/// The formats whose marks a text has.
pub(crate) fn fitting(text: &str) -> impl Iterator<Item = &'static str> {
    formats().filter(move |format| (format.recognises)(text)).map(|format| format.name)
}

/// Reads one tool's output. `command` is a hint: it may hold a pipe, or be wrong.
pub fn parse(output: &str, command: Option<&str>) -> Result<Parsed, ParseError> {
    let text = text::clean(output);
    if matches!(text.trim(), "" | "{}" | "[]") {
        return Err(ParseError::Empty);
    }
    let unpaged = shell::without_pager_prompts(&text);
    let parsed = pick_and_read(&shell::with_file_name(&unpaged, command), command)?;
    if shell::stops_at_pager(&text) {
        let reason = "it stops at a pager's prompt; turn paging off and run it again".to_owned();
        return Err(damaged(parsed.format, reason));
    }
    Ok(parsed)
}

/// Reads a text as one format, whatever it looks like.
pub(crate) fn parse_as(format: &str, text: &str) -> Option<Vec<Reading>> {
    (formats().find(|known| known.name == format)?.parse)(text).ok()
}

fn pick_and_read(text: &str, command: Option<&str>) -> Result<Parsed, ParseError> {
    let asked: Vec<&Format> =
        formats().filter(|format| command.is_some_and(format.asked_by)).collect();
    let fits = |format: &&Format| (format.recognises)(text);
    let mut fitting: Vec<&Format> = asked.iter().copied().filter(fits).collect();
    if fitting.is_empty() {
        fitting = formats().filter(fits).collect();
    }
    match fitting[..] {
        [format] => read(format, text),
        [] => read_fragment(&asked, text),
        _ => Err(ParseError::Ambiguous { formats: fitting.iter().map(|f| f.name).collect() }),
    }
}

fn formats() -> impl Iterator<Item = &'static Format> {
    VENDORS.iter().flat_map(|vendor| vendor.formats)
}

fn read(format: &Format, text: &str) -> Result<Parsed, ParseError> {
    let readings = (format.parse)(text)?;
    match readings.is_empty().then(|| tool_error(text)).flatten() {
        Some(error) => Err(error),
        None => Ok(Parsed { format: format.name, readings }),
    }
}

/// Text cut by grep has lost its headings, so only the command can vouch for it.
fn read_fragment(asked: &[&Format], text: &str) -> Result<Parsed, ParseError> {
    let (mut failure, mut unmapped) = (ParseError::Unrecognised, None);
    let is_mapped = |reading: &Reading| reading.metric != crate::Metric::CountersUnmapped;
    for format in asked {
        match read(format, text) {
            Ok(parsed) if parsed.readings.iter().any(is_mapped) => return Ok(parsed),
            Ok(parsed) => unmapped = unmapped.or(Some(parsed).filter(|it| !it.readings.is_empty())),
            Err(error) => failure = error,
        }
    }
    tool_error(text).map_or(unmapped.ok_or(failure), Err)
}

fn tool_error(text: &str) -> Option<ParseError> {
    let message = VENDORS.iter().find_map(|vendor| (vendor.error_in)(text))?;
    Some(ParseError::Tool { message })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_that_stops_at_a_pager_is_damaged() {
        let paged = "NIC statistics:\n rx_bytes_phy: 5\n --More-- ";
        assert!(matches!(
            parse(paged, None),
            Err(ParseError::Damaged { format: "ethtool-stats", .. })
        ));
        let continued = format!("{paged}\x08\x08  \x08\x08 tx_bytes_phy: 6\n");
        assert_eq!(parse(&continued, None).unwrap().readings.len(), 2);
    }

    #[test]
    fn the_text_outranks_a_wrong_command() {
        let parsed = parse("Settings for a:\n Link detected: yes\n", Some("mlxlink -d mlx5_0"));
        assert_eq!(parsed.unwrap().format, "ethtool");
    }

    #[test]
    fn no_two_formats_share_a_name() {
        let names: std::collections::HashSet<_> = format_names().collect();
        assert_eq!(names.len(), format_names().count());
    }
}
