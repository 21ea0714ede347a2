//! The devices that an investigation logs in to, and the ports wanted on each.

use diagnose::topology::{FunctionKind, Irrelevance, KnownFrom, Link, LinkRole, Port, Topology};
use evidence::{Evidence, Place, SafeName, UnsafeName, Via, short_name};
use runbooks::{Read, Role};
use transport::{Address, Container, Endpoint, Lent};

pub struct Target<'a> {
    pub device: String,
    pub expected: Role,
    pub depth: Depth,
    /// Only LLDP vouches for the name.
    learnt: bool,
    announced_address: Option<String>,
    pub ports: Vec<WantedPort<'a>>,
}

pub struct WantedPort<'a> {
    pub name: String,
    /// None until the device has told of a port by this name.
    pub port: Option<&'a Port<'a>>,
    /// The near end of the link that it belongs to. None for a port that may yet prove unused.
    pub link: Option<Place>,
    pub depth: Depth,
    /// It faces another switch.
    pub is_uplink: bool,
    /// For a function on the link's wire, the few reads that it gets.
    pub only: Option<&'static [&'static str]>,
}

/// A read that only the adapter of a port in switchdev mode gets.
const ADAPTER_COUNTERS: &str = "adapter-counters";

/// How much is read of a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// What a sweep reads of every device.
    Wide,
    /// That, and what shows congestion.
    Bystander,
    Full,
}

impl Depth {
    /// For a host's ports, and for all that is about no one port.
    pub fn on_device(device: &str, evidence: &Evidence) -> Self {
        let Some(survey) = evidence.survey().filter(|_| evidence.is_read_in_brief()) else {
            return Self::Full;
        };
        let is_suspect = survey.suspects.iter().any(|suspect| suspect.device == device);
        if is_suspect && evidence.question.via != Some(Via::Files) {
            Self::Full
        } else {
            Self::Wide
        }
    }

    /// For the ends of a link that are a switch's.
    pub fn on_link(
        link: &Link,
        switch: &str,
        topology: &Topology<'_>,
        evidence: &Evidence,
    ) -> Self {
        let is_followed = topology.followed.iter().any(|followed| followed == switch);
        let is_meant = match evidence.survey().filter(|_| evidence.is_read_in_brief()) {
            Some(survey) => survey.suspects.contains(&topology.place(link.near)),
            None => link.part == LinkRole::Subject,
        };
        if is_meant || (link.part == LinkRole::Path && link.joins_switches(topology)) {
            Self::Full
        } else if is_followed {
            Self::Bystander
        } else {
            Self::Wide
        }
    }
}

impl WantedPort<'_> {
    pub fn whole_device(depth: Depth) -> Self {
        Self { name: String::new(), port: None, link: None, depth, is_uplink: false, only: None }
    }

    pub fn takes(&self, read: &Read) -> bool {
        self.only.map_or(read.id != ADAPTER_COUNTERS, |only| only.contains(&read.id.as_str()))
    }
}

