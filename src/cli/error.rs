//! Why a command stopped, and what to try next.

use basics::Hinted;

use super::exit::Exit;

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub(super) struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ErrorKind {
    /// The operator asked for something that cannot be.
    Usage,
    Failed,
    Interrupted,
}

impl Error {
    pub fn failed(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Failed, message: message.into(), hints: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::failed(message) }
    }

    /// For a file that a flag names.
    pub fn in_usage(error: anyhow::Error) -> Self {
        Self { kind: ErrorKind::Usage, ..error.into() }
    }

    pub fn interrupted(kept_in: Option<String>) -> Self {
        let hints = kept_in.map(|path| format!("all that was captured is in {path}"));
        Self {
            kind: ErrorKind::Interrupted,
            hints: Vec::from_iter(hints),
            ..Self::failed("interrupted")
        }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn within(self, context: &str) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// For a warning, after which the command goes on.
    pub fn in_one_line(self) -> String {
        [vec![self.message], self.hints].concat().join("; ")
    }
}

impl<E: Into<anyhow::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let hints = Vec::from_iter(error.downcast_ref::<Hinted>().map(|it| it.hint.clone()));
        Self { hints, ..Self::failed(format!("{error:#}")) }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Usage => Self::Usage,
            ErrorKind::Failed => Self::CouldNotRun,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}
