//! Every parser. The first line is the command, and the rest is its output.
#![no_main]

use fabric_doctor_parsers::{Kind, parse, split};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (command, output) = text.split_once('\n').unwrap_or(("", &text));
    for command in [None, Some(command)] {
        for reading in parse(output, command).into_iter().flat_map(|parsed| parsed.readings) {
            assert!(reading.value.as_number().is_none_or(f64::is_finite), "{reading:?}");
            let is_a_counter = reading.metric.kind() == Kind::Counter;
            assert!(!is_a_counter || reading.value.as_count().is_some(), "{reading:?}");
        }
    }
    let _ = split(&Vec::from_iter(output.lines()), &[command]);
});
