//! Reads a pickle as plain data. The library runs no code, but it would expand any reference.

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

const DEEPEST: u8 = 16;
/// What a pickle may expand to, in bytes for each of its own. Shared stack frames need about 50.
const MOST_EXPANSION: u64 = 400;
/// What a value costs besides its text.
const VALUE_BYTES: u64 = 8;

pub(super) fn is_a_pickle(start: &[u8]) -> bool {
    matches!(start, [0x80, 2..=5, ..])
}

pub(super) fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Shape::default().check(bytes)?;
    Ok(pickled::from_slice(bytes, pickled::DeOptions::new())?)
}

#[derive(Clone, Copy)]
struct Value {
    bytes: u64,
    depth: u8,
    /// Something refers to it, so it may grow no more.
    is_shared: bool,
}

/// Follows the opcodes for the size of what they build.
#[derive(Default)]
struct Shape {
    values: Vec<Value>,
    stack: Vec<usize>,
    marks: Vec<usize>,
    memo: foldhash::HashMap<u64, usize>,
}

fn take<'b>(bytes: &mut &'b [u8], count: u64) -> Result<&'b [u8]> {
    bytes.split_off(..usize::try_from(count)?).context("it is cut short")
}

fn number(bytes: &mut &[u8], width: u64) -> Result<u64> {
    Ok(take(bytes, width)?.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

impl Shape {
    fn check(mut self, mut bytes: &[u8]) -> Result<()> {
        let (most, bytes) = ((bytes.len() as u64 + 1024) * MOST_EXPANSION, &mut bytes);
        loop {
            let opcode = take(bytes, 1)?[0];
            let width = match opcode {
                0x80 | b'K' | b'q' | b'h' | 0x8a | 0x8c => 1,
                b'M' => 2,
                b'J' | b'X' | b'r' | b'j' => 4,
                b'G' | 0x95 => 8,
                _ => 0,
            };
            let argument = number(bytes, width)?;
            match opcode {
                b'.' => return Ok(()),
                // PROTO and FRAME
                0x80 | 0x95 => {}
                b'(' => self.marks.push(self.stack.len()),
                b'}' | b']' | b')' | b'N' | 0x88 | 0x89 | b'K' | b'M' | b'J' | b'G' => self.push(0),
                // Text and long integers
                b'X' | 0x8c | 0x8a => self.push(take(bytes, argument)?.len() as u64),
                b'q' | b'r' | 0x94 => {
                    let key = if opcode == 0x94 { self.memo.len() as u64 } else { argument };
                    self.memo.insert(key, *self.stack.last().context("it is damaged")?);
                }
                b'h' | b'j' => {
                    let known = *self.memo.get(&argument).context("it is damaged")?;
                    self.values[known].is_shared = true;
                    self.stack.push(known);
                }
                b'a' | b's' | b'e' | b'u' | b't' | 0x85..=0x87 => self.gather(opcode, most)?,
                _ => bail!("opcode {opcode:#04x} is not plain data, so it is refused"),
            }
        }
    }

    fn push(&mut self, bytes: u64) {
        self.stack.push(self.values.len());
        self.values.push(Value { bytes: bytes + VALUE_BYTES, depth: 0, is_shared: false });
    }

    /// Moves the top of the stack into a new tuple, or into the list or dictionary under it.
    fn gather(&mut self, opcode: u8, most: u64) -> Result<()> {
        let from = match opcode {
            b'a' | 0x85 => self.stack.len().checked_sub(1),
            b's' | 0x86 => self.stack.len().checked_sub(2),
            0x87 => self.stack.len().checked_sub(3),
            _ => self.marks.pop().filter(|mark| *mark <= self.stack.len()),
        };
        let (mut bytes, mut depth) = (0_u64, 0);
        for member in self.stack.drain(from.context("it is damaged")?..) {
            let member = &mut self.values[member];
            (bytes, depth) = (bytes.saturating_add(member.bytes), depth.max(member.depth + 1));
            member.is_shared = true;
        }
        if matches!(opcode, b't' | 0x85..=0x87) {
            self.push(0);
        }
        let whole = &mut self.values[*self.stack.last().context("it is damaged")?];
        (whole.bytes, whole.depth) = (whole.bytes.saturating_add(bytes), whole.depth.max(depth));
        ensure!(
            !whole.is_shared && whole.depth <= DEEPEST && whole.bytes <= most,
            "it refers to itself, or expands far more than a dump does"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(bytes: &[u8]) -> String {
        read::<serde::de::IgnoredAny>(bytes).unwrap_err().to_string()
    }

    #[test]
    fn shared_plain_values_are_read() {
        let twice: Vec<Vec<String>> = read(b"\x80\x02](]q\x01X\x01\0\0\0aah\x01e.").unwrap();
        assert_eq!(twice, [["a"], ["a"]]);
    }

    #[test]
    fn code_bombs_loops_and_cut_files_are_refused() {
        assert!(refusal(b"\x80\x02cos\nsystem\n.").contains("not plain data"));
        assert!(refusal(b"\x80\x02]q\x01h\x01a.").contains("refers to itself"));
        assert!(refusal(b"\x80\x02X\xff\xff\xff\x7fa").contains("cut short"));
        let level = |n: u8| [&b"]("[..], &[b'h', n].repeat(20), &[b'e', b'q', n + 1]].concat();
        let bomb = [b"\x80\x02Nq\0".to_vec(), (0..12).flat_map(level).collect(), b".".to_vec()];
        assert!(refusal(&bomb.concat()).contains("expands"));
    }
}
