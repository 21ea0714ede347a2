//! The byte counters of RDMA ports, read many times a second: a line of paths, then a row a pass.

use crate::error::damaged;
use crate::format::Format;
use crate::{Metric, ParseError, Reading};

/// The name of the format.
pub const TRAFFIC_SAMPLES: &str = "traffic-samples";
const HEADING: &str = "time_s /";

/// A port's files of bytes sent and of bytes received, best first: mlx5 and any InfiniBand
/// adapter, then bnxt_re, then ionic.
pub const TRAFFIC_FILES: [[&str; 2]; 3] = [
    ["counters/port_xmit_data", "counters/port_rcv_data"],
    ["hw_counters/tx_bytes", "hw_counters/rx_bytes"],
    ["hw_counters/tx_rdma_ucast_bytes", "hw_counters/rx_rdma_ucast_bytes"],
];

pub(super) const FORMAT: Format = Format {
    name: TRAFFIC_SAMPLES,
    asked_by: |_| false,
    recognises: |text| text.contains(HEADING),
    parse,
};

/// A counter's total at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrafficSample {
    pub time_s: f64,
    pub bytes: u64,
}

/// The samples are too many to be readings, so those who want them ask [`traffic_samples`].
fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let rows = table(text).skip(1).count();
    if rows < 2 {
        return Err(damaged(TRAFFIC_SAMPLES, "it has fewer than two samples"));
    }
    Ok(vec![Reading::new(Metric::TrafficSamples, rows as f64)])
}

/// Whole lines only, since the last one may have lost digits.
fn table(text: &str) -> impl Iterator<Item = &str> {
    let table = text.find(HEADING).and_then(|start| text.get(start..)).unwrap_or_default();
    table.split_inclusive('\n').filter(|line| line.ends_with('\n'))
}

/// The samples of the file whose path ends so. A read that failed gives none.
pub fn traffic_samples(text: &str, path: &str) -> Vec<TrafficSample> {
    let mut lines = table(text);
    let mut paths = lines.next().unwrap_or_default().split_ascii_whitespace();
    let Some(column) = paths.position(|own| own.ends_with(path)).and_then(|it| it.checked_sub(1))
    else {
        return Vec::new();
    };
    // InfiniBand counts data in words of four bytes.
    let unit = if path.ends_with("_data") { 4 } else { 1 };
    let sample = |row: &str| {
        let mut cells = row.split_ascii_whitespace();
        let time_s = cells.next()?.parse::<f64>().ok().filter(|time| time.is_finite())?;
        let count: u64 = cells.nth(column)?.parse().ok()?;
        Some(TrafficSample { time_s, bytes: count.wrapping_mul(unit) })
    };
    lines.filter_map(sample).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_read_in_bytes_without_failed_reads_or_a_torn_last_row() {
        let text = "Welcome\ntime_s /sys/class/infiniband/mlx5_1/ports/1/counters/port_xmit_data \
            /sys/class/infiniband/bnxt_re0/ports/1/hw_counters/tx_bytes\n\
            10.00 5 70\n10.05 - 80\n10.10 9 90\n10.15 11 1";
        let column = |path| -> Vec<_> {
            traffic_samples(text, path).iter().map(|it| (it.time_s, it.bytes)).collect()
        };
        assert_eq!(column("/mlx5_1/ports/1/counters/port_xmit_data"), [(10.0, 20), (10.1, 36)]);
        assert_eq!(column("/hw_counters/tx_bytes"), [(10.0, 70), (10.05, 80), (10.1, 90)]);
        assert_eq!(column("/mlx5_0/ports/1/counters/port_xmit_data"), []);
        assert_eq!(crate::parse(text, None).unwrap().format, TRAFFIC_SAMPLES);
    }
}
