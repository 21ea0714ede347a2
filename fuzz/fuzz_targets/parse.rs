//! One part of the parsers, named by `FUZZ_PART`: a vendor's folder, `recognition` or `split`.
//! The first line of an input is the command, and the rest is its output.
#![no_main]

use std::sync::LazyLock;

use fabric_doctor_parsers::fuzzing::Folder;
use fabric_doctor_parsers::{Kind, Reading, parse, split};
use libfuzzer_sys::Corpus;

static PART: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_PART").unwrap_or_else(|_| "recognition".to_owned()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    let text = String::from_utf8_lossy(bytes);
    let (command, output) = text.split_once('\n').unwrap_or(("", &text));
    match PART.as_str() {
        "recognition" => {
            for parsed in [None, Some(command)].into_iter().flat_map(|hint| parse(output, hint)) {
                check(&parsed.readings);
            }
        }
        "split" => {
            let lines = Vec::from_iter(output.lines());
            let parts = split(&lines, &Vec::from_iter(command.split(';').take(3)));
            assert!(parts.into_iter().flatten().eq(0..lines.len()), "a line is lost or repeated");
        }
        folder => match Folder::named(folder).expect("a vendor's folder").read(output, command) {
            Some(readings) => check(&readings),
            // All parts share their seeds, and each keeps its own.
            None => return Corpus::Reject,
        },
    }
    Corpus::Keep
});

fn check(readings: &[Reading]) {
    for reading in readings {
        assert!(reading.value.as_number().is_none_or(f64::is_finite), "{reading:?}");
        let is_a_counter = reading.metric.kind() == Kind::Counter;
        assert!(!is_a_counter || reading.value.as_count().is_some(), "{reading:?}");
    }
}
