//! InfiniBand addresses. They come from devices and go into commands, so each is a checked number.

use std::fmt;

use fabric_doctor_parsers::Value;

/// A unicast LID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lid(u16);

/// A port that takes a cable. Port 0 is a switch's own, and 255 means all ports at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortNumber(u8);

/// The port that each node in turn sends a query out of. It needs no subnet manager.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DirectedRoute(Vec<PortNumber>);

impl Lid {
    pub(super) fn new(value: &Value) -> Option<Self> {
        const FIRST_MULTICAST: u16 = 0xc000;
        let lid = u16::try_from(value.as_count()?).ok()?;
        (1..FIRST_MULTICAST).contains(&lid).then_some(Self(lid))
    }
}

impl PortNumber {
    pub(super) fn new(text: &str) -> Option<Self> {
        text.parse().ok().filter(|number| (1..u8::MAX).contains(number)).map(Self)
    }

    pub(super) fn up_to(last: u8) -> impl Iterator<Item = Self> {
        (1..u8::MAX).take(last.into()).map(Self)
    }
}

impl DirectedRoute {
    pub fn then(&self, port: PortNumber) -> Self {
        Self([&self.0[..], &[port]].concat())
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for PortNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for DirectedRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0")?;
        self.0.iter().try_for_each(|port| write!(f, ",{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_port_of_one_node_can_be_addressed() {
        for text in ["0", "255", "256", "-1", "1-8", "1,2", "1 -R", ""] {
            assert_eq!(PortNumber::new(text), None, "{text}");
        }
        for value in [Value::Count(0), Value::Count(0xc000), Value::Count(1 << 16), "5".into()] {
            assert_eq!(Lid::new(&value), None, "{value}");
        }
        let [first, last] = ["1", "254"].map(|text| PortNumber::new(text).unwrap());
        assert_eq!(DirectedRoute::default().then(first).then(last).to_string(), "0,1,254");
    }
}
