//! Hosts and switches, and how each treats a login.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Nic;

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
    /// The version of mlxlink and mstlink.
    pub mft: Version,
    /// Adds a management NIC, its unused second port, and a virtual function of the first NIC.
    pub extras: bool,
    #[serde(rename = "nic")]
    pub nics: Vec<Nic>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            name: "gpu017".into(),
            system: System::default(),
            mft: Version(4, 34),
            extras: true,
            nics: vec![Nic::default(); 4],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub name: String,
    pub system: System,
    pub platform: Platform,
    pub release: Version,
    /// Lanes of a module. Those that no port uses are dark.
    pub cage_lanes: usize,
    /// Counters move in steps of this many seconds; 0 means at once.
    pub refresh_s: f64,
    pub adaptive_routing: bool,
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
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    Cumulus,
}

/// The login and the installed tools.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    pub access: Access,
    pub root: bool,
    pub sudo: Sudo,
    /// Tools that are not installed.
    pub missing: Vec<String>,
    /// A command never returns if it starts with one of these, such as `ethtool -S`.
    pub hangs: Vec<String>,
    /// Seconds that each call of a tool takes.
    pub latency_s: BTreeMap<String, f64>,
    pub uptime_days: f64,
}

impl Default for System {
    fn default() -> Self {
        Self {
            access: Access::Open,
            root: false,
            sudo: Sudo::Allowed,
            missing: Vec::new(),
            hangs: Vec::new(),
            latency_s: BTreeMap::new(),
            uptime_days: 12.3,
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
