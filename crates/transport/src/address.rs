//! Where a device is, and how far its name is trusted.

use std::fmt;
use std::path::PathBuf;

use super::{ConnectError, ConnectErrorKind};

/// A way to run commands on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Ssh(Address),
    /// This machine.
    Local,
    /// A node of a running job, by a step of that job.
    Slurm {
        job: String,
        node: String,
    },
    /// A Kubernetes node, through the pods on it that can read it.
    Kubernetes {
        node: String,
        lent: Vec<Lent>,
    },
    /// One of those pods.
    Container(Container),
}

impl Endpoint {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Ssh(address) => &address.name,
            Self::Local => "this machine",
            Self::Slurm { node, .. } | Self::Kubernetes { node, .. } => node,
            Self::Container(container) => &container.pod,
        }
    }
}

/// A pod's container to run commands in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Container {
    pub namespace: String,
    pub pod: String,
    pub name: String,
    /// Commands run under this folder, where the node's own root is mounted.
    pub root: Option<String>,
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = if self.root.is_some() { " with the node's tools" } else { "" };
        write!(f, "pod {}/{}{tools}", self.namespace, self.pod)
    }
}

/// The RDMA device of a virtual function that a job's pod was given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lent {
    pub rdma: String,
    pub to: Container,
}

/// A device to log in to. The optional values come from an inventory and override the ssh config.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// As given to ssh: an alias, a host or `user@host`.
    pub name: String,
    pub hostname: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub identity_file: Option<PathBuf>,
    /// The name came from LLDP, so whoever is on the wire chose it.
    pub learnt: bool,
    /// The switch password may be sent to this device.
    pub allow_password: bool,
}

impl Address {
    /// ssh pastes these values into `ProxyCommand` and `Match exec` lines, which a shell runs.
    pub(super) fn validate(&self) -> Result<(), ConnectError> {
        let values = [Some(&self.name), self.hostname.as_ref(), self.user.as_ref()];
        let unsafe_value = values.into_iter().flatten().find(|value| !is_plain_word(value));
        let picks_user = (self.learnt && self.name.contains('@')).then_some(&self.name);
        match unsafe_value.or(picks_user) {
            None => Ok(()),
            Some(value) => Err(ConnectError::new(
                ConnectErrorKind::InvalidName,
                format!("{value:?} is not a valid host or user name"),
                format!(
                    "name {:?} with letters, digits, dots, hyphens and underscores only",
                    self.name
                ),
            )),
        }
    }
}

fn is_plain_word(value: &str) -> bool {
    value.split('@').all(|part| {
        !part.is_empty()
            && !part.starts_with('-')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-:+".contains(c))
    })
}
