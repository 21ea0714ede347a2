//! The command catalogue: all that the product ever sends to a device.

use std::collections::BTreeMap;
use std::time::Duration;

use fabric_doctor_parsers::Metric;
use serde::{Deserialize, Serialize};

use super::{Pattern, Template};

/// What goes before a command that needs root.
pub const SUDO: &str = "sudo -n ";

/// The values of `{hours}`. They are few, so that a sudoers file can spell each one out.
pub const LOG_SPANS_H: [u32; 6] = [1, 6, 24, 72, 168, 720];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Platform {
    pub title: String,
    pub role: Role,
    /// A login gets a POSIX shell, so commands can be timed on the device.
    pub shell: bool,
    /// With no shell, the command that prints the time. It is asked of a switch's owner, never sent.
    pub clock: Option<String>,
    #[serde(with = "humantime_serde")]
    pub deadline: Duration,
    /// How the names of the output formats that only this OS prints begin.
    #[serde(default)]
    pub formats: Vec<String>,
    /// How its ports are spelt, which tells the OS of a switch that nobody could probe.
    pub port_names: Option<Pattern>,
    /// The starts of its ports' short names, each with the long one.
    #[serde(default)]
    pub short_ports: BTreeMap<String, String>,
    /// How a host's RDMA devices and netdevs are usually spelt.
    pub rdma_names: Option<Pattern>,
    pub netdev_names: Option<Pattern>,
    /// Its name for the `{port}` that mlxlink takes after `-p`.
    pub mlxlink_port: Option<Template>,
    /// Prompts that no output resembles, with the groups `command`, and maybe `host` and `folder`.
    #[serde(default)]
    pub prompts: Vec<Pattern>,
    /// Those that are prompts only before a known command, or before none.
    #[serde(default)]
    pub weak_prompts: Vec<Pattern>,
    /// What tells its shell's prompt from a host's.
    #[serde(default)]
    pub prompt_marks: Vec<Pattern>,
    /// Splits a port's name into its `cage` and, for a breakout, its `part`.
    pub breakout: Option<Pattern>,
    /// The account that the commands need, for `docs/platforms.md`.
    pub account: Option<String>,
    /// What the commands and their outputs were checked against, for `docs/platforms.md`.
    pub checked: Option<String>,
    pub wrapped: Option<Wrapping>,
    pub preflight: Option<AccountReads>,
    pub job: Option<JobReads>,
    /// Where each program comes from.
    #[serde(default)]
    pub packages: BTreeMap<String, String>,
    pub read: Vec<Read>,
    #[serde(default)]
    pub lacks: Vec<Lack>,
}

/// What `check` asks of a host besides the reads, to write its sudoers rules.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountReads {
    /// Prints the login's name.
    pub user: String,
    /// Prints the path of `{program}`.
    pub locate: Template,
}

/// What a host is asked about a job that runs on it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobReads {
    pub processes: Template,
    pub environments: Template,
    pub limits: Template,
    pub dump: Template,
    pub ras: Template,
    pub ras_client: Template,
}

impl JobReads {
    pub fn all(&self) -> [&Template; 6] {
        [&self.processes, &self.environments, &self.limits, &self.dump, &self.ras, &self.ras_client]
    }
}

/// A second platform with the same reads, for logins that reach the CLI through a program.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrapping {
    /// What a probe's answer calls it.
    pub name: String,
    pub title: String,
    /// Holds `{command}`.
    pub line: Template,
}

/// Something that the OS does not offer, or that no read gets from it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lack {
    pub what: String,
    pub why: String,
    pub how: String,
    /// Some releases or settings do give it: a port with a reading of this metric lacks nothing.
    pub metric: Option<Metric>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Host,
    Switch,
}

