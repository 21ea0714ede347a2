//! A file's next version, which replaces it only once it is whole on disk.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(super) const PREFIX: &str = ".fabric-doctor-draft-";

/// It is private to the user, and is removed if it is dropped.
pub struct Draft {
    pub(super) file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn of(target: &Path) -> io::Result<Self> {
        Self::named(PREFIX, target)
    }

    pub(super) fn named(prefix: &str, target: &Path) -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix(prefix).tempfile_in(folder_of(target))?;
        Ok(Self { file, target: target.to_owned() })
    }

    pub fn set_permissions(&self, permissions: Permissions) -> io::Result<()> {
        self.file.as_file().set_permissions(permissions)
    }

    pub fn commit(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(1 << 18, self.file.as_file());
        write(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        self.file.persist(&self.target)?;
        // Some file systems cannot sync a folder, and the new version is in place by now.
        File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all()).ok();
        Ok(())
    }
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
