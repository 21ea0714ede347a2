//! Child processes that are read without blocking, and that end with their owner unless it waits.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::PASSWORD_VARIABLE;
use super::link::{OutputBuffer, Sink, StopCause, Stream, TICK, text};

/// Where `name` is on PATH.
pub(super) fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|dir| dir.join(name)).find(|program| program.is_file())
}

/// A command that Ctrl-C does not reach and that, where `setsid` exists, has no terminal to ask on.
pub(super) fn detached(program: &Path) -> Command {
    static SETSID: LazyLock<Option<PathBuf>> = LazyLock::new(|| find_program("setsid"));
    let mut command = Command::new(SETSID.as_deref().unwrap_or(program));
    match *SETSID {
        Some(_) => command.arg(program),
        None => command.process_group(0),
    };
    command
}

/// A child that leads a process group of its own. Dropping it ends all that it started.
pub(super) struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        command.env_remove(PASSWORD_VARIABLE).spawn().map(Self)
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// How the process ended, once it has.
    pub fn end(&mut self) -> Option<StopCause> {
        match self.0.try_wait() {
            Ok(status) => {
                status.map(|status| status.code().map_or(StopCause::Signalled, StopCause::Exited))
            }
            Err(_) => Some(StopCause::Lost),
        }
    }

    pub fn kill(&mut self) {
        if self.end().is_some() {
            return;
        }
        // `timeout` moves its command to another group, so the group alone is not enough.
        for pid in family(Pid::from_child(&self.0)) {
            let _ = kill_process_group(pid, Signal::KILL);
            let _ = kill_process(pid, Signal::KILL);
        }
        self.linger();
    }

    /// Waits for an exit that is due, but briefly: a process stuck in the kernel never exits.
    pub fn linger(&mut self) {
        for _ in 0..200 {
            if self.end().is_some() {
                break;
            }
            wait_for(&mut [], Duration::from_millis(1));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A process and its descendants, parents first, as far as /proc shows them.
fn family(parent: Pid) -> Vec<Pid> {
    let id = parent.as_raw_nonzero();
    let listed = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    let children = listed.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
    std::iter::once(parent).chain(children.flat_map(family)).collect()
}

/// Runs `command` on `stdin` until it exits or `sink` gives up.
///
/// It does not wait for the pipes to close: an ssh master or a daemon may hold them for ever.
pub(super) fn run(
    command: &mut Command,
    stdin: &[u8],
    sink: &mut dyn Sink,
) -> io::Result<StopCause> {
    follow(command, stdin, sink).map(|(end, _)| end)
}

/// What is left of a command that is no longer read. Dropping it ends all that it started.
pub(super) struct UnreadProcess {
    process: Process,
    stderr: Option<File>,
}

impl UnreadProcess {
    /// Lets it end by itself. Stderr closes only when all that it started has ended too.
    pub fn outwait(mut self) {
        if let Some(mut stderr) = self.stderr.take() {
            let _ = rustix::io::ioctl_fionbio(&stderr, false);
            let _ = io::copy(&mut stderr, &mut io::sink());
        }
        let _ = self.process.0.wait();
    }
}

/// As [`run`], but the caller decides what becomes of the command. Its stdout is closed.
pub(super) fn follow(
    command: &mut Command,
    mut stdin: &[u8],
    sink: &mut dyn Sink,
) -> io::Result<(StopCause, UnreadProcess)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = Process::spawn(command)?;
    let mut input = non_blocking(process.0.stdin.take())?;
    let mut outputs = [
        (Stream::Stdout, non_blocking(process.0.stdout.take())?),
        (Stream::Stderr, non_blocking(process.0.stderr.take())?),
    ];
    let mut buffer = vec![0; 64 << 10];
    loop {
        feed(&mut input, &mut stdin);
        let end = process.end();
        let mut flowing = false;
        for (stream, pipe) in &mut outputs {
            let bytes = drain(pipe, &mut buffer);
            flowing |= !bytes.is_empty();
            sink.take(*stream, bytes);
        }
        if let Some(end) = end.filter(|_| !flowing).or_else(|| sink.give_up()) {
            let [_, (_, stderr)] = outputs;
            return Ok((end, UnreadProcess { process, stderr }));
        }
        if !flowing {
            let readable = outputs.iter().filter_map(|(_, pipe)| pipe.as_ref());
            let mut pipes: Vec<_> = readable
                .map(|pipe| PollFd::new(pipe, PollFlags::IN))
                .chain(input.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)))
                .collect();
            // With every pipe closed the exit is a moment away.
            let patience = if pipes.is_empty() { Duration::from_millis(1) } else { TICK };
            wait_for(&mut pipes, patience);
        }
    }
}

/// Runs a short local command, for its end, stdout and stderr.
pub(super) fn ask(
    command: &mut Command,
    limit: Duration,
) -> io::Result<(StopCause, String, String)> {
    let never = AtomicBool::new(false);
    let mut capture = OutputBuffer::new(limit, &never);
    let end = run(command, &[], &mut capture)?;
    Ok((end, text(capture.stdout), text(capture.stderr)))
}

/// Waits until one of `files` is ready, a signal arrives or `patience` runs out.
pub(super) fn wait_for(files: &mut [PollFd<'_>], patience: Duration) {
    let _ = poll(files, Some(&Timespec::try_from(patience).unwrap_or_default()));
}

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(pipe) = pipe.map(Into::into) else { return Ok(None) };
    rustix::io::ioctl_fionbio(&pipe, true)?;
    Ok(Some(pipe.into()))
}

/// Writes what fits, and closes the pipe when all is written or nobody reads it.
fn feed(pipe: &mut Option<File>, rest: &mut &[u8]) {
    let Some(file) = pipe else { return };
    match file.write(rest) {
        Ok(written) => *rest = rest.get(written..).unwrap_or_default(),
        Err(error) if is_transient(&error) => {}
        Err(_) => *rest = &[],
    }
    if rest.is_empty() {
        *pipe = None;
    }
}

/// Reads what is there, and closes the pipe at its end.
fn drain<'a>(pipe: &mut Option<File>, buffer: &'a mut [u8]) -> &'a [u8] {
    match pipe.as_mut().map(|file| file.read(buffer)) {
        Some(Ok(count)) if count > 0 => return buffer.get(..count).unwrap_or_default(),
        Some(Err(error)) if is_transient(&error) => {}
        _ => *pipe = None,
    }
    &[]
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
