//! Chooses a transport for each device and opens it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::link::Link;
use super::local::Local;
use super::{Address, ConnectError, ConnectErrorKind, PasswordSource, Session};

/// Which SSH client to use.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// The built-in client for a plain host, and the system's `ssh` for any other.
    #[default]
    Auto,
    Builtin,
    Openssh,
}

/// What holds for every connection of a run.
pub struct Options {
    pub choice: Choice,
    pub ssh_config: Option<PathBuf>,
    pub connect_timeout: Duration,
    /// Asked at most once a run, and only when a device with `allow_password` wants one.
    pub password: PasswordSource,
}

/// The transport that reached a device, and why that one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// `builtin`, `openssh` or `local`.
    pub transport: String,
    pub reason: String,
}

/// Opens sessions, which share its jump hosts and the password's fate.
pub struct Connector(Arc<Dialler>);

impl Connector {
    pub fn new(options: Options) -> Self {
        Self(Arc::new(Dialler { _options: options }))
    }

    pub fn connect(&self, address: &Address) -> Result<Session, ConnectError> {
        Session::open(Arc::clone(&self.0), address.clone())
    }
}

pub(super) type Opened = (Box<dyn Link>, Route);

/// The connector's state, which sessions keep so that they can reconnect.
pub(super) struct Dialler {
    _options: Options,
}

impl Dialler {
    #[expect(clippy::unused_self)]
    pub fn dial(&self, address: &Address) -> Result<Opened, ConnectError> {
        if address.local {
            let route = Route { transport: "local".into(), reason: "this machine".into() };
            return Ok((Box::new(Local), route));
        }
        address.validate()?;
        Err(ConnectError::new(ConnectErrorKind::Unsupported, "SSH is not built yet", "use --local"))
    }
}
