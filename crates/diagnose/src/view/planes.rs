//! Groups the hosts' ports into planes, and weighs each plane against the others.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Gbps, Share};
use evidence::{Place, SurveyedPort, device_key};
use runbooks::{Hypothesis, LimitName, Role};

use crate::Severity;
use crate::topology::LinkRole;
use crate::view::outcome::Outcome;
use crate::view::subject::{Fabric, MeasuredLink, Subject};

/// Planes that carry within this share of one another keep step.
const IN_STEP: f64 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub struct Plane {
    pub name: String,
    pub ports: Vec<String>,
    pub links: usize,
    pub down: usize,
    pub with_errors: Option<usize>,
    pub capacity_gbps: Gbps,
    pub full_capacity_gbps: Gbps,
    pub carried_gbps: Option<Gbps>,
    pub state: PlaneState,
    pub members: Vec<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PlaneState {
    Healthy,
    Slow,
    Failed,
}

type PlaneLink<'p> = (Place, &'p SurveyedPort);

/// Empty unless there are two planes of two links or more. Short of a sweep, a followed path or
/// the inventory, nothing says which ports belong together.
pub(crate) fn of<'a>(fabric: &'a Fabric<'a>) -> Vec<Plane> {
    if let Some(survey) = fabric.evidence.survey() {
        let members = survey.host_ports().map(|(host, port)| (host.place(port), port));
        let switches = survey.devices.iter().filter(|device| device.role == Role::Switch);
        let cables =
            switches.flat_map(|switch| switch.ports.iter().map(|port| (&switch.name, &port.far)));
        let signs = survey.hosts().flat_map(|host| &host.signs);
        let faults = signs.filter(|it| {
            it.severity == Severity::Fault && it.hypothesis == Hypothesis::SignalIntegrity
        });
        let cables = cables.filter_map(|(switch, far)| Some([switch, &far.as_ref()?.device]));
        return weigh(
            members.collect(),
            cables,
            Some(&faults.map(|sign| &sign.link).collect()),
            fabric,
        );
    }
    let (rails, hops): (Vec<_>, Vec<_>) = fabric
        .links
        .iter()
        .filter(|link| link.link.part != LinkRole::Baseline)
        .partition(|link| link.near.is_host());
    if fabric.topology.followed.is_empty()
        && rails.iter().all(|link| link.link.expected.plane.is_none())
    {
        return Vec::new();
    }
    let ports: Vec<_> = rails.iter().map(|it| it.near_side(fabric).traffic_in_brief()).collect();
    let members = rails.iter().map(|link| link.near.place.clone()).zip(&ports);
    let cables = hops
        .iter()
        .filter_map(|link| Some([&link.near.place.device, &link.link.far.as_ref()?.place.device]));
    weigh(members.collect(), cables, None, fabric)
}

fn weigh<'c>(
    members: Vec<PlaneLink<'_>>,
    cables: impl Iterator<Item = [&'c String; 2]>,
    with_errors: Option<&BTreeSet<&Place>>,
    fabric: &Fabric<'_>,
) -> Vec<Plane> {
    let groups = group(members, cables);
    if groups.len() < 2 || groups.values().any(|members| members.len() < 2) {
        return Vec::new();
    }
    let limit = |name| fabric.limit_value(name).unwrap_or(0.0);
    let speed = |port: &SurveyedPort| {
        port.speed_gbps.filter(|_| port.up != Some(false)).map_or(0.0, |it| it.0)
    };
    let plane = |(name, members): (&String, &Vec<PlaneLink<'_>>)| {
        let ports = || members.iter().map(|(_, port)| *port);
        let own_models: BTreeSet<_> = ports().map(|port| &port.model).collect();
        let alike = groups.values().flatten().filter(|(_, port)| own_models.contains(&port.model));
        let fastest = alike.map(|(_, port)| speed(port)).fold(0.0, f64::max);
        let unpaused =
            |port: &SurveyedPort| speed(port) * (1.0 - port.paused.map_or(0.0, |share| share.0));
        let (capacity, full) = (ports().map(unpaused).sum::<f64>(), fastest * members.len() as f64);
        let down = ports().filter(|port| port.up == Some(false)).count();
        let carried =
            ports().filter_map(|port| Some(port.load()?.0 * speed(port))).reduce(|a, b| a + b);
        let is_planned = ports().any(|port| port.plane.is_some());
        Plane {
            name: name.clone(),
            ports: Vec::from_iter(ports().map(|port| port.port.clone()).collect::<BTreeSet<_>>()),
            links: members.len(),
            down,
            with_errors: with_errors
                .map(|links| members.iter().filter(|(link, _)| links.contains(link)).count()),
            capacity_gbps: Gbps(capacity),
            full_capacity_gbps: Gbps(full),
            carried_gbps: carried.map(Gbps),
            state: match down {
                2.. if down * 2 > members.len() => PlaneState::Failed,
                // One dead link is that link's fault, however small the plane.
                0 | 2.. if capacity < full * limit(LimitName::PlaneCapacityShare) => {
                    PlaneState::Slow
                }
                _ => PlaneState::Healthy,
            },
            members: members.iter().filter(|_| is_planned).map(|(link, _)| link.clone()).collect(),
        }
    };
    groups.iter().map(plane).collect()
}

