//! The catalogue's commands for one port, for a person to run.

use basics::distinct;
use evidence::SafeName;
use fabric_doctor_parsers::asks_for;
use runbooks::{InSweep, Platform, Privilege, Read, Runbooks, Template, Topic, When};

use crate::collect::PortNames;

/// What is known of the port that the commands ask about.
#[derive(Debug, Default, Clone, Copy)]
pub struct Asked<'a> {
    /// A netdev, or a switch's own name for the port.
    pub interface: Option<&'a str>,
    pub rdma: Option<&'a str>,
    pub pci: Option<&'a str>,
    pub layer: Option<&'a str>,
}

/// One command for each read of this kind that the port's names can fill.
pub fn commands(platform: &Platform, when: When, port: Asked<'_>) -> Vec<String> {
    let applies = |read: &&Read| {
        read.stage == when
            && read.about == Topic::Port
            && !(read.resets_peaks || read.uplinks || read.sweep == InSweep::Only)
            && read.layer.as_deref().zip(port.layer).is_none_or(|(wanted, own)| wanted == own)
    };
    let command = |read: &Read| {
        // A person pastes the answer, so one port's report beats the whole device's.
        let (of_one_port, of_all): (Vec<_>, Vec<_>) =
            read.commands.iter().partition(|template| template.blanks().next().is_some());
        let line = of_one_port
            .into_iter()
            .chain(of_all)
            .find_map(|template| fill(template, platform, port))?;
        Some(if read.privilege == Privilege::Root { format!("sudo {line}") } else { line })
    };
    distinct(platform.read.iter().filter(applies).filter_map(command))
}

/// Whether a switch's report is among those that its catalogue never takes twice.
pub(super) fn reads_only_once(format: &str, runbooks: &Runbooks) -> bool {
    let reads = runbooks.platform_printing(format).into_iter().flat_map(|platform| &platform.read);
    let asks = |read: &&Read| read.commands.iter().any(|line| asks_for(line.as_str(), format));
    let stages: Vec<When> = reads.filter(asks).map(|read| read.stage).collect();
    !stages.is_empty() && !stages.contains(&When::Twice)
}

/// The command that prints a device's time, from which the interval is then read.
pub fn clock_of(platform: &Platform) -> Option<&str> {
    if platform.shell { Some("date -u") } else { platform.clock.as_deref() }
}

fn fill(template: &Template, platform: &Platform, port: Asked<'_>) -> Option<String> {
    let Asked { interface, rdma, pci, .. } = port;
    let takes_any_name = template.as_str().starts_with("mlxlink ");
    let adapter = rdma.filter(|_| takes_any_name).and_then(|name| name.split('/').next());
    let (port, netdev, pci) = (interface, interface, pci.or(adapter));
    let names = PortNames { port, netdev, pci, rdma, counter_id: None };
    let name_for = |blank: &str| {
        Some(SafeName::new(names.name_for(blank, platform)?).ok()?.as_str().to_owned())
    };
    template.blanks().all(|blank| name_for(blank).is_some()).then(|| template.fill(name_for))
}
