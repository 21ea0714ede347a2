//! Runs commands over libssh2 without ever blocking in it, since its own timeout is per call.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use ssh2::{BlockDirections, Channel};

use super::wire::SshSocket;
use crate::link::{Connection, Sink, StopCause, Stream};

pub(crate) struct Builtin {
    pub(super) session: ssh2::Session,
    pub(super) wire: SshSocket,
    /// How long a live server may take to open a channel.
    patience: Duration,
    spent: bool,
}

impl Builtin {
    pub(super) fn new(session: ssh2::Session, wire: SshSocket, patience: Duration) -> Self {
        Self { session, wire, patience, spent: false }
    }

    pub(super) fn logged_in(self) -> Self {
        self.session.set_blocking(false);
        self.session.set_keepalive(false, 2);
        self
    }

    fn wait(&self) {
        let directions = self.session.block_directions();
        self.wire.wait(matches!(directions, BlockDirections::Outbound | BlockDirections::Both));
    }

    /// Repeats a call until it no longer would block.
    fn retry<T, E: Into<io::Error>>(
        &self,
        give_up: impl Fn() -> Option<StopCause>,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> Result<T, StopCause> {
        loop {
            match call().map_err(Into::into) {
                Ok(value) => return Ok(value),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => return Err(StopCause::Lost),
            }
            give_up().map_or(Ok(()), Err)?;
            self.wait();
        }
    }

    fn open_channel(&self, sink: &dyn Sink) -> Result<Channel, StopCause> {
        let began = Instant::now();
        // No command has been sent yet, so silence is the connection's and not the command's.
        let give_up = || match sink.give_up() {
            Some(StopCause::Deadline) | None => {
                (began.elapsed() >= self.patience).then_some(StopCause::Lost)
            }
            other => other,
        };
        self.retry(give_up, || self.session.channel_session())
    }

    fn converse(
        &self,
        channel: &mut Channel,
        line: &str,
        stdin: &[u8],
        sink: &mut dyn Sink,
    ) -> Result<StopCause, StopCause> {
        self.retry(|| sink.give_up(), || channel.exec(line))?;
        match self.send(channel, stdin, sink) {
            // A command may end without reading its input; a real loss shows in the next read.
            Ok(()) | Err(StopCause::Lost) => {}
            Err(end) => return Err(end),
        }
        self.receive(channel, sink)?;
        // Until the channel closes, the status reads 0 whatever it is.
        self.retry(|| sink.give_up(), || channel.wait_close())?;
        if channel.exit_signal().is_ok_and(|signal| signal.exit_signal.is_some()) {
            return Ok(StopCause::Signalled);
        }
        channel.exit_status().map(StopCause::Exited).map_err(|_| StopCause::Lost)
    }

    fn send(
        &self,
        channel: &mut Channel,
        mut rest: &[u8],
        sink: &dyn Sink,
    ) -> Result<(), StopCause> {
        while !rest.is_empty() {
            let write = || match channel.write(rest) {
                Ok(0) => Err(ErrorKind::WouldBlock.into()),
                outcome => outcome,
            };
            let written = self.retry(|| sink.give_up(), write)?;
            rest = rest.get(written..).unwrap_or_default();
        }
        self.retry(|| sink.give_up(), || channel.send_eof())
    }

    /// Drains both streams together: they share one window, so an unread one stalls the other.
    fn receive(&self, channel: &Channel, sink: &mut dyn Sink) -> Result<(), StopCause> {
        let mut streams = [(Stream::Stdout, channel.stream(0)), (Stream::Stderr, channel.stderr())];
        let mut buffer = vec![0; 16 << 10];
        loop {
            let mut flowing = false;
            for (name, stream) in &mut streams {
                let count = match stream.read(&mut buffer) {
                    Ok(count) => count,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
                    Err(_) => return Err(StopCause::Lost),
                };
                flowing |= count > 0;
                sink.take(*name, buffer.get(..count).unwrap_or_default());
            }
            if channel.eof() {
                return Ok(());
            }
            sink.give_up().map_or(Ok(()), Err)?;
            if !flowing && channel.read_window().available == 0 {
                self.wait();
            }
        }
    }
}

impl Connection for Builtin {
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> StopCause {
        let outcome = self
            .open_channel(sink)
            .and_then(|mut channel| self.converse(&mut channel, line, stdin, sink));
        outcome.unwrap_or_else(|end| {
            // libssh2 cannot leave a call half made, nor free a channel whose command still runs.
            self.wire.cut();
            self.spent = true;
            end
        })
    }

    fn keep_alive(&mut self) {
        // A failure shows at the next command, which reconnects.
        let _ = self.session.keepalive_send();
    }

    fn is_spent(&self) -> bool {
        self.spent
    }
}

impl Drop for Builtin {
    fn drop(&mut self) {
        self.session.set_blocking(false);
        let _ = self.session.disconnect(None, "done", None);
        self.wire.cut();
    }
}
