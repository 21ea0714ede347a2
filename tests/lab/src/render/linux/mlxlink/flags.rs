//! mlxlink's arguments. A long option takes one dash or two, and any unique prefix.

use crate::scenario::Version;

/// The long name, the short name, whether a value follows, and the first version that has it.
type Flag = (&'static str, &'static str, bool, Version);

const ALWAYS: Version = Version(0, 0);
const HISTOGRAM: Version = Version(4, 17);
const FLAGS: &[Flag] = &[
    ("device", "d", true, ALWAYS),
    ("port", "p", true, ALWAYS),
    ("port_type", "", true, ALWAYS),
    ("json", "", false, ALWAYS),
    ("show_module", "m", false, ALWAYS),
    ("show_counters", "c", false, ALWAYS),
    ("show_ber_monitor", "", false, ALWAYS),
    ("rx_fec_histogram", "", false, HISTOGRAM),
    ("show_histogram", "", false, HISTOGRAM),
    ("clear_histogram", "", false, HISTOGRAM),
    ("pc", "", false, ALWAYS),
    ("port_state", "a", true, ALWAYS),
    ("speeds", "s", true, ALWAYS),
    ("link_mode_force", "", false, ALWAYS),
    ("fec", "k", true, ALWAYS),
    ("loopback", "l", true, ALWAYS),
    ("test_mode", "", true, ALWAYS),
    ("module_state", "", true, ALWAYS),
];

pub(super) struct Flags<'a>(Vec<(&'static str, &'a str)>);

impl<'a> Flags<'a> {
    /// The error is the text after `-E-`; its wording is unverified.
    pub fn parse(args: &[&'a str], version: Version) -> Result<Self, String> {
        let (mut given, mut args) = (Vec::new(), args.iter());
        while let Some(arg) = args.next() {
            let name =
                arg.strip_prefix("--").or(arg.strip_prefix('-')).filter(|name| !name.is_empty());
            let (long, _, takes_value, _) = name
                .and_then(|name| find(name, version))
                .ok_or_else(|| format!("Unknown option \"{arg}\""))?;
            let value = if takes_value { args.next() } else { Some(&"") };
            given.push((
                long,
                *value.ok_or_else(|| format!("Option \"{arg}\" requires an argument"))?,
            ));
        }
        Ok(Self(given))
    }

    pub fn value(&self, long: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, _)| *name == long).map(|(_, value)| *value)
    }

    pub fn has(&self, long: &str) -> bool {
        self.value(long).is_some()
    }
}

fn find(name: &str, version: Version) -> Option<Flag> {
    let known = || FLAGS.iter().copied().filter(|flag| flag.3 <= version);
    let mut by_prefix = known().filter(|flag| flag.0.starts_with(name));
    let exact = known().find(|flag| flag.0 == name || flag.1 == name);
    exact.or_else(|| by_prefix.next().filter(|_| by_prefix.next().is_none()))
}
