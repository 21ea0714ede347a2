//! Counter readings that say what they do at their limit.

use crate::{Counting, Metric, Reading};

pub(crate) fn wrapping_32(metric: Metric, count: u64) -> Reading {
    let fits = u32::try_from(count).is_ok();
    Reading::new(metric, count).counted(if fits {
        Counting::Wraps { bits: 32 }
    } else {
        Counting::Wide
    })
}

/// A value past the limit shows that this device has a wider counter.
pub(crate) fn saturating(metric: Metric, count: u64, at: u64) -> Reading {
    Reading::new(metric, count).counted(if count <= at {
        Counting::Saturates { at }
    } else {
        Counting::Wide
    })
}
