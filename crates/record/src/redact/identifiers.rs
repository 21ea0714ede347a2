//! Stand-ins for what is known by its shape: IP and MAC addresses, GUIDs and UUIDs.

use std::collections::{HashMap, HashSet};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use fabric_doctor_parsers::Metric;
use regex::{Captures, Regex};

use super::names::pattern;
use super::{Reported, replace_words};

/// RFC 2544's benchmarking range and RFC 3849's documentation prefix.
const FIRST_IPV4: u32 = Ipv4Addr::new(198, 18, 0, 0).to_bits();
const FIRST_IPV6: u128 = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 0).to_bits();

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"H{8}(?:-H{4}){3}-H{12}",
        r"H{2}(?::H{2}){5,}\b|H{2}(?:-H{2}){5,}\b|H{4}(?:\.H{4}){2}\b",
        r"\d{1,3}(?:\.\d{1,3}){3}",
        r"\bH{1,4}(?::H{1,4}){7}\b|(?:\bH{1,4}(?::H{1,4})*)?::H{1,4}(?::H{1,4})*\b(?:(?:\.\d{1,3}){3})?",
        r"H{4}(?::H{4}){3}\b",
        r"(?:0x|\b[HS]-)?H{12,}",
    ];
    pattern(&shapes.join("|").replace("H{", "[[:xdigit:]]{"))
});

/// Addresses that stand inside something else, or straight after it: a GID in full, as sysfs and
/// as perftest print it; an IPv4 address mapped into one; a MAC in an interface's name;
/// and a GUID in ibdiagnet's name of a port.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"(?<gid>\bH{4}(?::H{4}){7}\b)",
        r"(?<decimal>\b\d{2,3}(?::\d{2,3}){15}\b)",
        r"(?<mapped>::(?i:ffff):(?:\d{1,3}(?:\.\d{1,3}){3}|H{1,4}:H{1,4}))",
        r"\b(?:0x)?(?<bare>(?:0{20}(?i:ffff)|(?i:fe80)0{12}H{8})H{8})\b",
        r"\b(?:enx|wlx|rocex|[SN])(?<mac>H{12,16})",
    ];
    pattern(&shapes.join("|").replace("H{", "[[:xdigit:]]{"))
});

#[derive(Default)]
pub(super) struct Identifiers {
    /// Each identifier's number, by its digits alone, so that all its spellings agree.
    numbers: HashMap<String, u32>,
    /// The digits of the MACs and GUIDs that were read, which may also be printed bare.
    known: HashSet<String>,
    /// Versions, some of which look like an IPv4 address.
    versions: Vec<String>,
}

impl Identifiers {
    pub fn new(reported: &Reported) -> Self {
        let known =
            reported.of(&[Metric::PortMac, Metric::PeerMac, Metric::PortGuid, Metric::PeerGuid]);
        Self {
            numbers: HashMap::new(),
            known: known.iter().map(|text| digits_of(text)).collect(),
            versions: reported.of(&[
                Metric::DeviceFirmware,
                Metric::DeviceOsVersion,
                Metric::OpticFirmware,
            ]),
        }
    }

    pub fn replace(&mut self, text: &str) -> String {
        let (mut replaced, mut copied) = (String::new(), 0);
        for found in EMBEDDED.captures_iter(text) {
            let Some(part) = found.iter().skip(1).flatten().next() else { continue };
            replaced += &self.replace_words(&text[copied..part.start()]);
            replaced += &self.embedded(&found).unwrap_or_else(|| part.as_str().to_owned());
            copied = part.end();
        }
        replaced + &self.replace_words(&text[copied..])
    }

    fn replace_words(&mut self, text: &str) -> String {
        replace_words(&SHAPES, text, |before, word| self.stand_in(before, word))
    }

    /// Each keeps its spelling, since a parser may know a GID by it.
    fn embedded(&mut self, found: &Captures<'_>) -> Option<String> {
        let part = |name| found.name(name).map(|part| part.as_str());
        if let Some(mac) = part("mac") {
            self.known.insert(digits_of(mac));
            return self.stand_in("", mac);
        } else if let Some(decimal) = part("decimal") {
            let bytes: Option<Vec<u8>> = decimal.split(':').map(|it| it.parse().ok()).collect();
            let new = self.address(<[u8; 16]>::try_from(bytes?).ok()?.into());
            return Some(new.octets().map(|byte| format!("{byte:02}")).join(":"));
        } else if let Some(bare) = part("bare") {
            let new = self.address(u128::from_str_radix(bare, 16).ok()?.into());
            return Some(format!("{:032x}", new.to_bits()));
        } else if let Some(gid) = part("gid") {
            let new = self.address(gid.parse().ok()?);
            return Some(new.segments().map(|group| format!("{group:04x}")).join(":"));
        }
        Some(self.address(part("mapped")?.parse().ok()?).to_string())
    }

