//! perftest's `ib_write_bw` and its siblings, as text and as `--out_json`.

use std::collections::HashSet;

use crate::error::damaged;
use crate::format::{Format, Vendor};
use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading, number, spelling, text};

pub(crate) const VENDOR: Vendor = Vendor { formats: &[FORMAT], error_in };

const FORMAT: Format = Format {
    name: "perftest",
    asked_by: |command| regex!(r"\bib_(write|read|send|atomic)_(bw|lat)\b").is_match(command),
    recognises: |text| {
        text.contains("#iterations") && text.contains("#bytes")
            || text.contains("Dual-port") && text.contains("Number of qps")
            || text.contains("test_info") && text.contains("Dual_port")
    },
    parse,
};

/// perftest's `MB/sec` has always been MiB/s.
const GBPS_PER_MIB_S: f64 = 0.008_388_608;

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"^(Couldn't connect to |Unable to (init the socket|find the Infiniband|Connect the HCA)|Completion with error|Failed to (modify QP|exchange data|complete run_iter)|IB device \S+ not found|Did not detect devices|Port number [0-9]+ state is )"
    );
    text::line_matching(text, error)
}

/// The average bandwidth or latency at one message size.
struct Row {
    size: u64,
    metric: Metric,
    value: f64,
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    let mut devices = HashSet::new();
    let is_title = |line: &str| line.ends_with(" BW Test") || line.ends_with(" Latency Test");
    for lines in text::blocks_opening_with(text, is_title) {
        let report = lines.join("\n");
        let rows = json_row(&report).map_or_else(|| table_rows(&lines), |row| vec![row]);
        let Some(largest) = rows.iter().max_by_key(|row| row.size) else { continue };
        let device = setting(&report, "Device").map(str::to_owned);
        if devices.contains(&device) {
            let reason = "it holds several runs on one device; give each one separately".to_owned();
            return Err(damaged(FORMAT.name, reason));
        }
        match &device {
            Some(device) => sheet.on(device),
            None => sheet.on_no_port(),
        }
        devices.insert(device);
        read_settings(&report, &mut sheet);
        sheet.put(largest.metric, Some(largest.value));
        for row in &rows {
            sheet.put_at(row.metric, Index::Size(row.size), Some(row.value));
        }
    }
    match error_in(text) {
        Some(message) if devices.is_empty() => Err(ParseError::Tool { message }),
        None if devices.is_empty() && (FORMAT.recognises)(text) => {
            Err(damaged(FORMAT.name, "it has no result"))
        }
        _ => Ok(sheet.finish()),
    }
}

fn read_settings(report: &str, sheet: &mut Sheet) {
    sheet.put(Metric::RdmaMtu, setting(report, "Mtu").and_then(number::decimal));
    let layer = setting(report, "Link type").or_else(|| setting(report, "Link_type"));
    sheet.put(Metric::LinkLayer, layer.and_then(spelling::layer));
    let title = regex!(r"(RDMA_Write|RDMA_Read|Send|Atomic)[\w ]*?[ _](?:BW|Latency)[ _]Test");
    if let Some((whole, [test])) = title.captures(report).map(|found| found.extract()) {
        sheet.put(Metric::BenchTest, Some(test));
        sheet.put(Metric::BenchBidirectional, Some(whole.contains("Bidirectional")));
    }
}

/// One setting of the text's two columns, or of the JSON, which was not valid before 2024.
fn setting<'a>(report: &'a str, key: &str) -> Option<&'a str> {
    report.match_indices(key).find_map(|(at, _)| {
        let value = regex!(r#"^"?[ \t]*:[ \t]*"?([!-~&&[^",}]]{1,64})[\s",}]"#)
            .captures(report.get(at + key.len()..)?)?;
        Some(value.get(1)?.as_str())
    })
}

fn json_row(report: &str) -> Option<Row> {
    let figure = |key| setting(report, key).and_then(number::decimal);
    let size = number::count(setting(report, "MsgSize")?)?;
    let Some(average) = figure("BW_average") else {
        return Some(Row { size, metric: Metric::BenchLatencyUs, value: figure("t_avg")? });
    };
    // No unit is stated, but the message rate gives the bandwidth again, and the units are 119 apart.
    let gbps = figure("MsgRate")? * size as f64 * 0.008;
    let value = if average > gbps * 11.0 { average * GBPS_PER_MIB_S } else { average };
    Some(Row { size, metric: Metric::BenchBandwidthGbps, value })
}

fn table_rows(lines: &[&str]) -> Vec<Row> {
    let mut column = None;
    let mut rows = Vec::new();
    for line in lines {
        if line.starts_with("#bytes") {
            column = average_column(line);
        } else if let Some((position, metric, scale)) = column
            && let Some(size) = number::count(line)
            // A figure after it shows that the row was not cut inside the average.
            && let [average, _, ..] = line.split_whitespace().skip(position).collect::<Vec<_>>()[..]
            && let Some(average) = number::decimal(average)
        {
            rows.push(Row { size, metric, value: average * scale });
        }
    }
    rows
}

fn average_column(header: &str) -> Option<(usize, Metric, f64)> {
    let mut columns = header.split_whitespace().filter(|word| *word != "BW").enumerate();
    columns.find_map(|(position, name)| match name {
        "average[Gb/sec]" => Some((position, Metric::BenchBandwidthGbps, 1.0)),
        "average[MB/sec]" | "average[MiB/sec]" => {
            Some((position, Metric::BenchBandwidthGbps, GBPS_PER_MIB_S))
        }
        "t_avg[usec]" => Some((position, Metric::BenchLatencyUs, 1.0)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, tool_error};

    const HEAD: &str = "     RDMA_Write Bidirectional BW Test\n Dual-port : OFF\t\tDevice : mlx5_7
 Number of qps : 2\n Mtu : 2048[B]\n Link type : IB
 #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n";

    #[test]
    fn megabytes_are_mebibytes_and_the_largest_size_stands_for_the_run() {
        read(
            "perftest",
            &format!("{HEAD} 64 1000 300.00 256.00 4.194\n 65536 1000 0.00 15625.00 0.25\n"),
        )
        .has(&[
            "mlx5_7 bench.bandwidth_gbps = 131.072",
            "mlx5_7 bench.bandwidth_gbps[size 64] = 2.147483648",
        ])
        .has(&["mlx5_7 rdma.mtu = 2048", "mlx5_7 link.layer = infiniband"])
        .has(&["mlx5_7 bench.bidirectional = true", "mlx5_7 bench.test = RDMA_Write"]);
    }

    #[test]
    fn a_run_that_failed_is_an_error() {
        let failed = format!("{HEAD} Completion with error at client\n");
        assert_eq!(tool_error("ib_write_bw n2", &failed), "Completion with error at client");
    }

    #[test]
    fn the_unit_of_json_comes_from_its_message_rate() {
        for average in ["131.072", "15625.00"] {
            let json = format!(
                r#"{{"test_info": {{"Dual_port": "OFF", "Device": "mlx5_7"}},
                "results": {{"MsgSize": 65536, "BW_average": {average}, "MsgRate": 0.25}}}}"#
            );
            for text in [json.replace('"', ""), json] {
                read("perftest", &text).has(&["mlx5_7 bench.bandwidth_gbps = 131.072"]);
            }
        }
    }

    #[test]
    fn the_tail_of_a_latency_test_is_read() {
        let text = " #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] t_stdev[usec]\n 2 1000 1.50 9.00 1.60 1.75 0.20\n";
        read("perftest", text).has(&["bench.latency_us = 1.75"]);
    }
}
