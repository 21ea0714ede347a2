//! Whole jobs, from their logs to the hosts to examine. Host `nH` has ranks 2H and 2H + 1.

use std::fmt::Write;

use evidence::job::{SettingKind, SuspectSign};
use proptest::prelude::*;

use super::*;
use crate::saved::read_beside_a_live_round;

fn try_files(texts: &[&str]) -> anyhow::Result<Correlation> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|n| folder.path().join(format!("{n}.log"))).collect();
    for (path, text) in paths.iter().zip(texts) {
        std::fs::write(path, text).unwrap();
    }
    let last = std::cell::Cell::new((0, 0));
    let found = read_beside_a_live_round(&paths, &|read, total| last.set((read, total)))?;
    let total = texts.iter().map(|text| text.len() as u64).sum();
    assert_eq!(last.get(), (total, total));
    Ok(*found.logs.unwrap())
}

fn of(texts: &[&str]) -> Correlation {
    try_files(texts).unwrap()
}

fn suspects(found: &Correlation) -> Vec<(&str, SuspectSign, Option<&str>)> {
    found.suspects.iter().map(|s| (s.host.as_str(), s.sign, s.nic.as_deref())).collect()
}

/// Every rank sees its GPU as CUDA device 0, and is also in a communicator of its own host.
fn start_up(hosts: u32) -> String {
    let mut log = String::new();
    for rank in 0..hosts * 2 {
        let (host, local) = (rank / 2, rank % 2);
        for message in [
            format!(
                "NET/IB : Made virtual device [{local}] name=mlx5_{local} speed=200000 ndevs=1"
            ),
            format!(
                "NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE [RO]; OOB eth0:192.0.2.{host}<0>"
            ),
            format!(
                "NET/IB: NCCL Dev {local} IbDev {local} Port 1 qpn 7 mtu 5 GID 3 (0/{host:02X}{local:02X}000AFFFF0000)"
            ),
            format!("Channel 00/0 : {rank}[0] -> 0[0] [send] via NET/IB/{local}/GDRDMA"),
            format!("Channel 01/0 : {rank}[0] -> 0[0] [send] via NET/IB/{}(1)/GDRDMA", 1 - local),
            format!(
                "comm 0x1 rank {local} nranks 2 cudaDev 0 nvmlDev {local} busId {}a000 - Init COMPLETE",
                local + 2
            ),
            format!(
                "comm 0x2 rank {rank} nranks {} cudaDev 0 nvmlDev {local} busId {}a000 - Init COMPLETE",
                hosts * 2,
                local + 2
            ),
        ] {
            writeln!(log, "{rank}: n{host}:{}:9 [0] NCCL INFO {message}", 100 + rank).unwrap();
        }
    }
    log
}

fn failed(second: u32, from: u32, to: u32, status: u32) -> String {
    format!(
        "[2026-03-03 09:15:{second}] n{from}:{}:9 [0] ib.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.{to}<4100> with status={status} opcode=0 len=0 vendor err 129 (Send) localGid ::ffff:10.0.1.{from} remoteGids::ffff:10.0.1.{to}\n",
        101 + from * 2
    )
}

fn timed_out(ranks: impl Iterator<Item = u32>) -> String {
    ranks.fold(String::new(), |log, rank| log + &format!("2026-03-03T10:00:00Z [rank{rank}]:[E303 10:00:00.1 ProcessGroupNCCL.cpp:6] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600020 milliseconds before timing out.\n"))
}

/// 100 steps of 8 ranks, a second apart from 09:15:00 UTC.
fn inspected(kind: &str, time_us: impl Fn(u32, u32) -> u32) -> String {
    let mut log = String::new();
    for (rank, step) in (0..8).flat_map(|rank| (0..100).map(move |step| (rank, step))) {
        let record = serde_json::json!({
            "header": {"id": "0xab", "rank": rank, "n_ranks": 8, "nnodes": 4},
            "metadata": {"hostname": format!("n{}", rank / 2), "pid": 100 + rank, "dump_timestamp_us": (1_772_529_300 + u64::from(step)) * 1_000_000},
            "coll_perf": {"coll": kind, "coll_msg_size_bytes": 1 << 28, "coll_exec_time_us": time_us(rank, step) + (rank * 37 + step * 11) % 90, "coll_busbw_gbs": 40.0},
        });
        writeln!(log, "{record}").unwrap();
    }
    log
}

