//! The readings of a whole NCCL log, or of one run of nccl-tests with its log lines.

use std::collections::HashSet;

use super::{BenchmarkLine, LogLine, Message};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading, text};

pub(super) const TESTS: Format = Format {
    name: "nccl-tests",
    asked_by: |command| {
        regex!(r"(reduce|gather|scatter|broadcast|alltoall|sendrecv|hypercube)_perf")
            .is_match(command)
    },
    recognises: is_benchmark,
    parse: parse_benchmark,
};

pub(super) const LOG: Format = Format {
    name: "nccl-log",
    asked_by: |command| command.contains("NCCL"),
    recognises: |text| {
        text::contains_any(text, &[" NCCL INFO ", " NCCL WARN "]) && !is_benchmark(text)
    },
    parse: |text| match read_log(text) {
        readings if readings.is_empty() => Err(ParseError::Unrecognised),
        readings => Ok(readings),
    },
};

pub(super) fn error_in(text: &str) -> Option<String> {
    text::line_matching(text, regex!(r"Test (NCCL|CUDA) failure"))
}

fn is_benchmark(text: &str) -> bool {
    text::contains_any(text, &["# nThread ", "# Avg bus bandwidth"])
        || text.contains("algbw") && text.contains("busbw") && text.contains("#  ")
}

fn parse_benchmark(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    let (mut hosts, mut highest_rank) = (HashSet::new(), None);
    let mut measured = false;
    for line in text.lines().filter_map(BenchmarkLine::read) {
        measured |= matches!(line, BenchmarkLine::Row(_) | BenchmarkLine::Average(_));
        match line {
            BenchmarkLine::Start if measured => {
                return Err(ParseError::several_reports(TESTS.name));
            }
            BenchmarkLine::Start => {}
            BenchmarkLine::Test(name) => sheet.put(Metric::BenchTest, Some(name)),
            BenchmarkLine::Rank { rank, host, .. } => {
                hosts.insert(host);
                highest_rank = highest_rank.max(Some(u64::from(rank)));
            }
            BenchmarkLine::Row(row) => {
                let size = Index::Size(row.size_bytes);
                sheet.put_at(Metric::BenchTimeUs, size, Some(row.time_us));
                sheet.put_at(Metric::BenchBusbwGbytesS, size, Some(row.busbw_gbytes_s));
            }
            BenchmarkLine::Average(average) => sheet.put(Metric::BenchBusbwGbytesS, Some(average)),
            BenchmarkLine::Wrong(count) => sheet.put(Metric::BenchWrongValues, Some(count)),
        }
    }
    let logged = read_log(text);
    if !measured && logged.is_empty() {
        return Err(match error_in(text) {
            Some(message) => ParseError::Tool { message },
            None if is_benchmark(text) => damaged(TESTS.name, "it has no result"),
            None => ParseError::Unrecognised,
        });
    }
    sheet.put(Metric::BenchRanks, highest_rank.map(|rank| rank + 1));
    sheet.put(Metric::BenchHosts, highest_rank.and(u64::try_from(hosts.len()).ok()));
    Ok([sheet.finish(), logged].concat())
}

fn read_log(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let mut events = Vec::new();
    let (mut lines, mut gpudirect, mut network) = (0_u64, None, None);
    for line in text.lines().filter_map(LogLine::read) {
        lines += 1;
        let used = match line.message() {
            Some(Message::Network(name)) => name,
            Some(Message::Channel(channel)) => {
                gpudirect = gpudirect.max(Some(channel.gpudirect));
                channel.network
            }
            Some(Message::Completion(completion)) => {
                sheet.put(Metric::PeerName, completion.peer);
                let event =
                    Reading::new(Metric::NcclCompletionStatus, u64::from(completion.status));
                events.push(Reading { port: completion.nic.map(str::to_owned), ..event });
                continue;
            }
            Some(Message::PortEvent { nic, event }) => {
                events.push(Reading::new(Metric::NcclPortEvent, event).on(nic));
                continue;
            }
            _ => continue,
        };
        // One rank on sockets slows them all.
        if network != Some("Socket") {
            network = Some(used);
        }
    }
    sheet.put(Metric::NcclNetwork, network);
    sheet.put(Metric::NcclGpudirect, gpudirect);
    sheet.put(Metric::LogLines, (lines > 0).then_some(lines));
    [sheet.finish(), events].concat()
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, tool_error};
    use crate::{ParseError, parse};

    const RUN: &str = "# Collective test starting: all_gather_perf
# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor)
#  Rank  0 Group  0 Pid 71 on n1 device  0 [0000:2a:00] NVIDIA H200
#   Rank 3 Pid 72 on      n2 device  1 [0x3b] NVIDIA H200
n1:71:80 [0] NCCL INFO Channel 00/0 : 0[0] -> 3[1] [send] via NET/Socket/0
  1000000  250000  float  none  -1  500.00  2.00  1.50  0  500.00  2.00  1.50  0
# Avg bus bandwidth    : 1.5\n";

    #[test]
    fn a_run_gives_its_table_and_its_log() {
        read("nccl-tests", RUN)
            .has(&["bench.test = all_gather", "bench.ranks = 4", "bench.hosts = 2"])
            .has(&["bench.busbw_gbytes_s[size 1000000] = 1.5", "bench.time_us[size 1000000] = 500"])
            .has(&["nccl.network = Socket", "nccl.gpudirect = false"]);
    }

    #[test]
    fn two_runs_or_a_failed_one_are_refused() {
        assert!(matches!(parse(&RUN.repeat(2), None), Err(ParseError::Damaged { .. })));
        let failed =
            "# nThread 1 nGpus 8\nn1: Test CUDA failure common.cu:9 'invalid device ordinal'\n";
        assert!(tool_error("all_reduce_perf -g 8", failed).contains("invalid device"));
    }

    #[test]
    fn warnings_name_the_peer_and_the_nic() {
        let text = "n1:7:8 [0] ib.cc:1 NCCL WARN NET/IB : mlx5_2:1 Got non-fatal async event: port error(10)
n1:7:8 [0] ib.cc:2 NCCL WARN NET/IB: Got completion from peer 192.0.2.8<4100> with status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_2\n";
        read("nccl-log", text)
            .has(&["peer.name = 192.0.2.8", "mlx5_2 nccl.completion_status = 12"])
            .has(&["mlx5_2 nccl.port_event = port error"]);
    }
}
