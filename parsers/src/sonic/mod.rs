//! Community SONiC: the scripts behind `show`, and the database that they read.

mod counterpoll;
mod database;
mod fec_histogram;
mod lldp;
mod pfc;
mod port_counters;
mod port_status;
mod queues;
mod transceiver;
mod version;

use crate::format::Vendor;
use crate::sheet::Sheet;
use crate::switch::table::{Row, Spacing, Table};
use crate::{Metric, ParseError, Reading, json, text};

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        version::FORMAT,
        port_status::STATUS,
        port_status::FEC,
        port_status::FLAPS,
        port_status::LAGS,
        port_counters::TRAFFIC,
        port_counters::FEC,
        fec_histogram::FORMAT,
        transceiver::FORMAT,
        pfc::COUNTERS,
        pfc::PRIORITIES,
        pfc::WATCHDOG,
        queues::COUNTERS,
        queues::WRED,
        queues::WATERMARKS,
        queues::INGRESS_DROPS,
        lldp::FORMAT,
        counterpoll::FORMAT,
        database::COUNTER_ID,
        database::COUNTERS,
        database::PORT,
        database::QOS,
    ],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    if text.contains("Traceback (most recent call last)") {
        return text.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned);
    }
    let error = regex!(
        r"^(Error: [A-Za-z]|[a-z-]+: error: |Warning: PG counters are disabled|Invalid (interface|port|database) name|Port doesn't exist|Cannot find interface|Root privileges are required)"
    );
    text::line_matching(text, error)
}

/// A table with a row for each port, which may go by its alias: `etp1`, `fortyGigE0/4`.
const fn port_table(marks: &'static [&'static str], assumed: &'static [&'static str]) -> Table {
    let row = || regex!(r"^[A-Za-z][0-9A-Za-z_/:|(-]*[0-9][a-z)]?([ \t]|$)");
    Table { marks, row, spacing: Spacing::Gaps, assumed }
}

/// Reads each row of a table, or of its JSON form, on the row's port. It notes any baseline first.
fn each_row(
    format: &'static str,
    table: &Table,
    text: &str,
    sheet: &mut Sheet,
    mut read: impl FnMut(&Row, &mut Sheet),
) -> Result<(), ParseError> {
    let text = take_baselines(text, sheet);
    let rows = if json::is_json(&text) {
        let ports = json::parse(format, &text)?;
        json::members(&ports).map(|(port, cells)| Row::from_json(port, cells)).collect()
    } else {
        table.rows(format, &text)?
    };
    for row in &rows {
        sheet.on(&row.key);
        read(row, sheet);
    }
    Ok(())
}

/// After `sonic-clear`, a script prints this user's counters less those saved then, and says when.
/// Returns the text without those lines.
fn take_baselines(text: &str, sheet: &mut Sheet) -> String {
    let notice = regex!(r"(?m)^[ \t]*(?:([!-~]+) )?Last cached time(?: for [a-z0-9]*)? was (.*)");
    for found in notice.captures_iter(text) {
        sheet.add(found.get(2).map(|time| {
            let baseline = Reading::new(Metric::CountersBaseline, time.as_str().trim());
            match found.get(1) {
                Some(port) => baseline.on(port.as_str()),
                None => baseline,
            }
        }));
    }
    notice.replace_all(text, "").into_owned()
}

#[cfg(test)]
mod tests {
    use crate::testing::tool_error;

    #[test]
    fn a_scripts_error_is_quoted() {
        let old = "usage: portstat [-h] [-c]\nportstat: error: unrecognized arguments: -fh\n";
        assert!(tool_error("portstat -r -fh", old).ends_with("arguments: -fh"));
        let crash =
            "Traceback (most recent call last):\n  File \"x\", line 9\nKeyError: 'Ethernet9'\n";
        assert_eq!(tool_error("queuestat -p Ethernet9", crash), "KeyError: 'Ethernet9'");
        let off = "Warning: PG counters are disabled. Use 'counterpoll pg-drop enable'\n";
        assert!(tool_error("pg-drop -c show", off).contains("disabled"));
    }
}
