//! Names of devices and ports: which are safe to put in a command, and which mean the same thing.

use std::net::IpAddr;

pub use fabric_doctor_parsers::pci_address;
use runbooks::Runbooks;

const LONGEST_NAME: usize = 253;
/// Begins the name of a device or a port that pasted output did not name.
pub const UNNAMED: &str = "unnamed";

/// A name that is one plain word to every shell and switch CLI, and is no option or parent path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SafeName(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not safe to put in a command: a name starts with a letter or digit, and goes on with those and . _ - : / @"
)]
pub struct UnsafeName(pub String);

impl SafeName {
    pub fn new(name: &str) -> Result<Self, UnsafeName> {
        let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@".contains(c))
            && !name.contains("..")
            && name.len() <= LONGEST_NAME;
        if plain { Ok(Self(name.to_owned())) } else { Err(UnsafeName(name.to_owned())) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn is_unnamed(name: &str) -> bool {
    name.starts_with(UNNAMED)
}

/// A host name without its user and domain. An address stays whole.
pub fn short_name(device: &str) -> &str {
    let host = device.rsplit('@').next().unwrap_or(device);
    if host.parse::<IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) }
}

/// `leaf03` is `leaf03.dc1.example`, but `leaf03.dc1.example` is not `leaf03.dc2.example`.
pub fn same_device(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.rsplit('@').next().unwrap_or(name));
    a.eq_ignore_ascii_case(b)
        || short_name(a).eq_ignore_ascii_case(b)
        || a.eq_ignore_ascii_case(short_name(b))
}

/// What any two names share for which [`same_device`] holds.
pub fn device_key(name: &str) -> String {
    short_name(name).to_ascii_lowercase()
}

/// Whether two interfaces differ only in their numbers, as a host's rails do.
pub fn are_named_alike(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    letters(a) == letters(b)
}

/// A front-panel port, as some platform names it.
pub fn is_a_switch_port(name: &str) -> bool {
    Runbooks::built_in()
        .platforms
        .values()
        .flat_map(|it| &it.port_names)
        .any(|it| it.is_match(name))
}

/// Whether a neighbour that announces this port is a switch. Junos announces an index.
pub fn is_announced_by_a_switch(port: &str) -> bool {
    is_a_switch_port(port) || port.parse::<u32>().is_ok()
}

/// What all spellings of one port share: `Eth1/1`, `Et1/1` and `Ethernet1/1` give the same key.
pub fn port_key(name: &str) -> String {
    let mut short_forms = Runbooks::built_in().platforms.values().flat_map(|it| &it.short_ports);
    let in_full = short_forms.find_map(|(short, long)| {
        let number = name.strip_prefix(short)?;
        number.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("{long}{number}"))
    });
    pci_address(name).unwrap_or_else(|| in_full.as_deref().unwrap_or(name).to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_are_safe() {
        for name in ["mlx5_3", "0000:3b:00.0", "et-0/0/0:1", "Ethernet1/36/1", "ops@gpu017.example"]
        {
            assert!(SafeName::new(name).is_ok(), "{name}");
        }
        for name in ["", "-pc", "a;b", "$(id)", "a b", "a\nb", "a|b", "a*", "a/../b", "`id`", "é"]
        {
            assert!(SafeName::new(name).is_err(), "{name}");
        }
    }

    #[test]
    fn spellings_of_one_port_share_a_key() {
        assert_eq!(port_key("Eth1/1"), port_key("Ethernet1/1"));
        assert_eq!(port_key("Et6/1"), port_key("ethernet6/1"));
        assert_eq!(port_key("3B:00.0"), port_key("00000000:3b:00.0"));
        assert_ne!(port_key("eth0"), port_key("Ethernet0"));
    }

    #[test]
    fn a_short_name_matches_its_long_form_only() {
        assert!(same_device("LEAF03", "ops@leaf03.dc1.example"));
        assert!(!same_device("leaf03.dc1.example", "leaf03.dc2.example"));
        assert!(!same_device("127", "127.0.0.2"));
    }
}
