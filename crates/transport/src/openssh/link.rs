//! Runs commands through a master's control socket.

use std::fs;

use tempfile::TempDir;

use super::master::{Master, quiet_options};
use crate::link::{Connection, Sink, StopCause};
use crate::process;

/// ssh's status for its own failure, for a remote signal, and for a command that exits so.
const AMBIGUOUS: StopCause = StopCause::Exited(255);

pub(crate) struct Multiplexed {
    // Fields drop in this order, and the cleanup shell must go last.
    pub(super) dir: TempDir,
    pub(super) master: Master,
    pub(super) _cleanup: std::sync::Arc<super::cleanup::CleanupShell>,
}

impl Connection for Multiplexed {
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> StopCause {
        let target = &self.master.target;
        // ssh's own words go to a file: they are not the command's stderr, and they explain a 255.
        let log = self.dir.path().join("log");
        let _ = fs::remove_file(&log);
        let mut flags = vec![format!("-S{}", self.master.socket), format!("-E{}", log.display())];
        // With its master gone, ssh would log in afresh without a word; `false` stops that.
        let options = [
            "ProxyCommand=false",
            "ControlMaster=no",
            "CanonicalizeHostname=no",
            "LogLevel=DEBUG2",
        ];
        flags.extend(options.map(|option| format!("-o{option}")));
        flags.extend(quiet_options(target));
        if target.config.is("sessiontype", "none") || target.config.is("sessiontype", "subsystem") {
            flags.push("-oSessionType=default".to_owned());
        }
        let Ok(mut ssh) = target.ssh(&flags) else { return StopCause::Lost };
        match process::run(ssh.arg(line), stdin, sink) {
            Ok(AMBIGUOUS) => {
                let log = fs::read(&log).unwrap_or_default();
                let log = String::from_utf8_lossy(&log);
                if log.contains("Received exit status from master") {
                    AMBIGUOUS
                } else if log.contains("master session id") && self.master.is_alive() {
                    StopCause::Signalled
                } else {
                    StopCause::Lost
                }
            }
            Ok(StopCause::Signalled) | Err(_) => StopCause::Lost,
            Ok(end) => end,
        }
    }
}
