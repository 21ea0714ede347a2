//! NVOS, on NVLink and InfiniBand switches. Its CLI is Cumulus's NVUE.
//!
//! No capture of a real switch was found. The keys are those of NVIDIA's manual and of its own
//! clients, and all of this is unverified.

mod health;
mod port;

pub(crate) use port::is_of_a_port;

use crate::format::Vendor;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        port::LINK,
        port::DIAGNOSTICS,
        health::PARTITIONS,
        health::CONTROLLER,
        health::SYSTEM,
    ],
    // NVUE's errors are Cumulus's.
    error_in: |_| None,
};
