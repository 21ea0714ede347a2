//! `ib_write_bw`'s command lines for a flow, and what they print.

use std::collections::HashMap;
use std::fmt::Write;
use std::net::Ipv4Addr;

use basics::Gbps;
use evidence::{FlowKind, Output, TestFlow, TrafficTest};
use fabric_doctor_parsers::{Metric, parse, regex};
use runbooks::Runbooks;

use super::for_port;

/// Apart from perftest's own 18515, on which an operator's server may be waiting.
pub(super) const FIRST_TCP_PORT: usize = 18715;
/// Each queue pair takes one path. So many miss one uplink of 16 once in 4,000 flows.
const ACROSS_LEAVES: f64 = 128.0;
const WITHIN_A_LEAF: f64 = 4.0;
/// The sender keeps this much of the line's time in flight. More would overrun a slow link's queue.
const IN_FLIGHT_S: f64 = 0.05;
const MOST_IN_FLIGHT: f64 = 2048.0;

/// What a host's perftest can do, by its help.
#[derive(Debug, Clone, Copy)]
pub(super) struct Build {
    pub binds: bool,
    pub has_cuda: bool,
    pub needs_dmabuf: bool,
}

impl Build {
    pub fn of(help: &str, has_peer_memory: bool) -> Option<Self> {
        help.contains("--report_gbits").then(|| Self {
            // The `--source_ip` of builds before May 2023 leaves the server on every address.
            binds: help.contains("--bind_source_ip"),
            has_cuda: help.contains("--use_cuda_bus_id"),
            needs_dmabuf: !has_peer_memory && help.contains("--use_cuda_dmabuf"),
        })
    }
}

/// How one NIC's servers and clients are started.
#[derive(Debug, Clone)]
pub(super) struct End {
    pub host: usize,
    pub address: Ipv4Addr,
    pub tcp_port: usize,
    pub build: Build,
}

/// The server's line, and the client's.
pub(super) fn lines(flow: &TestFlow, test: &TrafficTest, ends: &[End]) -> [String; 2] {
    let (sender, receiver, server) = (&test.nics[flow.from], &test.nics[flow.to], &ends[flow.to]);
    let gbps = sender.speed.0.min(receiver.speed.0);
    // Either size spans several packets of the largest MTU.
    let bytes = if gbps < 1.0 { 16_384.0 } else { 65_536.0 };
    let messages = (gbps * 1e9 / 8.0 * IN_FLIGHT_S / bytes).clamp(4.0, MOST_IN_FLIGHT);
    let is_near = flow.from == flow.to || sender.shares_a_leaf_with(receiver);
    let queue_pairs =
        (messages / 4.0).floor().min(if is_near { WITHIN_A_LEAF } else { ACROSS_LEAVES });
    let depth = (messages / queue_pairs).floor().min(128.0);
    let line = |position: usize, last_words: String| {
        let (nic, build, mut options) = (&test.nics[position], ends[position].build, String::new());
        let mut option = |words: std::fmt::Arguments<'_>| _ = write!(options, " {words}");
        if let Some(index) = nic.gid_index {
            option(format_args!("-x {index}"));
        }
        if let Some(class) = nic.traffic_class {
            option(format_args!("--tclass={class}"));
        }
        if flow.kind == FlowKind::SmallPackets {
            option(format_args!("-m 1024"));
        }
        if let Some(gpu) = nic.gpu.as_ref().filter(|_| flow.kind != FlowKind::HostLoopback) {
            option(format_args!(
                "--use_cuda_bus_id={gpu}{}",
                if build.needs_dmabuf { " --use_cuda_dmabuf" } else { "" }
            ));
        }
        let blanks: [(&str, &dyn std::fmt::Display); 6] = [
            ("tcp_port", &server.tcp_port),
            ("seconds", &test.settings.seconds),
            ("bytes", &bytes),
            ("queue_pairs", &queue_pairs),
            ("depth", &depth),
            ("options", &(options + &last_words)),
        ];
        let command = for_port(&Runbooks::traffic().perftest, &nic.rdma, &blanks);
        let pinned =
            |cpus| Runbooks::traffic().pinned.with(&[("cpus", cpus), ("command", &command)]);
        nic.cpus.as_ref().map_or_else(|| command.clone(), |cpus| pinned(cpus))
    };
    let bound = if server.build.binds {
        format!(" --bind_source_ip {}", server.address)
    } else {
        String::new()
    };
    [line(flow.to, bound), line(flow.from, format!(" {}", server.address))]
}

