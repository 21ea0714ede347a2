//! Finds the failing layer behind a slow collective on a GPU cluster network.

pub mod transport;
