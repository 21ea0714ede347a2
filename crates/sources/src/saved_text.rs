//! Reads files as people really save them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Of text that is held in memory.
pub const MOST_BYTES: u64 = 2_000_000_000;
const BUFFER_BYTES: usize = 64 << 10;

/// Text as UTF-8: unpacked if it is gzipped, and decoded lossily from UTF-8 or what a BOM says.
/// Binary is refused by its start, so that a core dump or a device is not read to its end.
pub fn open<'a>(source: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let bytes = unpacked(source)?;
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

pub fn unpacked<'a>(source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut source = BufReader::new(source);
    Ok(if source.fill_buf()?.starts_with(b"\x1f\x8b") {
        Box::new(flate2::bufread::MultiGzDecoder::new(source))
    } else {
        Box::new(source)
    })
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

/// A job's output may hold secrets, and a login node has other users.
pub fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().permissions(mode).tempdir()
}

#[cfg(test)]
mod tests {
    use super::*;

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
