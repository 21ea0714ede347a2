//! Why a capture gave no readings.

use fabric_doctor_parsers::ParseError;

use super::{Capture, Withheld};
use crate::Ending;

const NOT_FOUND_STATUS: i32 = 127;
const LONGEST_QUOTE: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("the tool is not installed, or not on the login's PATH")]
    ToolMissing,
    #[error("sudo refused: {0}")]
    SudoRefused(String),
    #[error("not permitted: {0}")]
    NotPermitted(String),
    #[error("it hung, and was given up at its deadline")]
    TimedOut,
    #[error("its output was cut short: {0}")]
    CutShort(&'static str),
    #[error("it failed: {0}")]
    ToolError(String),
    #[error("it printed nothing")]
    Silent,
    #[error("{0}")]
    NotUnderstood(ParseError),
}

impl From<Withheld> for Problem {
    fn from(withheld: Withheld) -> Self {
        let unquoted = || "see the tool's message there".to_owned();
        match withheld {
            Withheld::ToolMissing => Self::ToolMissing,
            Withheld::NotPermitted => Self::NotPermitted(unquoted()),
            Withheld::ToolError => Self::ToolError(unquoted()),
            Withheld::NotUnderstood => Self::NotUnderstood(ParseError::Unrecognised),
        }
    }
}

impl Problem {
    /// Its kind alone, which quotes nothing.
    pub fn withheld(&self) -> Withheld {
        match self {
            Self::ToolMissing => Withheld::ToolMissing,
            Self::SudoRefused(_) | Self::NotPermitted(_) => Withheld::NotPermitted,
            Self::NotUnderstood(_) => Withheld::NotUnderstood,
            _ => Withheld::ToolError,
        }
    }

    /// The one error that is evidence itself: some drivers report on no GPU once one is lost.
    pub fn lost_gpu(&self) -> Option<&str> {
        let Self::ToolError(message) = self else { return None };
        message.starts_with("Unable to determine the device handle").then_some(message)
    }

    /// Partial output is never parsed: its last number may have lost digits.
    pub(super) fn of_ending(ending: Ending) -> Option<Self> {
        match ending {
            Ending::Finished => None,
            Ending::TimedOut => Some(Self::TimedOut),
            Ending::OutputCapped => Some(Self::CutShort("it passed the size limit")),
            Ending::Killed => Some(Self::CutShort("a signal ended it")),
            Ending::ConnectionLost => Some(Self::CutShort("the connection was lost")),
        }
    }

    pub(super) fn of_unread(capture: &Capture, error: ParseError) -> Self {
        let failed = capture.exit_status.is_some_and(|status| status != 0);
        let complaint = match &error {
            ParseError::Tool { message } => Some(message.clone()),
            ParseError::Damaged { .. } => None,
            _ => complaint_in(&capture.stderr)
                .filter(|_| failed || error == ParseError::Empty)
                .or_else(|| complaint_in(&capture.stdout).filter(|_| failed)),
        };
        match complaint {
            Some(message) => {
                Self::of_message(message.chars().take(LONGEST_QUOTE).collect(), capture)
            }
            None if capture.exit_status == Some(NOT_FOUND_STATUS) => Self::ToolMissing,
            None if error == ParseError::Empty => Self::Silent,
            None => Self::NotUnderstood(error),
        }
    }

    fn of_message(message: String, capture: &Capture) -> Self {
        let lower = message.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let missing = capture.exit_status == Some(NOT_FOUND_STATUS) || has(&["command not found"]);
        let sudo_itself_is_missing =
            missing && has(&["sudo: not found", "sudo: command", "'sudo'"]);
        if missing && !sudo_itself_is_missing {
            Self::ToolMissing
        } else if has(&["sudo", "not allowed to execute"]) && capture.command.starts_with("sudo") {
            Self::SudoRefused(message.trim_start_matches("sudo: ").to_owned())
        } else if has(&["permission", "not permitted", "privilege", "root", "authorization"]) {
            Self::NotPermitted(message)
        } else {
            Self::ToolError(message)
        }
    }
}

/// The line that says what went wrong. A login banner may come first, so it is sought from the end.
fn complaint_in(text: &str) -> Option<String> {
    match fabric_doctor_parsers::parse(text, None) {
        Err(ParseError::Tool { message }) => Some(message),
        Err(ParseError::Empty) => None,
        _ => text.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned),
    }
}
