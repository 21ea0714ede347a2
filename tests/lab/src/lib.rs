//! Simulated hosts and switches behind a real sshd.
