//! Looks a host up in known_hosts files as OpenSSH does (sshd(8), "SSH_KNOWN_HOSTS FILE FORMAT").
//!
//! libssh2's own reader ignores markers, negation and wildcards, and `ssh-keygen` may be absent.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use wildmatch::WildMatch;

use super::config::Config;
use super::random::random_bytes;

/// What the files say of one host.
#[derive(Default)]
pub(super) struct Known {
    keys: Vec<Key>,
    revoked: Vec<Vec<u8>>,
    pub has_authority: bool,
    /// The keys are listed without the port: they can vouch for the server, but not accuse it.
    for_another_port: bool,
}

struct Key {
    kind: String,
    blob: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Trusted,
    Unknown,
    Changed,
    Revoked,
}

impl Known {
    /// Searches the user's and the global files for `hostname` on the configured port.
    pub fn look_up(config: &Config, hostname: &str) -> Self {
        let files = ["userknownhostsfile", "globalknownhostsfile"].map(|key| config.file_list(key));
        let contents = files.iter().flatten().filter_map(|path| fs::read(path).ok());
        let text = contents.collect::<Vec<_>>().join(&b'\n');
        let bare = config.get("hostkeyalias").unwrap_or(hostname);
        Self::search(&String::from_utf8_lossy(&text), &entry_name(config, hostname), bare)
    }

    fn search(text: &str, name: &str, bare: &str) -> Self {
        let mut known = Self::matching(text, name);
        if known.is_empty() && name != bare {
            let mut portless = Self::matching(text, bare);
            portless.revoked.append(&mut known.revoked);
            known = Self { for_another_port: true, ..portless };
        }
        known
    }

    fn matching(text: &str, name: &str) -> Self {
        let name = name.to_lowercase();
        let mut known = Self::default();
        for line in text.lines() {
            let mut words = line.split_whitespace().peekable();
            let marker = words.next_if(|word| word.starts_with('@'));
            let (Some(hosts), Some(kind), Some(key)) = (words.next(), words.next(), words.next())
            else {
                continue;
            };
            if hosts.starts_with('#') || !covers(hosts, &name) {
                continue;
            }
            match (marker, BASE64.decode(key)) {
                (None, Ok(blob)) => known.keys.push(Key { kind: kind.to_owned(), blob }),
                (Some("@revoked"), Ok(blob)) => known.revoked.push(blob),
                (Some("@cert-authority"), Ok(_)) => known.has_authority = true,
                _ => {}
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

    pub fn judge(&self, blob: &[u8]) -> Standing {
        if self.revoked.iter().any(|revoked| revoked == blob) {
            Standing::Revoked
        } else if self.keys.iter().any(|key| key.blob == blob) {
            Standing::Trusted
        } else if self.keys.is_empty() || self.for_another_port {
            Standing::Unknown
        } else {
            Standing::Changed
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
        let salt: [u8; 20] = random_bytes();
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

fn covers(hosts: &str, name: &str) -> bool {
    if let Some((salt, expected)) = hosts.strip_prefix("|1|").and_then(|rest| rest.split_once('|'))
    {
        let found = BASE64.decode(salt).ok().and_then(|salt| hash(&salt, name));
        return found.is_some_and(|found| found == expected);
    }
    let matches = |pattern: &str| WildMatch::new(&pattern.to_lowercase()).matches(name);
    hosts.split(',').any(matches)
        && !hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
}

fn hash(salt: &[u8], name: &str) -> Option<String> {
    let mac = Hmac::<Sha1>::new_from_slice(salt).ok()?.chain_update(name);
    Some(BASE64.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::Standing::{Changed, Revoked, Trusted, Unknown};
    use super::*;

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
            let known = Known::search(text, "[leaf03]:2222", "leaf03");
            assert_eq!(known.judge(b"key"), expected, "{text}");
        }
    }
}
