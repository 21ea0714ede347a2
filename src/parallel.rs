//! Spreads work over the cores where there is enough of it.

use rayon::prelude::*;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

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

/// The parts in one list of just their size.
pub fn joined<T>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    all.extend(parts.into_iter().flatten());
    all
}

/// Serialises a list. A long one is rendered side by side, a line to each item.
pub fn rows<T: Serialize + Sync, S: Serializer>(
    items: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    const LONG: usize = 2048;
    const AT_A_TIME: usize = 512;
    if items.len() < LONG {
        return serializer.collect_seq(items);
    }
    let mut list = serializer.serialize_seq(Some(items.len()))?;
    std::thread::scope(|scope| {
        let (sender, rendered) = std::sync::mpsc::sync_channel(1);
        scope.spawn(move || {
            let mut batches = items.chunks(AT_A_TIME);
            batches.try_for_each(|batch| sender.send(map(batch, serde_json::value::to_raw_value)))
        });
        let mut rows = rendered.into_iter().flatten();
        rows.try_for_each(|row| list.serialize_element(&row.map_err(S::Error::custom)?))
    })?;
    list.end()
}
