//! The operator's own kubectl, which knows their contexts and logins.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::pod::{Pod, PodList};
use crate::link::{Sink, StopCause, Stream};
use crate::{Container, PASSWORD_VARIABLE, process};

/// For any one answer, such as a list of pods or a log.
pub const MOST_BYTES: u64 = 256_000_000;
const MOST_COMPLAINT_BYTES: usize = 64 << 10;
/// Long enough for an image to be pulled.
pub(super) const PATIENCE: Duration = Duration::from_mins(3);

#[derive(Debug, Clone, Default)]
pub struct Kubectl {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
}

/// Why kubectl gave no answer, in its own words where it had any.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    /// kubectl prints its warnings and retries first.
    pub(super) fn in_stderr(stderr: &[u8]) -> Self {
        let stderr = String::from_utf8_lossy(stderr);
        let last = stderr.lines().rfind(|line| !line.trim().is_empty());
        Self(
            last.unwrap_or("kubectl failed")
                .chars()
                .filter(|c| !c.is_control())
                .take(400)
                .collect(),
        )
    }

    pub(super) fn of_io(error: &std::io::Error) -> Self {
        Self(format!("cannot run kubectl: {error}"))
    }

    pub fn is_forbidden(&self) -> bool {
        self.0.to_lowercase().contains("forbidden")
    }
}

impl Kubectl {
    /// In `namespace`, or else in the operator's.
    pub(super) fn command(&self, namespace: Option<&str>) -> Command {
        let mut kubectl = Command::new("kubectl");
        if let Some(file) = &self.kubeconfig {
            kubectl.arg("--kubeconfig").arg(file);
        }
        kubectl.args(self.context.iter().map(|context| format!("--context={context}")));
        kubectl.args(namespace.or(self.namespace.as_deref()).map(|it| format!("--namespace={it}")));
        // Out of reach of Ctrl-C, so that a run ends in good order.
        kubectl.env_remove(PASSWORD_VARIABLE).process_group(0);
        kubectl
    }

    /// A shell in a container. Its arguments are still to be added.
    pub(super) fn shell(&self, container: &Container) -> Command {
        let mut kubectl = self.command(Some(&container.namespace));
        kubectl.args(["exec", "-i", &container.pod, "-c", &container.name, "--"]);
        // Given a bare name, BusyBox's chroot would run its own shell, and that its own tools.
        kubectl.args(container.root.iter().flat_map(|root| ["chroot", root])).arg("/bin/sh");
        kubectl
    }

    /// Those of the operator's namespace that have a label.
    pub fn pods_labelled(&self, label: &str, stop: &AtomicBool) -> Result<Vec<Pod>, Refusal> {
        let mut kubectl = self.command(None);
        kubectl.args(["get", "pods", "--selector", label, "--output=json"]);
        Ok(json::<PodList>(&mut kubectl, stop)?.items)
    }

    /// A container's newest log file, with a time before each line.
    pub fn log(&self, of: &Container, previous: bool, stop: &AtomicBool) -> Result<File, Refusal> {
        let mut kubectl = self.command(Some(&of.namespace));
        kubectl.args(["logs", &of.pod, "-c", &of.name, "--timestamps"]);
        answer(kubectl.args(previous.then_some("--previous")), &[], stop)
    }

    /// Whether RBAC allows a verb on pods, or on a subresource of theirs, in the operator's namespace.
    pub fn allows(&self, verb: &str, subresource: Option<&str>) -> Result<bool, Refusal> {
        let mut kubectl = self.command(None);
        kubectl.args(["auth", "can-i", verb, "pods"]);
        kubectl.args(subresource.map(|it| format!("--subresource={it}")));
        let (_, said, stderr) =
            process::ask(&mut kubectl, PATIENCE).map_err(|error| Refusal::of_io(&error))?;
        match said.split_whitespace().next() {
            Some(word @ ("yes" | "no")) => Ok(word == "yes"),
            _ => Err(Refusal::in_stderr(stderr.as_bytes())),
        }
    }
}

/// What a kubectl that succeeds prints, in a file that has no name.
pub(super) fn answer(
    kubectl: &mut Command,
    stdin: &[u8],
    stop: &AtomicBool,
) -> Result<File, Refusal> {
    let no_room = |error| Refusal(format!("cannot keep kubectl's answer under TMPDIR: {error}"));
    let file = tempfile::tempfile().map_err(no_room)?;
    let mut spool = Spool { file, written: Ok(0), stderr: Vec::new(), began: Instant::now(), stop };
    let end = process::run(kubectl, stdin, &mut spool).map_err(|error| Refusal::of_io(&error))?;
    spool.written.and(spool.file.rewind()).map_err(no_room)?;
    match end {
        StopCause::Exited(0) => Ok(spool.file),
        StopCause::Deadline => Err(Refusal("kubectl gave no answer in 3 minutes".to_owned())),
        StopCause::Capped => Err(Refusal("kubectl's answer is over 256 MB".to_owned())),
        _ => Err(Refusal::in_stderr(&spool.stderr)),
    }
}

pub(super) fn text(kubectl: &mut Command, stop: &AtomicBool) -> Result<String, Refusal> {
    let mut bytes = Vec::new();
    answer(kubectl, &[], stop)?.read_to_end(&mut bytes).map_err(|error| Refusal::of_io(&error))?;
    Ok(crate::link::text(bytes))
}

pub(super) fn json<T: DeserializeOwned>(
    kubectl: &mut Command,
    stop: &AtomicBool,
) -> Result<T, Refusal> {
    serde_json::from_reader(BufReader::new(answer(kubectl, &[], stop)?))
        .map_err(|error| Refusal(format!("kubectl printed no list of pods: {error}")))
}

struct Spool<'a> {
    file: File,
    written: std::io::Result<u64>,
    stderr: Vec<u8>,
    began: Instant,
    stop: &'a AtomicBool,
}

impl Sink for Spool<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        match (stream, &self.written) {
            (Stream::Stdout, Ok(before)) => {
                self.written = self.file.write_all(bytes).map(|()| before + bytes.len() as u64);
            }
            (Stream::Stderr, _) if self.stderr.len() < MOST_COMPLAINT_BYTES => {
                self.stderr.extend_from_slice(bytes);
            }
            _ => {}
        }
    }

    fn give_up(&self) -> Option<StopCause> {
        if self.stop.load(Ordering::Relaxed) {
            Some(StopCause::Stopped)
        } else if !self.written.as_ref().is_ok_and(|bytes| *bytes <= MOST_BYTES) {
            Some(StopCause::Capped)
        } else {
            (self.began.elapsed() >= PATIENCE).then_some(StopCause::Deadline)
        }
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        false
    }
}