fn benchmark(hosts: [u32; 2], busbw: f64) -> String {
    let mut log = "# nThread 1 nGpus 1\n".to_owned();
    for rank in 0..4 {
        let (host, bus) = (hosts[rank / 2], rank % 2 + 2);
        writeln!(log, "#  Rank {rank} Group 0 Pid 1 on n{host} device 0 [0000:{bus}a:00] GPU")
            .unwrap();
    }
    let algbw = busbw / 1.5;
    log + &format!(
        " 8 2 float sum -1 20.0 0.00 0.00 0 20.0 0.00 0.00 0\n 1000000000 250000000 float sum -1 {:.1} {algbw:.2} {busbw:.2} 0 1 1 1 0\n# Avg bus bandwidth : 3\n",
        1e6 / algbw
    )
}

#[test]
fn a_healthy_job_is_mapped_and_nobody_is_blamed() {
    let found = of(&[
        &start_up(4),
        &inspected("AllReduce", |_, step| if step < 97 { 10_000 } else { 12_000 }),
    ]);
    assert_eq!((found.world_size, found.hosts.len(), found.ranks.len()), (Some(8), 4, 8));
    let rank = &found.ranks[5];
    assert_eq!((rank.host.as_str(), &rank.nics[..]), ("n2", &["mlx5_1".to_owned()][..]));
    let gpu = rank.gpu.as_ref().unwrap();
    assert_eq!((gpu.pci_address.as_str(), gpu.index), ("0000:3a:00.0", Some(1)));
    let times = rank.times.unwrap();
    assert!(
        (times.p50.0 / 0.010_045 - 1.0).abs() < 0.015
            && (times.p99.0 / 0.012_045 - 1.0).abs() < 0.015,
        "{times:?}"
    );
    assert!(found.suspects.is_empty() && found.configuration.is_empty() && found.began.is_none());
    assert!(!found.symptom.as_ref().unwrap().is_trouble);
}

#[test]
fn the_late_rank_is_the_one_with_the_shortest_time() {
    let waits =
        inspected("AllReduce", |rank, step| if rank == 5 || step < 40 { 10_000 } else { 30_000 });
    let found = of(&[&waits, &start_up(4)]);
    assert_eq!(suspects(&found), [("n2", SuspectSign::LateRank, Some("mlx5_1"))]);
    assert_eq!(
        (found.suspects[0].rank, found.suspects[0].gpu.as_ref().unwrap().index),
        (Some(5), Some(1))
    );
    assert_eq!(found.began.unwrap().at.clock.to_string(), "2026-03-03 09:15:40");
    let symptom = found.symptom.unwrap();
    assert!(symptom.unit == "ms" && (symptom.value - 12.0).abs() < 0.2, "{symptom:?}");
}

#[test]
fn a_host_whose_ranks_are_all_late_is_named_without_a_gpu() {
    let found =
        of(&[&inspected("AllGather", |rank, _| if rank / 2 == 3 { 5_000 } else { 30_000 })]);
    assert_eq!(suspects(&found), [("n3", SuspectSign::LateRank, None)]);
    assert_eq!(found.suspects[0].rank, None);
}

#[test]
fn a_slow_start_a_root_and_a_slow_link_make_no_rank_late() {
    let slow_start =
        inspected(
            "AllReduce",
            |rank, step| if step == 0 && rank != 2 { 9_000_000 } else { 10_000 },
        );
    let root = inspected("Broadcast", |rank, _| if rank == 0 { 1_000 } else { 10_000 });
    for log in [slow_start, root] {
        let found = of(&[&log]);
        assert_eq!((suspects(&found), &found.began), (vec![], &None));
    }
    let found = of(&[&inspected("AllReduce", |_, step| if step < 70 { 10_000 } else { 20_000 })]);
    assert_eq!((suspects(&found), found.symptom.as_ref().unwrap().value.round()), (vec![], 100.0));
}

#[test]
fn the_peer_that_the_errors_name_outranks_the_first_to_log() {
    let errors =
        [failed(40, 0, 2, 12), failed(41, 0, 1, 5), failed(45, 3, 2, 12), timed_out(0..8)].concat();
    let found = of(&[&errors, &start_up(4)]);
    assert_eq!(suspects(&found), [("n2", SuspectSign::FailedTransfers, Some("mlx5_1"))]);
    assert_eq!(found.began.unwrap().at.clock.to_string(), "2026-03-03 09:15:10");
    assert_eq!(
        found.symptom.map(|symptom| (symptom.value, symptom.unit)),
        Some((600.02, "s".to_owned()))
    );
}

