//! `mlxlink` and its open build `mstlink`.

mod flags;
mod layout;
mod sections;

use flags::Flags;
use layout::Report;

use crate::model::Kind;
use crate::render::{Answer, Call, Effect, PortView};
use crate::scenario::{Driver, EventKind, Version};

#[derive(Debug, Clone, Copy)]
struct Build {
    version: Version,
    open: bool,
}

pub(super) fn mlxlink(call: &Call, args: &[&str]) -> Answer {
    run(call, args, false)
}

pub(super) fn mstlink(call: &Call, args: &[&str]) -> Answer {
    run(call, args, true)
}

fn run(call: &Call, args: &[&str], open: bool) -> Answer {
    let Kind::Host(host) = &call.device.kind else { return Answer::default() };
    query(call, args, Build { version: host.mft, open }).unwrap_or_else(|message| Answer {
        stdout: "\x1b[31m \n\x1b[0m \n".into(),
        ..Answer::failure(1, &format!("-E- {message}"))
    })
}

fn query(call: &Call, args: &[&str], build: Build) -> Result<Answer, String> {
    let flags = Flags::parse(args, build.version)?;
    let port =
        open_device(call, flags.value("device").ok_or("Please provide a device name")?, build)?;
    if flags.has("show_ber_monitor") {
        return Err("\"--show_ber_monitor\" option is not supported for HCA".into());
    }
    let histogram = flags.has("show_histogram");
    if flags.has("rx_fec_histogram") != (histogram || flags.has("clear_histogram")) {
        return Err(
            "Please provide one of the FEC histogram options with --rx_fec_histogram".into()
        );
    }
    let mut report = Report::default();
    if flags.value("port_type") == Some("PCIE") {
        if flags.has("show_module") {
            return Err("No Module info in PCIE link".into());
        }
        report.sections = sections::pcie(&port, flags.has("show_counters"));
    } else {
        report.sections = sections::status(&port, build);
        report.sections.extend(flags.has("show_module").then(|| sections::module(&port)));
        report
            .sections
            .extend(flags.has("show_counters").then(|| sections::counters(&port, build.version)));
        match histogram.then(|| sections::histogram(&port)) {
            Some(Ok(section)) => report.sections.push(section),
            Some(Err(why)) => {
                report.error = Some(format!(
                    "Providing FEC histogram cause the following exception:\n{why}\n"
                ));
            }
            None => {}
        }
    }
    Ok(Answer {
        status: i32::from(report.error.is_some()),
        effect: effect(&flags).map(|kind| Effect::Event(kind, Some(port.link.id))),
        ..Answer::success(if flags.has("json") { report.json() } else { report.text(build.open) })
    })
}

fn open_device<'a>(call: &Call<'a>, name: &str, build: Build) -> Result<PortView<'a>, String> {
    let is_named = |port: &PortView| {
        let by_rdma =
            port.link.rdma.as_deref() == Some(name) && (!build.open || name.starts_with("mlx5_"));
        by_rdma || port.link.pci == name || port.link.pci.strip_prefix("0000:") == Some(name)
    };
    let usable = |port: &PortView| port.physics.nic.driver == Driver::Mlx5 && !port.is_virtual();
    let why = match call.ports().find(is_named) {
        _ if !call.root => "Permission denied",
        Some(port) if usable(&port) => return Ok(port),
        _ => "Invalid argument",
    };
    Err(format!("Failed to open device: \"{name}\", {why}"))
}

fn effect(flags: &Flags) -> Option<EventKind> {
    let any = |names: &[&str]| names.iter().any(|name| flags.has(name));
    if any(&["pc", "clear_histogram"]) {
        Some(EventKind::Clear)
    } else {
        any(&["port_state", "speeds", "fec", "loopback", "test_mode", "module_state"])
            .then_some(EventKind::Flap)
    }
}
