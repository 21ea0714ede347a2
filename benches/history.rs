//! An hour of 512 hosts from a real Prometheus, beside curl fetching the same queries. Then the
//! memory and disk of a week's watch of 64 hosts, on the virtual clock.
//!
//! `WATCH_EVERY` sets that watch's interval. At 30s it takes hours.

use std::io::Write;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use evidence::{Evidence, Inventory, Question};
use fabric_doctor_lab::prometheus::{Daemon, Scrapes};
use fabric_doctor_scoreboard::{LabFleet, fleet_scenario};
use record::store::Store;
use runbooks::Runbooks;
use sources::watch::Watch;

const START: i64 = 1_772_528_400;
const WEEK: Duration = Duration::from_hours(7 * 24);

fn main() -> Result<ExitCode> {
    let wants = |part: &str| {
        std::env::args().any(|it| it == part)
            || std::env::args().skip(1).all(|it| it.starts_with('-'))
    };
    // The watch comes first, since it is measured by this process's own peak.
    let met = [wants("watch").then(watch).transpose()?, wants("sweep").then(sweep).transpose()?];
    Ok(ExitCode::from(u8::from(met.contains(&Some(false)))))
}

fn watch() -> Result<bool> {
    let every =
        humantime::parse_duration(&std::env::var("WATCH_EVERY").unwrap_or("20m".to_owned()))?;
    let mut scenario = fleet_scenario(64, 8, 16, 1);
    let swept = scenario.hosts.iter().map(|host| host.name.clone()).collect();
    for nic in scenario.hosts.iter_mut().flat_map(|host| &mut host.nics) {
        nic.to_host = fabric_doctor_lab::scenario::Direction::default();
        nic.to_switch = nic.to_host.clone();
    }
    let (folder, mut fleet, began) =
        (tempfile::tempdir()?, LabFleet::new(&scenario)?, Instant::now());
    let shelf = Store::at(Some(folder.path().to_owned()))?.begin_watch(
        &Evidence::default(),
        every,
        chrono::Utc::now(),
    )?;
    let question = Question { swept, window: Some(WEEK.into()), ..Question::default() };
    let peak = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok()
            })
            .unwrap_or(u64::MAX)
            / 1000
    };
    let (mut samples, mut after_a_day) = (0, None);
    let mut watch = Watch::new(question, Inventory::default(), &shelf, Runbooks::built_in(), None)?;
    let ledger = watch.run((every, WEEK), &mut fleet, |progress| {
        samples = progress.samples;
        after_a_day = after_a_day.or((progress.left < WEEK / 7 * 6).then(peak));
    })?;
    let verdict =
        sources::judge::assess(&ledger.context("it was interrupted")?, Runbooks::built_in())
            .verdict;
    ensure!(
        u128::from(samples) >= WEEK.as_millis() / every.as_millis(),
        "it ended early: {}",
        verdict.statement
    );
    let files = walkdir::WalkDir::new(folder.path()).into_iter().flatten();
    let (memory, disk) =
        (peak(), files.filter_map(|it| Some(it.metadata().ok()?.len())).sum::<u64>() / 1_000_000);
    println!(
        "watch, {samples} samples of 64 hosts, {}: {} MB after a day and {memory} MB at the end, the lab included; {disk} MB on disk; {:.0?}",
        verdict.signature,
        after_a_day.unwrap_or_default(),
        began.elapsed()
    );
    Ok(memory.max(disk) < 100)
}

/// One host's hour under 512 names, as node_exporter's default collectors and dcgm-exporter give it.
fn sweep() -> Result<bool> {
    let mut scenario = fleet_scenario(1, 8, 16, 1);
    scenario.hosts[0].extras = false;
    let mut scrapes = Scrapes::new(START, 30);
    scrapes
        .run(&scenario, 121)?
        .series
        .retain(|name, _| !name.starts_with("node_ethtool") && !name.starts_with("rdma_"));
    let write = |out: &mut std::io::BufWriter<std::fs::File>| {
        (1..=512)
            .try_for_each(|host| {
                scrapes.write(|name| name.replace("gpu001", &format!("gpu{host:03}")), out)
            })
            .and_then(|()| out.flush())
    };
    let server = Daemon::prometheus(write, "global: {query_log_file: queries}", &[])?;
    let store = tempfile::tempdir()?;
    let run = || {
        let mut sweep = Command::new("/usr/bin/time");
        sweep.args([
            "-f",
            "%e %M",
            env!("CARGO_BIN_EXE_fabric-doctor"),
            "sweep",
            "--hosts",
            "gpu[001-512]",
            "--format",
            "json",
        ]);
        sweep.args([
            "--prometheus",
            &server.url(),
            "--since",
            &START.to_string(),
            "--until",
            &(START + 3600).to_string(),
            "--store",
        ]);
        let output = sweep.arg(store.path()).output()?;
        let (said, record) = (
            String::from_utf8(output.stderr)?,
            serde_json::from_slice::<serde_json::Value>(&output.stdout)?,
        );
        let devices = record["rounds"][0]["survey"]["devices"].as_array().context(said.clone())?;
        ensure!(
            devices
                .iter()
                .filter_map(|it| it["ports"].as_array())
                .flatten()
                .filter(|it| it["rx_load"].is_number())
                .count()
                == 4096
        );
        let figures: Vec<f64> =
            said.lines().last().unwrap_or_default().split(' ').flat_map(str::parse).collect();
        anyhow::Ok((figures[0], figures[1] / 1000.0))
    };
    // The first run warms the server's files for both, and logs the queries.
    run()?;
    let queries = std::fs::read_to_string(server.file("queries"))?;
    let (began, mut bytes) = (Instant::now(), 0);
    for line in queries.lines() {
        let asked = &serde_json::from_str::<serde_json::Value>(line)?["params"];
        let [query, time] = [("query", "query"), ("time", "end")]
            .map(|(name, key)| format!("{name}={}", asked[key].as_str().unwrap_or_default()));
        let mut curl = Command::new("curl");
        curl.args(["-sSf", "--compressed", "--data-urlencode", &query, "--data-urlencode", &time]);
        bytes += curl.arg(server.url() + "/api/v1/query").output()?.stdout.len();
    }
    let (curl, (seconds, megabytes)) = (began.elapsed().as_secs_f64(), run()?);
    let samples = scrapes.series.len() * 121 * 512;
    println!(
        "curl, {} queries, {samples} samples, {} MB: {curl:.1} s",
        queries.lines().count(),
        bytes / 1_000_000
    );
    println!(
        "sweep --prometheus, 4,096 ports: {seconds:.1} s ({:.2} times curl), {megabytes:.0} MB",
        seconds / curl
    );
    Ok(seconds <= curl * 1.5 && megabytes < 500.0)
}
