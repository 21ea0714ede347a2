//! Reads files as people really save them, and TOML with errors that point at the line.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::de::DeserializeOwned;

/// Enough of a file to tell text from binary.
pub const SNIFFED_BYTES: usize = 4096;

pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode(bytes).with_context(|| format!("cannot read {}", path.display()))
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

/// Decodes UTF-8, UTF-16 with or without a BOM, or Windows-1252.
pub fn decode(bytes: Vec<u8>) -> anyhow::Result<String> {
    refuse_binary(&bytes)?;
    Ok(decode_owned(bytes))
}

/// Like [`decode`] for bytes that are known to be text. Plain UTF-8 is not copied.
pub fn decode_owned(bytes: Vec<u8>) -> String {
    let decode = |bytes: &[u8]| encoding_of(bytes).decode(bytes).0.into_owned();
    match String::from_utf8(bytes) {
        Ok(text)
            if !text.starts_with('\u{feff}') && memchr::memchr(0, text.as_bytes()).is_none() =>
        {
            text
        }
        Ok(text) => decode(text.as_bytes()),
        Err(error) => decode(error.as_bytes()),
    }
}

/// Judges by the start alone. Compressed data has few zeros, but many other control characters.
pub fn refuse_binary(bytes: &[u8]) -> anyhow::Result<()> {
    let start = bytes.get(..SNIFFED_BYTES).unwrap_or(bytes);
    if start
        .iter()
        .fold(true, |is_plain, byte| is_plain & matches!(byte, b'\t'..=b'\r' | b' '..=b'~'))
    {
        return Ok(());
    }
    let (text, _, _) = encoding_of(start).decode(start);
    let is_foreign = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    if text.bytes().filter(is_foreign).count() > (text.len() / 50).max(8).min(text.len() / 2)
        || start.starts_with(b"\x1f\x8b")
    {
        bail!("it is binary, not text; unpack it, or save the output as plain text");
    }
    Ok(())
}

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let mostly_zero = |offset| {
        let zeros = start.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
        zeros * 20 > start.len() * 9
    };
    match (mostly_zero(0), mostly_zero(1)) {
        (false, true) => UTF_16LE,
        (true, false) => UTF_16BE,
        // A log may stop, or be cut for sniffing, inside a character.
        _ if std::str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none()) => {
            UTF_8
        }
        _ => WINDOWS_1252,
    }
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

    #[test]
    fn every_common_encoding_reads_the_same() {
        let text = "Temperature : 41 °C\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            text.as_bytes().to_vec(),
            [b"\xef\xbb\xbf", text.as_bytes()].concat(),
            [b"\xff\xfe", &little[..]].concat(),
            little,
            big,
            b"Temperature : 41 \xb0C\n".to_vec(),
        ] {
            assert_eq!(decode(bytes).unwrap(), text);
        }
    }

    #[test]
    fn binary_is_refused() {
        let bytes: Vec<u8> = (0..7).map(|n| n * 40).cycle().take(4000).collect();
        assert!(decode(bytes).unwrap_err().to_string().contains("binary"));
    }
}
