//! The built command against the lab, through a real sshd.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod breakage;
mod bursts;
mod commands;
mod dialogue;
mod durability;
mod failures;
mod hosts;
mod infiniband;
mod jobs;
mod kubernetes;
mod manual;
mod paste;
mod platform_traps;
mod platforms;
mod preflight;
mod prometheus;
mod prometheus_server;
mod qualify;
mod read_only;
mod readme;
mod records;
mod retests;
mod samples;
mod saved;
mod scripts;
mod secrets;
mod sudo;
mod support;
mod sweeps;
mod trends;
mod verdicts;
mod watches;

#[test]
fn every_file_here_is_part_of_this_test_binary() {
    let this_file = include_str!("main.rs");
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_string_lossy();
        let is_module = path.extension().is_some_and(|ending| ending == "rs") && name != "main";
        assert!(!is_module || this_file.contains(&format!("mod {name};")), "{name} is left out");
    }
}
