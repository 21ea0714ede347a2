//! A running scenario that answers command lines, with no process, socket or clock.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::model::{Device, End, Fabric, Kind, Link};
use crate::render::{self, Answer, Call, Effect};
use crate::scenario::{EventKind, Host, Platform, Scenario};

/// What a link's faults cost over a window: the truth against which a verdict is scored.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Harm {
    /// The share of offered traffic that did not arrive, in the worse direction, against what
    /// the mended link would be offered.
    pub lost_goodput: f64,
    pub down_share: f64,
}

#[derive(Debug)]
pub struct World {
    pub(crate) fabric: Fabric,
    /// Events that wait for a device's second counter read, with their device and link.
    waiting: Vec<(EventKind, usize, Option<usize>)>,
    counter_reads: HashSet<(usize, Vec<String>)>,
    last_counter_read_s: Vec<f64>,
    changes: Vec<String>,
}

impl World {
    /// Fails if names clash, or an event names a device or port that the scenario lacks.
    pub fn new(mut scenario: Scenario) -> Result<Self> {
        ensure!(
            scenario.hosts.iter().all(|host| host.acts_as != Some(Platform::Cumulus)),
            "a host cannot act as Cumulus Linux; make that end the switch"
        );
        scenario.name_switch_ports();
        let fabric = Fabric::new(&scenario);
        let mut names = HashSet::new();
        for device in &fabric.devices {
            ensure!(
                names.insert(device.name()),
                "two devices are named {}; rename one",
                device.name()
            );
        }
        let mut world = Self {
            last_counter_read_s: vec![0.0; fabric.devices.len()],
            fabric,
            waiting: Vec::new(),
            counter_reads: HashSet::new(),
            changes: Vec::new(),
        };
        for event in scenario.events {
            let device = match &event.device {
                Some(name) => world.device(name)?,
                None => world.fabric.devices.first().context("an event needs a device")?,
            };
            let link =
                event.port.map(|port| world.link(device, &port).map(|link| link.id)).transpose()?;
            let device = device.id;
            match event.at_s {
                Some(at) => world.fabric.happen(at, event.kind, device, link),
                None => world.waiting.push((event.kind, device, link)),
            }
        }
        Ok(world)
    }

    /// Runs one simple command on a device, `elapsed` after the start. Counters are those of that
    /// moment. A device that the scenario lacks answers as `ssh` does, with status 255.
    pub fn answer(&mut self, device: &str, command_line: &str, elapsed: Duration) -> Answer {
        let words = if self.device(device).is_ok_and(|device| !render::has_shell(device)) {
            Some(command_line.split_whitespace().map(str::to_owned).collect())
        } else {
            shlex::split(command_line)
        };
        match words {
            Some(argv) => self.run(device, &argv, elapsed),
            None => Answer::failure(2, "sh: 1: Syntax error: Unterminated quoted string"),
        }
    }

    pub(crate) fn run(&mut self, name: &str, argv: &[String], elapsed: Duration) -> Answer {
        let Ok(id) = self.device(name).map(|device| device.id) else {
            return Answer::failure(255, &format!("ssh: Could not resolve hostname {name}"));
        };
        let now = elapsed.as_secs_f64();
        let words: Vec<&str> = argv.iter().map(String::as_str).collect();
        if !self.waiting.is_empty() && render::reads_counters(&words) {
            self.note_counter_read(id, argv, now);
        }
        let device = &self.fabric.devices[id];
        let call = Call { fabric: &self.fabric, device, now, root: device.system().root };
        let mut answer = render::run(&call, &words);
        match answer.effect.take() {
            Some(Effect::Listens(place, server)) => {
                _ = self.fabric.listening.insert(*place, server)
            }
            Some(Effect::Sends(flow)) => self.fabric.carry(now, *flow),
            Some(change) => {
                self.changes.push(format!("{name}: {}", argv.join(" ")));
                if let Effect::Event(kind, link) = change {
                    self.fabric.happen(now, kind, id, link);
                }
            }
            None => {}
        }
        answer
    }

