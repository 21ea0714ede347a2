//! The system's `ssh`: a master for each device, and one shared master for each jump host.

mod askpass;
mod explain;
mod janitor;
mod jump;
mod link;
mod login;
mod master;

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use self::janitor::{Janitor, Ward};
use self::link::Multiplexed;
use self::master::Master;
use super::password::Gate;
use super::process::detached;
use super::target::{Client, Target};
use super::{ConnectError, ConnectErrorKind, lock};

/// More hops than this are a loop in the config.
const MOST_HOPS: usize = 8;

/// The latest attempt to log in to a jump host, and when it ended.
type Attempt = Option<(Result<Arc<Master>, ConnectError>, Instant)>;

/// What the ssh processes of one run share.
#[derive(Default)]
pub(super) struct Masters {
    /// By `ProxyJump` value. A login for each device would trip the jump host's `MaxStartups`.
    jumps: Mutex<HashMap<String, Arc<Mutex<Attempt>>>>,
    janitor: Mutex<Option<Arc<Janitor>>>,
}

/// A byte stream to a device's sshd that a proxy carries, for the built-in client.
pub(super) struct Tunnel {
    pub stream: UnixStream,
    proxy: Ward,
    _jump: Option<Arc<Master>>,
}

impl Tunnel {
    /// The proxy's own account of a failure, if it gave one.
    pub fn failure(&mut self, target: &Target) -> Option<ConnectError> {
        let log = self.proxy.log_at_exit();
        (!log.trim().is_empty()).then(|| explain::explain(target, &log))
    }
}

impl Masters {
    pub fn connect(
        &self,
        client: &Client,
        target: &Target,
        gate: Option<&Gate>,
    ) -> Result<Multiplexed, ConnectError> {
        let janitor = self.janitor(target)?;
        let master = match Master::borrow(target) {
            Some(master) => master,
            None => Master::open(target, self.jump_for(client, target, 0)?, gate, &janitor)?,
        };
        let dir = janitor.new_dir().map_err(|error| target.cannot_start(&error))?;
        Ok(Multiplexed { dir, master, _janitor: janitor })
    }

    /// A tunnel through the target's jump host or `ProxyCommand`, if it has either.
    pub fn tunnel(&self, client: &Client, target: &Target) -> Result<Option<Tunnel>, ConnectError> {
        let jump = self.jump_for(client, target, 0)?;
        let line = match (&jump, target.config.get("proxycommand")) {
            (Some(jump), _) => jump.proxy_command()?,
            (None, Some(line)) => line.to_owned(),
            (None, None) => return Ok(None),
        };
        let janitor = self.janitor(target)?;
        let start = || -> io::Result<Tunnel> {
            let (stream, far_end) = UnixStream::pair()?;
            let mut proxy = detached(Path::new("/bin/sh"));
            proxy.arg("-c").arg(format!("exec {}", target.config.expand(&line)));
            proxy.stdin(OwnedFd::from(far_end.try_clone()?)).stdout(OwnedFd::from(far_end));
            proxy.env("SSH_ASKPASS_REQUIRE", "never");
            Ok(Tunnel { stream, proxy: janitor.spawn(proxy, janitor.new_dir()?)?, _jump: jump })
        };
        start().map(Some).map_err(|error| target.cannot_start(&error))
    }

    fn jump_for(
        &self,
        client: &Client,
        target: &Target,
        depth: usize,
    ) -> Result<Option<Arc<Master>>, ConnectError> {
        let Some(jumps) = target.config.get("proxyjump") else { return Ok(None) };
        if depth >= MOST_HOPS {
            let advice = format!("mend the ProxyJump lines that lead to {}", target.name());
            return Err(ConnectError::new(
                ConnectErrorKind::BadConfig,
                "the jump hosts form a loop",
                advice,
            ));
        }
        let jumps = target.config.expand(jumps);
        self.jump(client, &jumps, depth).map(Some).map_err(|error| match depth {
            0 => ConnectError {
                cause: format!("jump host {jumps}: {}", error.cause),
                advice: format!("{}; {} is reached through it", error.advice, target.name()),
                ..error
            },
            _ => error,
        })
    }

    fn jump(
        &self,
        client: &Client,
        jumps: &str,
        depth: usize,
    ) -> Result<Arc<Master>, ConnectError> {
        let slot = Arc::clone(lock(&self.jumps).entry(jumps.to_owned()).or_default());
        if let Some(outcome) = still_holds(&lock(&slot), client) {
            return outcome;
        }
        // Earlier hops are opened with no lock held, so a loop in the config cannot deadlock.
        let (address, earlier) = jump::last_hop(jumps);
        let option = earlier.map(|hops| format!("ProxyJump={hops}"));
        let target = client.resolve_with(&address, option.as_deref())?;
        let borrowed = Master::borrow(&target);
        let through =
            if borrowed.is_some() { None } else { self.jump_for(client, &target, depth + 1)? };
        let mut attempt = lock(&slot);
        if let Some(outcome) = still_holds(&attempt, client) {
            return outcome;
        }
        let janitor = self.janitor(&target)?;
        let master = borrowed.map_or_else(|| Master::open(&target, through, None, &janitor), Ok);
        let outcome = master.map(Arc::new);
        *attempt = Some((outcome.clone(), Instant::now()));
        outcome
    }

    fn janitor(&self, target: &Target) -> Result<Arc<Janitor>, ConnectError> {
        let mut slot = lock(&self.janitor);
        let janitor = match slot.take() {
            Some(janitor) => janitor,
            None => Arc::new(Janitor::start().map_err(|error| target.cannot_start(&error))?),
        };
        Ok(Arc::clone(slot.insert(janitor)))
    }
}

/// An earlier attempt's outcome, unless it is worth trying again.
fn still_holds(attempt: &Attempt, client: &Client) -> Option<Result<Arc<Master>, ConnectError>> {
    let (outcome, ended) = attempt.as_ref()?;
    let holds = match outcome {
        Ok(master) => master.is_listening(),
        // Every device behind a dead jump host would otherwise wait its own turn to time out.
        Err(error) => {
            error.kind != ConnectErrorKind::Unreachable || ended.elapsed() < client.timeout
        }
    };
    holds.then(|| outcome.clone())
}
