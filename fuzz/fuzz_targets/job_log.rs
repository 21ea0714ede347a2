//! The reader of NCCL's, nccl-tests' and the Inspector's logs.
#![no_main]

use fabric_doctor_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::holding("job.log", bytes);
    let _ = sources::saved::read_beside_a_live_round(&[scratch.path("job.log").into()], &|_, _| {});
});
