//! `--output`: the file is checked before any work, and replaced only by a whole result.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Context;
use clap::ArgMatches;
use record::store::{self, Draft, Store, folder_of};
use sources::saved_text;

use super::options::STORE_VARIABLE;
use super::prelude::*;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Checks the `--output` of any subcommand against every other path that it was given.
pub(super) fn check_arguments(arguments: &ArgMatches) -> Result<()> {
    let paths = |id: &str| arguments.try_get_many::<PathBuf>(id).into_iter().flatten().flatten();
    let Some(output) = paths("output").next() else { return Ok(()) };
    let record = arguments.try_get_one::<String>("record").ok().flatten();
    check(output, paths("store").next(), record.map(String::as_str))?;
    let Some(target) = output.metadata().ok().filter(Metadata::is_file) else { return Ok(()) };
    let ids = arguments.ids().map(clap::Id::as_str).filter(|id| !["output", "store"].contains(id));
    for (id, input) in ids.flat_map(|id| paths(id).map(move |path| (id, path))) {
        let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        let is_read = |file: &PathBuf| {
            id != "runbooks" || file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
        };
        let mut files = saved_text::files_in(input).flatten().filter(is_read);
        if let Some(file) = files.find(|file| store::is_same_file(file, &target)) {
            let refusal = format!("--output names the input {}", file.display());
            return Err(Error::usage(refusal).hint("give another file"));
        }
    }
    Ok(())
}

/// Refuses a file that cannot be written, or a stored record. A copy of `subject` is none.
pub(super) fn check(output: &Path, store: Option<&PathBuf>, subject: Option<&str>) -> Result<()> {
    let target = replaced_by(output);
    if !(folder_of(target.as_deref().unwrap_or(output)).is_dir()
        && !output.is_dir()
        && !output.as_os_str().as_encoded_bytes().ends_with(b"/"))
    {
        return Err(Error::failed(format!("cannot write {}", output.display()))
            .hint("give --output a file in a folder that exists"));
    }
    let stores = [store.cloned(), std::env::var_os(STORE_VARIABLE).map(PathBuf::from), None];
    let stores: Vec<Store> = stores.into_iter().flat_map(Store::at).collect();
    if let Some(id) = store::record_at(output, &stores, subject) {
        let refusal = format!("--output names the stored record {id}");
        return Err(Error::usage(refusal).hint("give another file"));
    }
    Ok(target.as_deref().map(draft_of).transpose().map(drop).with_context(|| unwritable(output))?)
}

pub(super) fn write(
    output: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let written = match replaced_by(output) {
        Some(target) => draft_of(&target).and_then(|draft| draft.commit(write)),
        None => File::options().append(true).open(output).and_then(|file| stream(file, write)),
    };
    Ok(written.with_context(|| unwritable(output))?)
}

/// A reader that went away is no error: the exit status still tells the verdict.
pub(super) fn stream(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, out);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn unwritable(output: &Path) -> String {
    format!("cannot write {}; check --output", output.display())
}

/// A file keeps its mode, and a read-only one stays as it is.
fn draft_of(target: &Path) -> io::Result<Draft> {
    let draft = Draft::of(target)?;
    if let Ok(earlier) = target.metadata() {
        rustix::fs::access(target, rustix::fs::Access::WRITE_OK)?;
        // Some file systems have no modes to set.
        draft.set_permissions(earlier.permissions()).ok();
    }
    Ok(draft)
}

/// The file that a path leads to, which need not exist yet. None for what cannot be replaced: a
/// device, a pipe, or an open descriptor such as `/dev/stdout`, whatever is behind it.
fn replaced_by(output: &Path) -> Option<PathBuf> {
    if output.metadata().is_ok_and(|found| !found.is_file()) {
        return None;
    }
    let device = |folder: &Path| folder.metadata().ok().map(|found| found.dev());
    let descriptors = device(Path::new("/dev/fd"));
    let mut path = output.to_owned();
    for _ in 0..MOST_LINKS {
        if descriptors.is_some() && device(folder_of(&path)) == descriptors {
            return None;
        }
        let Ok(next) = fs::read_link(&path) else { return Some(path) };
        path = folder_of(&path).join(next);
    }
    None
}
