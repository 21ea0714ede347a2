//! The library on the lab's output, in-process and on a virtual clock.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod advice;
mod all_clear;
mod fabrics;
mod guests;
mod imports;
mod job_files;
mod jobs;
mod masking;
mod node_captures;
mod properties;
mod qualify;
mod quirks;
mod racks;
mod rails;
mod rare_faults;
mod retests;
mod rules;
mod sweeps;
mod window;
