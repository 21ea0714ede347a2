//! `nvidia-smi -q -x`, cut down to the elements that bear on speed and health, and `topo -m`.

use super::{GpuView, gpus, nvlink};
use crate::model::whole;
use crate::render::{Answer, Call, Effect};
use crate::scenario::{GpuModel, Slowdown};

/// The share of its top clock at which a GPU holds its power cap.
const CAPPED_CLOCK: f64 = 0.74;

pub(in crate::render) fn run(call: &Call, args: &[&str]) -> Answer {
    let gpus = gpus(call);
    match args {
        _ if gpus.is_empty() => {
            Answer { status: 6, ..Answer::lines(["No devices were found".into()]) }
        }
        ["-q", "-x"] => Answer::lines(report(&gpus)),
        ["nvlink", "-s"] => Answer::lines(gpus.iter().flat_map(nvlink::status)),
        ["nvlink", "-e"] => Answer::lines(gpus.iter().flat_map(nvlink::errors)),
        ["topo", "-m"] => Answer::lines(matrix(&gpus)),
        ["-r" | "-p", ..] | ["nvlink", "-re" | "-r", ..] => {
            call.change(Effect::Setting, "Insufficient Permissions")
        }
        _ => Answer::failure(
            2,
            "Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.",
        ),
    }
}

impl GpuView<'_> {
    /// The generation and the lanes. An idle GPU drops to the first generation.
    pub(super) fn pcie(&self) -> (u32, u32) {
        let generation =
            if self.is_busy() { self.machine.model.design().pcie_generation } else { 1 };
        (generation, self.gpu.pcie_width.unwrap_or(16))
    }
}

fn element(name: &str, content: impl std::fmt::Display) -> String {
    format!("<{name}>{content}</{name}>\n")
}

fn section(name: &str, children: &[String]) -> String {
    element(name, format_args!("\n{}", children.concat()))
}

fn report(gpus: &[GpuView]) -> [String; 2] {
    let driver = gpus.first().map_or(0, |view| view.machine.driver);
    let mut log = vec![
        element("driver_version", format_args!("{driver}.82.07")),
        element("attached_gpus", gpus.len()),
    ];
    log.extend(gpus.iter().map(of_one));
    ["<?xml version=\"1.0\" ?>".to_owned(), section("nvidia_smi_log", &log)]
}

fn of_one(view: &GpuView) -> String {
    let (gpu, machine, design, busy) =
        (view.gpu, view.machine, view.machine.model.design(), view.is_busy());
    let capped = if gpu.at_power_cap { CAPPED_CLOCK } else { 1.0 };
    let clock = design.top_mhz * if busy { capped.min(1.0 - gpu.clock_lost) } else { 0.17 };
    let used = if busy { machine.utilisation * (1.0 - gpu.waiting()) } else { 0.0 };
    let degrees = match gpu.slowdown {
        _ if !busy => 31,
        Some(Slowdown::Thermal) => 89,
        _ => 61,
    };
    let (generation, lanes) = view.pcie();
    let link = [
        section(
            "pcie_gen",
            &[
                element("max_link_gen", design.pcie_generation),
                element("current_link_gen", generation),
                element("max_device_link_gen", design.pcie_generation + 1),
            ],
        ),
        section(
            "link_widths",
            &[
                element("max_link_width", "16x"),
                element("current_link_width", format_args!("{lanes}x")),
            ],
        ),
    ];
    let has_fabric = matches!(machine.model, GpuModel::H100 | GpuModel::B200);
    let [state, status] = if has_fabric { ["Completed", "Success"] } else { ["N/A"; 2] };
    let errors = [element("dram_correctable", gpu.old_errors), element("dram_uncorrectable", 0)];
    let children = [
        element("product_name", design.name),
        section(
            "pci",
            &[section("pci_gpu_link_info", &link), element("replay_counter", gpu.old_errors)],
        ),
        reasons(view),
        section("utilization", &[element("gpu_util", format_args!("{:.0} %", used * 100.0))]),
        section("ecc_errors", &[section("volatile", &errors)]),
        section("temperature", &[element("gpu_temp", format_args!("{degrees} C"))]),
        section(
            "gpu_power_readings",
            &[element("current_power_limit", format_args!("{:.2} W", design.watts))],
        ),
        section("clocks", &[element("sm_clock", format_args!("{clock:.0} MHz"))]),
        section("max_clocks", &[element("sm_clock", format_args!("{} MHz", design.top_mhz))]),
        section("fabric", &[element("state", state), element("status", status)]),
    ];
    format!("<gpu id=\"0000{}\">\n{}</gpu>\n", view.address().to_uppercase(), children.concat())
}

