//! Lists the files of an input, and refuses at once what is too large or is not text.

use std::fs::File;
use std::io::Read;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::{parallel, saved_text};

/// For all inputs together.
const MOST_BYTES: u64 = 2_000_000_000;
const STDIN: &str = "-";

#[derive(Debug)]
pub(super) struct InputFile {
    path: PathBuf,
    /// 0 for the earlier input, 1 for the later.
    pub side: usize,
    /// Its path below the folder that was given.
    pub within: Option<PathBuf>,
    size: u64,
}

/// Every file of the inputs, in order. Nothing is read yet.
pub(super) fn list(inputs: &[PathBuf]) -> anyhow::Result<Vec<InputFile>> {
    let from_stdin = inputs.iter().filter(|input| *input == Path::new(STDIN));
    ensure!(
        from_stdin.count() < 2,
        "stdin can be only one of the inputs; save the other in a file"
    );
    let (mut files, mut bytes) = (Vec::new(), 0_u64);
    for (side, (input, folder)) in inputs.iter().zip(walk_side_by_side(inputs)).enumerate() {
        let known = files.len();
        if let Some(paths) = folder {
            for path in paths {
                let path = path.with_context(|| format!("cannot list {}", input.display()))?;
                let within = path.strip_prefix(input).ok().map(Path::to_owned);
                files.push(InputFile { path, side, within, size: 0 });
            }
            ensure!(files.len() > known, "the folder {} holds no files", input.display());
        } else {
            files.push(InputFile { path: input.clone(), side, within: None, size: 0 });
        }
        parallel::for_each(&mut files[known..], |file| {
            file.size = file.path.metadata().map_or(0, |it| it.len());
        });
        bytes = files[known..].iter().map(|file| file.size).fold(bytes, u64::saturating_add);
        if bytes > MOST_BYTES {
            return Err(too_large(&input.display().to_string()));
        }
    }
    Ok(files)
}

/// The files of each input that is a folder.
fn walk_side_by_side(inputs: &[PathBuf]) -> Vec<Option<Vec<walkdir::Result<PathBuf>>>> {
    let walk = |input: &PathBuf| input.is_dir().then(|| saved_text::files_in(input).collect());
    std::thread::scope(|scope| {
        let walks: Vec<_> = inputs.iter().map(|input| scope.spawn(move || walk(input))).collect();
        walks.into_iter().map(|walk| walk.join().unwrap_or_else(|it| resume_unwind(it))).collect()
    })
}

fn too_large(name: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{name} takes the input past the limit of {} GB; give the hosts or the hours that matter",
        MOST_BYTES / 1_000_000_000
    )
}

impl InputFile {
    pub fn name(&self) -> String {
        if self.is_stdin() { "stdin".to_owned() } else { self.path.display().to_string() }
    }

    /// The part of its path that may name a host or a port.
    pub fn telling_path(&self) -> &Path {
        self.within.as_deref().or(self.path.file_name().map(Path::new)).unwrap_or(&self.path)
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new(STDIN)
    }

    pub fn text(&self) -> anyhow::Result<String> {
        let text = if self.is_stdin() {
            read_text(std::io::stdin().lock(), 0)
        } else {
            File::open(&self.path).map_err(Into::into).and_then(|file| read_text(file, self.size))
        };
        text.with_context(|| format!("cannot read {}", self.name()))
    }
}

/// The start is looked at first, so that a core dump or an endless device is not read to its end.
fn read_text(mut source: impl Read, size: u64) -> anyhow::Result<String> {
    let start = size.saturating_add(1).clamp(saved_text::SNIFFED_BYTES as u64, 1 << 20);
    let mut bytes = Vec::with_capacity(usize::try_from(start).unwrap_or_default());
    let is_whole = ((&mut source).take(start).read_to_end(&mut bytes)? as u64) < start;
    saved_text::refuse_binary(&bytes)?;
    if !is_whole {
        source.take(MOST_BYTES).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MOST_BYTES {
        bail!(too_large("it"));
    }
    Ok(saved_text::decode_owned(bytes))
}
