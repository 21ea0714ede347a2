//! `counterpoll show`: a counter is only as fresh as its group's last poll.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::flag;
use crate::switch::blocks::capture;
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number};

const INTERVAL: &str = "Interval (in ms)";

const TABLE: Table = Table {
    marks: &["Type", INTERVAL, "Status"],
    row: || regex!(r"^[A-Z0-9_]+_STAT"),
    spacing: Spacing::Gaps,
    assumed: &["Type  Interval (in ms)  Status"],
};

pub(super) const FORMAT: Format =
    switch_format!("sonic-counterpoll", ["counterpoll show"], |text| TABLE.is_in(text), read);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    for row in TABLE.rows(FORMAT.name, text)? {
        let (enabled, interval) = match row.key.as_str() {
            "PORT_STAT" => (Metric::PollingPortEnabled, Metric::PollingPortIntervalS),
            "QUEUE_STAT" => (Metric::PollingQueueEnabled, Metric::PollingQueueIntervalS),
            "PG_DROP_STAT" => (Metric::PollingPgDropEnabled, Metric::PollingPgDropIntervalS),
            "WRED_ECN_QUEUE_STAT" => (Metric::PollingEcnEnabled, Metric::PollingEcnIntervalS),
            "QUEUE_WATERMARK_STAT" => {
                (Metric::PollingWatermarkEnabled, Metric::PollingWatermarkIntervalS)
            }
            _ => continue,
        };
        sheet.put(enabled, flag(row.cell("Status")));
        let milliseconds = number::decimal(capture(row.cell(INTERVAL), regex!(r"([0-9]+)")));
        sheet.put(interval, milliseconds.map(|milliseconds| milliseconds / 1000.0));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn intervals_are_in_seconds_whether_set_or_default() {
        let text = "Type  Interval (in ms)  Status\n----  ---  ---\nPORT_STAT  500  enable
QUEUE_STAT  default (10000)  enable\nWRED_ECN_PORT_STAT  1000  enable\nWRED_ECN_QUEUE_STAT  10000  disable\n";
        read("sonic-counterpoll", text)
            .has(&["polling.port.interval_s = 0.5", "polling.queue.interval_s = 10"])
            .has(&["polling.queue.enabled = true", "polling.ecn.enabled = false"])
            .lacks(&["polling.pg_drop"]);
    }
}
