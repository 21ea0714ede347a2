//! Spreads work over the cores where there is enough of it.

use rayon::prelude::*;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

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

pub fn map_owned<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    if items.len() < WORTH_SPREADING {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().map(work).collect()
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
    const AT_A_TIME: usize = 256;
    if items.len() < LONG {
        return serializer.collect_seq(items);
    }
    let mut list = serializer.serialize_seq(Some(items.len()))?;
    let typical = serde_json::to_vec(&items[0]).map_or(0, |row| row.len().min(1 << 16));
    let render = |item: &T| row(item, typical + typical / 4);
    std::thread::scope(|scope| {
        let (sender, rendered) = std::sync::mpsc::sync_channel(4);
        scope.spawn(move || {
            let mut batches = items.chunks(AT_A_TIME);
            batches.try_for_each(|batch| sender.send(map(batch, render)))
        });
        let mut rows = rendered.into_iter().flatten();
        rows.try_for_each(|row| list.serialize_element(&row.map_err(S::Error::custom)?))
    })?;
    list.end()
}

/// `to_raw_value` would parse the text again, which takes half as long as writing it.
#[expect(unsafe_code, reason = "serde_json has no safe way to trust its own output")]
fn row(item: &impl Serialize, room: usize) -> serde_json::Result<Box<RawValue>> {
    let mut bytes = Vec::with_capacity(room);
    serde_json::to_writer(&mut bytes, item)?;
    let json = String::from_utf8(bytes).map_err(serde_json::Error::custom)?;
    // SAFETY: serde_json's compact writer gave it, so it is one value with no space around it.
    Ok(unsafe { RawValue::from_string_unchecked(json) })
}
