//! Prints the model as the real tools would: a folder a platform, a file a tool.

mod cumulus;
mod eos;
mod files;
mod junos;
mod linux;
mod nxos;
mod shell;
mod sonic;
mod switch;
mod units;

use std::time::Duration;

use crate::model::{Device, Fabric, Kind, Link, Physics, Since, TestFlow, Tester, Totals};
use crate::scenario::{Damage, Down, EventKind, Platform, Sudo, Switch};

/// How long a hung tool takes: longer than any deadline.
const HANG: Duration = Duration::from_hours(1);

/// What a command printed, and how long it would have taken.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Answer {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
    pub latency: Duration,
    #[serde(skip)]
    pub(crate) effect: Option<Effect>,
}

impl Answer {
    fn success(stdout: String) -> Self {
        Self { stdout, ..Self::default() }
    }

    pub(crate) fn failure(status: i32, message: &str) -> Self {
        Self { stderr: format!("{message}\n"), status, ..Self::default() }
    }

    fn lines(lines: impl IntoIterator<Item = String>) -> Self {
        Self::success(lines.into_iter().map(|line| line + "\n").collect())
    }
}

/// What a command that is not a read does to its device.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Effect {
    /// On one link, or on all of the device's.
    Event(EventKind, Option<usize>),
    /// Accepted and reported, but not simulated.
    Setting,
    /// A server of perftest starts, at this address and port.
    Listens(Box<(String, String)>, Tester),
    Sends(Box<TestFlow>),
}

/// A device at one moment, as a tool sees it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Call<'a> {
    pub fabric: &'a Fabric,
    pub device: &'a Device,
    pub now: f64,
    pub root: bool,
}

impl<'a> Call<'a> {
    fn ports(&self) -> impl Iterator<Item = PortView<'a>> + use<'a> {
        self.slots().filter(PortView::is_seen)
    }

    /// With the NICs that are gone, or that the login cannot see.
    fn slots(&self) -> impl Iterator<Item = PortView<'a>> + use<'a> {
        let call = *self;
        let view =
            move |link| PortView { call, link, physics: call.fabric.physics(link, call.now) };
        self.fabric.links_of(self.device).map(view)
    }

    fn uptime_s(&self) -> f64 {
        self.fabric.uptime_s(self.device, self.now)
    }

    /// A change that needs root.
    fn change(&self, effect: Effect, refusal: &str) -> Answer {
        if self.root {
            Answer { effect: Some(effect), ..Answer::default() }
        } else {
            Answer::failure(1, refusal)
        }
    }
}

/// This device's end of a link.
#[derive(Debug, Clone, Copy)]
struct PortView<'a> {
    call: Call<'a>,
    link: &'a Link,
    physics: &'a Physics,
}

impl PortView<'_> {
    fn down(&self) -> Option<Down> {
        self.call.fabric.down(self.link, self.call.now)
    }

    fn is_up(&self) -> bool {
        self.down().is_none()
    }

    fn totals(&self, since: Since) -> Totals {
        self.call.fabric.totals(self.link, self.call.device, since, self.call.now)
    }

    /// The kernel counts the time before the first link-up as one.
    fn carrier_downs(&self) -> u64 {
        self.totals(Since::Boot).flaps.saturating_add(1)
    }
}

type Tool = fn(&Call, &[&str]) -> Answer;

/// None for a Linux host.
fn platform(device: &Device) -> Option<Platform> {
    match &device.kind {
        Kind::Host(host) => host.acts_as,
        Kind::Switch(switch) => Some(switch.platform),
    }
}

/// The switch's own CLI, where a login gets that and no shell. It takes the whole line as words.
fn cli(device: &Device) -> Option<Tool> {
    match platform(device)? {
        Platform::Junos if !device.system().root => Some(junos::cli),
        Platform::Eos => Some(eos::cli),
        Platform::Nxos => Some(nxos::cli),
        Platform::Cumulus | Platform::Sonic | Platform::Junos => None,
    }
}

pub(crate) fn has_shell(device: &Device) -> bool {
    cli(device).is_none()
}

fn toolbox(device: &Device) -> impl Iterator<Item = &'static (&'static str, Tool)> {
    let own = match platform(device) {
        None => linux::TOOLS,
        Some(Platform::Cumulus) => cumulus::TOOLS,
        Some(Platform::Sonic) => sonic::TOOLS,
        Some(Platform::Junos) => junos::TOOLS,
        Some(Platform::Eos | Platform::Nxos) => &[],
    };
    let system = device.system();
    own.iter().chain(shell::TOOLS).filter(move |(name, _)| {
        let no_sudo = *name == "sudo" && system.sudo == Sudo::Absent;
        !no_sudo && !system.missing.iter().any(|missing| missing == name)
    })
}

/// What a switch says of itself over LLDP.
fn description(switch: &Switch) -> String {
    match switch.platform {
        Platform::Cumulus => cumulus::description(switch),
        Platform::Sonic => sonic::DESCRIPTION.to_owned(),
        Platform::Junos => junos::DESCRIPTION.to_owned(),
        Platform::Eos => eos::DESCRIPTION.to_owned(),
        Platform::Nxos => nxos::DESCRIPTION.to_owned(),
    }
}

/// The names of the tools that the device has.
pub(crate) fn tools(device: &Device) -> impl Iterator<Item = &'static str> {
    toolbox(device).map(|(name, _)| *name)
}

/// Whether a client sends this once in each snapshot, and at no other time.
pub(crate) fn reads_counters(argv: &[&str]) -> bool {
    let platforms = [
        shell::reads_counters,
        linux::reads_counters,
        cumulus::reads_counters,
        sonic::reads_counters,
        junos::reads_counters,
        eos::reads_counters,
        nxos::reads_counters,
    ];
    platforms.iter().any(|reads_counters| reads_counters(argv))
}

fn starts(argv: &[&str], start: &str) -> bool {
    argv.starts_with(&start.split_whitespace().collect::<Vec<_>>())
}

pub(crate) fn run(call: &Call, argv: &[&str]) -> Answer {
    let Some((&name, rest)) = argv.split_first() else { return Answer::default() };
    let installed = || Some((toolbox(call.device).find(|(tool, _)| *tool == name)?.1, rest));
    let Some((tool, words)) = cli(call.device).map(|cli| (cli, argv)).or_else(installed) else {
        return Answer::failure(127, &format!("sh: 1: {name}: not found"));
    };
    let system = call.device.system();
    if system.hangs.iter().any(|start| starts(argv, start)) {
        return Answer { status: 1, latency: HANG, ..Answer::default() };
    }
    let mut answer = tool(call, words);
    if let Some((_, damage)) = system.damaged.iter().find(|(start, _)| starts(argv, start)) {
        answer.stdout = damaged(&answer.stdout, *damage);
    }
    let seconds = system.latency_s.get(name).copied().unwrap_or(0.0);
    answer.latency =
        answer.latency.saturating_add(Duration::try_from_secs_f64(seconds).unwrap_or_default());
    answer
}

fn damaged(output: &str, damage: Damage) -> String {
    let half: String = output.chars().take(output.len() / 2).collect();
    match damage {
        Damage::Truncated => half,
        Damage::Paged => {
            format!("{}\n --More-- ", half.rsplit_once('\n').map_or(&*half, |it| it.0))
        }
        Damage::Unknown => "Telemetry report, revision 9\nall counters nominal: 0 0 0\n".to_owned(),
    }
}
