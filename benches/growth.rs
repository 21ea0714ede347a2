//! A long series beside one a tenth as long, and a full store beside an empty one.
//! It exits 1 if a target is missed.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

const BINARY: &str = env!("CARGO_BIN_EXE_fabric-doctor");
const READINGS: u64 = 20_000;
const RECORDS: usize = 5_000;
const RUNS: usize = 5;

/// Seconds of CPU, and what it printed.
fn run(folder: &Path, words: &str, status: i32) -> Result<(f64, String)> {
    let script = "TIMEFORMAT='%3U %3S'; time \"$@\"";
    let mut bash = Command::new("bash");
    bash.args(["-c", script, "bash", BINARY]).args(words.split(' ')).current_dir(folder);
    let output = bash.env("LC_ALL", "C").output()?;
    let stderr = String::from_utf8(output.stderr)?;
    ensure!(output.status.code() == Some(status), "`{words}`: {}: {stderr}", output.status);
    let times = stderr.lines().last().context("bash gave no times")?.split(' ');
    Ok((times.map(str::parse::<f64>).sum::<Result<_, _>>()?, String::from_utf8(output.stdout)?))
}

fn best(folder: &Path, words: &str, status: i32) -> Result<f64> {
    (0..RUNS).try_fold(f64::MAX, |least, _| Ok(least.min(run(folder, words, status)?.0)))
}

fn series(folder: &Path, readings: u64) -> Result<f64> {
    let mut text = String::new();
    for second in 0..readings {
        let (hour, minute) = (second / 3600, second / 60 % 60);
        writeln!(
            text,
            "root@gpu017:~# date -u\nWed Mar  4 {hour:02}:{minute:02}:{:02} UTC 2026",
            second % 60
        )?;
        writeln!(text, "root@gpu017:~# ethtool -S eth2\nNIC statistics:")?;
        writeln!(text, "     rx_packets_phy: {}", second * 5_000_000)?;
        writeln!(text, "     rx_bytes_phy: {}", second * 20_000_000_000)?;
        writeln!(text, "     rx_crc_errors_phy: {}", second * 900)?;
    }
    fs::write(folder.join("series.txt"), text)?;
    let cpu = best(folder, "analyze series.txt --store series", 1)?;
    println!("analyze, {readings:>6} readings of one port  {cpu:6.3} s of CPU");
    Ok(cpu)
}

/// The dearer of `list` and `investigate`, which ends at its first login.
fn store(folder: &Path, records: usize) -> Result<f64> {
    let (_, record) = run(folder, "demo --format json", 0)?;
    let id = serde_json::from_str::<serde_json::Value>(&record)?["id"].to_string();
    fs::create_dir_all(folder.join("store"))?;
    for number in 0..records {
        let own = format!("20260304-gpu017-{number:04x}");
        fs::write(
            folder.join(format!("store/{own}.json")),
            record.replace(&id, &format!("\"{own}\"")),
        )?;
    }
    fs::write(folder.join("ssh_config"), "ProxyCommand false\n")?;
    let (first, listed) = run(folder, "list --store store", 0)?;
    ensure!(listed.matches("20260304-gpu017-").count() >= records, "records are missing");
    let list = best(folder, "list --store store", 0)?;
    let investigate =
        "investigate --host gpu017 --non-interactive --ssh-config ssh_config --store store";
    let investigate = best(folder, investigate, 4)?;
    println!(
        "{records:>5} records of {} kB: list {list:.3} s, investigate {investigate:.3} s, list with no index {first:.3} s of CPU",
        record.len() / 1000
    );
    Ok(list.max(investigate))
}

fn main() -> Result<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let tenth = series(folder, READINGS / 10)?;
    let growth = series(folder, READINGS)? / tenth;
    store(folder, 0)?;
    let targets = [
        (
            growth <= 12.0,
            format!("ten times the readings in at most 12 times as long ({growth:.1})"),
        ),
        (store(folder, RECORDS)? < 0.5, "a full store in under 0.5 s of CPU".to_owned()),
    ];
    for (is_met, target) in &targets {
        println!("{} {target}", if *is_met { "met   " } else { "MISSED" });
    }
    Ok(ExitCode::from(u8::from(targets.iter().any(|(is_met, _)| !is_met))))
}
