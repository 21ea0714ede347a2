//! The transports, run against a real sshd on loopback.
#![cfg(test)]

mod batch;
mod commands;
mod firmware;
mod fleet;
mod host_keys;
mod in_turn;
mod lifetime;
mod login;
mod passwords;
mod rig;
