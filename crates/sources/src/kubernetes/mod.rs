//! A Kubernetes job: its pods, their nodes, and their whole logs.

mod logs;
mod pods;
mod ranks;

pub use logs::PodLogs;
pub use pods::Workload;
pub use ranks::place_on_nodes;
