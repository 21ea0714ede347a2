//! One logged-in `ssh` that others share through its control socket.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use super::askpass::Askpass;
use super::cleanup::{CleanupShell, WatchedProcess};
use super::login::SshLogin;
use crate::ConnectError;
use crate::link::StopCause;
use crate::password::PasswordGate;
use crate::process::{self, detached};
use crate::target::SshTarget;

/// A master answers at once unless it is stuck.
const CHECK_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Master {
    pub target: SshTarget,
    pub socket: String,
    /// `None` for a master of the operator's own, which is left running.
    _process: Option<WatchedProcess>,
    _jump: Option<Arc<Master>>,
}

impl Master {
    /// The operator's own master, if one is up. It may have passed a second factor that we cannot.
    pub fn borrow(target: &SshTarget) -> Option<Self> {
        let socket =
            target.config.get("controlpath").filter(|path| !path.contains('%'))?.to_owned();
        let master = Self { target: target.clone(), socket, _process: None, _jump: None };
        (!target.config.ignores_host_keys() && master.is_alive()).then_some(master)
    }

    pub fn open(
        target: &SshTarget,
        jump: Option<Arc<Self>>,
        gate: Option<&PasswordGate>,
        cleanup: &Arc<CleanupShell>,
    ) -> Result<Self, ConnectError> {
        let cannot_start = |error| target.cannot_start(&error);
        let dir = cleanup.new_dir().map_err(cannot_start)?;
        let socket = dir.path().join("s").display().to_string();
        let mut flags = vec!["-N".to_owned(), format!("-S{socket}")];
        if let Some(jump) = &jump {
            flags.push(format!("-oProxyCommand={}", jump.proxy_command()?));
        }
        flags.extend(login_options(target, gate.is_some()));
        flags.extend(quiet_options(target));
        let mut ssh = target.ssh(&flags)?;
        ssh.stdin(Stdio::null()).stdout(Stdio::null());
        let askpass = Askpass::attach(&mut ssh, dir.path()).map_err(cannot_start)?;
        let mut process = cleanup.spawn(ssh, dir).map_err(cannot_start)?;
        SshLogin::new(target, gate, askpass).finish(&mut process, Path::new(&socket))?;
        Ok(Self { target: target.clone(), socket, _process: Some(process), _jump: jump })
    }

    /// A cheaper test than [`Self::is_alive`], which a master that is just exiting may pass.
    pub fn is_listening(&self) -> bool {
        UnixStream::connect(&self.socket).is_ok()
    }

    pub fn is_alive(&self) -> bool {
        self.target.program().is_ok_and(|program| {
            let mut check = detached(program);
            check.args(["-F", "/dev/null", "-S", &self.socket, "-O", "check", "--", "master"]);
            matches!(process::ask(&mut check, CHECK_LIMIT), Ok((StopCause::Exited(0), ..)))
        })
    }

    /// A `ProxyCommand` that goes through this master, and fails rather than log in afresh.
    pub fn proxy_command(&self) -> Result<String, ConnectError> {
        let program = self.target.program()?.to_string_lossy();
        let [program, socket] = [&*program, &self.socket]
            .map(|word| shlex::try_quote(word).unwrap_or_default().replace('%', "%%"));
        Ok(format!("{program} -F /dev/null -S {socket} -oProxyCommand=false -W '[%h]:%p' -- jump"))
    }
}

/// Switches off all that a config may add to a plain command.
pub(super) fn quiet_options(target: &SshTarget) -> impl Iterator<Item = String> {
    let always = [
        "ForwardAgent=no",
        "ForwardX11=no",
        "ClearAllForwardings=yes",
        "Tunnel=no",
        "PermitLocalCommand=no",
    ];
    // An older ssh refuses these names, and then does not print them either.
    let newer = [
        ("remotecommand", "RemoteCommand=none"),
        ("stdinnull", "StdinNull=no"),
        ("forkafterauthentication", "ForkAfterAuthentication=no"),
    ];
    let known = newer.into_iter().filter(|(key, _)| target.config.get(key).is_some());
    always.into_iter().chain(known.map(|(_, option)| option)).map(|option| format!("-o{option}"))
}

fn login_options(target: &SshTarget, with_password: bool) -> Vec<String> {
    let mut options = vec![
        "ControlMaster=yes",
        "ControlPersist=no",
        // Any quieter, and ssh does not say why a negotiation failed.
        "LogLevel=INFO",
        "ServerAliveInterval=5",
        "ServerAliveCountMax=3",
        "NumberOfPasswordPrompts=1",
        "NoHostAuthenticationForLocalhost=no",
        "UpdateHostKeys=no",
        if with_password { "BatchMode=no" } else { "BatchMode=yes" },
    ];
    // Never `no`, under which ssh goes on past a changed key.
    options.push(if target.accepts_new_key() {
        "StrictHostKeyChecking=accept-new"
    } else {
        "StrictHostKeyChecking=yes"
    });
    if target.address.learnt {
        options.extend(["CheckHostIP=no", "VerifyHostKeyDNS=no"]);
    }
    options.into_iter().map(|option| format!("-o{option}")).collect()
}
