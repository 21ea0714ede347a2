//! Why a text gave no readings.

/// Why a text gave no readings.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// The tool printed an error in place of its report.
    #[error("the tool reported an error: {message}")]
    Tool { message: String },
    /// The format is known, but the text is cut short, paged or damaged.
    #[error("the {format} output is incomplete or damaged: {reason}")]
    Damaged { format: &'static str, reason: String },
    #[error("the output is empty")]
    Empty,
    #[error("the output is in no format that this release knows")]
    Unrecognised,
    #[error("the output fits more than one format ({})", formats.join(", "))]
    Ambiguous { formats: Vec<&'static str> },
}

impl ParseError {
    /// Reading only the first of several reports would pass over the others in silence.
    pub(crate) fn several_reports(format: &'static str) -> Self {
        let reason = "it holds several reports that name no port; give each one separately";
        Self::Damaged { format, reason: reason.to_owned() }
    }
}

pub(crate) fn damaged(format: &'static str, reason: impl Into<String>) -> ParseError {
    ParseError::Damaged { format, reason: reason.into() }
}
