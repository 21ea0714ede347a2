//! The host's load: `/proc/pressure/*`, `/proc/stat`, `/proc/loadavg`, `/proc/uptime` and a
//! cgroup's `cpu.stat`, bare or as `grep -H .` lists them, and `/proc/schedstat` as it does.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, text};

pub(super) const FORMAT: Format = Format {
    name: "proc",
    asked_by: |command| {
        let files =
            ["/proc/stat", "/proc/loadavg", "cpu.stat", "pressure/*", "pressure/{cpu,io,memory}"];
        text::contains_any(command, &files)
    },
    recognises: |text| {
        regex!(
            r"(?m)^\s*(/proc/(pressure/\w+:(some|full) |(stat|schedstat|loadavg|uptime):\w)|cpu +[0-9]+( [0-9]+){7,9}\s*$|([0-9]+\.[0-9]{2} ){3}[0-9]+/[0-9]+ [0-9]+\s*$|(\S*cpu\.stat:)?(usage_usec|nr_throttled) [0-9]+\s*$)"
        )
        .is_match(text)
    },
    parse: |text| Ok(parse(text)),
};

/// The files of `/proc/pressure` look alike, so a bare one is known only by its command.
macro_rules! bare_file {
    ($name:literal, $path:literal) => {
        Format {
            name: $name,
            asked_by: |command| {
                text::arguments(command, "cat").is_some_and(|files| files == [$path])
            },
            recognises: |_| false,
            parse: |text| Ok(read(text.lines().map(|line| ($path, line.trim())))),
        }
    };
}

pub(super) const CPU_PRESSURE: Format = bare_file!("proc-cpu-pressure", "/proc/pressure/cpu");
pub(super) const IO_PRESSURE: Format = bare_file!("proc-io-pressure", "/proc/pressure/io");
pub(super) const MEMORY_PRESSURE: Format =
    bare_file!("proc-memory-pressure", "/proc/pressure/memory");
pub(super) const UPTIME: Format = bare_file!("proc-uptime", "/proc/uptime");

fn parse(text: &str) -> Vec<Reading> {
    // `cat /proc/pressure/*` prints three files in this order. Each opens with its `some` line.
    let opens_a_file = |line: &str| line.starts_with("some avg10=");
    let whole_folder = text.lines().filter(|line| opens_a_file(line.trim())).count() == 3;
    let mut files =
        ["/proc/pressure/cpu", "/proc/pressure/io", "/proc/pressure/memory"].into_iter();
    let mut bare = "";
    read(text.lines().map(str::trim).map(|line| {
        if whole_folder && opens_a_file(line) {
            bare = files.next().unwrap_or_default();
        }
        line.rsplit_once(':').unwrap_or((bare, line))
    }))
}

fn read<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let (mut cpus, mut queues) = (0_u64, Vec::new());
    for (path, line) in lines {
        let words: Vec<&str> = line.split_whitespace().collect();
        sheet.on_no_port();
        match words[..] {
            [share @ ("some" | "full"), ref figures @ ..] => {
                read_pressure(path, share, figures, &mut sheet);
            }
            // In nanoseconds, as the kernel's sched-stats.rst has them from version 15.
            [cpu, _, _, _, _, _, _, ran, waited, _]
                if path == "/proc/schedstat" && cpu.starts_with("cpu") =>
            {
                queues.push([ran, waited].map(|ns| Some(number::count(ns)? / 1000)));
            }
            ["cpu", ref ticks @ ..] => read_ticks(ticks, &mut sheet),
            [cpu, ..] if regex!(r"^cpu[0-9]+$").is_match(cpu) => cpus += 1,
            ["btime", seconds] => sheet.put(Metric::HostBootTimeS, number::count(seconds)),
            [load, _, _, tasks, _] if tasks.contains('/') => {
                sheet.put(Metric::HostLoad1, number::decimal(load));
            }
            [seconds, _] if path == "/proc/uptime" => {
                sheet.put(Metric::HostUptimeS, number::decimal(seconds));
            }
            [key, value] => read_cgroup(path, key, number::count(value), &mut sheet),
            _ => {}
        }
    }
    sheet.on_no_port();
    sheet.put(Metric::HostCpuCount, (cpus > 0).then_some(cpus));
    if !queues.is_empty() {
        sheet.put(Metric::HostRunUs, number::sum(queues.iter().map(|[ran, _]| *ran)));
        sheet.put(Metric::HostRunQueueWaitUs, number::sum(queues.iter().map(|[_, it]| *it)));
    }
    sheet.finish()
}

