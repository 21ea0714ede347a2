//! What the parsers' tests share.

use std::collections::HashSet;

use crate::{Counting, Kind, ParseError, Reading, parse};

/// One output's readings, each written as `port metric[index] = value`.
pub(crate) struct Sample(Vec<Reading>);

/// Reads a whole output, which must be recognised as `format` with no command.
#[track_caller]
pub(crate) fn read(format: &str, text: &str) -> Sample {
    checked(format, text, None)
}

/// Reads an output or a fragment of one, with the command that printed it.
#[track_caller]
pub(crate) fn read_from(format: &str, command: &str, text: &str) -> Sample {
    checked(format, text, Some(command))
}

/// The message of the tool's error that the text must be.
#[track_caller]
pub(crate) fn tool_error(command: &str, text: &str) -> String {
    match parse(text, Some(command)) {
        Err(ParseError::Tool { message }) => message,
        other => panic!("expected a tool's error, got {other:?}"),
    }
}

#[track_caller]
fn checked(format: &str, text: &str, command: Option<&str>) -> Sample {
    let parsed = parse(text, command).unwrap();
    assert_eq!(parsed.format, format);
    let mut seen = HashSet::new();
    for reading in &parsed.readings {
        assert!(seen.insert(name(reading)), "given twice: {reading:?}");
        let whole = reading.value.as_count().is_some();
        assert!(whole || reading.metric.kind() != Kind::Counter, "not a count: {reading:?}");
    }
    Sample(parsed.readings)
}

fn name(reading: &Reading) -> String {
    let port = reading.port.as_ref().map(|port| format!("{port} ")).unwrap_or_default();
    let index = reading.index.map(|index| format!("[{index}]")).unwrap_or_default();
    format!("{port}{}{index}", reading.metric)
}

impl Sample {
    fn lines(&self) -> Vec<String> {
        self.0.iter().map(|reading| format!("{} = {}", name(reading), reading.value)).collect()
    }

    /// Each of these is a reading, such as `swp1 pfc.rx_frames[priority 3] = 12`.
    #[track_caller]
    pub fn has(&self, wanted: &[&str]) -> &Self {
        let lines = self.lines();
        for want in wanted {
            assert!(lines.iter().any(|line| line == want), "no `{want}` in {lines:#?}");
        }
        self
    }

    /// No reading starts with any of these.
    #[track_caller]
    pub fn lacks(&self, unwanted: &[&str]) -> &Self {
        for line in self.lines() {
            assert!(!unwanted.iter().any(|start| line.starts_with(start)), "unwanted `{line}`");
        }
        self
    }

    #[track_caller]
    pub fn counting(&self, reading: &str) -> Counting {
        self.0.iter().find(|found| name(found) == reading).expect("such a reading").counting
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
