//! NCCL's debug log and the output of nccl-tests.
//!
//! A job's log can run to gigabytes, so both can also be read one line at a time.

mod benchmark;
mod log;
mod report;

pub use benchmark::{BenchmarkLine, Measurement};
pub use log::{Channel, Completion, LogLine, Message, device_named, release_in};

pub(crate) const VENDOR: crate::format::Vendor =
    crate::format::Vendor { formats: &[report::TESTS, report::LOG], error_in: report::error_in };
