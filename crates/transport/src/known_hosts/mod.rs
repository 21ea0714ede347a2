//! Looks a host up in known_hosts files as OpenSSH does (sshd(8), "SSH_KNOWN_HOSTS FILE FORMAT").
//!
//! libssh2's own reader ignores markers, negation and wildcards, and `ssh-keygen` may be absent.

mod file;

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use self::file::{File, Key};
use super::config::Config;
use super::lock;

/// What the files say of one host.
#[derive(Default)]
pub(super) struct KnownKeys {
    keys: Vec<Key>,
    revoked: Vec<Vec<u8>>,
    pub has_authority: bool,
    /// The keys are listed without the port: they can vouch for the server, but not accuse it.
    for_another_port: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum KeyStatus {
    Trusted,
    Unknown,
    Changed,
    Revoked,
}

/// The files of a run, each parsed again only when its text has changed.
#[derive(Default)]
pub(super) struct KnownFiles(Mutex<HashMap<PathBuf, Arc<File>>>);

impl KnownFiles {
    /// Searches the user's and the global files for `hostname` on the configured port.
    pub fn look_up(&self, config: &Config, hostname: &str) -> KnownKeys {
        let paths = ["userknownhostsfile", "globalknownhostsfile"].map(|key| config.file_list(key));
        let files: Vec<_> =
            paths.into_iter().flatten().filter_map(|path| self.read(path)).collect();
        let bare = config.get("hostkeyalias").unwrap_or(hostname);
        KnownKeys::search(&files, &entry_name(config, hostname), bare)
    }

    fn read(&self, path: PathBuf) -> Option<Arc<File>> {
        let text = fs::read(&path).ok()?;
        let mut files = lock(&self.0);
        let file = files.entry(path).or_default();
        if file.text != text {
            *file = Arc::new(File::parse(text));
        }
        Some(Arc::clone(file))
    }
}

impl KnownKeys {
    fn search(files: &[Arc<File>], name: &str, bare: &str) -> Self {
        let mut known = Self::matching(files, name);
        if known.is_empty() && name != bare {
            let mut portless = Self::matching(files, bare);
            portless.revoked.append(&mut known.revoked);
            known = Self { for_another_port: true, ..portless };
        }
        known
    }

    fn matching(files: &[Arc<File>], name: &str) -> Self {
        let name = name.to_lowercase();
        let mut known = Self::default();
        for entry in files.iter().flat_map(|file| file.entries_for(&name)) {
            match entry.marker.as_deref() {
                None => known.keys.push(entry.key.clone()),
                Some("@revoked") => known.revoked.push(entry.key.blob.clone()),
                Some("@cert-authority") => known.has_authority = true,
                Some(_) => {}
            }
        }
        known
    }

    /// Whether nothing could vouch for the host.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && !self.has_authority
    }

    pub fn has_marker(&self) -> bool {
        self.has_authority || !self.revoked.is_empty()
    }

    pub fn has_key_of(&self, kind: &str) -> bool {
        self.keys.iter().any(|key| key.kind == kind)
    }

    pub fn judge(&self, blob: &[u8]) -> KeyStatus {
        if self.revoked.iter().any(|revoked| revoked == blob) {
            KeyStatus::Revoked
        } else if self.keys.iter().any(|key| key.blob == blob) {
            KeyStatus::Trusted
        } else if self.keys.is_empty() || self.for_another_port {
            KeyStatus::Unknown
        } else {
            KeyStatus::Changed
        }
    }
}

/// The name under which a host's key is filed.
pub(super) fn entry_name(config: &Config, hostname: &str) -> String {
    match (config.get("hostkeyalias"), config.port()) {
        (Some(alias), _) => alias.to_owned(),
        (None, 22) => hostname.to_owned(),
        (None, port) => format!("[{hostname}]:{port}"),
    }
}

/// Adds a new host's key to the user's first file, so that a later change is noticed.
pub(super) fn record(config: &Config, blob: &[u8]) -> io::Result<()> {
    let Some(path) = config.file_list("userknownhostsfile").into_iter().next() else {
        return Ok(());
    };
    let mut name = entry_name(config, config.hostname());
    if config.is("hashknownhosts", "yes") {
        let salt: [u8; 20] = super::random_bytes();
        let hash = hash(&salt, &name).ok_or(io::ErrorKind::InvalidInput)?;
        name = format!("|1|{}|{hash}", BASE64.encode(salt));
    }
    let kind = key_kind(blob).ok_or(io::ErrorKind::InvalidData)?;
    let unfinished = fs::read(&path).is_ok_and(|text| text.last().is_some_and(|end| *end != b'\n'));
    let lead = if unfinished { "\n" } else { "" };
    let line = format!("{lead}{name} {kind} {}\n", BASE64.encode(blob));
    fs::File::options().append(true).create(true).mode(0o600).open(path)?.write_all(line.as_bytes())
}

/// A key's wire form opens with the name of its type (RFC 4253, section 6.6).
fn key_kind(blob: &[u8]) -> Option<&str> {
    let (length, rest) = blob.split_first_chunk()?;
    let kind = rest.get(..usize::try_from(u32::from_be_bytes(*length)).ok()?)?;
    str::from_utf8(kind).ok().filter(|kind| kind.bytes().all(|byte| byte.is_ascii_graphic()))
}

fn hash(salt: &[u8], name: &str) -> Option<String> {
    let mac = Hmac::<Sha1>::new_from_slice(salt).ok()?.chain_update(name);
    Some(BASE64.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::KeyStatus::{Changed, Revoked, Trusted, Unknown};
    use super::*;

    #[test]
    fn a_file_that_changes_during_a_run_is_read_afresh() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let config = Config::parse(&format!("userknownhostsfile {}", file.path().display()));
        let files = KnownFiles::default();
        for (key, expected) in [("a2V5", Trusted), ("b2xk", Changed)] {
            fs::write(&file, format!("leaf03 ssh-ed25519 {key}")).unwrap();
            assert_eq!(files.look_up(&config, "leaf03").judge(b"key"), expected);
        }
    }

    #[test]
    fn lines_mean_what_they_mean_to_openssh() {
        // "a2V5" is the server's key, and "b2xk" is another.
        let cases = [
            ("[leaf03]:2222 ssh-ed25519 a2V5", Trusted),
            ("spine1,[LEAF0?]:* ssh-ed25519 a2V5 comment", Trusted),
            ("leaf03 ssh-ed25519 a2V5", Trusted),
            ("leaf03 ssh-ed25519 b2xk", Unknown),
            ("[leaf03]:2222 ssh-ed25519 b2xk\nleaf03 ssh-ed25519 a2V5", Changed),
            ("nonsense\n* ssh-rsa !!\n[leaf03]:2222 ssh-ed25519 a2V5", Trusted),
            ("#x,* ssh-ed25519 a2V5", Unknown),
            ("*,!*leaf03* ssh-ed25519 a2V5", Unknown),
            ("@cert-authority * ssh-ed25519 a2V5", Unknown),
            ("[leaf03]:2222 ssh-ed25519 a2V5\n@revoked * ssh-ed25519 a2V5", Revoked),
            ("leaf03 ssh-ed25519 a2V5\n@revoked [leaf03]:2222 ssh-ed25519 a2V5", Revoked),
        ];
        for (text, expected) in cases {
            let known =
                KnownKeys::search(&[File::parse(text.into()).into()], "[leaf03]:2222", "leaf03");
            assert_eq!(known.judge(b"key"), expected, "{text}");
        }
    }
}
