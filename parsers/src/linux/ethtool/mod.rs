//! `ethtool`, whose first option picks the report.

pub(super) mod fec;
pub(super) mod info;
pub(super) mod module;
pub(super) mod settings;
pub(super) mod stats;
mod stats_names;

use crate::text;

fn asked_with(command: &str, options: &[&str]) -> bool {
    text::arguments(command, "ethtool")
        .is_some_and(|words| words.iter().any(|w| options.contains(w)))
}

/// The interface that a heading such as `Settings for eth0:` names.
fn interface_in<'a>(line: &'a str, heading: &str) -> Option<&'a str> {
    line.trim().strip_prefix(heading)?.trim().strip_suffix(':')
}
