//! The logs of a job that ran on the scenario's hosts just before it began, one rank a GPU.

use std::time::Duration;

use anyhow::Result;

use crate::World;
use crate::model::{Kind, Link, Seed, whole};
use crate::scenario::{JobLog, Machine};

const MESSAGE_BYTES: f64 = 1_073_741_824.0;
/// What a sound ring makes of the line rate.
const EFFICIENCY: f64 = 0.92;
/// A sound rank's work between two collectives.
const COMPUTE_S: f64 = 0.2;
const STEPS: usize = 40;
/// A link that loses this share of its traffic makes transfers run out of retries.
const HOPELESS: f64 = 0.2;

struct Rank<'a> {
    number: usize,
    host: &'a str,
    machine: &'a Machine,
    data_direct: bool,
    /// Its GPU's index on the host.
    local: usize,
    link: &'a Link,
    /// The share of its rail's traffic that gets through.
    link_pace: f64,
}

impl Rank<'_> {
    fn says(&self, message: &str) -> String {
        let pid = 4000 + self.number;
        format!("{}:{pid}:{pid} [{}] {message}", self.host, self.local)
    }

    /// From the range that is kept for documentation.
    fn address(&self) -> String {
        format!("192.0.2.{}", self.link.host + 1)
    }

    fn nic(&self) -> &str {
        self.link.rdma.as_deref().unwrap_or_default()
    }

    fn beside<'r>(&'r self, all: &'r [Self]) -> impl Iterator<Item = &'r Self> {
        all.iter().filter(|other| other.host == self.host)
    }
}

impl World {
    pub fn job_log(&self, kind: JobLog) -> Result<String> {
        let ranks = self.ranks()?;
        let mut lines: Vec<String> = ranks.iter().flat_map(|rank| start_up(rank, &ranks)).collect();
        let hosts = self.fabric.devices.iter().filter_map(|device| match &device.kind {
            Kind::Host(host) => Some(format!("NCCL version {}.1+cuda12.4", host.nccl)),
            Kind::Switch(_) => None,
        });
        lines.extend(hosts.take(1));
        lines.extend(match kind {
            JobLog::Nccl => timeouts(&ranks),
            JobLog::NcclTests => benchmark(&ranks),
            JobLog::Inspector => inspected(&ranks, self.fabric.seed),
        });
        Ok(lines.join("\n") + "\n")
    }

    fn ranks(&self) -> Result<Vec<Rank<'_>>> {
        let mut ranks = Vec::new();
        for device in &self.fabric.devices {
            let Kind::Host(host) = &device.kind else { continue };
            for (local, link) in self.fabric.links_of(device).filter(|it| it.has_gpu()).enumerate()
            {
                let harm = self.harm(&host.name, &link.netdev, Duration::from_hours(1))?;
                let (number, link_pace) = (ranks.len(), 1.0 - harm.lost_goodput);
                ranks.push(Rank {
                    number,
                    host: &host.name,
                    machine: &host.machine,
                    data_direct: host.data_direct,
                    local,
                    link,
                    link_pace,
                });
            }
        }
        Ok(ranks)
    }
}

fn start_up(rank: &Rank, all: &[Rank]) -> [String; 3] {
    let Rank { number, local, .. } = *rank;
    // Failed completions keep the device's own name.
    let suffix = if rank.data_direct { "_dma" } else { "" };
    let nics = rank.beside(all).map(|it| format!("[{}]{}{suffix}:1/RoCE", it.local, it.nic()));
    let nics = nics.collect::<Vec<_>>().join(" ");
    let bus = rank.link.gpu_address().replace([':', '.'], "");
    let next = (number + rank.beside(all).count()) % all.len();
    [
        format!("NET/IB : Using {nics} [RO]; OOB eno1:{}<0>", rank.address()),
        format!("Channel 00/0 : {number}[{local}] -> {next}[{local}] [send] via NET/IB/{local}/GDRDMA"),
        format!(
            "comm 0x5a10 rank {number} nranks {} cudaDev {local} nvmlDev {local} busId {} - Init COMPLETE",
            all.len(),
            bus.trim_start_matches('0')
        ),
    ]
    .map(|message| rank.says(&format!("NCCL INFO {message}")))
}

