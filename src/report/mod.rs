//! Puts records, readings and rules before people.

mod catalogue;
mod closure;
mod fleet;
mod html;
mod incident;
mod intake;
mod job;
mod layout;
mod list;
mod markdown;
mod path;
mod ports;
mod preflight;
mod readings;
mod retest;
mod rules;
mod spreadsheet;
mod verdict;
mod verification;
mod words;

pub use catalogue::{CommandLine, DeviceCommands, PlatformCommands, dry_run, platforms_manual};
pub use html::html;
pub use incident::{Commands, incident};
pub use intake::{intake, request};
pub use job::job;
pub use layout::{Screen, printable};
pub use list::list;
pub use markdown::markdown;
pub use path::path;
pub use preflight::preflight;
pub use readings::readings;
pub use retest::retest;
pub use rules::{in_general, rule_list, rule_page, rules_manual};
pub use spreadsheet::csv;
pub use verdict::{first_look, verdict};
pub use verification::verification;
