//! What a verdict names: the link, the host's part, or what several links share.

use evidence::Place;
use runbooks::RuleId;

use super::Decision;
use crate::topology::{ComponentKind, ExpectedBy, Topology};
use crate::view::machine::Host;
use crate::view::rails::part;
use crate::{Finding, HostPart, LinkSummary};

/// A link is named by its near end, wherever on it the fault showed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub device: Option<String>,
    pub port: Option<String>,
    pub netdev: Option<String>,
    pub far: Option<Place>,
    pub seen_at: Option<Place>,
    pub lane: Option<u16>,
    pub suspect: Option<String>,
    pub part: Option<HostPart>,
    pub ranks: Vec<u32>,
    pub pods: Vec<String>,
    pub tray: Option<String>,
    pub subject: Option<String>,
    pub whereabouts: Vec<String>,
}

impl Location {
    fn of_link(link: &LinkSummary) -> Self {
        let near = &link.near;
        Self {
            device: Some(near.device.clone()),
            port: Some(near.rdma_device.clone().unwrap_or_else(|| near.port.clone())),
            netdev: near.netdev.clone(),
            far: link.far.as_ref().map(crate::EndSummary::place),
            ..Self::default()
        }
    }
}

impl Decision<'_, '_> {
    /// What is at fault, where that is more than the link or part that showed it.
    pub(super) fn subject_of(&self, fault: &Finding) -> Option<String> {
        let own = self.fabric.runbooks.rules.get(&fault.rule)?.subject.as_ref().map(|subject| {
            subject.fill(|blank| match blank {
                "port" => Some(fault.seen_at.to_string()),
                figure => fault.figures.get(figure).cloned(),
            })
        });
        own.or_else(|| {
            let suspect = self.fleet?.leading_suspect(fault.rule)?;
            let shared = suspect.shared.as_ref().filter(|_| fault.part.is_none())?;
            let kind = shared.kind.to_string().replace('-', " ");
            Some(format!("{} links of {kind} {}", suspect.links.len(), shared.name))
        })
    }

    pub(super) fn location_of(&self, finding: &Finding) -> Location {
        let (link, part) = (&finding.link, finding.part.clone());
        let location = rail_location(finding, self.fabric.topology).unwrap_or_else(|| {
            if self.fabric.link(link).is_some() {
                Location { part, ..self.location(Some(link)) }
            } else {
                let device = Some(link.device.clone()).filter(|device| !device.is_empty());
                Location { device, part, ..Location::default() }
            }
        });
        let effects = self.findings.iter().filter(|it| it.explained_by == Some(finding.rule));
        let blaming = std::iter::once(finding).chain(effects).find(|it| !it.ranks.is_empty());
        Location { ranks: blaming.map(|it| it.ranks.clone()).unwrap_or_default(), ..location }
    }

    /// The link meant; else the only link; else just the device.
    pub(super) fn location(&self, near: Option<&Place>) -> Location {
        let question = &self.fabric.evidence.question;
        let only_link = || self.subjects().next().filter(|_| self.subjects().count() == 1);
        let link =
            self.links.iter().find(|link| Some(&link.near.place()) == near).or_else(only_link);
        let first_device = || {
            self.subjects()
                .next()
                .map(|link| &*link.near.device)
                .or(self.hosts.first().map(Host::name))
                .map(str::to_owned)
        };
        let device =
            || question.host.clone().or_else(|| question.switch.clone()).or_else(first_device);
        link.map_or_else(|| Location { device: device(), ..Location::default() }, Location::of_link)
    }
}

/// The finding is about its host, where a retest counts the rails. The verdict names the rail.
fn rail_location(finding: &Finding, topology: &Topology<'_>) -> Option<Location> {
    let host =
        topology.device(&finding.link.device).filter(|_| finding.rule == RuleId::RailMissing)?;
    let rail = host.roll.as_ref()?.missing.first()?;
    let part = match (&rail.name, &rail.witness) {
        (Some(name), _) => Some(part(ComponentKind::Nic, name, rail.pci.as_ref())),
        (None, ExpectedBy::Gpu { name, pci, .. }) => {
            Some(part(ComponentKind::Gpu, name, pci.as_ref()))
        }
        (None, _) => None,
    };
    Some(Location {
        device: Some(host.name.clone()),
        port: rail.name.clone(),
        part,
        ..Location::default()
    })
}
