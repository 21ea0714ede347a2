//! `mlxlink` and its open build `mstlink`, as text or JSON. The output never names the device.

mod counters;
mod link;
mod module;
mod pcie;
mod report;
#[cfg(test)]
mod tests;

use report::Report;

use crate::format::Format;
use crate::json::{has_keys, is_json};
use crate::sheet::Sheet;
use crate::{ParseError, Reading, text};

const NAME: &str = "mlxlink";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| text::runs(command, "mlxlink") || text::runs(command, "mstlink"),
    recognises,
    parse,
};

fn recognises(text: &str) -> bool {
    const MARKS: [&str; 7] = [
        "Supported Cable Speed",
        "Status Opcode",
        "Raw Physical BER",
        "Effective Physical Errors",
        "Rx Power Current [dBm]",
        "Histogram of FEC Errors",
        "Link Speed Active (Enabled)",
    ];
    text::contains_any(text, &MARKS)
        || text.lines().any(|line| line.trim() == "Operational Info")
        || has_keys(text, &["Operational Info"])
        || has_keys(text, &["result", "output", "status", "code", "message"])
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    if text.matches("Operational Info").nth(1).is_some() {
        return Err(ParseError::several_reports(NAME));
    }
    let report = if is_json(text) { Report::from_json(text)? } else { Report::from_text(text) };
    let mut sheet = Sheet::default();
    link::read(&report, &mut sheet);
    counters::read(&report, &mut sheet);
    sheet.add(module::read(&report));
    pcie::read(&report, &mut sheet);
    let readings = sheet.finish();
    // One section can fail beside good ones, so a failure counts only if nothing was read.
    match report.failure {
        Some(message) if readings.is_empty() => Err(ParseError::Tool { message }),
        _ => Ok(readings),
    }
}
