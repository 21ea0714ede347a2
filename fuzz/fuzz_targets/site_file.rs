//! The inventory, and a site's runbooks.
#![no_main]

use fabric_doctor_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::holding("site.toml", bytes);
    let _ = sources::site::inventory(scratch.path("site.toml").as_ref());
    let _ = sources::site::runbooks(scratch.path("").as_ref());
});