/// One thing to learn from a device, and the commands that can tell it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a key of the runbook")]
pub struct Read {
    pub id: String,
    /// What is missing from the record when no command works.
    pub gives: String,
    pub stage: When,
    #[serde(default)]
    pub about: Topic,
    /// Replaces the platform's.
    #[serde(default, with = "humantime_serde")]
    pub deadline: Option<Duration>,
    /// Tried in order until one gives readings.
    #[serde(rename = "try")]
    pub commands: Vec<Template>,
    #[serde(default)]
    pub privilege: Privilege,
    /// Only for ports of this link layer.
    pub layer: Option<String>,
    /// Only for NICs with this driver, or with one that is not known.
    pub driver: Option<String>,
    /// Only a physical function answers it, so a guest is not asked.
    #[serde(default)]
    pub physical: bool,
    /// Only where the read with this id gave nothing.
    pub unless: Option<String>,
    /// With `unless`: also where that read gave others, but none of this metric.
    pub lacking: Option<Metric>,
    /// Only where the job's output shows one of these errors of `rdma-errors.toml`.
    #[serde(default)]
    pub for_errors: Vec<String>,
    /// An error that holds this text is passing, and earns one more try.
    pub retry_on: Option<String>,
    /// Failure is no gap: another read covers the same ground, or few devices have the command.
    #[serde(default)]
    pub optional: bool,
    /// Reading resets a buffer peak for everyone, so it is sent only with `--buffer-peaks`.
    #[serde(default)]
    pub resets_peaks: bool,
    /// A report of nothing is an answer, as for a port with no neighbour.
    #[serde(default)]
    pub may_be_empty: bool,
    /// What to do when it prints nothing, where that has a usual cause.
    pub if_silent: Option<String>,
    #[serde(default)]
    pub sweep: InSweep,
    /// It is cheap, and takes no firmware lock, so `watch` repeats it.
    #[serde(default)]
    pub watch: bool,
    /// On a followed switch it is sent for every cabled port, since congestion may sit at any.
    #[serde(default)]
    pub every_port: bool,
    /// Only for a link between two switches.
    #[serde(default)]
    pub uplinks: bool,
}

/// Whether a read is part of the window that a sweep's devices share. There, a switch gets only
/// commands that name no port.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InSweep {
    /// It is left for the suspects.
    #[default]
    No,
    Also,
    Only,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum When {
    /// Before the window, to find the ports.
    Map,
    /// At both ends of the window.
    Twice,
    /// Once, inside the window.
    Settings,
    /// Once, in the middle of the window.
    During,
    /// After the window, and only for links under suspicion.
    Suspects,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Privilege {
    #[default]
    None,
    /// `sudo -n` is tried when the plain command is refused.
    IfRefused,
    /// `sudo -n` comes first, unless the login is root.
    Root,
}

/// What a read is sent for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    #[default]
    Port,
    /// Once a host. `{hours}` is how far back its kernel's log matters.
    Host,
    /// Each `{bridge}` between a GPU and a NIC.
    Bridge,
    /// Once a host, for the `{files}` of all its links' byte counters, which are read `{samples}` times.
    Traffic,
}

/// A harmless command that tells one OS from another.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub command: String,
    /// Sent only to a device that is expected to have this role.
    pub only_to: Option<Role>,
    pub answer: Vec<ProbeAnswer>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProbeAnswer {
    pub contains: String,
    /// The name of a file in `runbooks/platforms/`, or of an OS that is known but not supported.
    pub platform: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Probes {
    pub foreign_prompts: Vec<Pattern>,
    pub probe: Vec<Probe>,
}

/// A Junos model on which global load balancing is documented.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GlbModel {
    /// How the model's name begins, in lower case.
    pub model: String,
    pub from: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Balancing {
    pub glb: Vec<GlbModel>,
}

impl Read {
    pub fn names_no_port(&self) -> bool {
        self.commands.iter().all(|command| command.blanks().next().is_none())
    }
}

impl Platform {
    /// The platform that `wrapped` describes, with its name.
    pub(super) fn wrapped_variant(&self) -> Option<(String, Self)> {
        let Wrapping { name, title, line } = self.wrapped.clone()?;
        let mut variant = Self { title, wrapped: None, port_names: None, ..self.clone() };
        for command in variant.read.iter_mut().flat_map(|read| &mut read.commands) {
            *command = line.around(command);
        }
        Some((name, variant))
    }

    /// The cage that holds a port's module, and which part of a breakout the port is.
    pub fn cage_of<'a>(&self, port: &'a str) -> Option<(&'a str, Option<u16>)> {
        let parts = self.breakout.as_ref()?.captures(port)?;
        let number = parts.name("part").and_then(|digits| digits.as_str().parse().ok());
        Some((parts.name("cage")?.as_str(), number))
    }
}

/// The program that a command line runs.
pub fn program_of(line: &str) -> &str {
    let mut words = line.trim_start_matches(SUDO).split(' ');
    words.find(|word| *word != "env" && !word.contains('=')).unwrap_or_default()
}

/// A command line as it goes through sudo. An InfiniBand query gets `--` after its options, so that
/// one sudoers rule can allow any address and no further option, such as a reset.
pub fn elevated(line: &str) -> String {
    let mut words: Vec<&str> = line.split(' ').collect();
    if let [_, "-C", _, "-P", _, rest @ ..] = &words[..]
        && let Some(flags) = rest.iter().position(|word| !word.starts_with('-'))
    {
        words.insert(words.len() - rest.len() + flags, "--");
    }
    format!("{SUDO}{}", words.join(" "))
}
