//! Waits for a master to log in, and answers its prompts.

use std::path::Path;
use std::time::{Duration, Instant};

use super::askpass::{Askpass, PasswordPrompt};
use super::cleanup::WatchedProcess;
use super::explain::explain;
use crate::ConnectError;
use crate::link::TICK;
use crate::password::{PasswordFailure, PasswordGate, PasswordLease, check_prompt};
use crate::process::wait_for;
use crate::target::SshTarget;

/// ssh announces a finished login only by making its socket.
const LOGIN_POLL: Duration = Duration::from_millis(3);

pub(super) struct SshLogin<'a> {
    target: &'a SshTarget,
    gate: Option<&'a PasswordGate>,
    askpass: Askpass,
    turn: Option<PasswordLease<'a>>,
}

impl<'a> SshLogin<'a> {
    pub fn new(target: &'a SshTarget, gate: Option<&'a PasswordGate>, askpass: Askpass) -> Self {
        Self { target, gate, askpass, turn: None }
    }

    pub fn finish(mut self, ssh: &mut WatchedProcess, socket: &Path) -> Result<(), ConnectError> {
        let target = self.target;
        let began = Instant::now();
        let mut deadline = began + target.timeout;
        while !socket.exists() {
            if let Some(prompt) = self.askpass.prompt() {
                if let Err(failure) = self.answer(&prompt, ssh.process.id()) {
                    // Left without an answer, ssh would send an empty one: a failed attempt.
                    ssh.process.kill();
                    return Err(target.password_failed(&failure));
                }
                // The operator's typing is not the device's delay.
                deadline = Instant::now() + target.timeout;
            } else if ssh.process.end().is_some() || Instant::now() >= deadline {
                return Err(match (&self.turn, ssh.process.end()) {
                    (Some(_), _) => target.password_failed(&PasswordFailure::Rejected),
                    (None, Some(_)) => explain(target, &ssh.log_at_exit()),
                    (None, None) => target.no_answer(),
                });
            }
            // Hundreds of dead hosts may be waited for at once.
            wait_for(&mut [], (began.elapsed() / 16).clamp(LOGIN_POLL, TICK));
        }
        if let Some(turn) = self.turn {
            turn.accepted();
        }
        Ok(())
    }

    fn answer(&mut self, prompt: &PasswordPrompt, master: u32) -> Result<(), PasswordFailure> {
        // An empty passphrase makes ssh go on to its next key. A server's prompt cannot pass for
        // this one to any effect, since nothing secret is given.
        if prompt.text.starts_with("Enter passphrase for") {
            self.askpass.answer("");
            return Ok(());
        }
        if self.turn.is_some() {
            // The server's words could now hold the password, so they are not quoted.
            return Err(PasswordFailure::Rejected);
        }
        check_prompt(&prompt.text)?;
        let gate = self.gate.filter(|_| prompt.asker == Some(master));
        let gate = gate.ok_or_else(|| PasswordFailure::other_prompt(&prompt.text))?;
        let turn = self.turn.insert(gate.take_turn(self.target.name())?);
        self.askpass.answer(turn.reveal()?);
        Ok(())
    }
}
