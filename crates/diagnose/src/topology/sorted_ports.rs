//! A device's ports, while they are sorted into links and others.

use evidence::{Cable, Irrelevance};

use super::{FunctionKind, LinkRole, PortId};

/// One device's ports, sorted into links and others.
pub(super) struct SortedPorts<'e> {
    pub device: usize,
    pub part: LinkRole,
    pub seats: Vec<SortedPort<'e>>,
    /// `--device` names that match none of them.
    pub not_found: Vec<String>,
    /// `--device` picks among these ports.
    pub names_apply: bool,
}

pub(super) struct SortedPort<'e> {
    pub id: PortId,
    /// Why it would be left out, were it not asked for.
    pub reason: Option<Irrelevance>,
    pub planned: Option<&'e Cable>,
    pub is_named: bool,
    /// The seat whose wire it uses.
    pub parent: Option<(usize, FunctionKind)>,
}