/// It is the other hosts on a bad link's rail that log the errors.
fn timeouts(ranks: &[Rank]) -> Vec<String> {
    let cut_off = ranks.iter().filter(|rank| 1.0 - rank.link_pace >= HOPELESS);
    let errors = cut_off.flat_map(|bad| {
        let victims = ranks.iter().filter(|it| it.local == bad.local && it.host != bad.host);
        victims.map(|victim| {
            let warning = format!(
                "transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer {}<41200> with status=12 opcode=0 len=0 vendor err 129 (Send) hca {}",
                bad.address(),
                victim.nic()
            );
            format!("[{:.6}] {}", victim.machine.clock_s - 120.0, victim.says(&warning))
        })
    });
    errors.collect()
}

/// The bus bandwidth in GB/s, and one all-reduce's time. The slowest rail sets the ring's pace.
fn all_reduce(ranks: &[Rank]) -> (f64, f64) {
    let busbw = ranks.iter().map(|rank| {
        let (gpus, link) = (rank.beside(ranks).count(), &rank.link.faulty);
        let pace = rank.link_pace * link.nic.gpu.transfer_pace(rank.machine, gpus);
        gpus as f64 * f64::from(rank.link.mended.speed_gbps) / 8.0 * EFFICIENCY * pace.max(0.01)
    });
    let busbw = busbw.fold(f64::INFINITY, f64::min);
    (busbw, MESSAGE_BYTES * bus_factor(ranks) / (busbw * 1e9))
}

fn bus_factor(ranks: &[Rank]) -> f64 {
    2.0 * (ranks.len() as f64 - 1.0) / ranks.len() as f64
}

fn benchmark(ranks: &[Rank]) -> Vec<String> {
    let mut lines = vec![
        "# nThread 1 nGpus 1 minBytes 1073741824 maxBytes 1073741824 step: 2(factor) warmup iters: 5 iters: 20".to_owned(),
        "# Using devices".to_owned(),
    ];
    lines.extend(ranks.iter().map(|rank| {
        let (pid, model) = (4000 + rank.number, rank.machine.model.design().name);
        let Rank { number, host, local, .. } = rank;
        let address = rank.link.gpu_address();
        format!(
            "#  Rank {number:2} Group  0 Pid {pid:6} on {host:>10} device {local:2} [{}] {model}",
            address.trim_end_matches(".0")
        )
    }));
    let (busbw, seconds) = all_reduce(ranks);
    let half =
        format!("{:8.1} {:7.2} {busbw:7.2}      0", seconds * 1e6, busbw / bus_factor(ranks));
    lines.extend([
        "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong".to_owned(),
        format!("{MESSAGE_BYTES:12} {:13}     float     sum      -1 {half} {half}", MESSAGE_BYTES / 4.0),
        format!("# Avg bus bandwidth    : {busbw:.4}"),
    ]);
    lines
}

/// A collective's time includes the wait for the last rank to reach it.
fn inspected(ranks: &[Rank], seed: Seed) -> Vec<String> {
    let arrival = |rank: &Rank| COMPUTE_S / rank.link.faulty.nic.gpu.compute_pace().max(0.01);
    let last = ranks.iter().map(arrival).fold(0.0, f64::max);
    let (_, transfer_s) = all_reduce(ranks);
    let hosts = ranks.iter().filter(|rank| rank.local == 0).count();
    let record = |rank: &Rank, step: usize| {
        let jitter = 1.0 + 0.02 * seed.with(rank.number).with(step).spread();
        let seconds = (transfer_s + last - arrival(rank)) * jitter;
        let written = rank.machine.clock_s - (STEPS - step) as f64;
        serde_json::json!({
            "header": {"id": "0x5a10", "rank": rank.number, "n_ranks": ranks.len(), "nnodes": hosts},
            "metadata": {"hostname": rank.host, "pid": 4000 + rank.number, "dump_timestamp_us": whole(written * 1e6)},
            "coll_perf": {
                "coll": "AllReduce", "coll_sn": step, "coll_msg_size_bytes": whole(MESSAGE_BYTES),
                "coll_exec_time_us": whole(seconds * 1e6),
                "coll_busbw_gbs": MESSAGE_BYTES * bus_factor(ranks) / seconds / 1e9,
            },
        })
    };
    ranks
        .iter()
        .flat_map(|rank| (0..STEPS).map(move |step| record(rank, step).to_string()))
        .collect()
}