fn read_pressure(path: &str, share: &str, figures: &[&str], sheet: &mut Sheet) {
    let (total, average) = match (path.strip_prefix("/proc/pressure/"), share) {
        (Some("cpu"), "some") => (Metric::HostCpuStallUs, Some(Metric::HostCpuStallPct)),
        (Some("io"), "some") => (Metric::HostIoStallUs, Some(Metric::HostIoStallPct)),
        (Some("memory"), "some") => (Metric::HostMemoryStallUs, Some(Metric::HostMemoryStallPct)),
        (Some("io"), _) => (Metric::HostIoFullStallUs, None),
        (Some("memory"), _) => (Metric::HostMemoryFullStallUs, None),
        _ => return,
    };
    let figure = |key| figures.iter().find_map(|figure| figure.strip_prefix(key));
    sheet.put(total, figure("total=").and_then(number::count));
    if let Some(average) = average {
        sheet.put(average, figure("avg60=").and_then(number::decimal));
    }
}

/// The columns are user, nice, system, idle, iowait, irq, softirq and steal. The guest columns
/// after them are already counted in user and nice.
fn read_ticks(ticks: &[&str], sheet: &mut Sheet) {
    let Some(states @ [_, _, _, idle, iowait, _, _, steal]) = ticks.first_chunk::<8>() else {
        return;
    };
    sheet.put(Metric::HostCpuTicks, number::sum(states.map(number::count)));
    sheet.put(Metric::HostIdleTicks, number::count(idle));
    sheet.put(Metric::HostIowaitTicks, number::count(iowait));
    sheet.put(Metric::HostStealTicks, number::count(steal));
}

fn read_cgroup(path: &str, key: &str, count: Option<u64>, sheet: &mut Sheet) {
    if let Some(group) = path.strip_suffix("/cpu.stat").filter(|group| *group != "/sys/fs/cgroup") {
        sheet.on(group);
    }
    match key {
        "usage_usec" => sheet.put(Metric::CgroupCpuUsageUs, count),
        "nr_periods" => sheet.put(Metric::CgroupPeriods, count),
        "nr_throttled" => sheet.put(Metric::CgroupThrottledPeriods, count),
        "throttled_usec" => sheet.put(Metric::CgroupThrottledUs, count),
        // cgroup v1 counts nanoseconds.
        "throttled_time" => sheet.put(Metric::CgroupThrottledUs, count.map(|ns| ns / 1000)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    #[test]
    fn one_listing_holds_every_file() {
        let text = "grep: /proc/pressure/irq: Operation not supported
/proc/pressure/io:some avg10=31.00 avg60=28.50 avg300=9.00 total=900
/proc/pressure/io:full avg10=20.00 avg60=19.00 avg300=5.00 total=600
/proc/stat:cpu  100 1 20 800 60 2 3 14 50 0
/proc/stat:cpu0 50 1 10 400 30 1 1 7 25 0
/proc/stat:cpu1 50 0 10 400 30 1 2 7 25 0
/proc/stat:btime 1780000000
/proc/loadavg:3.25 2.00 1.00 4/900 4242
/proc/uptime:5000.25 9000.00
/sys/fs/cgroup/job_7/cpu.stat:nr_throttled 12\n";
        read("proc", text)
            .has(&[
                "host.io_stall_us = 900",
                "host.io_full_stall_us = 600",
                "host.io_stall_pct = 28.5",
            ])
            .has(&["host.cpu_ticks = 1000", "host.iowait_ticks = 60", "host.steal_ticks = 14"])
            .has(&["host.cpu_count = 2", "host.load1 = 3.25", "host.uptime_s = 5000.25"])
            .has(&[
                "host.boot_time_s = 1780000000",
                "/sys/fs/cgroup/job_7 cgroup.throttled_periods = 12",
            ])
            .lacks(&["host.cpu_stall"]);
    }

    #[test]
    fn bare_files_are_known_by_their_shape() {
        read("proc", "0.50 0.40 0.30 1/200 999\n").has(&["host.load1 = 0.5"]);
        read("proc", "nr_periods 9\nnr_throttled 4\nthrottled_time 7000\n")
            .has(&["cgroup.throttled_us = 7"]);
    }

    #[test]
    fn bare_pressure_needs_its_command() {
        let file = |total| format!("some avg10=0.00 avg60=0.00 avg300=0.00 total={total}\n");
        assert_eq!(parse(&file(5), None), Err(ParseError::Unrecognised));
        read_from("proc-io-pressure", "cat /proc/pressure/io", &file(5))
            .has(&["host.io_stall_us = 5"]);
        read_from("proc", "cat /proc/pressure/*", &[1, 2, 3].map(file).concat())
            .has(&["host.cpu_stall_us = 1", "host.memory_stall_us = 3"]);
    }
}
