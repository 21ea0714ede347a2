//! `/proc/pressure/*`, `/proc/stat`, `/proc/schedstat` and the driver's modules.

use super::{gpus, machine};
use crate::model::whole;
use crate::render::Call;
use crate::render::files::Tree;
use crate::scenario::{Feature, Resource};

const CPUS: f64 = 64.0;
const TICKS_A_SECOND: f64 = 100.0;
/// The loader's workers that wait for I/O at once. Each leaves one CPU in iowait.
const WORKERS: f64 = 8.0;

pub(super) fn add(call: &Call, tree: &mut Tree) {
    let Some(machine) = machine(call) else { return };
    let (gpus, uptime) = (gpus(call), call.uptime_s());
    let background = machine.background;
    tree.file("/sys/module/nvidia", "initstate", "live");
    if !machine.lacks.contains(&Feature::PeerMemory) {
        tree.file("/sys/module/nvidia_peermem", "initstate", "live");
    }
    let mut io_s = 0.0;
    for (name, resource, usual) in [
        ("cpu", Resource::Cpu, background.cpu),
        ("io", Resource::Io, background.io),
        ("memory", Resource::Memory, background.memory),
    ] {
        // The job's waits overlap the others'.
        let added = |share: f64| share * (1.0 - usual);
        let busy = gpus.iter().filter(|view| view.is_busy());
        let now = busy.map(|view| view.gpu.pressure_on(resource)).fold(0.0, f64::max);
        let accrued = gpus.iter().map(|view| view.accrued(|gpu| gpu.pressure_on(resource)));
        let seconds = usual * uptime + added(accrued.fold(0.0, f64::max));
        let line = |kind, part: f64| {
            let (percent, total) =
                ((usual + added(now)) * part * 100.0, whole(seconds * part * 1e6));
            format!(
                "{kind} avg10={percent:.2} avg60={percent:.2} avg300={percent:.2} total={total}"
            )
        };
        let full = if resource == Resource::Cpu { 0.0 } else { 0.2 };
        if !machine.lacks.contains(&Feature::Pressure) {
            let text = format!("{}\n{}", line("some", 1.0), line("full", full));
            tree.file("/proc/pressure", name, text);
        }
        if resource == Resource::Cpu {
            let [ran, waited] = [uptime, seconds].map(|it| whole(it * 0.35 * 1e9));
            let queues = [0, 1].map(|cpu| format!("cpu{cpu} 0 0 0 0 0 0 {ran} {waited} 9"));
            tree.file("/proc", "schedstat", format!("version 15\n{}", queues.join("\n")));
        }
        if resource == Resource::Io {
            io_s = seconds;
        }
    }
    let [user, system, idle, iowait] = [
        uptime * CPUS * 0.3,
        uptime * CPUS * 0.05,
        uptime * CPUS * 0.65 - io_s * WORKERS,
        io_s * WORKERS,
    ]
    .map(|seconds| whole(seconds * TICKS_A_SECOND));
    let booted = whole(machine.clock_s + call.now - uptime);
    tree.file(
        "/proc",
        "stat",
        format!("cpu  {user} 0 {system} {idle} {iowait} 0 0 0 0 0\nbtime {booted}"),
    );
}