/// By the inventory; else the rails that switches join; else, in one fabric, each rail.
fn group<'p, 'c>(
    members: Vec<PlaneLink<'p>>,
    cables: impl Iterator<Item = [&'c String; 2]>,
) -> BTreeMap<String, Vec<PlaneLink<'p>>> {
    let mut groups: BTreeMap<String, Vec<PlaneLink<'p>>> = BTreeMap::new();
    if members.iter().any(|(_, port)| port.plane.is_some()) {
        for member in members {
            if let Some(plane) = &member.1.plane {
                groups.entry(format!("plane {plane}")).or_default().push(member);
            }
        }
        return groups;
    }
    let mut islands = JoinedNames::default();
    let hosts: BTreeSet<String> =
        members.iter().map(|(link, _)| device_key(&link.device)).collect();
    let ends: Vec<[String; 2]> = cables.map(|ends| ends.map(|device| device_key(device))).collect();
    let switches: BTreeSet<&String> = ends.iter().map(|[switch, _]| switch).collect();
    for [near, far] in ends.iter().filter(|[_, far]| switches.contains(far) && !hosts.contains(far))
    {
        islands.join(near, far);
    }
    // A down port has no neighbour, so a rail's name stands for all its hosts.
    let rail = |link: &Place| format!("rail {}", link.port);
    for (link, port) in &members {
        if let Some(far) = &port.far {
            islands.join(&rail(link), &device_key(&far.device));
        }
    }
    let mut rails: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (link, _) in &members {
        rails.entry(islands.of(&rail(link))).or_default().insert(&link.port);
    }
    let name = |link: &Place| match rails.get(&islands.of(&rail(link))).filter(|_| rails.len() > 1)
    {
        Some(ports) => {
            format!("the plane of {}", ports.iter().copied().collect::<Vec<_>>().join(" and "))
        }
        None => rail(link),
    };
    for member in &members {
        groups.entry(name(&member.0)).or_default().push(member.clone());
    }
    groups
}

/// Sets of names that have been joined, each known by one of them.
#[derive(Default)]
struct JoinedNames(BTreeMap<String, String>);

impl JoinedNames {
    fn of(&self, name: &str) -> String {
        std::iter::successors(Some(name), |at| self.0.get(*at).map(String::as_str))
            .last()
            .unwrap_or(name)
            .to_owned()
    }

    fn join(&mut self, kept: &str, other: &str) {
        let (kept, other) = (self.of(kept), self.of(other));
        if kept != other {
            self.0.insert(other, kept);
        }
    }
}

impl Plane {
    /// Whether the link with this near end, a host's, is in the plane.
    pub fn holds(&self, link: &Place) -> bool {
        if self.members.is_empty() {
            self.ports.contains(&link.port)
        } else {
            self.members.contains(link)
        }
    }

    pub fn is_healthy(&self) -> bool {
        self.state == PlaneState::Healthy
    }

    pub fn load(&self) -> Option<Share> {
        Some(Share(self.carried_gbps?.0 / self.full_capacity_gbps.0))
            .filter(|load| load.0.is_finite())
    }
}

impl<'a> Subject<'a> {
    pub fn plane(self) -> Option<&'a Plane> {
        self.fabric.planes.iter().find(|plane| self.end.is_host() && plane.holds(&self.end.place))
    }

    /// Whether this is the plane's first judged link of those that are `meant`.
    pub fn is_first_of(self, plane: &Plane, meant: impl Fn(&MeasuredLink<'_>) -> bool) -> bool {
        let mut links = self.fabric.links.iter().filter(|link| link.link.part == LinkRole::Subject);
        let first =
            links.find(|link| link.near.is_host() && plane.holds(&link.near.place) && meant(link));
        first.is_some_and(|first| std::ptr::eq(first, self.link))
    }

    /// Fills `{plane}`, the capacity that is `{left}`, and the `{effect}` on the other planes.
    pub fn about_plane(self, plane: &Plane, outcome: Outcome) -> Outcome {
        let planes = &self.fabric.planes;
        let sum = |of: fn(&Plane) -> f64| planes.iter().map(of).sum::<f64>();
        let left = Share(sum(|it| it.capacity_gbps.0) / sum(|it| it.full_capacity_gbps.0));
        let healthy = planes.iter().filter(|it| it.is_healthy());
        let others = healthy.filter_map(Plane::load).max_by(|a, b| a.0.total_cmp(&b.0));
        let own = plane.load().unwrap_or(Share(0.0));
        let is_at_its_limit = plane.carried_gbps.is_some_and(|carried| {
            self.reaches(Some(Share(carried.0 / plane.capacity_gbps.0)), LimitName::SustainedLoad)
        });
        let key = match others {
            None => "fabric.plane-effect-unknown",
            others if !self.reaches(others, LimitName::Load) => "fabric.plane-effect-idle",
            Some(others) if is_at_its_limit && others.0 <= own.0 * (1.0 + IN_STEP) => {
                "fabric.plane-effect-drags"
            }
            Some(_) => "fabric.plane-effect-proportional",
        };
        let effect =
            self.fabric.runbooks.say(key, &[("others", &others.unwrap_or(own)), ("own", &own)]);
        outcome.with("plane", &plane.name).with("left", left).with("effect", effect)
    }
}
