//! What node_exporter 1.11, rdma_exporter and dcgm-exporter would have served of a scenario's hosts.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;

use crate::{Scenario, World};

/// sysfs's names, and node_exporter's.
const RENAMED: [(&str, &str); 16] = [
    ("port_rcv_data", "port_data_received_bytes"),
    ("port_xmit_data", "port_data_transmitted_bytes"),
    ("port_rcv_packets", "port_packets_received"),
    ("port_xmit_packets", "port_packets_transmitted"),
    ("symbol_error", "symbol_error"),
    ("port_rcv_errors", "port_errors_received"),
    ("link_downed", "link_downed"),
    ("link_error_recovery", "link_error_recovery"),
    ("port_xmit_wait", "port_transmit_wait"),
    ("port_xmit_discards", "port_discards_transmitted"),
    ("np_cnp_sent", "np_cnp_packets_sent"),
    ("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received"),
    ("rp_cnp_handled", "rp_cnp_packets_handled"),
    ("out_of_sequence", "out_of_sequence_packets_received"),
    ("packet_seq_err", "packet_sequence_errors"),
    ("local_ack_timeout_err", "local_ack_timeout_errors"),
];

/// Each series, as a page spells it, with its samples by Unix second.
pub struct Scrapes {
    pub series: BTreeMap<String, Vec<(i64, f64)>>,
    /// The time of the next scrape.
    pub now: i64,
    every_s: u32,
}

/// One scrape: each series, its value, and whether it goes on from where an earlier scenario left it.
#[derive(Default)]
struct Page(Vec<(String, f64, bool)>);

impl Page {
    fn gauge(&mut self, name: &str, labels: &str, value: f64) {
        self.0.push((format!("{name}{{{labels}}}"), value, false));
    }

    fn counter(&mut self, name: &str, labels: &str, value: f64) {
        self.0.push((format!("{name}{{{labels}}}"), value, true));
    }
}

fn number(text: &str) -> Option<f64> {
    text.split([' ', ':']).find(|word| !word.is_empty())?.parse().ok()
}

impl Scrapes {
    pub fn new(from: i64, every_s: u32) -> Self {
        Self { series: BTreeMap::new(), now: from, every_s }
    }

    /// Lets a scenario run for so many scrapes. The counters go on from the last one's.
    pub fn run(&mut self, scenario: &Scenario, scrapes: u32) -> Result<&mut Self> {
        let (mut world, mut offsets) = (World::new(scenario.clone())?, BTreeMap::new());
        for turn in 0..=scrapes {
            let at = Duration::from_secs((turn * self.every_s).into());
            let pages =
                (0..scenario.hosts.len()).flat_map(|host| page(&mut world, scenario, host, at).0);
            for (name, value, goes_on) in pages.collect::<Vec<_>>() {
                let own = self.series.entry(name.clone()).or_default();
                if turn == 0 {
                    offsets.insert(
                        name,
                        own.last().filter(|_| goes_on).map_or(0.0, |last| last.1 - value),
                    );
                } else {
                    own.push((self.now, value + offsets.get(&name).unwrap_or(&0.0)));
                }
            }
            self.now += i64::from(self.every_s * turn.min(1));
        }
        Ok(self)
    }

    /// Loses the samples in these seconds of the series that hold all of these words.
    pub fn lose(&mut self, words: &[&str], times: std::ops::Range<i64>) {
        for (_, samples) in
            self.series.iter_mut().filter(|(name, _)| words.iter().all(|it| name.contains(it)))
        {
            samples.retain(|(at, _)| !times.contains(at));
        }
    }

    /// As OpenMetrics, without its last line.
    pub fn write(&self, rename: impl Fn(&str) -> String, out: &mut impl Write) -> io::Result<()> {
        for (name, samples) in &self.series {
            let name = rename(name);
            samples.iter().try_for_each(|(at, value)| writeln!(out, "{name} {value} {at}"))?;
        }
        Ok(())
    }
}

