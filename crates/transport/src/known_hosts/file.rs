//! One known_hosts file, parsed so that hundreds of hosts can be looked up in it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use wildmatch::WildMatch;

#[derive(Default)]
pub(super) struct File {
    pub text: Vec<u8>,
    entries: Vec<KnownHost>,
}

pub(super) struct KnownHost {
    pub marker: Option<String>,
    hosts: Hosts,
    pub key: Key,
}

#[derive(Clone)]
pub(super) struct Key {
    pub kind: String,
    pub blob: Vec<u8>,
}

enum Hosts {
    Hashed { salted: Box<Hmac<Sha1>>, hash: Vec<u8> },
    Patterns { wanted: Vec<WildMatch>, barred: Vec<WildMatch> },
}

impl File {
    /// Lines that make no sense are passed over.
    pub fn parse(text: Vec<u8>) -> Self {
        let entries = String::from_utf8_lossy(&text).lines().filter_map(KnownHost::parse).collect();
        Self { text, entries }
    }

    /// `name` is in lower case.
    pub fn entries_for(&self, name: &str) -> impl Iterator<Item = &KnownHost> {
        self.entries.iter().filter(move |entry| entry.hosts.cover(name))
    }
}

impl KnownHost {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@')).map(str::to_owned);
        let hosts = Hosts::parse(words.next().filter(|hosts| !hosts.starts_with('#'))?)?;
        let key = Key { kind: words.next()?.to_owned(), blob: BASE64.decode(words.next()?).ok()? };
        Some(Self { marker, hosts, key })
    }
}

impl Hosts {
    fn parse(hosts: &str) -> Option<Self> {
        if let Some((salt, hash)) = hosts.strip_prefix("|1|").and_then(|it| it.split_once('|')) {
            let salted = Hmac::new_from_slice(&BASE64.decode(salt).ok()?).ok()?.into();
            return Some(Self::Hashed { salted, hash: BASE64.decode(hash).ok()? });
        }
        let (mut wanted, mut barred) = (Vec::new(), Vec::new());
        for pattern in hosts.to_lowercase().split(',') {
            match pattern.strip_prefix('!') {
                Some(pattern) => barred.push(WildMatch::new(pattern)),
                None => wanted.push(WildMatch::new(pattern)),
            }
        }
        Some(Self::Patterns { wanted, barred })
    }

    fn cover(&self, name: &str) -> bool {
        let matches = |pattern: &WildMatch| pattern.matches(name);
        match self {
            Self::Hashed { salted, hash } => {
                Hmac::clone(salted).chain_update(name).finalize().into_bytes()[..] == hash[..]
            }
            Self::Patterns { wanted, barred } => {
                wanted.iter().any(matches) && !barred.iter().any(matches)
            }
        }
    }
}
