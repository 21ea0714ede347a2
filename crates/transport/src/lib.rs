//! Runs commands on devices. Nothing else in the product touches the network.

mod address;
mod admission;
mod batch;
mod builtin;
mod clock;
mod config;
mod connector;
mod failures;
mod firmware;
mod job;
mod known_hosts;
pub mod kubernetes;
mod link;
mod local;
mod openssh;
mod password;
mod process;
pub mod resolver;
mod session;
pub mod slurm;
mod target;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use address::{Address, Container, Endpoint, Lent};
pub use connector::{Choice, Connector, Options};
pub use evidence::{ConnectError, ConnectErrorKind, DeviceClock, Ending, Output, Route};
pub use firmware::adapter_held_by;
pub use job::Job;
pub use link::OUTPUT_CAP;
pub use local::outwait_firmware_tools;
pub use password::{PASSWORD_VARIABLE, PROMETHEUS_PASSWORD_VARIABLE, Password, PasswordSource};
pub use session::{Pace, Session};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that a device cannot guess.
fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("Linux gives random bytes");
    bytes
}
