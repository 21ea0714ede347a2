//! Chooses a transport for each device and opens it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::admission::Admission;
use super::kubernetes::{self, Cluster, Turn};
use super::link::{Connection, TICK};
use super::local::Local;
use super::openssh::Masters;
use super::password::PasswordGate;
use super::target::{Client, SshTarget};
use super::{
    ConnectError, ConnectErrorKind as Kind, Endpoint, Job, PasswordSource, Route, Session, builtin,
    slurm,
};

const BROKE_OFF: &str = "the login broke off";

/// Which SSH client to use.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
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
    pub kubernetes: kubernetes::Access,
}

/// Opens sessions, which share its jump hosts and the password's fate.
pub struct Connector(Arc<Dialler>);

impl Connector {
    pub fn new(options: Options) -> Self {
        // Each kept connection holds a descriptor, and a shortage shows up as misleading key errors.
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        let timeout = options.connect_timeout.min(Duration::from_hours(1));
        Self(Arc::new(Dialler {
            choice: options.choice,
            client: Client::new(options.ssh_config, timeout),
            admission: Admission::new(timeout),
            proxied: Admission::for_a_bastion(timeout),
            gate: PasswordGate::new(options.password),
            masters: Masters::default(),
            cluster: Cluster::new(options.kubernetes),
        }))
    }

    pub fn connect(&self, endpoint: &Endpoint) -> Result<Session, ConnectError> {
        Ok(Session::new(&self.0, endpoint, self.0.dial(endpoint, &AtomicBool::new(false))?))
    }

    /// Connects as one of many: it waits for its turn, and gives `None` as soon as `stop` is set.
    pub fn connect_unless_stopped(
        &self,
        endpoint: &Endpoint,
        stop: &AtomicBool,
    ) -> Option<Result<Session, ConnectError>> {
        let _turn = self.0.turn(endpoint, &[], stop);
        let opened = self.0.dial_in_turn(endpoint, stop)?;
        Some(opened.map(|opened| Session::new(&self.0, endpoint, opened)))
    }
}

impl Drop for Connector {
    fn drop(&mut self) {
        self.0.cluster.delete_debug_pods();
    }
}

pub(super) type Opened = (Box<dyn Connection>, Route);

/// The connector's state, which sessions keep so that they can reconnect.
pub(super) struct Dialler {
    choice: Choice,
    client: Client,
    admission: Admission,
    /// A `ProxyCommand` is often an `ssh -W`, whose login to the bastion cannot be shared.
    proxied: Admission,
    gate: PasswordGate,
    masters: Masters,
    cluster: Cluster,
}

impl Dialler {
    /// Waits until one more kubectl may run. None for any other endpoint, and once `stop` is set.
    pub fn turn(&self, endpoint: &Endpoint, jobs: &[Job], stop: &AtomicBool) -> Option<Turn<'_>> {
        matches!(endpoint, Endpoint::Kubernetes { .. }).then(|| self.cluster.turn(jobs, stop))?
    }

    /// Dials on another thread, because a login cannot be interrupted and `stop` must not wait.
    pub fn dial_in_turn(
        self: &Arc<Self>,
        endpoint: &Endpoint,
        stop: &AtomicBool,
    ) -> Option<Result<Opened, ConnectError>> {
        let ticket = self.admission.enter(stop)?;
        let (dialler, dialled) = (Arc::clone(self), endpoint.clone());
        let (sender, receiver) = mpsc::channel();
        let abandoned = Arc::new(AtomicBool::new(false));
        let is_abandoned = Arc::clone(&abandoned);
        let started = thread::Builder::new().spawn(move || {
            let opened = dialler.dial(&dialled, &is_abandoned);
            drop(dialler);
            let _ = sender.send(opened);
        });
        let outcome = match started {
            Ok(_) => self.await_login(&receiver, endpoint, stop),
            Err(error) => Some(Err(ConnectError::no_thread(endpoint.name(), &error))),
        };
        abandoned.store(true, Ordering::Relaxed);
        self.admission
            .leave(ticket, matches!(outcome, Some(Ok(_))) && *endpoint != Endpoint::Local);
        outcome
    }

    fn await_login(
        &self,
        login: &mpsc::Receiver<Result<Opened, ConnectError>>,
        endpoint: &Endpoint,
        stop: &AtomicBool,
    ) -> Option<Result<Opened, ConnectError>> {
        // To leave a password prompt behind would leave the terminal without echo.
        while !stop.load(Ordering::Relaxed) || self.gate.is_asking() {
            match login.recv_timeout(TICK) {
                Ok(opened) => return Some(opened),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Some(Err(ConnectError::lost(endpoint.name(), BROKE_OFF)));
                }
            }
        }
        None
    }

    fn dial(&self, endpoint: &Endpoint, stop: &AtomicBool) -> Result<Opened, ConnectError> {
        let in_pods = |(exec, pods): (_, String)| opened(exec, "kubernetes", &pods);
        let target = match endpoint {
            Endpoint::Local => {
                return Ok(opened(Local::HERE, "local", "the device is this machine"));
            }
            Endpoint::Slurm { job, node } => {
                return Ok(opened(slurm::link(job, node)?, "slurm", "a step of the job"));
            }
            Endpoint::Kubernetes { node, lent } => {
                return self.cluster.open(node, lent, stop).map(in_pods);
            }
            Endpoint::Container(container) => {
                return Ok(in_pods(self.cluster.open_container(container)));
            }
            Endpoint::Ssh(address) => self.client.resolve(address)?,
        };
        if target.config.get("proxycommand").is_none() {
            return self.log_in(&target);
        }
        let broke_off = || ConnectError::lost(endpoint.name(), BROKE_OFF);
        let ticket = self.proxied.enter(stop).ok_or_else(broke_off)?;
        let opened = self.log_in(&target);
        self.proxied.leave(ticket, opened.is_ok());
        opened
    }

    fn log_in(&self, target: &SshTarget) -> Result<Opened, ConnectError> {
        let gate = target.address.allow_password.then_some(&self.gate);
        let builtin = |gate, reason: &str| {
            let tunnel = self.masters.tunnel(&self.client, target)?;
            Ok(opened(builtin::connect(target, tunnel, gate)?, "builtin", reason))
        };
        let openssh = |reason: &str| {
            Ok(opened(self.masters.connect(&self.client, target, gate)?, "openssh", reason))
        };
        match self.choice {
            Choice::Builtin => return builtin(gate, "asked for"),
            Choice::Openssh => return openssh("asked for"),
            Choice::Auto if self.client.program.is_none() => {
                return builtin(gate, "ssh is not installed");
            }
            Choice::Auto => {}
        }
        if let Some(reason) = builtin::why_not_plain(target) {
            return openssh(&reason);
        }
        // No password yet: ssh may get in with a key that libssh2 cannot use.
        builtin(None, "a plain host with a known key").or_else(|error| match error.kind {
            Kind::Unsupported | Kind::LoginRefused | Kind::UnknownHostKey => {
                openssh(&format!("builtin failed: {error}"))
            }
            _ => Err(error),
        })
    }
}

fn opened(link: impl Connection + 'static, transport: &str, reason: &str) -> Opened {
    (Box::new(link), Route { transport: transport.to_owned(), reason: reason.to_owned() })
}
