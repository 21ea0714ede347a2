//! The time that NCCL, PyTorch or a launcher put before a line.

use chrono::{Datelike, NaiveDate, Timelike};
use evidence::job::Moment;
use fabric_doctor_parsers::{Timestamp, regex};

/// PyTorch's `E906 03:02:35` has no year: it gets the last one that fits before `written`.
pub(super) fn time_in(prefix: &str, written: NaiveDate) -> Option<Moment> {
    let stamp = regex!(
        r"(?x)
        (?<whole>[0-9]{4}-[0-9]{2}-[0-9]{2}[T\x20][0-9:]{8}([.,][0-9]+)?(Z|[-+][0-9]{2}:?[0-9]{2})?
        | \b[12][0-9]{9}\.[0-9]+)
        | \b[IWEF](?<month>[0-9]{1,2}?)(?<day>[0-9]{2})\x20(?<glog>[0-9]{2}:[0-9]{2}:[0-9]{2})"
    );
    let found = stamp.captures(prefix)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    if let Some(whole) = part("whole") {
        let time = Timestamp::parse(whole)?;
        let local = || Some(Moment::local(time.wall_clock()?.with_nanosecond(0)?));
        return time.utc().map_or_else(local, |utc| Moment::unix(utc.timestamp()));
    }
    let (month, day) = (part("month")?.parse().ok()?, part("day")?.parse().ok()?);
    // The host's zone may be a day ahead.
    let latest = written.succ_opt()?;
    let mut dates =
        (0..8).filter_map(|ago| NaiveDate::from_ymd_opt(latest.year() - ago, month, day));
    Some(Moment::local(dates.find(|date| *date <= latest)?.and_time(part("glog")?.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_utc_only_where_its_zone_is_known() {
        let written = NaiveDate::from_ymd_opt(2026, 1, 20).unwrap();
        for (prefix, clock, is_utc) in [
            ("3: [2026-01-05 09:15:00] ", "2026-01-05 09:15:00", false),
            ("2026-01-05T09:15:00.123456Z ", "2026-01-05 09:15:00", true),
            ("2026-01-05T09:15:00+02:00 ", "2026-01-05 07:15:00", true),
            ("[1767604500.250] ", "2026-01-05 09:15:00", true),
            ("[rank3]:[E105 09:15:00.1 a.cpp:6] ", "2026-01-05 09:15:00", false),
            ("[E1230 09:15:00.1 a.cpp:6] ", "2025-12-30 09:15:00", false),
        ] {
            let time = time_in(prefix, written).unwrap();
            assert_eq!((time.clock.to_string().as_str(), time.is_utc), (clock, is_utc), "{prefix}");
        }
        assert_eq!(time_in("[1,0]<stdout>:", written), None);
    }
}
