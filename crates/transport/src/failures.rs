//! Words each way of failing to log in, the same for both SSH transports.

use super::known_hosts::entry_name;
use super::password::PasswordFailure;
use super::target::SshTarget;
use super::{ConnectError, ConnectErrorKind as Kind, PASSWORD_VARIABLE};

impl SshTarget {
    pub fn unreachable(&self, why: &str) -> ConnectError {
        let (host, port) = (self.config.hostname(), self.config.port());
        let cause = format!("cannot reach {host} port {port}: {}", printable(why));
        let advice = format!("check that `ssh {}` works from this machine", self.name());
        ConnectError::new(Kind::Unreachable, cause, advice)
    }

    pub fn no_answer(&self) -> ConnectError {
        self.unreachable(&format!("no login within {}", humantime::format_duration(self.timeout)))
    }

    fn host_key_error(&self, kind: Kind, state: &str, advice: String) -> ConnectError {
        let entry = entry_name(&self.config, self.config.hostname());
        ConnectError::new(kind, format!("the host key of {entry} {state}"), advice)
    }

    pub fn unknown_key(&self) -> ConnectError {
        let advice = format!("run `ssh {}` once, check the fingerprint and accept it", self.name());
        self.host_key_error(Kind::UnknownHostKey, "is not in known_hosts", advice)
    }

    pub fn changed_key(&self) -> ConnectError {
        let advice = format!(
            "if {} was really reinstalled, remove the old key with `ssh-keygen -R '{}'`",
            self.name(),
            entry_name(&self.config, self.config.hostname())
        );
        self.host_key_error(Kind::ChangedHostKey, "has changed", advice)
    }

    pub fn revoked_key(&self) -> ConnectError {
        let advice = format!("ask whoever runs {} to give it a new host key", self.name());
        self.host_key_error(Kind::RevokedHostKey, "is revoked", advice)
    }

    /// `methods` are those that the server offers.
    pub fn refused(&self, methods: &str) -> ConnectError {
        let cause =
            format!("login refused for user {} ({})", self.config.user(), printable(methods));
        let advice = format!(
            "load your key with ssh-add and check the user, until `ssh {}` works",
            self.name()
        );
        ConnectError::new(Kind::LoginRefused, cause, advice)
    }

    pub fn password_failed(&self, failure: &PasswordFailure) -> ConnectError {
        let name = self.name();
        let advice = match failure {
            PasswordFailure::NoneGiven => {
                format!("set {PASSWORD_VARIABLE} to the password of {name}")
            }
            PasswordFailure::OtherPrompt(_) => {
                format!("log in with `ssh {name}` under ControlMaster first, or use a key")
            }
            _ => format!("check the password with `ssh {name}`, then run again"),
        };
        let cause = format!("login refused for user {}: {failure}", self.config.user());
        ConnectError::new(Kind::LoginRefused, cause, advice)
    }

    /// Something that only the built-in client cannot do.
    pub fn needs_openssh(&self, what: &str) -> ConnectError {
        let advice = format!("reach {} with --transport openssh", self.name());
        ConnectError::new(Kind::Unsupported, format!("the built-in client cannot {what}"), advice)
    }

    /// A failure of this machine's own, such as a full disk or too many processes.
    pub fn cannot_start(&self, error: &std::io::Error) -> ConnectError {
        let advice = format!("check TMPDIR and `ulimit -a`, then try {} again", self.name());
        ConnectError::new(Kind::Unsupported, format!("cannot start ssh: {error}"), advice)
    }
}

/// A server's words, made safe and short enough for a terminal.
pub(super) fn printable(text: &str) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(200).collect()
}