pub fn targets<'a>(topology: &'a Topology<'a>, evidence: &Evidence) -> Vec<Target<'a>> {
    let question = &evidence.question;
    let mut targets = Targets(Vec::new());
    for host in evidence.named_hosts() {
        targets.get(host, Role::Host);
    }
    if let Some(switch) = &question.switch {
        targets.get(switch, Role::Switch);
    }
    for link in topology.links.iter().filter(|link| topology.device_of(link.near).guid.is_none()) {
        let near = topology.place(link.near);
        let wanted = |place: &Place, port, role| WantedPort {
            name: place.port.clone(),
            port,
            link: Some(near.clone()),
            depth: match role {
                Role::Host => Depth::on_device(&place.device, evidence),
                Role::Switch => Depth::on_link(link, &place.device, topology, evidence),
            },
            is_uplink: link.joins_switches(topology),
            only: None,
        };
        let role = topology.device_of(link.near).role;
        targets.get(&near.device, role).ports.push(wanted(
            &near,
            Some(topology.port(link.near)),
            role,
        ));
        for function in topology.functions_of(link.near) {
            let (place, port) = (topology.place(function.port), topology.port(function.port));
            let only: &[&str] = match function.kind {
                FunctionKind::Adapter => &[ADAPTER_COUNTERS],
                // In a container, only the virtual function has a netdev to ask.
                _ if topology.port(link.near).interface.is_none() => {
                    &["rdma-counters", "port-counters"]
                }
                _ => &["rdma-counters"],
            };
            let function = WantedPort { only: Some(only), ..wanted(&place, Some(port), role) };
            targets.get(&near.device, role).ports.push(function);
        }
        // Nobody's host is logged in to because a switch has seen it.
        let is_read = match link.part {
            LinkRole::Subject if role == Role::Host || !evidence.coverage.is_brief() => true,
            LinkRole::Subject | LinkRole::Path => link.joins_switches(topology),
            // On a followed switch, congestion may sit at any port.
            LinkRole::Control | LinkRole::Baseline => {
                link.far.as_ref().is_some_and(|far| topology.followed.contains(&far.place.device))
            }
        };
        let Some(far) = link.far.as_ref().filter(|_| is_read) else { continue };
        // An InfiniBand switch is read from the host, unless the operator names it.
        if topology.port(link.near).is_infiniband() && far.known_from != KnownFrom::Operator {
            continue;
        }
        let is_new = !targets.0.iter().any(|target| target.device == far.place.device);
        let target = targets.get(&far.place.device, Role::Switch);
        if is_new
            && far.known_from == KnownFrom::Lldp
            && evidence
                .inventory
                .login(&far.place.device)
                .is_none_or(|(_, it)| it.is_only_a_position())
        {
            (target.learnt, target.announced_address) = (true, far.address.clone());
        }
        target.ports.push(wanted(&far.place, far.port.map(|id| topology.port(id)), Role::Switch));
    }
    if let (Some(switch), Some(port)) = (&question.switch, &question.switch_port) {
        let named = Place { device: switch.clone(), port: port.clone() };
        let target = targets.get(switch, Role::Switch);
        if topology.find(&named).is_none()
            && !target.ports.iter().any(|wanted| wanted.name == *port)
        {
            target.ports.push(WantedPort {
                name: port.clone(),
                link: Some(named),
                ..WantedPort::whole_device(Depth::Full)
            });
        }
    }
    // Only its module and its old traffic tell a dead rail from a spare port.
    for unused in topology.left_out.iter().filter(|left_out| left_out.reason == Irrelevance::Unused)
    {
        let port = topology.find(&unused.place).map(|id| topology.port(id));
        let depth = Depth::on_device(&unused.place.device, evidence);
        let wanted =
            WantedPort { name: unused.place.port.clone(), port, ..WantedPort::whole_device(depth) };
        targets.get(&unused.place.device, Role::Host).ports.push(wanted);
    }
    for target in targets.0.iter_mut().filter(|_| evidence.is_read_in_brief()) {
        target.depth = match target.expected {
            Role::Host => Depth::on_device(&target.device, evidence),
            Role::Switch => Depth::Wide,
        };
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
                depth: Depth::Full,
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
    pub fn endpoints(&self, evidence: &Evidence) -> Result<Vec<Endpoint>, UnsafeName> {
        let question = &evidence.question;
        if question.local && question.host.as_ref().or(question.swept.first()) == Some(&self.device)
        {
            return Ok(vec![Endpoint::Local]);
        }
        SafeName::new(&self.device)?;
        let job = question.symptom.job.clone().filter(|_| question.via == Some(Via::Slurm));
        if let Some(job) = job.filter(|_| self.expected == Role::Host) {
            return Ok(vec![Endpoint::Slurm { job, node: self.device.clone() }]);
        }
        if question.via == Some(Via::Kubernetes) && self.expected == Role::Host {
            let lent = question.symptom.pods_on(&self.device).flat_map(|pod| {
                let (namespace, name) = (pod.namespace.clone(), pod.container.clone());
                let to = Container { namespace, pod: pod.name.clone(), name, root: None };
                pod.rdma_devices.iter().map(move |rdma| Lent { rdma: rdma.clone(), to: to.clone() })
            });
            return Ok(vec![Endpoint::Kubernetes {
                node: self.device.clone(),
                lent: lent.collect(),
            }]);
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
        Ok(names.into_iter().map(address).map(Endpoint::Ssh).collect())
    }
}
