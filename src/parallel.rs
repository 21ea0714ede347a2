//! Spreads work over the cores where there is enough of it.

use std::ops::Range;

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
    const BYTES_AT_A_TIME: usize = 1 << 19;
    const PIECES: usize = 8;
    if items.len() < LONG {
        return serializer.collect_seq(items);
    }
    let mut list = serializer.serialize_seq(Some(items.len()))?;
    let typical = serde_json::to_vec(&items[0]).map_or(0, |row| row.len().min(1 << 16));
    let in_a_piece = (BYTES_AT_A_TIME / PIECES / typical.max(1)).max(1);
    let render = |batch: &[T]| -> Vec<_> {
        batch.par_chunks(in_a_piece).map(|piece| Rendered::of(piece, typical)).collect()
    };
    std::thread::scope(|scope| {
        let (sender, pieces) = std::sync::mpsc::sync_channel(4);
        let mut batches = items.chunks(in_a_piece * PIECES);
        scope.spawn(move || batches.try_for_each(|batch| sender.send(render(batch))));
        pieces.into_iter().flatten().try_for_each(|piece| {
            let piece = piece.map_err(S::Error::custom)?;
            piece.rows().try_for_each(|row| list.serialize_element(&row))
        })
    })?;
    list.end()
}

/// Items as compact JSON, one after the other.
struct Rendered {
    json: String,
    rows: Vec<Range<usize>>,
}

impl Rendered {
    /// A record is mostly captured text, which sonic-rs escapes much faster than serde_json.
    fn of(items: &[impl Serialize], typical_length: usize) -> anyhow::Result<Self> {
        let mut json = Vec::with_capacity(items.len() * typical_length * 3 / 2);
        let mut rows = Vec::with_capacity(items.len());
        for item in items {
            let start = json.len();
            sonic_rs::to_writer(&mut json, item)?;
            rows.push(start..json.len());
        }
        Ok(Self { json: String::from_utf8(json)?, rows })
    }

    #[expect(unsafe_code, reason = "the safe way parses the text again, which takes as long")]
    fn rows(&self) -> impl Iterator<Item = Box<RawValue>> {
        // SAFETY: a compact JSON writer gave each, so it is one value with no space around it.
        self.rows.iter().map(|row| unsafe {
            RawValue::from_string_unchecked(self.json[row.clone()].to_owned())
        })
    }
}

/// glibc grows a thread's heap by one system call for every few kilobytes, unless told otherwise.
/// Call this before any work is spread.
#[expect(unsafe_code, reason = "the allocator's settings have no safe binding")]
pub fn expect_large_heaps() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's own lock, and only sets how much address space is reserved.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[derive(serde::Serialize)]
    struct Table(#[serde(serialize_with = "super::rows")] Vec<Value>);

    #[test]
    fn a_long_list_reads_back_as_it_was() {
        let row = |number: u32| {
            let odd = char::from_u32(number).unwrap_or_default();
            let padding = "x".repeat(number as usize % 70);
            let figures = (u64::MAX - u64::from(number), 1.1_f64.powi(number.cast_signed() - 2500));
            json!({"text": format!("{padding}{odd}\"\\\u{2028}😀{odd}"), "figures": figures})
        };
        let table = Table((0..5000).map(row).collect());
        let text = serde_json::to_string_pretty(&table).unwrap();
        assert_eq!(text.lines().count(), 5002);
        assert!(serde_json::from_str::<Vec<Value>>(&text).unwrap() == table.0);
    }
}
