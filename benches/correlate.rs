//! Correlates 1 GB of generated logs from 4,096 ranks, beside `grep -c NCCL` on the same files.
//!
//! Run it with `cargo bench --bench correlate`. It needs 1 GB free in the temporary folder.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use sources::saved::read_beside_a_live_round;

const RANKS: u32 = 4096;
const RANKS_PER_HOST: u32 = 8;
const LATE_RANK: u32 = 2741;
const MEMORY_LIMIT_MB: f64 = 100.0;

fn main() -> anyhow::Result<()> {
    // `cargo test --all-targets` also runs this, without the flag.
    let in_full = std::env::args().any(|argument| argument == "--bench");
    let bytes_each = if in_full { 500_000_000 } else { 10_000_000 };
    let folder = tempfile::tempdir()?;
    let files = [
        generate(&folder.path().join("job.log"), bytes_each, debug_lines)?,
        generate(&folder.path().join("inspector.log"), bytes_each, inspector_record)?,
    ];

    let grep = || Command::new("grep").args(["-c", "NCCL"]).args(&files).output();
    // Once untimed, so that both readers find the files in the page cache.
    grep().context("cannot run grep")?;
    let start = Instant::now();
    ensure!(grep()?.status.success(), "grep found no NCCL line");
    let grep_s = start.elapsed().as_secs_f64();

    let bytes = std::cell::Cell::new(0);
    let start = Instant::now();
    let found =
        read_beside_a_live_round(&files, &|read, _| bytes.set(read))?.logs.context("no log")?;
    let correlate_s = start.elapsed().as_secs_f64();

    let peak_mb = peak_memory_mb()?;
    println!(
        "input         {:.2} GB, {} lines, {} ranks",
        bytes.get() as f64 / 1e9,
        found.lines,
        found.ranks.len()
    );
    println!("grep -c NCCL  {grep_s:.2} s");
    println!("correlate     {correlate_s:.2} s, {:.1} times as long", correlate_s / grep_s);
    println!("peak memory   {peak_mb:.0} MB");
    println!(
        "answer        {} kB of JSON",
        serde_json::to_string(&record::Stored::to_wire(&found))?.len() / 1000
    );
    let late: Vec<_> = found.suspects.iter().map(|suspect| suspect.rank).collect();
    ensure!(!in_full || late == [Some(LATE_RANK)], "the late rank is {LATE_RANK}, not {late:?}");
    ensure!(found.unread.is_empty(), "some input was passed over: {:?}", found.unread);
    ensure!(peak_mb < MEMORY_LIMIT_MB, "it took more than {MEMORY_LIMIT_MB} MB");
    Ok(())
}

type Writer = fn(&mut dyn Write, u32, u32) -> std::io::Result<()>;

/// Writes every rank's lines for one step after another, until the file is large enough.
fn generate(path: &Path, bytes: u64, write: Writer) -> anyhow::Result<PathBuf> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut step = 0;
    while file.stream_position()? < bytes {
        (0..RANKS).try_for_each(|rank| write(&mut file, rank, step))?;
        step += 1;
    }
    Ok(path.to_owned())
}

fn debug_lines(out: &mut dyn Write, rank: u32, step: u32) -> std::io::Result<()> {
    let (host, gpu, pid) = (rank / RANKS_PER_HOST, rank % RANKS_PER_HOST, 5000 + rank);
    let info = format!("{rank:4}: gpu{host:03}:{pid}:{pid} [{gpu}] NCCL INFO");
    if step == 0 {
        let nics =
            (0..8).map(|nic| format!("[{nic}]mlx5_{nic}:1/RoCE")).collect::<Vec<_>>().join(" ");
        writeln!(
            out,
            "{info} NET/IB : Using {nics} [RO]; OOB eth0:10.0.{}.{}<0>",
            host / 256,
            host % 256
        )?;
        writeln!(
            out,
            "{info} comm 0x55d0 rank {rank} nranks {RANKS} cudaDev {gpu} nvmlDev {gpu} busId {:x}000 commId 0x77 - Init COMPLETE",
            0x19 + gpu * 0x18
        )?;
    }
    let next = (rank + RANKS_PER_HOST) % RANKS;
    match step % 4 {
        0 => writeln!(
            out,
            "{info} Channel {:02}/0 : {rank}[{gpu}] -> {next}[{gpu}] [send] via NET/IB/{gpu}/GDRDMA",
            step % 32
        ),
        1 => writeln!(
            out,
            "{rank:4}: step {step} | loss 2.{step:04} | grad norm 0.91 | 14210 tokens/s"
        ),
        _ => writeln!(
            out,
            "{info} AllReduce: opCount {step:x} sendbuff 0x7f2a40000000 recvbuff 0x7f2a40000000 count 67108864 datatype 9 op 0 root 0 comm 0x55d0 [nranks={RANKS}] stream 0x55e1"
        ),
    }
}

/// Each rank is in the job's communicator and its host's, with 16 sizes from 32 kB to 1 GB.
fn inspector_record(out: &mut dyn Write, rank: u32, step: u32) -> std::io::Result<()> {
    let (host, pid) = (rank / RANKS_PER_HOST, 5000 + rank);
    let (id, member, members) = if step.is_multiple_of(2) {
        (0xffff, rank, RANKS)
    } else {
        (host, rank % RANKS_PER_HOST, RANKS_PER_HOST)
    };
    let size = 1_u64 << (15 + step / 2 % 16);
    let alone_us = 20 + size / 40_000;
    let waited_us = if rank == LATE_RANK || members != RANKS { 0 } else { alone_us };
    let time_us = alone_us + waited_us + alone_us * u64::from((rank * 31 + step * 17) % 50) / 1000;
    writeln!(
        out,
        r#"{{"header":{{"id":"{id:#x}","rank":{member},"n_ranks":{members},"nnodes":{}}},"metadata":{{"inspector_output_format_version":"v4.0","git_rev":"","rec_mechanism":"nccl_profiler_interface","dump_timestamp_us":{},"hostname":"gpu{host:03}","pid":{pid}}},"coll_perf":{{"coll":"AllReduce","coll_sn":{step},"coll_msg_size_bytes":{size},"coll_exec_time_us":{time_us},"coll_algobw_gbs":20.0,"coll_busbw_gbs":39.9}}}}"#,
        members / RANKS_PER_HOST,
        (1_780_000_000 + u64::from(step)) * 1_000_000,
    )
}

/// The most that this process has had resident, generating the files included.
fn peak_memory_mb() -> anyhow::Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("peak memory needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? * 1024.0 / 1e6)
}
