//! An error that knows the next step.

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Hinted {
    pub cause: String,
    pub hint: String,
}

pub fn hinted(cause: impl Into<String>, hint: impl Into<String>) -> Hinted {
    Hinted { cause: cause.into(), hint: hint.into() }
}