    /// An IPv4 address inside an IPv6 one gets the stand-in that it has alone.
    fn address(&mut self, address: Ipv6Addr) -> Ipv6Addr {
        if let Some(inner) = address.to_ipv4_mapped() {
            self.ipv4(inner).to_ipv6_mapped()
        } else if address.to_bits() <= 1 || address.to_bits() == 0xfe80 << 112 {
            address
        } else {
            Ipv6Addr::from_bits(FIRST_IPV6 + u128::from(self.number(&address.to_string())))
        }
    }

    fn ipv4(&mut self, address: Ipv4Addr) -> Ipv4Addr {
        Ipv4Addr::from_bits(FIRST_IPV4.wrapping_add(self.number(&address.to_string())))
    }

    fn stand_in(&mut self, before: &str, word: &str) -> Option<String> {
        if let Ok(address) = word.parse::<Ipv4Addr>() {
            let is_a_version = self.versions.iter().any(|version| version.contains(word));
            let is_private =
                !(is_a_version || address.is_unspecified() || word.starts_with("255."));
            return is_private.then(|| self.ipv4(address).to_string());
        }
        if let Ok(address) = word.parse::<Ipv6Addr>() {
            return Some(self.address(address).to_string());
        }
        let prefix = ["0x", "H-", "S-"]
            .into_iter()
            .find(|prefix| word.starts_with(prefix))
            .unwrap_or_default();
        let (body, digits) = (word.strip_prefix(prefix)?, digits_of(word));
        let is_bare = body.chars().all(|c| c.is_ascii_hexdigit());
        // Counters, hashes and SONiC's object ids are long runs of such digits too.
        let is_a_guid = (13..=16).contains(&body.len())
            && digits.len() > 10
            && !before.ends_with("oid:")
            && (!prefix.is_empty()
                || (body.len() == 16 && body.contains(|c: char| c.is_ascii_alphabetic())));
        let names_nobody = digits.chars().all(|c| c == 'f') || digits == "fe80000000000000";
        if names_nobody
            || (is_bare && !is_a_guid && !self.known.contains(&digits))
            || body.matches('.').count() == 3
        {
            return None;
        }
        // 02 opens a locally administered address. A GUID may be printed with no leading zeros.
        let width = body.chars().filter(char::is_ascii_hexdigit).count();
        let significant = if width == 12 { 11 } else { 13 };
        let value = format!("2{:0>rest$x}", self.number(&digits), rest = significant - 1);
        let mut new = format!("{value:0>width$}").into_bytes().into_iter().map(char::from);
        let body = body
            .chars()
            .map(|old| if old.is_ascii_hexdigit() { new.next().unwrap_or('0') } else { old });
        Some(prefix.chars().chain(body).collect())
    }

    fn number(&mut self, identifier: &str) -> u32 {
        let next = u32::try_from(self.numbers.len() + 1).unwrap_or(u32::MAX);
        *self.numbers.entry(identifier.to_owned()).or_insert(next)
    }
}

fn digits_of(identifier: &str) -> String {
    let digits: String =
        identifier.trim_start_matches("0x").chars().filter(char::is_ascii_hexdigit).collect();
    digits.trim_start_matches('0').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_gets_the_same_stand_in() {
        let mut identifiers = Identifiers::default();
        for (real, stand_in) in [
            ("b8:3f:d2:11:22:33 B83F.D211.2233", "02:00:00:00:00:01 0200.0000.0001"),
            ("0xb83fd20300112233 b83f:d203:0011:2233", "0x0002000000000002 0002:0000:0000:0002"),
            (
                "\"H-b83fd20300112233\"[1](b83fd20300112233)",
                "\"H-0002000000000002\"[1](0002000000000002)",
            ),
            ("10.1.2.3/24 via 10.1.2.1.", "198.18.0.3/24 via 198.18.0.4."),
            ("fe80::ba3f:d2ff:fe11:2233/64", "2001:db8::5/64"),
            ("fe80:0000:0000:0000:ba3f:d2ff:fe11:2233", "2001:0db8:0000:0000:0000:0000:0000:0005"),
            (
                "gids/3:0000:0000:0000:0000:0000:ffff:0a01:0203",
                "gids/3:0000:0000:0000:0000:0000:ffff:c612:0003",
            ),
            ("Gid::ffff:10.1.2.3 ::ffff:a01:203", "Gid::ffff:198.18.0.3 ::ffff:198.18.0.3"),
            (
                "GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:01:02:03",
                "GID: 00:00:00:00:00:00:00:00:00:00:255:255:198:18:00:03",
            ),
            ("enxb83fd2112233", "enx020000000001"),
        ] {
            assert_eq!(identifiers.replace(real), stand_in);
        }
    }

    #[test]
    fn counters_versions_and_times_stay_as_they_are() {
        let mut identifiers =
            Identifiers { versions: vec!["4.30.1.1".into()], ..Identifiers::default() };
        let text = "1234567890123456 123456789012.5 0000:3b:00.0 12:30:45 28.39.1002 4.30.1.1 oid:0x1000000000002 ff:ff:ff:ff:ff:ff 00:00:00:00:00:00 0x0000000000000010";
        assert_eq!(identifiers.replace(text), text);
    }
}
