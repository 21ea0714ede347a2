//! Turns what a failed ssh printed into a cause and advice.

use crate::target::SshTarget;
use crate::{ConnectError, ConnectErrorKind};

pub(super) fn explain(target: &SshTarget, log: &str) -> ConnectError {
    let methods = log.rsplit_once("Permission denied (").and_then(|(_, rest)| rest.split_once(')'));
    if log.contains("REVOKED HOST KEY") || log.contains("revoked by file") {
        target.revoked_key()
    } else if log.contains("IDENTIFICATION HAS CHANGED") {
        target.changed_key()
    } else if log.contains("Host key verification failed") {
        target.unknown_key()
    } else if let Some((methods, _)) = methods {
        target.refused(methods)
    } else if log.contains("Too many authentication failures") {
        target.refused("too many keys were offered")
    } else if log.contains("Stdio forwarding request failed") {
        target.unreachable("the jump host could not connect to it")
    } else {
        let line = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("connection closed");
        let is_prefixed = line.starts_with("ssh: ") || line.starts_with("Unable to negotiate");
        let why = line.split_once(" port ").and_then(|(_, rest)| rest.split_once(": "));
        let mut error =
            target.unreachable(why.filter(|_| is_prefixed).map_or(line, |(_, why)| why));
        if line.starts_with("Unable to negotiate") {
            error.kind = ConnectErrorKind::Unsupported;
            error.advice =
                format!("allow one of its algorithms for {} in the ssh config", target.name());
        }
        error
    }
}
