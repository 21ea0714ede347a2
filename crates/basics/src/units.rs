//! Quantities that must not be confused, and how each is written for people.

use std::fmt;
use std::time::Duration;

macro_rules! quantities {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, PartialOrd, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub f64);
    )*};
}

quantities! {
    Seconds;
    Gbps;
    /// Events a second, over a measured window.
    PerSecond;
    /// A part of a whole, from 0 to 1.
    Share;
    /// Errors per bit.
    Ber;
    Dbm;
}

/// A counter's lifetime total. It is history: nothing compares it with a rate or a window's limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Total(pub u64);

/// How far a counter rose inside the window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delta(pub u64);

impl Delta {
    /// Prometheus keeps counts as floats.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates"
    )]
    pub fn nearest(count: f64) -> Self {
        Self(count.round() as u64)
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }
}

impl Seconds {
    pub const DAY: Self = Self(86_400.0);

    pub fn duration(self) -> Duration {
        Duration::try_from_secs_f64(self.0).unwrap_or_default()
    }

    /// As a `--window` value, rounded up so that it is never too short.
    pub fn as_flag(self) -> String {
        match self.0 {
            seconds if seconds <= 180.0 => format!("{:.0}s", seconds.ceil().max(1.0)),
            seconds if seconds > 10_800.0 => format!("{:.0}h", (seconds / 3600.0).ceil()),
            seconds => format!("{:.0}m", (seconds / 60.0).ceil()),
        }
    }
}

impl From<Duration> for Seconds {
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}

impl Gbps {
    pub fn bits_in(self, time: Seconds) -> f64 {
        self.0 * 1e9 * time.0
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            s if s < 9.95 => write!(f, "{s:.1} s"),
            s if s < 180.0 => write!(f, "{s:.0} s"),
            s if s < 10_800.0 => write!(f, "{:.0} min", s / 60.0),
            s if s < 172_800.0 => write!(f, "{:.0} h", s / 3600.0),
            s => write!(f, "{:.0} days", s / Self::DAY.0),
        }
    }
}

impl fmt::Display for Gbps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 > 0.0 && self.0 < 1.0 {
            return write!(f, "{}M", (self.0 * 1e4).round() / 10.0);
        }
        write!(f, "{}G", (self.0 * 10.0).round() / 10.0)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 * 100.0 {
            percent if percent <= 0.0 => f.write_str("0%"),
            percent if percent < 0.01 => f.write_str("under 0.01%"),
            percent if percent < 1.0 => write!(f, "{percent:.2}%"),
            percent if percent < 9.95 => write!(f, "{}%", (percent * 10.0).round() / 10.0),
            percent => write!(f, "{percent:.0}%"),
        }
    }
}

impl fmt::Display for Ber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 {
            return f.write_str("0");
        }
        f.write_str(&format!("{:.1e}", self.0).replace(".0e", "e"))
    }
}

impl fmt::Display for Dbm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} dBm", self.0)
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_grouped(self.0, f)
    }
}

impl fmt::Display for Delta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_grouped(self.0, f)
    }
}

fn write_grouped(count: u64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if count < 1000 {
        return write!(f, "{count}");
    }
    write_grouped(count / 1000, f)?;
    write!(f, ",{:03}", count % 1000)
}

/// The age in `3h` or `3h ago`.
pub fn age_in(text: &str) -> Option<Duration> {
    humantime::parse_duration(text.trim().trim_end_matches(" ago")).ok()
}

/// `1 host` or `2 hosts`, for a noun that takes an s.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_is_singular() {
        assert_eq!([0, 1, 2].map(|count| counted(count, "host")), ["0 hosts", "1 host", "2 hosts"]);
    }

    #[test]
    fn quantities_read_as_an_operator_would_write_them() {
        assert_eq!(Delta(48_120_007).to_string(), "48,120,007");
        assert_eq!(Ber(2.4e-4).to_string(), "2.4e-4");
        assert_eq!(Ber(1e-12).to_string(), "1e-12");
        assert_eq!(Share(0.05).to_string(), "5%");
        assert_eq!(Share(1e-7).to_string(), "under 0.01%");
        assert_eq!(Gbps(2.5).to_string(), "2.5G");
        assert_eq!(Seconds(7.06).as_flag(), "8s");
        assert_eq!(Seconds(1141.0).as_flag(), "20m");
        assert_eq!(Seconds(132_000.0).as_flag(), "37h");
    }
}
