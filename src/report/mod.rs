//! Puts records, readings and rules before people.

mod catalogue;
mod layout;
mod path;
mod readings;
mod retest;
mod rules;
mod verdict;

pub use catalogue::{CommandLine, DeviceCommands, PlatformCommands, dry_run, platforms_manual};
pub use layout::{Screen, printable};
pub use path::path;
pub use readings::readings;
pub use retest::retest;
pub use rules::{in_general, rule_list, rule_page, rules_manual};
pub use verdict::{first_look, verdict};
