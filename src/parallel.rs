//! Spreads work over the cores where there is enough of it.

use rayon::prelude::*;

/// Fewer items are done before a pool of threads would have started.
const WORTH_SPREADING: usize = 64;

/// The results line up with the items.
pub fn map<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> U + Sync + Send,
) -> Vec<U> {
    if items.len() < WORTH_SPREADING {
        items.iter().map(work).collect()
    } else {
        items.par_iter().map(work).collect()
    }
}

pub fn for_each<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync + Send) {
    if items.len() < WORTH_SPREADING {
        items.iter_mut().for_each(work);
    } else {
        items.par_iter_mut().for_each(work);
    }
}
