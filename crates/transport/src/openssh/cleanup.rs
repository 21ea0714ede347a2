//! Owns the private directory for ssh's sockets, and cleans up even when the product is killed.
//!
//! A small shell reads a pipe from this process. However this process ends, the pipe closes, and
//! the shell ends the process groups that it was told of and removes the directory.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use crate::PASSWORD_VARIABLE;
use crate::process::{Process, detached};

const SCRIPT: &str = r#"trap '' HUP INT TERM
groups=' '
while read -r change group; do
  case $change in
    +) groups="$groups$group " ;;
    -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -KILL "-$group"; done
PATH=$PATH:/usr/bin:/bin
rm -rf -- "$1""#;

/// A socket's path holds about 100 bytes, and ssh and this tool add up to 55.
const LONGEST_BASE: usize = 45;

pub(super) struct CleanupShell {
    shell: Child,
    dir: TempDir,
}

/// A long-lived child with a directory of its own, both of which the cleanup shell knows of.
pub(super) struct WatchedProcess {
    pub process: Process,
    dir: TempDir,
    cleanup: Arc<CleanupShell>,
}

impl CleanupShell {
    pub fn start() -> io::Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("fabric-doctor-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(base_dir())?;
        let mut command = detached(Path::new("/bin/sh"));
        command.args(["-c", SCRIPT, "cleanup"]).arg(dir.path()).env_remove(PASSWORD_VARIABLE);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { shell: command.spawn()?, dir })
    }

    pub fn new_dir(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("").tempdir_in(self.dir.path())
    }

    /// Starts `command` with its stderr going to [`WatchedProcess::log_at_exit`].
    pub fn spawn(
        self: &Arc<Self>,
        mut command: Command,
        dir: TempDir,
    ) -> io::Result<WatchedProcess> {
        // Unlike a pipe, a file needs no reader for as long as the child lives.
        command.stderr(fs::File::create(dir.path().join("log"))?);
        let process = Process::spawn(&mut command)?;
        self.tell('+', &process);
        Ok(WatchedProcess { process, dir, cleanup: Arc::clone(self) })
    }

    fn tell(&self, change: char, process: &Process) {
        if let Some(mut pipe) = self.shell.stdin.as_ref() {
            let _ = pipe.write_all(format!("{change} {}\n", process.id()).as_bytes());
        }
    }
}

impl Drop for CleanupShell {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.shell.wait();
    }
}

impl WatchedProcess {
    /// What a child that is failing wrote to stderr.
    pub fn log_at_exit(&mut self) -> String {
        self.process.linger();
        String::from_utf8_lossy(&fs::read(self.dir.path().join("log")).unwrap_or_default()).into()
    }
}

impl Drop for WatchedProcess {
    fn drop(&mut self) {
        self.process.kill();
        self.cleanup.tell('-', &self.process);
    }
}

/// A place whose path is short, needs no quoting, and lets the askpass script run.
fn base_dir() -> PathBuf {
    let named = ["TMPDIR", "XDG_RUNTIME_DIR"].map(|name| std::env::var(name).unwrap_or_default());
    let suits = |dir: &&str| {
        let forbidden = StatVfsMountFlags::NOEXEC | StatVfsMountFlags::RDONLY;
        dir.starts_with('/')
            && dir.len() <= LONGEST_BASE
            && dir.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
            && rustix::fs::access(*dir, rustix::fs::Access::WRITE_OK).is_ok()
            && statvfs(*dir).is_ok_and(|mount| !mount.f_flag.intersects(forbidden))
    };
    named
        .iter()
        .map(String::as_str)
        .chain(["/tmp", "/var/tmp"])
        .find(suits)
        .unwrap_or("/tmp")
        .into()
}
