//! The switch password, and the gate that keeps it from locking an account.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::lock;

/// The environment variable that may hold the password. No child process inherits it.
pub const PASSWORD_VARIABLE: &str = "FABRIC_DOCTOR_SWITCH_PASSWORD";
pub const PROMETHEUS_PASSWORD_VARIABLE: &str = "FABRIC_DOCTOR_PROMETHEUS_PASSWORD";

/// Gives the password, told which device wants it first.
pub type PasswordSource = Box<dyn Fn(&str) -> Option<Password> + Send + Sync>;

/// A secret that cannot be printed or serialised.
pub struct Password(String);

impl Password {
    pub fn new(secret: String) -> Self {
        Self(secret)
    }
}

/// Lets one login at a time use the password, so that one rejection is also the last.
pub(super) struct PasswordGate {
    source: PasswordSource,
    fate: Mutex<PasswordState>,
    is_asking: AtomicBool,
}

#[derive(Default)]
struct PasswordState {
    asked: bool,
    password: Option<Password>,
    /// The device that was sent the password and has not accepted it.
    unaccepted_by: Option<String>,
}

/// Why a login did not get in by password.
#[derive(Debug, thiserror::Error)]
pub(super) enum PasswordFailure {
    #[error("it wants a password and none was given")]
    NoneGiven,
    #[error("the password was not accepted")]
    Rejected,
    #[error("the password was not tried, because {0} had rejected it")]
    RejectedBy(String),
    #[error("it asked {0:?}, which this tool does not answer")]
    OtherPrompt(String),
}

impl PasswordFailure {
    pub fn other_prompt(prompt: &str) -> Self {
        Self::OtherPrompt(prompt.trim().chars().take(80).collect())
    }
}

/// One login's sole use of the password.
pub(super) struct PasswordLease<'a> {
    fate: MutexGuard<'a, PasswordState>,
    device: &'a str,
}

impl PasswordGate {
    pub fn new(source: PasswordSource) -> Self {
        Self { source, fate: Mutex::default(), is_asking: AtomicBool::new(false) }
    }

    /// Whether the operator may be at a prompt, with the terminal's echo off.
    pub fn is_asking(&self) -> bool {
        self.is_asking.load(Ordering::Relaxed)
    }

    /// Waits for any other login's turn to end, and for the operator if they are yet to be asked.
    pub fn take_turn<'a>(&'a self, device: &'a str) -> Result<PasswordLease<'a>, PasswordFailure> {
        let mut fate = lock(&self.fate);
        if let Some(other) = &fate.unaccepted_by {
            return Err(PasswordFailure::RejectedBy(other.clone()));
        }
        if !std::mem::replace(&mut fate.asked, true) {
            self.is_asking.store(true, Ordering::Relaxed);
            fate.password = (self.source)(device);
            self.is_asking.store(false, Ordering::Relaxed);
        }
        match fate.password {
            Some(_) => Ok(PasswordLease { fate, device }),
            None => Err(PasswordFailure::NoneGiven),
        }
    }
}

impl PasswordLease<'_> {
    /// The secret, once only. From here it counts as rejected unless `accepted` follows.
    pub fn reveal(&mut self) -> Result<&str, PasswordFailure> {
        if self.fate.unaccepted_by.replace(self.device.to_owned()).is_some() {
            return Err(PasswordFailure::Rejected);
        }
        self.fate.password.as_ref().map(|password| &*password.0).ok_or(PasswordFailure::NoneGiven)
    }

    pub fn was_revealed(&self) -> bool {
        self.fate.unaccepted_by.is_some()
    }

    pub fn accepted(mut self) {
        self.fate.unaccepted_by = None;
    }
}

/// Passes a prompt for the account's present password, and no other.
pub(super) fn check_prompt(prompt: &str) -> Result<(), PasswordFailure> {
    let lower = prompt.to_lowercase();
    // A word with an @ is ssh's own `user@host`, which may spell anything.
    let words: Vec<_> = lower
        .split_whitespace()
        .filter(|word| !word.contains('@'))
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .collect();
    let wants_another = |word: &&str| ["new", "one-time", "otp", "token", "code"].contains(word);
    if words.contains(&"password") && !words.iter().any(wants_another) {
        Ok(())
    } else {
        Err(PasswordFailure::other_prompt(prompt))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prompt_for_the_present_password_passes() {
        for prompt in ["Password: ", "(ops@new) Password:", "ops@leaf03's password: "] {
            assert!(check_prompt(prompt).is_ok(), "{prompt}");
        }
        for prompt in ["New password: ", "One-time password (OATH): ", "(ops@password) Passcode: "]
        {
            assert!(check_prompt(prompt).is_err(), "{prompt}");
        }
    }
}
