//! `--dry-run`: the commands that an investigation could send.

use evidence::pci_address;
use record::Stored;
use runbooks::{Platform, Privilege, Read, Role, Template, Topic, elevated};
use serde::Serialize;
use sources::collect::PortNames;

use super::Ui;
use super::prelude::*;
use crate::report::{self, CommandLine, DeviceCommands, PlatformCommands};

/// How the names of RDMA devices and of netdevs begin. `--device` may be either.
const RDMA_PREFIXES: [&str; 4] = ["mlx", "bnxt_re", "ionic_", "roce"];
const NETDEV_PREFIXES: [&str; 2] = ["en", "eth"];

#[derive(Serialize)]
struct DryRun {
    devices: Vec<DeviceCommands>,
    /// What `--traffic` adds for each host.
    traffic: Vec<&'static str>,
}

pub(super) fn print(question: &Question, runbooks: &Runbooks, ui: &Ui<'_>) -> Result<Exit> {
    let device = |name: Option<&String>, role: Role, ports: &[String]| {
        let probes = runbooks.probes.iter().filter(|it| it.only_to.is_none_or(|to| to == role));
        let platforms = runbooks.platforms_run_on(role).map(|(name, platform)| PlatformCommands {
            platform: name.to_owned(),
            title: platform.title.clone(),
            commands: lines(platform, role, ports, question),
        });
        DeviceCommands {
            device: name.cloned(),
            role: role.to_wire(),
            probes: probes.map(|probe| probe.command.clone()).collect(),
            platforms: platforms.collect(),
        }
    };
    let host = question.host.iter().map(|host| device(Some(host), Role::Host, &question.devices));
    let others = question
        .baseline_hosts
        .iter()
        .chain(question.hosts().filter(|it| Some(*it) != question.host.as_ref()));
    let others = others.map(|host| device(Some(host), Role::Host, &[]));
    let switch = device(question.switch.as_ref(), Role::Switch, question.switch_port.as_slice());
    // Even from a named switch port, the far end may be another switch.
    let unnamed = question.switch.as_ref().map(|_| device(None, Role::Switch, &[]));
    let traffic = question
        .traffic
        .iter()
        .flat_map(|_| Runbooks::traffic().all())
        .map(Template::as_str)
        .collect();
    let all =
        DryRun { traffic, devices: host.chain(others).chain([switch]).chain(unnamed).collect() };
    ui.result(&all, |screen| report::dry_run(screen, &all.devices, &all.traffic))?;
    Ok(Exit::Done)
}

fn lines(
    platform: &Platform,
    role: Role,
    ports: &[String],
    question: &Question,
) -> Vec<CommandLine> {
    let named = ports.iter().map(String::as_str).map(Some);
    // A host's other NICs are read too, as controls.
    let unnamed = (ports.is_empty() || role == Role::Host).then_some(None);
    let ports: Vec<Option<&str>> = named.chain(unnamed).collect();
    let is_running = question.symptom.slurm.as_ref().is_some_and(|job| job.state == "RUNNING");
    let of_the_job = platform.job.iter().filter(|_| is_running).flat_map(runbooks::JobReads::all);
    let line =
        |it: &Template| CommandLine { stage: runbooks::When::Map, command: it.as_str().to_owned() };
    let mut lines = of_the_job.map(line).collect::<Vec<_>>();
    let is_sent = |read: &&Read| {
        (question.buffer_peaks || !read.resets_peaks)
            && !(question.no_bursts && read.about == Topic::Traffic)
    };
    for read in platform.read.iter().filter(is_sent) {
        let forms = |plain: String| match read.privilege {
            Privilege::None => vec![plain],
            Privilege::IfRefused => vec![plain.clone(), elevated(&plain)],
            Privilege::Root => vec![elevated(&plain), plain],
        };
        let templates = read.commands.iter();
        let filled = templates.flat_map(|it| ports.iter().map(|port| fill(it, platform, *port)));
        for command in filled.flat_map(forms) {
            let line = CommandLine { stage: read.stage, command };
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    lines
}

fn fill(template: &Template, platform: &Platform, port: Option<&str>) -> String {
    let beginning_with =
        |prefixes: &[&str]| port.filter(|port| prefixes.iter().any(|it| port.starts_with(it)));
    let pci = port.and_then(pci_address);
    let names = PortNames {
        port,
        netdev: beginning_with(&NETDEV_PREFIXES),
        pci: pci.as_deref(),
        rdma: beginning_with(&RDMA_PREFIXES),
        counter_id: None,
    };
    template.fill(|blank| {
        Some(names.name_for(blank, platform).map_or_else(|| format!("{{{blank}}}"), str::to_owned))
    })
}
