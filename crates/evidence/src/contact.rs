//! How a device was reached, or why it was not and what to try.

#[derive(Debug, Clone, PartialEq)]
pub struct Contact {
    pub device: String,
    pub route: Option<Route>,
    pub failure: Option<ConnectError>,
}

/// The transport that reached a device, and why that one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// `builtin`, `openssh`, `local`, `slurm` or `kubernetes`.
    pub transport: String,
    pub reason: String,
}

/// A connection that could not be opened, or that is gone for good.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct ConnectError {
    pub kind: ConnectErrorKind,
    pub cause: String,
    pub advice: String,
}

/// The kinds of failure that call for different remedies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectErrorKind {
    Unreachable,
    UnknownHostKey,
    ChangedHostKey,
    RevokedHostKey,
    LoginRefused,
    Lost,
    Unsupported,
    InvalidName,
    BadConfig,
}

impl ConnectError {
    pub fn new(
        kind: ConnectErrorKind,
        cause: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self { kind, cause: cause.into(), advice: advice.into() }
    }

    pub fn lost(device: &str, cause: impl Into<String>) -> Self {
        let advice = format!("check whether {device} restarted, then run again");
        Self::new(ConnectErrorKind::Lost, cause, advice)
    }

    pub fn no_thread(device: &str, error: &std::io::Error) -> Self {
        let advice = format!("raise `ulimit -u`, or read {device} among fewer devices");
        Self::new(ConnectErrorKind::Unsupported, format!("cannot start a thread: {error}"), advice)
    }

    /// This failure, met while replacing a lost connection.
    pub fn on_reopening(self, device: &str) -> Self {
        let cause = format!("the connection was lost and could not be reopened: {}", self.cause);
        match self.kind {
            ConnectErrorKind::Unreachable => Self::lost(device, cause),
            _ => Self { cause, ..self },
        }
    }
}
