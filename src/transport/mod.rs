//! Runs commands on devices. Nothing else in the product touches the network.

mod job;

pub use job::{DeviceClock, Ending, Job, Output};