fn reasons(view: &GpuView) -> String {
    let (gpu, busy, driver) = (view.gpu, view.is_busy(), view.machine.driver);
    let stem = if driver >= 535 { "clocks_event_reason" } else { "clocks_throttle_reason" };
    let is = |cause| busy && gpu.slowdown == Some(cause);
    let flags = [
        ("gpu_idle", !busy),
        ("sw_power_cap", busy && gpu.at_power_cap),
        ("hw_slowdown", is(Slowdown::PowerBrake)),
        ("hw_thermal_slowdown", false),
        ("hw_power_brake_slowdown", is(Slowdown::PowerBrake)),
        ("sw_thermal_slowdown", is(Slowdown::Thermal)),
    ];
    let flags = flags.map(|(name, on)| {
        element(&format!("{stem}_{name}"), if on { "Active" } else { "Not Active" })
    });
    let slowed = |cause| view.accrued(|gpu| f64::from(gpu.slowdown == Some(cause)));
    let times = [
        ("sw_power_cap", view.accrued(|gpu| f64::from(gpu.at_power_cap))),
        ("sw_therm_slowdown", slowed(Slowdown::Thermal)),
        ("hw_therm_slowdown", 0.0),
        ("hw_power_brake", slowed(Slowdown::PowerBrake)),
    ];
    let times = times.map(|(name, seconds)| {
        element(&format!("{stem}s_counters_{name}"), format_args!("{} us", whole(seconds * 1e6)))
    });
    let counted = (driver >= 580).then(|| section(&format!("{stem}s_counters"), &times));
    section(&format!("{stem}s"), &flags) + &counted.unwrap_or_default()
}

/// The first half of the rails are on one CPU socket, and the rest on the other.
fn matrix(gpus: &[GpuView]) -> Vec<String> {
    let socket = |view: &GpuView| view.index * 2 / gpus.len().max(4);
    let nics =
        || gpus.iter().filter_map(|view| Some((view, view.rail.link.rdma.as_deref()?))).enumerate();
    let columns = gpus
        .iter()
        .map(|view| format!("GPU{}", view.index))
        .chain(nics().map(|(number, _)| format!("NIC{number}")));
    let mut lines = vec![format!(
        "\t\x1b[4m{}\tCPU Affinity\tNUMA Affinity\x1b[0m",
        columns.collect::<Vec<_>>().join("\t")
    )];
    for own in gpus {
        let peers = gpus.iter().map(|other| match own.machine.model.design().nvlinks {
            _ if other.index == own.index => " X ".to_owned(),
            links => format!(
                "NV{}",
                links.saturating_sub(own.gpu.nvlinks_down.max(other.gpu.nvlinks_down))
            ),
        });
        let distances = nics().map(|(_, (other, _))| match () {
            () if other.index == own.index => "PIX",
            () if socket(other) == socket(own) => "NODE",
            () => "SYS",
        });
        let cells: Vec<String> = peers.chain(distances.map(str::to_owned)).collect();
        let first = socket(own) * 32;
        lines.push(format!(
            "GPU{}\t{}\t{first}-{}\t{}",
            own.index,
            cells.join("\t"),
            first + 31,
            socket(own)
        ));
    }
    lines.push("\nNIC Legend:\n".to_owned());
    lines.extend(nics().map(|(number, (_, name))| format!("  NIC{number}: {name}")));
    lines
}
