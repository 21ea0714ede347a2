//! Simulated hosts and switches behind a real sshd. docs/lab.md is the manual.
//!
//! A [`Scenario`] becomes a [`World`], which answers command lines in-process, or a [`Lab`], which
//! serves that world over SSH.

pub mod ibsim;
mod job_log;
mod model;
pub mod prometheus;
mod render;
pub mod scenario;
mod serve;
pub mod sshd;
mod world;

pub use render::Answer;
pub use scenario::Scenario;
pub use serve::{Lab, Received, Request, run_as_fake};
pub use world::{Harm, World};
