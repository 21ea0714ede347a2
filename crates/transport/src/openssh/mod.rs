//! The system's `ssh`: a master for each device, and one shared master for each jump host.

mod askpass;
mod cleanup;
mod explain;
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

use self::cleanup::{CleanupShell, WatchedProcess};
use self::link::Multiplexed;
use self::master::Master;
use super::password::PasswordGate;
use super::process::detached;
use super::target::{Client, SshTarget};
use super::{ConnectError, ConnectErrorKind, lock};

/// More hops than this are a loop in the config.
const MOST_HOPS: usize = 8;

/// The latest attempt to log in to a jump host, and when it ended.
type LoginAttempt = Option<(Result<Arc<Master>, ConnectError>, Instant)>;

/// What the ssh processes of one run share.
#[derive(Default)]
pub(super) struct Masters {
    /// By `ProxyJump` value. A login for each device would trip the jump host's `MaxStartups`.
    jumps: Mutex<HashMap<String, Arc<Mutex<LoginAttempt>>>>,
    cleanup: Mutex<Option<Arc<CleanupShell>>>,
}

/// A byte stream to a device's sshd that a proxy carries, for the built-in client.
pub(super) struct Tunnel {
    pub stream: UnixStream,
    proxy: WatchedProcess,
    _jump: Option<Arc<Master>>,
}

impl Tunnel {
    /// The proxy's own account of a failure, if it gave one.
    pub fn failure(&mut self, target: &SshTarget) -> Option<ConnectError> {
        let log = self.proxy.log_at_exit();
        (!log.trim().is_empty()).then(|| explain::explain(target, &log))
    }
}

impl Masters {
    pub fn connect(
        &self,
        client: &Client,
        target: &SshTarget,
        gate: Option<&PasswordGate>,
    ) -> Result<Multiplexed, ConnectError> {
        let cleanup = self.cleanup(target)?;
        let master = match Master::borrow(target) {
            Some(master) => master,
            None => Master::open(target, self.jump_for(client, target, 0)?, gate, &cleanup)?,
        };
        let dir = cleanup.new_dir().map_err(|error| target.cannot_start(&error))?;
        Ok(Multiplexed { dir, master, _cleanup: cleanup })
    }

    /// A tunnel through the target's jump host or `ProxyCommand`, if it has either.
    pub fn tunnel(
        &self,
        client: &Client,
        target: &SshTarget,
    ) -> Result<Option<Tunnel>, ConnectError> {
        let jump = self.jump_for(client, target, 0)?;
        let line = match (&jump, target.config.get("proxycommand")) {
            (Some(jump), _) => jump.proxy_command()?,
            (None, Some(line)) => line.to_owned(),
            (None, None) => return Ok(None),
        };
        let cleanup = self.cleanup(target)?;
        let start = || -> io::Result<Tunnel> {
            let (stream, far_end) = UnixStream::pair()?;
            let mut proxy = detached(Path::new("/bin/sh"));
            proxy.arg("-c").arg(format!("exec {}", target.config.expand(&line)));
            proxy.stdin(OwnedFd::from(far_end.try_clone()?)).stdout(OwnedFd::from(far_end));
            proxy.env("SSH_ASKPASS_REQUIRE", "never");
            Ok(Tunnel { stream, proxy: cleanup.spawn(proxy, cleanup.new_dir()?)?, _jump: jump })
        };
        start().map(Some).map_err(|error| target.cannot_start(&error))
    }

    fn jump_for(
        &self,
        client: &Client,
        target: &SshTarget,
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
        let cleanup = self.cleanup(&target)?;
        let master = borrowed.map_or_else(|| Master::open(&target, through, None, &cleanup), Ok);
        let outcome = master.map(Arc::new);
        *attempt = Some((outcome.clone(), Instant::now()));
        outcome
    }

    fn cleanup(&self, target: &SshTarget) -> Result<Arc<CleanupShell>, ConnectError> {
        let mut slot = lock(&self.cleanup);
        let cleanup = match slot.take() {
            Some(cleanup) => cleanup,
            None => Arc::new(CleanupShell::start().map_err(|error| target.cannot_start(&error))?),
        };
        Ok(Arc::clone(slot.insert(cleanup)))
    }
}

/// An earlier attempt's outcome, unless it is worth trying again.
fn still_holds(
    attempt: &LoginAttempt,
    client: &Client,
) -> Option<Result<Arc<Master>, ConnectError>> {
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
