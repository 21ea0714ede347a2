//! Units, lists and errors that every other crate uses.

mod fec;
mod hinted;
pub mod lists;
pub mod units;

pub use hinted::{Hinted, hinted};
