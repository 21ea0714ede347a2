//! The transports, run against a real sshd on loopback.
#![cfg(test)]

mod batch;
mod commands;
mod host_keys;
mod lifetime;
mod login;
mod passwords;
mod rig;