/// What each of a host's commands printed, by its number.
pub(super) struct Outputs(HashMap<usize, String>);

impl Outputs {
    pub fn of(outputs: Vec<Option<Output>>) -> Self {
        let mut texts: HashMap<usize, String> = HashMap::new();
        for output in outputs.into_iter().flatten() {
            let lines = output.stdout.lines().filter_map(|line| line.split_once(' '));
            for (number, line) in
                lines.filter_map(|(number, line)| Some((number.parse().ok()?, line)))
            {
                texts.entry(number).or_default().extend([line, "\n"]);
            }
        }
        Self(texts)
    }

    pub fn text(&self, number: usize) -> &str {
        self.0.get(&number).map_or("", String::as_str)
    }
}

/// The rate, and the line that says so or says why there is none.
pub(super) fn result(server: &str, client: &str) -> (Option<Gbps>, String) {
    let brief = |line: &str| {
        line.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(160).collect::<String>()
    };
    let readings = parse(client, Some("ib_write_bw")).map(|it| it.readings).unwrap_or_default();
    if let Some(rate) = readings.iter().find(|it| it.metric == Metric::BenchBandwidthGbps) {
        let row = client.lines().skip_while(|line| !line.contains("#bytes")).nth(1);
        return (rate.value.as_number().map(Gbps), brief(row.unwrap_or_default()));
    }
    // A real NIC gives up on a path that answers nothing.
    if let Some(line) = client.lines().find(|line| line.contains("Failed status 12:")) {
        return (Some(Gbps(0.0)), brief(line));
    }
    let complaint = |text| {
        let is_one = regex!(
            r"(?i)couldn't|unable|fail|error|not found|cannot|can't|invalid|incompatib|did not|no such"
        );
        str::lines(text).find(|line| is_one.is_match(line)).map(brief)
    };
    // A client that found no server says less than the server that did not start.
    let texts =
        if client.contains("Couldn't connect") { [server, client] } else { [client, server] };
    let silence = || {
        if client.is_empty() {
            "the host did not answer."
        } else {
            "ib_write_bw did not finish in time."
        }
    };
    (None, texts.into_iter().find_map(complaint).unwrap_or_else(|| silence().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_to_start_is_no_rate_and_a_dead_path_is_zero() {
        let table = |row: &str| {
            format!(
                " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n {row}\nexit 0\n"
            )
        };
        let rate = |server: &str, client: &str| result(server, client).0.map(|it| it.0);
        assert_eq!(rate("", &table("65536 9 0.00 391.20 0.74")), Some(391.2));
        assert_eq!(rate("", &table("16384 0 0.000000 0.000000 0.000000")), Some(0.0));
        assert_eq!(
            rate(
                "",
                " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\nexit 1"
            ),
            Some(0.0)
        );
        assert_eq!(
            rate(
                "",
                " Completion with error at client\n Failed status 10: wr_id 0 syndrom 0x0\nexit 1"
            ),
            None
        );
        assert_eq!(rate("", "exit 124"), None);
        let said = result(
            "Couldn't listen to port 18715\nexit 1",
            "Couldn't connect to 192.0.2.1:18715\nexit 1",
        )
        .1;
        assert_eq!(said, "Couldn't listen to port 18715");
    }
}
