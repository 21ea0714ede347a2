//! No text, however damaged, makes `parse` panic or give a counter that is not a whole number.

use fabric_doctor_parsers::{Kind, parse};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Each command, after `$ `, with its output.
fn samples() -> Vec<(&'static str, &'static str)> {
    include_str!("samples/transcript.txt")
        .split("$ ")
        .filter_map(|part| part.split_once('\n'))
        .collect()
}

fn damaged(output: &'static str) -> impl Strategy<Value = String> {
    let characters: Vec<char> = output.chars().collect();
    let shuffled = Just(output.lines().collect::<Vec<_>>()).prop_shuffle();
    let spliced = (any::<Index>(), "(?s).{0,6}|[0-9]{1,24}", any::<bool>()).prop_map(
        move |(at, noise, cut)| {
            let (before, after) = characters.split_at(at.index(characters.len()));
            let after = if cut { &[] } else { after };
            before.iter().copied().chain(noise.chars()).chain(after.iter().copied()).collect()
        },
    );
    prop_oneof![1 => "(?s).{0,200}", 2 => shuffled.prop_map(|lines| lines.join("\n")), 5 => spliced]
}

#[test]
fn each_sample_is_read_while_whole() {
    for (command, output) in samples() {
        assert!(!parse(output, Some(command)).unwrap().readings.is_empty(), "{command}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(544),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_never_panics(
        (command, text) in select(samples()).prop_flat_map(|(command, output)| (Just(command), damaged(output))),
        (other_command, _) in select(samples()),
    ) {
        for command in [None, Some(command), Some(other_command)] {
            for reading in parse(&text, command).into_iter().flat_map(|parsed| parsed.readings) {
                prop_assert!(reading.value.as_number().is_none_or(f64::is_finite));
                prop_assert!(reading.metric.kind() != Kind::Counter || reading.value.as_count().is_some());
            }
        }
    }
}
