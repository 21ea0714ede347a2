//! NVUE's `nv show`. Its text and its JSON have the same keys, so each format reads one tree.

pub(super) mod adaptive_routing;
pub(super) mod counters;
pub(super) mod interface;
pub(super) mod pfc_watchdog;
pub(super) mod phy;
pub(super) mod roce_counters;
pub(super) mod roce_status;
pub(super) mod system;
pub(super) mod transceiver;

mod tables;
mod tree;

pub(crate) use tree::Tree;

use crate::sheet::Sheet;
use crate::{ParseError, Reading, text};

/// The words after `nv show`, up to the first option. Empty for any other command.
pub(crate) fn shown(command: &str) -> Vec<&str> {
    match text::arguments(command, "nv").unwrap_or_default().split_first() {
        Some((&"show", path)) => {
            path.iter().copied().take_while(|word| !word.starts_with('-')).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether one of these is a whole key in the text. Junos has longer keys that hold NVUE's.
pub(crate) fn has_key(text: &str, keys: &[&str]) -> bool {
    let divides = |c: char| c.is_whitespace() || matches!(c, '"' | ':');
    keys.iter().any(|key| text.contains(key) && text.split(divides).any(|word| word == *key))
}

pub(crate) fn read(
    format: &'static str,
    text: &str,
    read_tree: fn(&Tree, &mut Sheet),
) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    read_tree(&Tree::parse(format, text)?, &mut sheet);
    Ok(sheet.finish())
}