    /// A repeated read opens the second snapshot; waiting events are dated halfway back to the first.
    fn note_counter_read(&mut self, device: usize, argv: &[String], now: f64) {
        let last = std::mem::replace(&mut self.last_counter_read_s[device], now);
        if !self.counter_reads.insert((device, argv.to_vec())) {
            for (kind, _, link) in self.waiting.extract_if(.., |(_, on, _)| *on == device) {
                self.fabric.happen(last.midpoint(now), kind, device, link);
            }
        }
    }

    /// What the device's `/proc/uptime` says.
    pub fn uptime(&self, device: &str, elapsed: Duration) -> Option<Duration> {
        let seconds = self.fabric.uptime_s(self.device(device).ok()?, elapsed.as_secs_f64());
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// Ends every fault. Counters keep their totals.
    pub fn mend(&mut self, elapsed: Duration) {
        self.fabric.mend(elapsed.as_secs_f64());
    }

    /// Clears the port counters of every device.
    pub fn clear_counters(&mut self, elapsed: Duration) {
        for device in 0..self.fabric.devices.len() {
            self.fabric.happen(elapsed.as_secs_f64(), EventKind::Clear, device, None);
        }
    }

    pub fn flap(&mut self, device: &str, port: &str, elapsed: Duration) -> Result<()> {
        let device = self.device(device)?;
        let (device, link) = (device.id, self.link(device, port)?.id);
        self.fabric.happen(elapsed.as_secs_f64(), EventKind::Flap, device, Some(link));
        Ok(())
    }

    /// The commands received that would have changed a real device.
    pub fn changes(&self) -> &[String] {
        &self.changes
    }

    /// The harm on one port's link in the first `window` of the scenario, before any mending.
    pub fn harm(&self, device: &str, port: &str, window: Duration) -> Result<Harm> {
        let link = self.link(self.device(device)?, port)?;
        let (faulty, sound) = link.before_and_after();
        let window = window.as_secs_f64().max(f64::MIN_POSITIVE);
        let up =
            f64::from(faulty.down.is_none()) * self.fabric.seconds_up(link, 0.0, window) / window;
        let lost = |end| {
            let traffic = &faulty.towards(end).traffic;
            let arrived = traffic.goodput * up * f64::from(faulty.speed_gbps);
            let wanted = traffic.offered * f64::from(sound.speed_gbps);
            if wanted > 0.0 { 1.0 - arrived / wanted } else { 0.0 }
        };
        Ok(Harm {
            lost_goodput: lost(End::Nic).max(lost(End::Switch)).max(0.0),
            down_share: 1.0 - up,
        })
    }

    /// The share of the job's pace that is lost to the GPU beside one rail.
    pub fn gpu_harm(&self, host: &str, port: &str) -> Result<Harm> {
        let device = self.device(host)?;
        let Kind::Host(Host { machine, .. }) = &device.kind else { bail!("{host} is a switch") };
        let gpus = self.fabric.links_of(device).filter(|link| link.has_gpu()).count();
        let gpu = &self.link(device, port)?.faulty.nic.gpu;
        let pace = gpu.compute_pace() * gpu.transfer_pace(machine, gpus);
        Ok(Harm { lost_goodput: 1.0 - pace, down_share: 0.0 })
    }

    pub fn gpu_beside(&self, host: &str, port: &str) -> Result<String> {
        Ok(self.link(self.device(host)?, port)?.gpu_address())
    }

    fn device(&self, name: &str) -> Result<&Device> {
        let found = self.fabric.devices.iter().find(|device| device.name() == name);
        found.with_context(|| format!("the scenario has no device {name}"))
    }

    fn link<'a>(&'a self, device: &'a Device, port: &str) -> Result<&'a Link> {
        let found = self.fabric.links_of(device).find(|link| link.is_named(device.end(), port));
        found.with_context(|| format!("{} has no port {port}", device.name()))
    }
}