#[test]
fn a_host_that_reaches_nobody_is_itself_the_suspect() {
    let found = of(&[&start_up(4), &[0, 2, 3].map(|to| failed(40, 1, to, 12)).concat()]);
    assert_eq!(suspects(&found), [("n1", SuspectSign::FailedTransfers, Some("mlx5_1"))]);
    let local = of(&[&start_up(4), &failed(40, 1, 3, 4)]);
    assert_eq!(suspects(&local), [("n1", SuspectSign::FailedTransfers, Some("mlx5_1"))]);
}

#[test]
fn one_error_leaves_both_ends_and_an_unknown_peer_keeps_its_address() {
    let timeout = "n0:101:9 [0] NCCL INFO NCCL_IB_TIMEOUT set by environment to 22.\n";
    let found = of(&[timeout, &failed(40, 0, 9, 12)]);
    assert_eq!(
        suspects(&found),
        [
            ("192.0.2.9", SuspectSign::FailedTransfers, None),
            ("n0", SuspectSign::FailedTransfers, None)
        ]
    );
    assert_eq!(found.began.unwrap().at.clock.to_string(), "2026-03-03 09:13:40");
}

#[test]
fn a_port_error_outranks_everything_and_a_port_coming_up_is_none() {
    let event = |host, event| {
        format!(
            "n{host}:1:9 [0] ib.cc:1 NCCL WARN NET/IB : mlx5_0:1 Got non-fatal async event: {event}\n"
        )
    };
    let found = of(&[
        &start_up(4),
        &failed(40, 0, 2, 12),
        &event(0, "port error(10)"),
        &event(3, "port active(9)"),
    ]);
    assert_eq!(
        suspects(&found),
        [
            ("n0", SuspectSign::PortError, Some("mlx5_0")),
            ("n2", SuspectSign::FailedTransfers, Some("mlx5_1"))
        ]
    );
}

#[test]
fn the_rank_that_did_not_time_out_is_the_suspect_if_most_did() {
    let found = of(&[&start_up(4), &timed_out((0..8).filter(|rank| *rank != 6))]);
    assert_eq!(suspects(&found), [("n3", SuspectSign::SilentRank, Some("mlx5_0"))]);
    assert_eq!(found.began.unwrap().at.clock.to_string(), "2026-03-03 09:50:00");
    assert_eq!(suspects(&of(&[&start_up(4), &timed_out(0..2)])), []);
}

#[test]
fn a_chain_of_closed_sockets_leads_to_its_start() {
    let closed = |from, to| {
        format!(
            "n{from}:1:9 [0] s.cc:1 NCCL WARN socketProgress: Connection closed by remote peer n{to}.dc<4100>\n"
        )
    };
    assert_eq!(
        suspects(&of(&[&start_up(4), &closed(0, 1), &closed(1, 3)])),
        [("n3", SuspectSign::PeerGone, None)]
    );
}

#[test]
fn settings_that_cost_bandwidth_are_quoted() {
    let on_n1 = |from: &str, to: &str| {
        let change = |line: &str| {
            if line.contains(" n1:") { line.replace(from, to) } else { line.to_owned() }
        };
        of(&[&start_up(3)
            .lines()
            .filter(|line| !line.contains("virtual"))
            .map(change)
            .collect::<Vec<_>>()
            .join("\n")])
    };
    for (found, kind, quoted) in [
        (on_n1("via NET/IB", "via NET/Socket"), SettingKind::SocketFallback, "via NET/Socket/0"),
        (on_n1("/GDRDMA", ""), SettingKind::NoGpudirect, "[send] via NET/IB/0"),
        (on_n1(" [1]mlx5_1:1/RoCE", ""), SettingKind::FewerNics, "Using [0]mlx5_0:1/RoCE [RO]"),
    ] {
        let [setting] = &found.configuration[..] else { panic!("{:?}", found.configuration) };
        assert_eq!((setting.kind, &setting.hosts[..]), (kind, &["n1".to_owned()][..]));
        assert!(setting.quote.contains(quoted), "{}", setting.quote);
        assert_eq!(found.suspects[0].host, "n1");
    }
    assert_eq!(of(&["n0:1:2 [0] NCCL INFO Using network Socket\n"]).configuration, []);
}

