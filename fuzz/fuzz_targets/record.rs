//! The record reader, and every command that works from a record alone.
#![no_main]

use fabric_doctor_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::holding("record.json", bytes);
    if scratch.run("show @record.json") {
        for line in [
            "verify @record.json",
            "request @record.json",
            "export @record.json --format html",
            "export @record.json --format csv",
            "export @record.json --format markdown --redact",
            "close @record.json --cause fuzz --unproven",
        ] {
            scratch.run(line);
        }
    }
});
