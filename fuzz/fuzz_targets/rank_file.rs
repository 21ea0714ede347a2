//! The readers of Flight Recorder dumps, profiler traces and RAS's JSON, on two ranks' files.
#![no_main]

use fabric_doctor_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::holding("rank_0", bytes);
    std::fs::write(scratch.path("rank_1"), include_bytes!("../../fixtures/jobs/stall/rank_1")).unwrap();
    let _ = sources::saved::read_beside_a_live_round(&[scratch.path("").into()], &|_, _| {});
});
