//! Reads files as people really save them, and TOML with errors that point at the line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

/// Of text that is held in memory.
pub const MOST_BYTES: u64 = 2_000_000_000;
const BUFFER_BYTES: usize = 64 << 10;

/// Text as UTF-8: unpacked if it is gzipped, and decoded lossily from UTF-8 or what a BOM says.
/// Binary is refused by its start, so that a core dump or a device is not read to its end.
pub fn open<'a>(source: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let mut source = BufReader::new(source);
    let bytes: Box<dyn Read> = if source.fill_buf()?.starts_with(b"\x1f\x8b") {
        Box::new(flate2::bufread::MultiGzDecoder::new(source))
    } else {
        Box::new(source)
    };
    let mut text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(bytes);
    let mut start = Vec::new();
    text.by_ref().take(4096).read_to_end(&mut start)?;
    let controls = start.iter().filter(|byte| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f));
    if controls.count() > (start.len() / 50).max(8).min(start.len() / 2) {
        return Err(io::Error::other("it is binary, not text; unpack it, or save it as UTF-8"));
    }
    Ok(BufReader::with_capacity(BUFFER_BYTES, io::Cursor::new(start).chain(text)))
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    let text =
        File::open(path).and_then(open).and_then(|it| io::read_to_string(it.take(MOST_BYTES)));
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!((text.len() as u64) < MOST_BYTES, "{} is past the limit of 2 GB", path.display());
    Ok(text)
}

/// The file itself, or the regular files below a folder in order, less the hidden ones. A link to
/// nothing is listed too, so that its reader can say so and go on.
pub fn files_in(path: &Path) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name();
    walk.into_iter().filter_entry(is_shown).filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        // It leads to a folder that is being listed already.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            let link = error.path().filter(|path| path.is_symlink() && !path.exists());
            Some(link.map(Path::to_owned).ok_or(error))
        }
    })
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    parse_toml(&path.display().to_string(), &read_for_toml(path)?)
}

/// A file's text with the line ends and blanks that TOML allows.
pub fn read_for_toml(path: &Path) -> anyhow::Result<String> {
    let text = read(path)?.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let text = text.replace(['\u{200b}', '\u{2060}', '\u{feff}'], "");
    // A string in a sound file may itself hold a fence.
    Ok(if text.parse::<toml::Table>().is_ok() { text } else { out_of_a_ticket(&text) })
}

/// Takes off `> ` quoting, and blanks all that is outside a fence. Lines keep their numbers.
fn out_of_a_ticket(text: &str) -> String {
    let lines = || text.lines().map(|line| line.trim_start_matches(['>', ' ', '\t']));
    let is_a_fence =
        |line: &str| ["```", "~~~", "{code", "{noformat"].iter().any(|it| line.starts_with(it));
    let mut is_inside = !lines().any(is_a_fence);
    let kept = lines().map(|line| {
        is_inside ^= is_a_fence(line);
        if is_inside && !is_a_fence(line) { line } else { "" }
    });
    kept.collect::<Vec<_>>().join("\n")
}

pub fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        anyhow!("{name}, line {}: {}", line_at(text, offset), error.message())
    })
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_copied_out_of_a_ticket_keeps_its_line_numbers() {
        for text in [
            "Try this:\n```toml\nmtu = 9000\n```\nThanks",
            "\n{code}\nmtu = 9000\n{code}\nThanks",
            "> Try this:\n> ~~~\n>     mtu = 9000\n> ~~~\n>",
        ] {
            assert_eq!(out_of_a_ticket(text), "\n\nmtu = 9000\n\n", "{text}");
        }
    }

    fn decode(bytes: &[u8]) -> io::Result<String> {
        io::read_to_string(open(bytes)?)
    }

    #[test]
    fn a_bom_names_the_encoding_and_a_stray_byte_spoils_only_itself() {
        let text = "\u{feff}41\u{a0}°C\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let mut packed = Vec::new();
        let level = flate2::Compression::fast();
        flate2::read::GzEncoder::new(&little[..], level).read_to_end(&mut packed).unwrap();
        for bytes in [text.as_bytes(), &text.as_bytes()[3..], &little, &big, &packed] {
            assert_eq!(decode(bytes).unwrap(), text[3..]);
        }
        assert_eq!(decode(b"41\xc2\xa0\xb0C").unwrap(), "41\u{a0}\u{fffd}C");
    }

    #[test]
    fn binary_is_refused() {
        let bytes: Vec<u8> = (0..7).map(|n| n * 40).cycle().take(4000).collect();
        assert!(decode(&bytes).unwrap_err().to_string().contains("binary"));
    }
}
