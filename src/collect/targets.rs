//! The devices that an investigation logs in to, and the ports wanted on each.

use crate::evidence::{Evidence, Place};
use crate::names::{SafeName, UnsafeName, short_name};
use crate::runbook::Role;
use crate::topology::{Irrelevance, KnownFrom, Part, Port, Topology};
use crate::transport::Address;

pub(super) struct Target<'a> {
    pub device: String,
    pub expected: Role,
    /// Only LLDP vouches for the name.
    learnt: bool,
    announced_address: Option<String>,
    pub ports: Vec<WantedPort<'a>>,
}

pub(super) struct WantedPort<'a> {
    pub name: String,
    /// None until the device has told of a port by this name.
    pub port: Option<&'a Port<'a>>,
    /// The near end of the link that it belongs to. None for a port that may yet prove unused.
    pub link: Option<Place>,
}

pub(super) fn targets<'a>(topology: &'a Topology<'a>, evidence: &Evidence) -> Vec<Target<'a>> {
    let question = &evidence.question;
    let mut targets = Targets(Vec::new());
    for host in question.hosts().chain(&question.baseline_hosts) {
        targets.get(host, Role::Host);
    }
    if let Some(switch) = &question.switch {
        targets.get(switch, Role::Switch);
    }
    for link in topology.links.iter().filter(|link| topology.device_of(link.near).guid.is_none()) {
        let near = topology.place(link.near);
        let wanted =
            |name: &str, port| WantedPort { name: name.to_owned(), port, link: Some(near.clone()) };
        let role = topology.device_of(link.near).role;
        targets
            .get(&near.device, role)
            .ports
            .push(wanted(&near.port, Some(topology.port(link.near))));
        let Some(far) = link.far.as_ref().filter(|_| link.part == Part::Subject) else { continue };
        // An InfiniBand switch is read from the host, unless the operator names it.
        if topology.port(link.near).is_infiniband() && far.known_from != KnownFrom::Operator {
            continue;
        }
        let is_new = !targets.0.iter().any(|target| target.device == far.place.device);
        let target = targets.get(&far.place.device, Role::Switch);
        if is_new
            && far.known_from == KnownFrom::Lldp
            && evidence.inventory.login(&far.place.device).is_none()
        {
            (target.learnt, target.announced_address) = (true, far.address.clone());
        }
        target.ports.push(wanted(&far.place.port, far.port.map(|id| topology.port(id))));
    }
    if let (Some(switch), Some(port)) = (&question.switch, &question.switch_port) {
        let named = Place { device: switch.clone(), port: port.clone() };
        let target = targets.get(switch, Role::Switch);
        if topology.find(&named).is_none()
            && !target.ports.iter().any(|wanted| wanted.name == *port)
        {
            target.ports.push(WantedPort { name: port.clone(), port: None, link: Some(named) });
        }
    }
    // Only its module and its old traffic tell a dead rail from a spare port.
    for unused in topology.left_out.iter().filter(|left_out| left_out.reason == Irrelevance::Unused)
    {
        let port = topology.find(&unused.place).map(|id| topology.port(id));
        let wanted = WantedPort { name: unused.place.port.clone(), port, link: None };
        targets.get(&unused.place.device, Role::Host).ports.push(wanted);
    }
    targets.0
}

struct Targets<'a>(Vec<Target<'a>>);

impl<'a> Targets<'a> {
    fn get(&mut self, device: &str, expected: Role) -> &mut Target<'a> {
        let known = self.0.iter().position(|target| target.device == device);
        let position = known.unwrap_or_else(|| {
            let device = device.to_owned();
            self.0.push(Target {
                device,
                expected,
                learnt: false,
                announced_address: None,
                ports: Vec::new(),
            });
            self.0.len() - 1
        });
        &mut self.0[position]
    }
}

impl Target<'_> {
    pub fn addresses(&self, evidence: &Evidence) -> Result<Vec<Address>, UnsafeName> {
        let question = &evidence.question;
        let local = question.local && question.host.as_ref() == Some(&self.device);
        if !local {
            SafeName::new(&self.device)?;
        }
        // LLDP must not choose the account.
        if self.learnt && self.device.contains('@') {
            return Err(UnsafeName(self.device.clone()));
        }
        let login = evidence
            .inventory
            .login(&self.device)
            .map(|(_, login)| login.clone())
            .unwrap_or_default();
        let address = |name: &str| Address {
            name: name.to_owned(),
            hostname: login.address.clone(),
            user: login.user.clone(),
            port: login.port,
            identity_file: login.identity_file.clone(),
            local,
            learnt: self.learnt,
            allow_password: self.expected == Role::Switch,
        };
        let mut names = vec![self.device.as_str()];
        if self.learnt {
            names.push(short_name(&self.device));
            names.extend(
                self.announced_address
                    .as_deref()
                    .filter(|address| address.parse::<std::net::IpAddr>().is_ok()),
            );
            names.dedup();
        }
        Ok(names.into_iter().map(address).collect())
    }
}
