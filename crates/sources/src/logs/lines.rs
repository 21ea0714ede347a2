//! Streams a file's lines in bounded memory, whatever its line ends.

use std::io::{self, BufRead};

use fabric_doctor_parsers::without_escapes;

/// The rest of a longer line is dropped. Inspector's verbose records fit many times over.
pub(super) const LONGEST_LINE: usize = 256 * 1024;
const LONGEST_QUOTE: usize = 320;

/// Calls `visit` with each line that is not empty.
pub(super) fn for_each(mut text: impl BufRead, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut started = Vec::new();
    loop {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            emit(&started, &mut visit);
            return Ok(());
        }
        let mut rest = buffer;
        // Progress bars end their lines with a bare CR.
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest) {
            if started.is_empty() {
                emit(&rest[..end], &mut visit);
            } else {
                append(&mut started, &rest[..end]);
                emit(&started, &mut visit);
                started.clear();
            }
            rest = &rest[end + 1..];
        }
        append(&mut started, rest);
        let length = buffer.len();
        text.consume(length);
    }
}

fn append(line: &mut Vec<u8>, bytes: &[u8]) {
    line.extend_from_slice(&bytes[..bytes.len().min(LONGEST_LINE - line.len())]);
}

pub(super) fn emit(bytes: &[u8], visit: &mut impl FnMut(&str)) {
    if !bytes.is_empty() {
        visit(&without_escapes(&String::from_utf8_lossy(bytes)));
    }
}

/// A line as it is kept: short, and with nothing in it that a terminal would obey.
pub(super) fn quote(line: &str) -> String {
    line.trim().chars().filter(|c| !c.is_control()).take(LONGEST_QUOTE).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn lines_of(source: impl Read) -> io::Result<Vec<String>> {
        let mut lines = Vec::new();
        for_each(io::BufReader::new(source), |line| lines.push(line.to_owned()))?;
        Ok(lines)
    }

    #[test]
    fn line_ends_and_colours_make_no_difference() {
        let text = b"one\r\n\x1b[31mtwo\x1b[0m\rthree";
        assert_eq!(lines_of(&text[..]).unwrap(), ["one", "two", "three"]);
    }

    #[test]
    fn an_endless_line_is_cut_and_the_next_is_read() {
        let lines =
            lines_of(io::repeat(b'x').take(3_000_000).chain(&b"\nnext \xff\n"[..])).unwrap();
        assert_eq!((lines[0].len(), lines[1].as_str()), (LONGEST_LINE, "next \u{fffd}"));
    }
}
