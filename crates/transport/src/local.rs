//! Runs commands through a process of this machine.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;
use std::thread::JoinHandle;

use super::link::{Connection, Sink, StopCause, Stream};
use super::{lock, process};

/// What a shell exits with when it cannot start a command.
const CANNOT_EXECUTE: i32 = 126;

/// Each ends when a script that was left to finish by itself does.
static LEFT_RUNNING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// A shell of this machine, or one that a launcher such as srun starts elsewhere.
pub(super) struct Local(pub Option<Box<dyn Fn() -> Command + Send>>);

impl Local {
    pub const HERE: Self = Self(None);
}

impl Connection for Local {
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> StopCause {
        let mut shell =
            self.0.as_ref().map_or_else(|| Command::new("/bin/sh"), |launcher| launcher());
        // Out of reach of Ctrl-C, but still on the terminal that sudo ties its ticket to.
        shell.args(["-c", line]).process_group(0);
        match process::follow(&mut shell, stdin, sink) {
            Ok((end, rest)) => {
                if sink.awaits_a_firmware_tool() {
                    lock(&LEFT_RUNNING).push(std::thread::spawn(|| rest.outwait()));
                }
                end
            }
            Err(error) => {
                sink.take(Stream::Stderr, format!("cannot run /bin/sh: {error}\n").as_bytes());
                StopCause::Exited(CANNOT_EXECUTE)
            }
        }
    }
}

/// Waits for the firmware tools that were left running on this machine, calling `say` if there are any.
pub fn outwait_firmware_tools(say: impl FnOnce()) {
    let left = std::mem::take(&mut *lock(&LEFT_RUNNING));
    if !left.iter().all(JoinHandle::is_finished) {
        say();
    }
    for script in left {
        script.join().ok();
    }
}
