//! Simulated hosts and switches behind a real sshd.

pub mod sshd;
