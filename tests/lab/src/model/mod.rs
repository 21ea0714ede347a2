//! The physics: a scenario and a time give each port's state and counters. It prints nothing.

mod counts;
mod fabric;
mod fec;
mod link;
mod machine;
mod noise;
mod optics;
mod physics;
pub(crate) mod sharing;
mod test_flow;
mod traffic;
mod wiring;

pub(crate) use counts::{Count, Counts};
pub(crate) use fabric::{Device, Fabric, Kind, Since, Totals};
pub(crate) use link::{End, Link};
pub(crate) use noise::{Seed, whole};
pub(crate) use optics::{DARK_DBM, Light};
pub(crate) use physics::Physics;
pub(crate) use test_flow::{TestFlow, Tester};
pub(crate) use traffic::ABSORBED_BY_ECN;
