//! Turns the output of NIC, switch and GPU tools into vendor-neutral readings. No I/O.
//!
//! ```
//! use fabric_doctor_parsers::{ParseError, parse};
//!
//! let refused = parse("sh: 1: mlxlink: not found\n", Some("mlxlink -d mlx5_0 -c"));
//! assert!(matches!(refused, Err(ParseError::Tool { .. })));
//! ```

#[macro_use]
mod text;

mod counter;
mod cumulus;
mod eos;
mod error;
mod format;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod infiniband;
mod json;
mod junos;
mod linux;
mod mellanox;
mod metric;
pub mod nccl;
mod neighbour;
mod number;
mod nvidia;
mod nvos;
mod nxos;
mod optic;
mod perftest;
mod rdma_port;
mod reading;
mod registry;
mod samples;
mod sheet;
mod shell;
mod sieve;
mod sign;
mod sonic;
mod spelling;
mod split;
mod switch;
#[cfg(test)]
mod testing;
mod timestamp;
mod unmapped;
mod xml;

pub use error::ParseError;
pub use infiniband::ibdiagnet::abridged as abridged_scan;
pub use linux::traffic_samples::{TRAFFIC_FILES, TRAFFIC_SAMPLES, TrafficSample, traffic_samples};
pub use metric::{Kind, Metric, ModuleLimit};
pub use reading::{Counting, EventTime, Index, Reading, Value};
pub use registry::{Parsed, asks_for, format_names, is_known_command, parse};
pub use samples::Family;
pub use sieve::{Edit, Sieved, Trial, sieve, sieve_log, without_remarks};
pub use sign::{Area, Sign};
pub use spelling::pci_address;
pub use split::{parse_any, split};
pub use text::without_escapes;
pub use timestamp::Timestamp;
pub use unmapped::unmapped_counts;
