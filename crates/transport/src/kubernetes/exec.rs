//! Runs command lines by `kubectl exec`, each in the pod that has its tool or its device.

use std::time::Instant;

use super::debug::RENEWED_AFTER;
use super::kubectl::Kubectl;
use crate::link::{Connection, Sink, StopCause, Stream};
use crate::local::Local;
use crate::{Container, Endpoint};

/// What kubectl adds to stderr when the status is the command's own.
const OF_THE_COMMAND: &str = "command terminated with exit code";
const KILLED_STATUS: i32 = 128 + 9;
const TAIL_BYTES: usize = 256;

pub(crate) struct Exec {
    shell: Local,
    /// Programs and RDMA devices, each with the other container that has it.
    pub others: Vec<(String, Container)>,
    /// When the debug pod that it uses was made.
    pub made: Option<Instant>,
}

impl Exec {
    pub fn new(kubectl: &Kubectl, container: &Container) -> Self {
        let (kubectl, container) = (kubectl.clone(), container.clone());
        let shell = Local(Some(Box::new(move || kubectl.shell(&container))));
        Self { shell, others: Vec::new(), made: None }
    }
}

impl Connection for Exec {
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> StopCause {
        let mut watched = Watched { sink, tail: Vec::new() };
        match self.shell.run(line, stdin, &mut watched) {
            // A pod that is deleted has all its processes killed.
            StopCause::Exited(KILLED_STATUS) => StopCause::Lost,
            StopCause::Exited(1)
                if !String::from_utf8_lossy(&watched.tail).contains(OF_THE_COMMAND) =>
            {
                StopCause::Lost
            }
            end => end,
        }
    }

    fn is_spent(&self) -> bool {
        self.made.is_some_and(|made| made.elapsed() > RENEWED_AFTER)
    }

    fn elsewhere(&self, line: &str) -> Option<Endpoint> {
        // A program is a whole word, and a device also a part of a path.
        let has = |name: &str| {
            line.split([' ', '\''])
                .any(|word| word == name || word.starts_with(&format!("{name}/")))
                || line.contains(&format!("/infiniband/{name}/"))
        };
        let (_, container) = self.others.iter().find(|(name, _)| has(name))?;
        Some(Endpoint::Container(container.clone()))
    }
}

/// Passes all on, and keeps the end of stderr.
struct Watched<'a> {
    sink: &'a mut dyn Sink,
    tail: Vec<u8>,
}

impl Sink for Watched<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Stderr {
            self.tail.extend_from_slice(bytes);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        }
        self.sink.take(stream, bytes);
    }

    fn give_up(&self) -> Option<StopCause> {
        self.sink.give_up()
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        self.sink.awaits_a_firmware_tool()
    }
}
