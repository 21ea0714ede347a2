//! A row for each port, with no cell that a spreadsheet would run.

use std::io::{self, Write};

use chrono::SecondsFormat;
use fabric_doctor_parsers::Metric;
use record::Record;

use super::ports::{self, PortRow};
use super::printable;

type CsvColumn = (&'static str, fn(&PortRow<'_>) -> Option<String>);

const COLUMNS: [CsvColumn; 29] = [
    ("device", |row| Some(row.device.to_owned())),
    ("role", |row| row.role.map(|role| role.to_string())),
    ("port", |row| Some(row.port.port.clone())),
    ("netdev", |row| row.port.netdev.clone()),
    ("far_device", |row| row.port.far.as_ref().map(|far| far.device.clone())),
    ("far_port", |row| row.port.far.as_ref().map(|far| far.port.clone())),
    ("status", |row| Some(row.standing.to_string())),
    ("rules", |row| Some(row.rules.join(" "))),
    ("up", |row| row.port.up.map(|up| up.to_string())),
    ("speed_gbps", |row| row.port.speed_gbps.map(|speed| speed.0.to_string())),
    ("fec", |row| row.port.fec.map(|fec| fec.to_string())),
    ("mtu", |row| row.port.mtu.map(|mtu| mtu.to_string())),
    ("model", |row| row.port.model.clone()),
    ("firmware", |row| row.port.firmware.clone()),
    ("part_number", |row| row.port.part_number.clone()),
    ("serial", |row| row.port.serial.clone()),
    ("plane", |row| row.port.plane.clone()),
    ("raw_ber", |row| row.port.raw_ber.map(|ber| format!("{:.2e}", ber.0))),
    ("rx_load", |row| row.port.rx_load.map(|share| format!("{:.4}", share.0))),
    ("tx_load", |row| row.port.tx_load.map(|share| format!("{:.4}", share.0))),
    ("paused_share", |row| row.port.paused.map(|share| format!("{:.6}", share.0))),
    ("cnp_share", |row| row.port.throttled.map(|share| format!("{:.6}", share.0))),
    ("data_priority", |row| row.port.data_priority.map(|priority| priority.to_string())),
    ("note", |row| Some(row.note.to_owned())),
    ("time", |row| Some(row.time.to_rfc3339_opts(SecondsFormat::Secs, true))),
    ("rx_power_min_dbm", |row| row.port.least_light.map(|light| format!("{:.2}", light.0))),
    ("temperature_c", |row| row.port.temperature_c.map(|degrees| format!("{degrees:.1}"))),
    ("flaps", |row| row.port.readings.get(Metric::LinkDownCount.name()).map(f64::to_string)),
    ("flaps_total", |row| row.port.flaps.as_ref().map(|flaps| flaps.total.0.to_string())),
];

/// The latest finished round. What was not measured is an empty cell, never 0.
pub fn csv(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let round =
        record.latest_retest().map(|(_, round)| round).or_else(|| record.latest_diagnosis());
    let rows = round.map(ports::of).unwrap_or_default();
    let cells = |row| COLUMNS.map(|(_, cell)| cell(row).unwrap_or_default());
    sheet(COLUMNS.map(|(name, _)| name), rows.iter().map(cells), out)
}

pub(super) fn sheet<const WIDTH: usize>(
    header: [&str; WIDTH],
    rows: impl Iterator<Item = [String; WIDTH]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Some locales part cells at semicolons, which quotes keep inside their cell.
    let mut sheet =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    sheet.write_record(header)?;
    for row in rows {
        sheet.write_record(row.map(|cell| inert(&cell)))?;
    }
    out.write_all(&sheet.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// A leading apostrophe makes a spreadsheet take the rest as text.
fn inert(text: &str) -> String {
    let text = printable(text);
    let opens_a_formula =
        text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
            && !(text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite));
    format!("{}{text}", if opens_a_formula { "'" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn no_cell_opens_a_formula() {
        for text in ["=1+1", "+cmd|' /c calc'!A0", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"] {
            assert!(inert(text).starts_with('\''), "{text}");
        }
        assert_eq!(inert("mlx5_3"), "mlx5_3");
        assert_eq!(inert("\r=1"), "\\r=1");
    }
}
