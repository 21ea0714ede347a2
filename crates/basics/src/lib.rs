//! Units, lists and errors that every other crate uses.

mod fec;
mod hinted;
mod lists;
mod units;

pub use fec::Fec;
pub use hinted::{Hinted, hinted};
pub use lists::{distinct, first_of};
pub use units::*;
