//! What a rule may ask of a link, a host or the fabric, and the form of its answer.

pub(crate) mod balancing;
pub(crate) mod bursts;
pub(crate) mod cost;
pub(crate) mod end;
pub(crate) mod flaps;
pub(crate) mod flows;
pub(crate) mod host_part;
pub(crate) mod line;
pub(crate) mod machine;
pub(crate) mod module;
pub(crate) mod outcome;
pub(crate) mod overload;
pub(crate) mod pace;
pub(crate) mod panel;
pub(crate) mod pcie_link;
pub(crate) mod placement;
pub(crate) mod planes;
pub(crate) mod rails;
pub(crate) mod roots;
pub(crate) mod signal;
pub(crate) mod statistics;
pub(crate) mod subject;
pub(crate) mod traffic;
pub(crate) mod window_gaps;

use evidence::Place;

use crate::window::Counter;

#[derive(Debug, Clone, PartialEq)]
pub struct PortCounter {
    pub place: Place,
    pub counter: Counter,
}
