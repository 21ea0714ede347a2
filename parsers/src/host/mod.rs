//! The host behind the NICs: its PCIe tree, its kernel's log and its load.

mod journal_boots;
mod kernel_log;
mod lspci;
mod pci_tree;
mod proc;
mod virtualisation;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        lspci::FORMAT,
        pci_tree::FORMAT,
        kernel_log::FORMAT,
        journal_boots::FORMAT,
        proc::FORMAT,
        proc::CPU_PRESSURE,
        proc::IO_PRESSURE,
        proc::MEMORY_PRESSURE,
        proc::UPTIME,
        virtualisation::FORMAT,
    ],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"^(lspci: |pcilib: |dmesg: |No journal files were |Hint: You are currently not seeing messages|Failed to parse timestamp)"
    );
    text::line_matching(text, error)
}
