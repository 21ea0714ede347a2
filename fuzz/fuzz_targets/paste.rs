//! The transcript splitter, and all that follows it. What it saves must open and hold.
#![no_main]

use fabric_doctor_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::holding("ticket.txt", bytes);
    if scratch.run("analyze @ticket.txt") {
        assert!(scratch.run("verify 2"), "the record does not open");
        let found = std::fs::read_to_string(scratch.path("output")).expect("a report");
        assert!(!found.contains("DOES NOT HOLD"), "{found}");
    }
});
