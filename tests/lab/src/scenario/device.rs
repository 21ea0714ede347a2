//! Hosts and switches, and how each treats a login.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Machine, Nic};

/// A release's major and minor numbers, written `[5, 15]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Version(pub u32, pub u32);

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    pub name: String,
    pub system: System,
    pub machine: Machine,
    /// The version of mlxlink and mstlink.
    pub mft: Version,
    pub nccl: Version,
    /// NCCL reaches the NICs by Data Direct, and lists them with `_dma` after their names.
    pub data_direct: bool,
    /// Adds a management NIC, its unused second port, and a virtual function of the first NIC.
    pub extras: bool,
    pub login: Login,
    /// Makes this a switch, for a link between two switches. Its NICs are its ports, and `netdev`
    /// names them. Cumulus Linux cannot stand here.
    pub acts_as: Option<Platform>,
    #[serde(rename = "nic")]
    pub nics: Vec<Nic>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            name: "gpu017".into(),
            system: System::default(),
            machine: Machine::default(),
            mft: Version(4, 34),
            nccl: Version(2, 27),
            data_direct: false,
            extras: true,
            login: Login::Host,
            acts_as: None,
            nics: vec![Nic::default(); 4],
        }
    }
}

/// Where the commands run, which decides the NICs that they see.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Login {
    Host,
    /// Every RDMA device is listed, but the only netdevs are those of the job's virtual functions.
    Pod,
    /// It has the job's virtual functions and nothing else.
    Guest,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub name: String,
    pub system: System,
    pub platform: Platform,
    /// Of Cumulus Linux, or of Junos before 14. For another old release, list what it lacks in `system.missing`.
    pub release: Version,
    /// Lanes of a module. Those that no port uses are dark.
    pub cage_lanes: usize,
    /// Counters move in steps of this many seconds; 0 means at once.
    pub refresh_s: f64,
    pub adaptive_routing: bool,
    /// The share of test traffic that one of its 16 uplinks loses, each way.
    pub uplink_loss: f64,
    /// EOS has `random-detect ecn count` on the queues that mark.
    pub counts_ecn: bool,
    /// Junos `set` lines.
    pub configuration: Vec<String>,
    pub sonic: Sonic,
}

impl Default for Switch {
    fn default() -> Self {
        Self {
            name: "leaf03".into(),
            system: System::default(),
            platform: Platform::Cumulus,
            release: Version(5, 15),
            cage_lanes: 8,
            refresh_s: 0.0,
            adaptive_routing: false,
            uplink_loss: 0.0,
            counts_ecn: true,
            configuration: Vec::new(),
            sonic: Sonic::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    Cumulus,
    Sonic,
    Junos,
    Eos,
    Nxos,
}

/// SONiC's timers and the login's habits. A `clear` event saves a baseline, as `sonic-clear` does.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct Sonic {
    /// Such as 202411. It decides which counters are polled, and which commands exist.
    pub release: u32,
    pub port_poll_s: f64,
    pub queue_poll_s: f64,
    pub queue_poll: bool,
    pub ecn_poll: bool,
    /// The hardware's counters restarted below this user's baseline, so the scripts print 0.
    pub stale_baseline: bool,
    /// `show` takes and prints aliases.
    pub alias_mode: bool,
}

impl Default for Sonic {
    fn default() -> Self {
        Self {
            release: 202_505,
            port_poll_s: 1.0,
            queue_poll_s: 10.0,
            queue_poll: true,
            ecn_poll: false,
            stale_baseline: false,
            alias_mode: false,
        }
    }
}

/// What becomes of a command's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    /// It ends halfway.
    Truncated,
    /// It stops halfway, at a pager's prompt.
    Paged,
    /// It is in a format that no release has.
    Unknown,
}

/// The login and the installed tools.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    pub access: Access,
    pub root: bool,
    pub sudo: Sudo,
    /// A sudoers file. Its rules are matched word for word, as sudo-rs before 0.2.13 does.
    pub sudoers: Option<String>,
    /// Tools that are not installed, or the start of `show` commands that the release lacks.
    pub missing: Vec<String>,
    /// The start of commands that Junos, EOS or NX-OS does not let this login run.
    pub forbidden: Vec<String>,
    /// By the start of the command.
    pub damaged: BTreeMap<String, Damage>,
    /// A command never returns if it starts with one of these, such as `ethtool -S`.
    pub hangs: Vec<String>,
    /// Seconds that each call of a tool takes.
    pub latency_s: BTreeMap<String, f64>,
    pub uptime_days: f64,
    /// The journal is lost at a restart.
    pub volatile_journal: bool,
    /// Older lines have left both the kernel's buffer and the journal.
    pub log_kept_s: Option<f64>,
    /// The real shell that reads each command line, such as `tcsh`. The default is `sh`.
    pub login_shell: Option<String>,
    /// The server's banner, which the login's profile also prints on both streams.
    /// With one, the locale is German.
    pub greeting: String,
}

impl Default for System {
    fn default() -> Self {
        Self {
            access: Access::Open,
            root: false,
            sudo: Sudo::Allowed,
            sudoers: None,
            missing: Vec::new(),
            forbidden: Vec::new(),
            damaged: BTreeMap::new(),
            hangs: Vec::new(),
            latency_s: BTreeMap::new(),
            uptime_days: 12.3,
            volatile_journal: false,
            log_kept_s: None,
            login_shell: None,
            greeting: String::new(),
        }
    }
}

/// What happens to an SSH login. Only the served lab acts on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Open,
    RefusedLogin,
    UnknownHostKey,
    ChangedHostKey,
    Unreachable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sudo {
    Allowed,
    PasswordRequired,
    Absent,
}
