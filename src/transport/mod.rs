//! Runs commands on devices. Nothing else in the product touches the network.

mod address;
mod batch;
mod connector;
mod error;
mod job;
mod link;
mod local;
mod password;
mod process;
mod random;
mod session;

pub use address::Address;
pub use connector::{Choice, Connector, Options, Route};
pub use error::{ConnectError, ConnectErrorKind};
pub use job::{DeviceClock, Ending, Job, Output};
pub use link::OUTPUT_CAP;
pub use password::{PASSWORD_VARIABLE, Password, PasswordSource};
pub use session::Session;
