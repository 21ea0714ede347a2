//! A clean PCIe link clears the NIC's slot. It says nothing of GPUs, CPUs or storage.

use super::Judgement;
use crate::view::pcie_link::PcieLink;
use crate::view::subject::Subject;

pub(super) fn judge(near: Subject<'_>) -> Judgement {
    let is_read = near.fabric.evidence.host_reads;
    match PcieLink::active(near.end) {
        Some(pcie) if is_read => near.undecided("host-slot", &[("pcie", &pcie)]),
        Some(pcie) => near.undecided("host-beyond-pcie", &[("pcie", &pcie)]),
        None => near.undecided("host-unread", &[]),
    }
}
