//! The ways in. Each fills the evidence, and tells what it meant to read and did not.

pub mod collect;
pub mod history;
pub mod investigation;
pub mod judge;
pub mod kubernetes;
pub mod logs;
pub mod paste;
pub mod preflight;
pub mod saved;
pub mod saved_text;
pub mod site;
pub mod sweep;
pub mod traffic;
pub mod watch;