fn page(world: &mut World, scenario: &Scenario, host: usize, at: Duration) -> Page {
    let (host, mut page) = (&scenario.hosts[host], Page::default());
    let node = format!("instance=\"{}:9100\"", host.name);
    let Some(uptime) = world.uptime(&host.name, at) else { return page };
    page.counter(
        "node_boot_time_seconds",
        &node,
        host.machine.clock_s + at.as_secs_f64() - uptime.as_secs_f64(),
    );
    let mut run = |line: &str| world.answer(&host.name, line, at).stdout;
    let rdma = run(
        "grep -sH . /sys/class/infiniband/*/ports/1/state /sys/class/infiniband/*/ports/1/rate /sys/class/infiniband/*/board_id /sys/class/infiniband/*/ports/1/gid_attrs/ndevs/0 /sys/class/infiniband/*/ports/1/counters/* /sys/class/infiniband/*/ports/1/hw_counters/*",
    );
    let mut devices = BTreeMap::<String, String>::new();
    for (path, text) in rdma.lines().filter_map(|line| line.split_once(':')) {
        let parts: Vec<&str> = path.split('/').collect();
        let (file, port) =
            (parts[parts.len() - 1], format!("device=\"{}\",port=\"1\",{node}", parts[4]));
        match (file, number(text), RENAMED.iter().find(|it| it.0 == file)) {
            ("state", Some(state), _) => page.gauge("node_infiniband_state_id", &port, state),
            ("rate", Some(gbps), _) => {
                page.gauge("node_infiniband_rate_bytes_per_second", &port, gbps * 1.25e8)
            }
            ("board_id", ..) => page.gauge(
                "node_infiniband_info",
                &format!("board_id=\"{text}\",device=\"{}\",{node}", parts[4]),
                1.0,
            ),
            ("0", ..) => {
                let mut target = |link: &str| {
                    let listed =
                        run(&format!("ls -ld /sys/class/infiniband/{}/device{link}", parts[4]));
                    listed.trim().rsplit_once('/').map(|it| it.1.to_owned()).unwrap_or_default()
                };
                let (address, parent) = (target(""), target("/physfn"));
                let (is_vf, parent) =
                    (!parent.is_empty(), devices.get(&parent).cloned().unwrap_or_default());
                let labels = format!(
                    "netdev=\"{text}\",pci_addr=\"{address}\",is_vf=\"{is_vf}\",pf_device=\"{parent}\""
                );
                page.gauge("rdma_port_info", &format!("{labels},{port}"), 1.0);
                devices.insert(address, parts[4].to_owned());
                netdev(&mut page, &mut run, text, &format!("device=\"{text}\",{node}"));
            }
            (_, Some(count), Some((_, name))) => {
                let unit = if file.ends_with("_data") { 4.0 } else { 1.0 };
                page.counter(&format!("node_infiniband_{name}_total"), &port, count * unit);
            }
            _ => {}
        }
    }
    for line in
        run("grep -sH some /proc/pressure/cpu /proc/pressure/io /proc/pressure/memory").lines()
    {
        if let Some((resource, total)) =
            line.split(['/', ':']).nth(3).zip(line.rsplit('=').next().and_then(number))
        {
            page.counter(
                &format!("node_pressure_{resource}_waiting_seconds_total"),
                &node,
                total / 1e6,
            );
        }
    }
    let gpus = run(
        "nvidia-smi --query-gpu=index,pci.bus_id,utilization.gpu,clocks.sm,clocks.max.sm,clocks_throttle_reasons.active --format=csv",
    );
    for (row, nic) in gpus.lines().skip(1).zip(&host.nics) {
        let [index, address, used, clock, most, reasons] = row.split(", ").collect::<Vec<_>>()[..]
        else {
            continue;
        };
        // It is scraped by its address, and names its host itself.
        let gpu = format!(
            "gpu=\"{index}\",pci_bus_id=\"{address}\",Hostname=\"{}\",instance=\"192.0.2.1:9400\"",
            host.name
        );
        let reasons = u32::from_str_radix(reasons.trim_start_matches("0x"), 16).ok().map(f64::from);
        let xid = nic
            .gpu
            .xid
            .filter(|(_, from)| *from <= at.as_secs_f64())
            .map_or(0.0, |(code, _)| code.into());
        let fields = [
            ("GPU_UTIL", number(used)),
            ("SM_CLOCK", number(clock)),
            ("MAX_SM_CLOCK", number(most)),
            ("CLOCKS_EVENT_REASONS", reasons),
            ("XID_ERRORS", Some(xid)),
        ];
        for (field, value) in fields.into_iter().filter_map(|(field, value)| Some((field, value?)))
        {
            page.gauge(&format!("DCGM_FI_DEV_{field}"), &gpu, value);
        }
    }
    page
}

fn netdev(page: &mut Page, run: &mut impl FnMut(&str) -> String, name: &str, labels: &str) {
    let downs = run(&format!("cat /sys/class/net/{name}/carrier_down_count"));
    if let Some(count) = number(downs.trim()) {
        page.counter("node_network_carrier_down_changes_total", labels, count);
    }
    let stats = run(&format!("ethtool -S {name}"));
    let stats = stats.lines().filter_map(|line| line.trim().split_once(": "));
    for (stat, count) in
        stats.filter(|(stat, _)| ["_phy", "prio3", "rdma"].iter().any(|it| stat.contains(it)))
    {
        let words = stat.split('_').map(|word| match word {
            "rx" => "received",
            "tx" => "transmitted",
            word => word,
        });
        page.counter(
            &format!("node_ethtool_{}", words.collect::<Vec<_>>().join("_")),
            labels,
            number(count).unwrap_or_default(),
        );
    }
}
