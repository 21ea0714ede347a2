//! Arista EOS: `| json`, and the text that people paste.

mod interfaces;
mod inventory;
mod lldp;
mod optics;
mod pfc;
mod phy;
mod port_settings;
mod qos;
mod queues;
mod routes;
mod version;

use crate::format::Vendor;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::switch::Outcome;
use crate::switch::table::{Spacing, Table};
use crate::{ParseError, number, text};

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        version::FORMAT,
        interfaces::FORMAT,
        interfaces::ERRORS,
        port_settings::STATUS,
        port_settings::FEC,
        port_settings::LAGS,
        phy::FORMAT,
        phy::HISTOGRAM,
        optics::FORMAT,
        inventory::FORMAT,
        pfc::COUNTERS,
        pfc::WATCHDOG,
        queues::DROPS,
        queues::ECN,
        qos::PFC,
        qos::PORT,
        qos::ECN,
        routes::FORMAT,
        lldp::FORMAT,
    ],
    error_in,
};

/// NX-OS marks some of its errors in the same way.
fn error_in(text: &str) -> Option<String> {
    text::line_matching(text, regex!(r"^% [A-Z][a-z]"))
}

/// The reply's JSON. A dark module's power is a bare `-Infinity`, which no JSON parser takes.
fn document(format: &'static str, text: &str) -> Result<Json, ParseError> {
    let string_or_bare = regex!(r#""(?:[^"\\\n]|\\.)*"?|-?Infinity|NaN"#);
    if !text.contains("Infinity") && !text.contains("NaN") {
        return json::parse(format, text);
    }
    let valid = string_or_bare.replace_all(text, |found: &regex::Captures| {
        let token = found.get(0).map_or("", |token| token.as_str());
        if token.starts_with('"') { token.to_owned() } else { format!("\"{token}\"") }
    });
    json::parse(format, &valid)
}

/// Reads each member of the object at `pointer`, on the port that is its key.
fn each_port(
    format: &'static str,
    text: &str,
    pointer: &str,
    sheet: &mut Sheet,
    read: impl Fn(&Json, &mut Sheet),
) -> Outcome {
    for (port, value) in members(&document(format, text)?, pointer) {
        sheet.on(port);
        read(value, sheet);
    }
    Ok(())
}

fn members<'a>(
    value: &'a Json,
    pointer: &str,
) -> impl Iterator<Item = (&'a str, &'a Json)> + use<'a> {
    value.pointer(pointer).into_iter().flat_map(json::members)
}

fn count(value: &Json, pointer: &str) -> Option<u64> {
    number::count(&json::text(value, pointer))
}

/// Whether the reply lists no port at all, as those that list only ports with events may.
fn lists_no_port(text: &str) -> bool {
    text.contains("\"interfaces\"")
        && regex!(r#"(?m)^[ \t]*\{\s*"interfaces":\s*\{\s*\}\s*\}"#).is_match(text)
}

/// A table of single words with a row for each port, named in short: `Et4/1`.
const fn port_table(marks: &'static [&'static str], assumed: &'static [&'static str]) -> Table {
    Table {
        marks,
        row: || regex!(r"^(Et|Ma|Po)[0-9][0-9/.]*([ \t]|$)"),
        spacing: Spacing::Words,
        assumed,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, tool_error};

    #[test]
    fn an_error_follows_the_echo_of_its_command() {
        let text = "> show interfaces phy detail | json\n% Invalid input (privileged mode required) at line 1\n";
        assert!(
            tool_error("show interfaces phy detail | json", text).starts_with("% Invalid input")
        );
    }

    #[test]
    fn echoes_warnings_and_notices_around_good_json_are_passed_over() {
        let text = "> show version | json\n! a \"warning\n{\"modelName\": \"DCS-7060X6-64PE-F\",
            \"version\": \"4.34.1F\", \"memTotal\": NaN}\n% BGP inactive at line 1\n";
        read("eos-version", text).has(&["device.os_version = 4.34.1F"]);
    }
}