#[test]
fn bandwidth_is_taken_at_the_largest_size_and_set_against_the_nics() {
    let found = of(&[&(start_up(2) + &benchmark([0, 1], 48.0))]);
    let run = &found.bandwidth[0];
    assert_eq!(
        (run.collective.as_deref(), run.ranks, run.hosts, run.nics_per_host),
        (Some("all_reduce"), Some(4), Some(2), Some(2))
    );
    assert_eq!(run.share_of_line_rate(run.nic_speed.unwrap()), Some(basics::Share(0.96)));
}

#[test]
fn a_host_that_is_only_in_slow_runs_is_named() {
    let found = of(&[&(benchmark([0, 1], 24.0) + &benchmark([0, 2], 48.0))]);
    assert_eq!(suspects(&found), [("n1", SuspectSign::SlowRun, None)]);
    assert_eq!(found.bandwidth[0].nics_per_host, None);
}

#[test]
fn indented_records_are_read_and_damaged_ones_counted() {
    let line = inspected("AllReduce", |_, _| 500).lines().next().unwrap().to_owned();
    let record: serde_json::Value = serde_json::from_str(&line).unwrap();
    let found = of(&[&format!("{:#}\n{}\n", serde_json::json!([record, record]), &line[..90])]);
    assert_eq!(found.ranks[0].times.unwrap().collectives, 2);
    assert_eq!(found.unread, ["damaged Inspector records: 1"]);
}

#[test]
fn a_file_with_nothing_recognisable_says_what_was_expected() {
    let error = try_files(&["step 1 loss 2.5\n{\"loss\": 2.5}\n"]).unwrap_err();
    let basics::Hinted { cause, hint } = error.downcast().unwrap();
    assert!(cause.contains("0.log holds nothing recognisable"), "{cause}");
    assert!(hint.contains("NCCL_DEBUG=INFO"), "{hint}");
}

#[test]
fn a_name_that_is_unsafe_in_a_command_is_never_proposed() {
    let log = inspected("AllReduce", |rank, _| if rank == 0 { 1_000 } else { 9_000 })
        .replace("\"n0\"", "\"n0;reboot\"");
    let found = of(&[&log, &failed(40, 1, 2, 12).replace("192.0.2.2", "-oProxyCommand=x")]);
    assert_eq!(found.hosts, ["n1", "n2", "n3"]);
    assert_eq!(suspects(&found), [("n1", SuspectSign::FailedTransfers, None)]);
}

#[test]
fn a_huge_job_gives_a_bounded_answer_that_keeps_its_suspect() {
    let mut log = String::new();
    for rank in 0..5000 {
        writeln!(log, "n{}:{rank}:9 [0] NCCL INFO comm 0x2 rank {rank} nranks 5000 cudaDev 0 busId 2a000 - Init COMPLETE", rank / 8).unwrap();
    }
    let found = of(&[&log, &timed_out(0..4999)]);
    assert_eq!((found.ranks.len(), found.ranks.last().unwrap().number), (4096, 4999));
    assert_eq!(found.unread, ["only 4096 of 5000 ranks are listed"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn wild_figures_never_panic_or_spoil_the_json(
        figures in prop::collection::vec(prop::sample::select(vec!["0", "-1", "4294967295", "18446744073709551615", "1e308", "1e-320", "é"]), 40),
        every in 3..40_usize,
    ) {
        let records: Vec<_> = inspected("AllReduce", |_, _| 500).lines().step_by(25).map(str::to_owned).collect();
        let log = [start_up(2), failed(40, 0, 1, 12), timed_out(0..3), benchmark([0, 1], 9.0), records.join("\n")].concat();
        let mut count = 0;
        let wild = regex::Regex::new(r"\b[0-9.]+\b").unwrap().replace_all(&log, |found: &regex::Captures| {
            count += 1;
            if count % every == 0 { figures[count / every % 40].to_owned() } else { found[0].to_owned() }
        });
        let shown = format!("{:?}", correlate_text(&wild).unwrap());
        prop_assert!(!shown.contains(": NaN") && !shown.contains(": inf"), "{}", shown);
    }
}
