//! `nvidia-smi -q -x`, cut down to the elements that bear on speed and health, `--query-gpu`
//! and `topo -m`.

use super::{GpuView, gpus, nvlink};
use crate::model::whole;
use crate::render::{Answer, Call, Effect};
use crate::scenario::{GpuModel, Slowdown};

/// The share of its top clock at which a GPU holds its power cap.
const CAPPED_CLOCK: f64 = 0.74;
const QUERY: &str = "--query-gpu=";

pub(in crate::render) fn run(call: &Call, args: &[&str]) -> Answer {
    let gpus = gpus(call);
    match args {
        _ if gpus.is_empty() => {
            Answer { status: 6, ..Answer::lines(["No devices were found".into()]) }
        }
        ["-q", "-x"] => Answer::lines(report(&gpus)),
        [query, "--format=csv"] if query.starts_with(QUERY) => table(&query[QUERY.len()..], &gpus),
        ["--query-compute-apps=pid", "--format=csv,noheader"] => Answer::lines(
            gpus.iter().filter(|it| it.is_busy()).map(|it| (4000 + it.index).to_string()),
        ),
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

    fn fabric(&self) -> [&'static str; 2] {
        let has_one = matches!(self.machine.model, GpuModel::H100 | GpuModel::B200);
        if has_one { ["Completed", "Success"] } else { ["N/A"; 2] }
    }

    fn of_the_rack<'f>(&self, field: &'f str) -> Option<(&'f str, String)> {
        let [state, status] = self.fabric();
        let known = [
            ("name", self.machine.model.design().name),
            ("fabric.state", state),
            ("fabric.status", status),
        ];
        let known = known.into_iter().map(|(name, value)| (name, value.to_owned()));
        let mut all = known.chain(self.position().map(|(name, _, value)| (name, value)));
        Some((field, all.find(|(name, _)| *name == field)?.1))
    }

    fn clock(&self) -> String {
        let capped = if self.gpu.at_power_cap { CAPPED_CLOCK } else { 1.0 };
        let share = if self.is_busy() { capped.min(1.0 - self.gpu.clock_lost) } else { 0.17 };
        format!("{:.0} MHz", self.machine.model.design().top_mhz * share)
    }

    fn utilisation(&self) -> String {
        let used = self.machine.utilisation * (1.0 - self.gpu.waiting());
        format!("{:.0} %", if self.is_busy() { used * 100.0 } else { 0.0 })
    }

    fn degrees(&self) -> u32 {
        match self.gpu.slowdown {
            _ if !self.is_busy() => 31,
            Some(Slowdown::Thermal) => 89,
            _ => 61,
        }
    }

    /// Each reason for a low clock: its name, its bit in NVML's mask, and whether it holds.
    fn reasons(&self) -> [(&'static str, u64, bool); 6] {
        let is = |cause| self.is_busy() && self.gpu.slowdown == Some(cause);
        [
            ("gpu_idle", 0x1, !self.is_busy()),
            ("sw_power_cap", 0x4, self.is_busy() && self.gpu.at_power_cap),
            ("hw_slowdown", 0x8, is(Slowdown::PowerBrake)),
            ("hw_thermal_slowdown", 0x40, false),
            ("hw_power_brake_slowdown", 0x80, is(Slowdown::PowerBrake)),
            ("sw_thermal_slowdown", 0x20, is(Slowdown::Thermal)),
        ]
    }

    /// A field's heading and value.
    fn queried<'f>(&self, field: &'f str) -> Option<(&'f str, String)> {
        let design = self.machine.model.design();
        let value = match field {
            "index" => self.index.to_string(),
            "pci.bus_id" => format!("0000{}", self.address().to_uppercase()),
            "utilization.gpu" => return Some(("utilization.gpu [%]", self.utilisation())),
            "temperature.gpu" => self.degrees().to_string(),
            "clocks.sm" => return Some(("clocks.current.sm [MHz]", self.clock())),
            "clocks.max.sm" => {
                return Some(("clocks.max.sm [MHz]", format!("{} MHz", design.top_mhz)));
            }
            "clocks_throttle_reasons.active" => {
                let mask: u64 = self.reasons().iter().filter(|it| it.2).map(|it| it.1).sum();
                let is_renamed = self.machine.driver >= 535;
                let heading = if is_renamed { "clocks_event_reasons.active" } else { field };
                return Some((heading, format!("{mask:#018X}")));
            }
            "pcie.link.gen.current" => self.pcie().0.to_string(),
            "pcie.link.gen.max" => design.pcie_generation.to_string(),
            "pcie.link.width.current" => self.pcie().1.to_string(),
            "pcie.link.width.max" => "16".to_owned(),
            "ecc.errors.uncorrected.volatile.total" => "0".to_owned(),
            _ => return None,
        };
        Some((field, value))
    }
}

fn table(fields: &str, gpus: &[GpuView]) -> Answer {
    let row = |view: &GpuView| -> Option<(Vec<&str>, Vec<String>)> {
        fields
            .split(',')
            .map(|field| view.queried(field).or_else(|| view.of_the_rack(field)))
            .collect()
    };
    let Some(rows) = gpus.iter().map(row).collect::<Option<Vec<_>>>() else {
        return Answer::failure(2, "lab: a field of this query is not simulated");
    };
    let heading = rows.first().map(|(headings, _)| headings.join(", "));
    Answer::lines(heading.into_iter().chain(rows.iter().map(|(_, values)| values.join(", "))))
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
    let (gpu, design) = (view.gpu, view.machine.model.design());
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
    let [state, status] = view.fabric();
    let [cluster, clique, chassis, slot, tray] =
        view.position().map(|(_, name, value)| element(name, value));
    let errors = [element("dram_correctable", gpu.old_errors), element("dram_uncorrectable", 0)];
    let children = [
        element("product_name", design.name),
        section(
            "pci",
            &[section("pci_gpu_link_info", &link), element("replay_counter", gpu.old_errors)],
        ),
        reasons(view),
        section("utilization", &[element("gpu_util", view.utilisation())]),
        section("ecc_errors", &[section("volatile", &errors)]),
        section("temperature", &[element("gpu_temp", format_args!("{} C", view.degrees()))]),
        section(
            "gpu_power_readings",
            &[element("current_power_limit", format_args!("{:.2} W", design.watts))],
        ),
        section("clocks", &[element("sm_clock", view.clock())]),
        section("max_clocks", &[element("sm_clock", format_args!("{} MHz", design.top_mhz))]),
        section("fabric", &[element("state", state), element("status", status), cluster, clique]),
        section("platformInfo", &[chassis, slot, tray]),
        element(
            "gpu_recovery_action",
            if view.rack_failed_at().is_some() { "Reset" } else { "None" },
        ),
    ];
    format!("<gpu id=\"0000{}\">\n{}</gpu>\n", view.address().to_uppercase(), children.concat())
}

fn reasons(view: &GpuView) -> String {
    let driver = view.machine.driver;
    let stem = if driver >= 535 { "clocks_event_reason" } else { "clocks_throttle_reason" };
    let flags = view.reasons().map(|(name, _, on)| {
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
    let nics = || {
        let fitted = gpus.iter().filter(|view| view.rail.physics.nic.absent.is_none());
        fitted.filter_map(|view| Some((view, view.rail.link.rdma.as_deref()?))).enumerate()
    };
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
