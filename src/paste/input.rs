//! Lists the files of an input, and refuses at once what is too large or is not text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::saved_text;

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
}

/// Every file of the inputs, in order. Nothing is read yet.
pub(super) fn list(inputs: &[PathBuf]) -> anyhow::Result<Vec<InputFile>> {
    let from_stdin = inputs.iter().filter(|input| *input == Path::new(STDIN));
    ensure!(
        from_stdin.count() < 2,
        "stdin can be only one of the inputs; save the other in a file"
    );
    let (mut files, mut bytes) = (Vec::new(), 0_u64);
    for (side, input) in inputs.iter().enumerate() {
        let known = files.len();
        if input.is_dir() {
            for path in saved_text::files_in(input) {
                let path = path.with_context(|| format!("cannot list {}", input.display()))?;
                let within = path.strip_prefix(input).ok().map(Path::to_owned);
                files.push(InputFile { path, side, within });
            }
            ensure!(files.len() > known, "the folder {} holds no files", input.display());
        } else {
            files.push(InputFile { path: input.clone(), side, within: None });
        }
        let sizes = files[known..].iter().map(|file| file.path.metadata().map_or(0, |it| it.len()));
        bytes = sizes.fold(bytes, u64::saturating_add);
        if bytes > MOST_BYTES {
            return Err(too_large(&input.display().to_string()));
        }
    }
    Ok(files)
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
            read_text(std::io::stdin().lock())
        } else {
            File::open(&self.path).map_err(Into::into).and_then(read_text)
        };
        text.with_context(|| format!("cannot read {}", self.name()))
    }
}

fn read_text(source: impl Read) -> anyhow::Result<String> {
    let text = std::io::read_to_string(saved_text::open(source)?.take(MOST_BYTES + 1))?;
    if text.len() as u64 > MOST_BYTES {
        bail!(too_large("it"));
    }
    Ok(text)
}
