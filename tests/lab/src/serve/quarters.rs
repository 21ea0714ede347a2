//! Lays out a device's files: its PATH, its home and its uptime.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::protocol::Quarters;
use crate::model::Device;
use crate::render;

/// The only real programs on a device's PATH. None of them knows of networks or hardware.
const UTILITIES: &str = "awk base64 cut date dd echo env false flock head kill mkdir mkfifo mktemp od printf \
                         rm sed sh sleep sort tail tee test timeout touch tr true wc";

impl Quarters {
    pub fn create<'a>(
        folder: &Path,
        device: &Device,
        functions: impl Iterator<Item = &'a str>,
        fake: &Path,
    ) -> Result<Self> {
        let shell = device.system().login_shell.as_deref().unwrap_or("sh");
        let quarters = Self {
            shell: real_program(shell).with_context(|| format!("{shell} is not installed"))?,
            greeting: device.system().greeting.clone(),
            has_shell: render::has_shell(device),
            bin: folder.join("bin"),
            home: folder.join("home"),
            pci: folder.join("pci"),
            uptime: folder.join("uptime"),
        };
        fs::create_dir_all(&quarters.bin)?;
        fs::create_dir_all(&quarters.home)?;
        for address in functions {
            fs::create_dir_all(quarters.pci.join(address))?;
        }
        fs::write(&quarters.uptime, "")?;
        for tool in render::tools(device) {
            symlink(fake, quarters.bin.join(tool))?;
        }
        let wanted = |name: &&str| {
            let is_missing = device.system().missing.iter().any(|missing| missing == name);
            !is_missing && render::tools(device).all(|fake| fake != *name)
        };
        for name in UTILITIES.split_whitespace().filter(wanted) {
            if let Some(real) = real_program(name) {
                symlink(real, quarters.bin.join(name))?;
            }
        }
        Ok(quarters)
    }

    /// Swaps in a new file, since a shell reads byte by byte and must not see two times. An
    /// exchange, unlike a rename over the old file, does not make ext4 write to disk.
    pub fn set_uptime(&self, uptime: Duration) -> Result<()> {
        let next = self.uptime.with_extension("next");
        fs::write(&next, format!("{:.2} 0.00\n", uptime.as_secs_f64()))?;
        match renameat_with(CWD, &next, CWD, &self.uptime, RenameFlags::EXCHANGE) {
            Ok(()) => Ok(fs::remove_file(next)?),
            Err(_) => Ok(fs::rename(next, &self.uptime)?),
        }
    }
}

pub(super) fn real_program(name: &str) -> Option<PathBuf> {
    ["/usr/bin", "/bin"]
        .iter()
        .map(|folder| Path::new(folder).join(name))
        .find(|path| path.is_file())
}

/// The lab's own binary: this program, or its neighbour in cargo's target folder.
pub(super) fn fake_program() -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    let candidates =
        this.ancestors().skip(1).take(2).map(|folder| folder.join(env!("CARGO_PKG_NAME")));
    candidates.into_iter().find(|path| path.is_file()).context(
        "the lab's fake tools are not built; run `cargo build -p fabric-doctor-lab` \
         (with --release for a release test), or test with --workspace",
    )
}
