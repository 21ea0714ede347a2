//! Slurm's hostlist syntax, there and back.
#![no_main]

use std::collections::BTreeSet;

use evidence::hostlist::{compress, expand};

libfuzzer_sys::fuzz_target!(|list: &str| {
    let hosts = expand(list).unwrap_or_default();
    if !hosts.is_empty() {
        let again = expand(&compress(hosts.iter().map(String::as_str))).expect("a valid list");
        assert_eq!(BTreeSet::from_iter(again), BTreeSet::from_iter(hosts));
    }
});
