//! Streams a file's lines in bounded memory, whatever its encoding and line ends.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::saved_text;

/// The rest of a longer line is dropped. Inspector's verbose records fit many times over.
pub(super) const LONGEST_LINE: usize = 256 * 1024;
const LONGEST_QUOTE: usize = 320;
const BUFFER_BYTES: usize = 128 * 1024;
const SNIFFED_BYTES: u64 = 4096;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Calls `visit` with each line that is not empty, and `advance` with each count of bytes read.
pub(super) fn for_each(
    source: impl Read,
    advance: impl FnMut(u64),
    mut visit: impl FnMut(&str),
) -> io::Result<()> {
    let mut text = BufReader::with_capacity(BUFFER_BYTES, as_utf8(Counted { source, advance })?);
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

fn emit(bytes: &[u8], visit: &mut impl FnMut(&str)) {
    if bytes.is_empty() {
        return;
    }
    let line =
        std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    if memchr::memchr(0x1b, bytes).is_some() {
        visit(&anstream::adapter::strip_str(&line).to_string());
    } else {
        visit(&line);
    }
}

fn as_utf8<'a>(source: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let (mut head, mut source) = peek(source)?;
    if head.starts_with(GZIP_MAGIC) {
        (head, source) = peek(MultiGzDecoder::new(source))?;
    }
    let decoded =
        saved_text::decode(head.clone()).map_err(|error| io::Error::other(error.to_string()))?;
    let utf16 = [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        head.contains(&0) && encoding.decode_without_bom_handling(&head).0 == decoded
    });
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(utf16)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source))
}

/// The first bytes, and a reader that still starts with them. A pipe cannot be wound back.
fn peek<'a>(mut source: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut head = Vec::new();
    source.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(source))))
}

struct Counted<R, F> {
    source: R,
    advance: F,
}

impl<R: Read, F: FnMut(u64)> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        (self.advance)(count as u64);
        Ok(count)
    }
}

/// A line as it is kept: short, and with nothing in it that a terminal would obey.
pub(super) fn quote(line: &str) -> String {
    line.trim().chars().filter(|c| !c.is_control()).take(LONGEST_QUOTE).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn lines_of(source: impl Read) -> io::Result<Vec<String>> {
        let mut lines = Vec::new();
        for_each(source, |_| {}, |line| lines.push(line.to_owned()))?;
        Ok(lines)
    }

    #[test]
    fn encodings_line_ends_and_colours_make_no_difference() {
        let text = "one\r\n\x1b[31mtwo\x1b[0m\rthree";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(&little).unwrap();
        for bytes in [
            text.as_bytes().to_vec(),
            [b"\xef\xbb\xbf", text.as_bytes()].concat(),
            [b"\xff\xfe", &little[..]].concat(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            packed.finish().unwrap(),
            little,
        ] {
            assert_eq!(lines_of(&bytes[..]).unwrap(), ["one", "two", "three"]);
        }
    }

    #[test]
    fn an_endless_line_is_cut_and_the_next_is_read() {
        let lines =
            lines_of(io::repeat(b'x').take(3_000_000).chain(&b"\nnext \xff\n"[..])).unwrap();
        assert_eq!((lines[0].len(), lines[1].as_str()), (LONGEST_LINE, "next \u{fffd}"));
    }

    #[test]
    fn binary_is_refused() {
        assert!(lines_of(io::repeat(0)).unwrap_err().to_string().contains("binary"));
    }
}
