//! Runs commands on this machine.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::link::{End, Link, Sink, Stream};
use super::process;

/// What a shell exits with when it cannot start a command.
const CANNOT_EXECUTE: i32 = 126;

pub(super) struct Local;

impl Link for Local {
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> End {
        let mut shell = Command::new("/bin/sh");
        // Out of reach of Ctrl-C, but still on the terminal that sudo ties its ticket to.
        shell.args(["-c", line]).process_group(0);
        process::run(&mut shell, stdin, sink).unwrap_or_else(|error| {
            sink.take(Stream::Stderr, format!("cannot run /bin/sh: {error}\n").as_bytes());
            End::Exited(CANNOT_EXECUTE)
        })
    }
}
