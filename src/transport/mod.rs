//! Runs commands on devices. Nothing else in the product touches the network.

mod address;
mod batch;
mod builtin;
mod config;
mod connector;
mod error;
mod failures;
mod job;
mod known_hosts;
mod link;
mod local;
mod openssh;
mod password;
mod process;
mod random;
mod session;
mod target;

pub use address::Address;
pub use connector::{Choice, Connector, Options, Route};
pub use error::{ConnectError, ConnectErrorKind};
pub use job::{DeviceClock, Ending, Job, Output};
pub use link::OUTPUT_CAP;
pub use password::{PASSWORD_VARIABLE, Password, PasswordSource};
pub use session::Session;
