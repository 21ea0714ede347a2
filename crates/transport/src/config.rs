//! One host's ssh settings, as `ssh -G` prints them.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use super::Address;

/// Keys are lower-case. A setting whose value is `none` counts as unset.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Config(HashMap<String, Vec<String>>);

impl Config {
    pub fn parse(text: &str) -> Self {
        let mut settings: HashMap<_, Vec<_>> = HashMap::new();
        for (key, value) in text.lines().filter_map(|line| line.split_once(' ')) {
            settings.entry(key.to_lowercase()).or_default().push(value.to_owned());
        }
        Self(settings)
    }

    /// OpenSSH's defaults under the address's values, for a machine without `ssh`.
    pub fn defaults(address: &Address) -> Self {
        let (named_user, host) = match address.name.rsplit_once('@') {
            Some((user, host)) => (Some(user.to_owned()), host),
            None => (None, &*address.name),
        };
        let mut config = Self::parse(
            "identityfile ~/.ssh/id_ed25519\nidentityfile ~/.ssh/id_ecdsa\nidentityfile ~/.ssh/id_rsa\n\
             userknownhostsfile ~/.ssh/known_hosts ~/.ssh/known_hosts2\n\
             globalknownhostsfile /etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2",
        );
        let given = [
            ("host", Some(host.to_owned())),
            ("hostname", Some(address.hostname.as_deref().unwrap_or(host).to_lowercase())),
            ("user", address.user.clone().or(named_user).or_else(local_user)),
            ("port", address.port.map(|port| port.to_string())),
            ("identityfile", address.identity_file.as_ref().map(|path| path.display().to_string())),
        ];
        config
            .0
            .extend(given.into_iter().filter_map(|(key, value)| Some((key.into(), vec![value?]))));
        config
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.get(key).into_iter().flatten().map(String::as_str).filter(|value| *value != "none")
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.0.get(key).is_some_and(|values| values.iter().any(|found| found == value))
    }

    /// The first of `keys` that is set.
    pub fn first_set<'a>(&self, keys: &[&'a str]) -> Option<&'a str> {
        keys.iter().copied().find(|key| self.get(key).is_some())
    }

    pub fn hostname(&self) -> &str {
        self.get("hostname").unwrap_or_default()
    }

    pub fn user(&self) -> &str {
        self.get("user").unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.get("port").and_then(|port| port.parse().ok()).unwrap_or(22)
    }

    /// Whether `StrictHostKeyChecking` is off, so that ssh would go on past a changed key.
    pub fn ignores_host_keys(&self) -> bool {
        matches!(self.get("stricthostkeychecking"), Some("false" | "no" | "off"))
    }

    /// A setting that repeats, with one file each time.
    pub fn files(&self, key: &str) -> Vec<PathBuf> {
        self.all(key).map(|path| self.path(path)).collect()
    }

    /// A setting that lists files on one line.
    pub fn file_list(&self, key: &str) -> Vec<PathBuf> {
        let line = self.get(key).unwrap_or_default();
        // `ssh -G` does not quote, so a blank ends a path only where another begins.
        let mut paths: Vec<String> = Vec::new();
        for word in line.split(' ').filter(|word| !word.is_empty()) {
            match paths.last_mut() {
                Some(last) if !word.starts_with(['/', '~']) && !Path::new(last).is_file() => {
                    last.push(' ');
                    last.push_str(word);
                }
                _ => paths.push(word.to_owned()),
            }
        }
        paths.iter().map(|path| self.path(path)).collect()
    }

    /// The socket of the agent that ssh would use.
    pub fn agent(&self) -> Option<PathBuf> {
        if self.is("identityagent", "none") {
            return None;
        }
        match self.get("identityagent").unwrap_or("SSH_AUTH_SOCK") {
            name @ "SSH_AUTH_SOCK" => env::var_os(name).map(PathBuf::from),
            value => match value.strip_prefix('$') {
                Some(name) => env::var_os(name.trim_matches(['{', '}'])).map(PathBuf::from),
                None => Some(self.path(value)),
            },
        }
    }

    fn path(&self, value: &str) -> PathBuf {
        let value = self.expand(value);
        match value.strip_prefix("~/") {
            Some(rest) => home().join(rest),
            None => value.into(),
        }
    }

    /// Fills in the common `%` tokens of ssh_config(5), which `ssh -G` leaves alone.
    pub fn expand(&self, value: &str) -> String {
        let mut expanded = String::new();
        let mut characters = value.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                expanded.push(character);
                continue;
            }
            expanded += &match characters.next() {
                Some('h') => self.hostname().to_owned(),
                Some('n') => self.get("host").unwrap_or(self.hostname()).to_owned(),
                Some('p') => self.port().to_string(),
                Some('r') => self.user().to_owned(),
                Some('d') => home().display().to_string(),
                Some('u') => local_user().unwrap_or_default(),
                Some('%') | None => "%".to_owned(),
                Some(other) => String::from_iter(['%', other]),
            };
        }
        expanded
    }
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| "/".into())
}

fn local_user() -> Option<String> {
    let root = || rustix::process::getuid().is_root().then(|| "root".to_owned());
    env::var("USER").or_else(|_| env::var("LOGNAME")).ok().or_else(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_keep_their_blanks_and_get_their_tokens() {
        let config = Config::parse(
            "hostname leaf03\nuser ops\nport 2222\nidentityfile /k/%r@%h:%p%%\n\
             userknownhostsfile /no/my keys/hosts /no/other\nproxyjump none\n",
        );
        assert_eq!(config.files("identityfile"), [Path::new("/k/ops@leaf03:2222%")]);
        let expected = ["/no/my keys/hosts", "/no/other"].map(Path::new);
        assert_eq!(config.file_list("userknownhostsfile"), expected);
        assert_eq!(config.get("proxyjump"), None);
    }
}
