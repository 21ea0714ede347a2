//! The planner and the topology, against devices that answer from a script.

mod far_ends;
mod in_band;
mod planner;
mod ports;
mod restart;
mod rig;
