//! The time at the start of a log line, in each style of `dmesg` and `journalctl`.

use chrono::{DateTime, Utc};

use crate::{EventTime, Timestamp, number};

/// 1 January 2000. It was a leap year, so every day that syslog can print is in it.
const LEAP_YEAR_START_S: f64 = 946_684_800.0;

pub(super) fn time_of(line: &str) -> Option<EventTime> {
    let first = |pattern: &regex::Regex| Some(pattern.captures(line)?.get(1)?.as_str());
    let wall_clock = |text: &str| Some(unix(Timestamp::parse(text)?.wall_clock()?.and_utc()));
    if let Some(seconds) = first(regex!(r"^([0-9]{9,11}\.[0-9]+) ")) {
        number::decimal(seconds).map(EventTime::Unix)
    } else if let Some(time) = first(regex!(r"^([0-9-]{10}T[0-9:.,]+(?:Z|[-+][0-9:]{4,5})) ")) {
        Timestamp::parse(time)?.utc().map(unix).map(EventTime::Unix)
    } else if let Some(seconds) =
        first(regex!(r"(?:^|^<[0-9]>|kernel: |: )\[ *([0-9]+\.[0-9]{6})\]"))
    {
        number::decimal(seconds).map(EventTime::SinceBoot)
    } else if let Some(date) = first(regex!(r"^\[\w{3} (\w{3} +[0-9]+ [0-9:]{8} [0-9]{4})\]")) {
        wall_clock(date).map(EventTime::Local)
    } else {
        let date = first(regex!(r"^(\w{3} +[0-9]+ [0-9:]{8})[ .]"))?;
        Some(EventTime::IntoYear(wall_clock(&format!("{date} 2000"))? - LEAP_YEAR_START_S))
    }
}

fn unix(time: DateTime<Utc>) -> f64 {
    time.timestamp_micros() as f64 / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_keeps_its_own_clock() {
        for (line, time) in [
            ("[   12.500000] a", Some(EventTime::SinceBoot(12.5))),
            ("Jan  2 00:00:01 n1 kernel: [   12.500000] a", Some(EventTime::SinceBoot(12.5))),
            ("1780000000.250000 n1 kernel: a", Some(EventTime::Unix(1_780_000_000.25))),
            ("1970-01-01T01:00:05+0100 n1 kernel: a", Some(EventTime::Unix(5.0))),
            ("1970-01-01T00:00:05,500000+00:00 a", Some(EventTime::Unix(5.5))),
            ("[Fri Jan  2 00:00:01 1970] a", Some(EventTime::Local(86_401.0))),
            ("Jan 02 00:00:01 n1 kernel: a", Some(EventTime::IntoYear(86_401.0))),
            ("kernel: a", None),
        ] {
            assert_eq!(time_of(line), time, "{line}");
        }
    }
}
