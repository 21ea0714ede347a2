//! Times as `date`, `show clock` and loggers print them.

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc, Weekday};

const DAY: f64 = 86_400.0;
/// Zone names with one meaning, and their hours east of UTC. `CST` and `IST` have several.
const ZONES: [(&str, i32); 16] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("KST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// A printed time, which may lack its date or its zone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Timestamp {
    /// As the clock on the wall showed it: since 1970, or since midnight where there is no date.
    seconds: f64,
    has_date: bool,
    /// Seconds east of UTC.
    offset: Option<i32>,
}

#[derive(Default)]
struct Parts {
    year: Option<i32>,
    month: Option<u32>,
    day: Option<u32>,
    time: Option<NaiveTime>,
    afternoon: Option<bool>,
    offset: Option<i32>,
}

impl Timestamp {
    /// A line that is a time and nothing else.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches("Current time:").trim_start_matches('*');
        // Junos prints this above each answer to `| refresh`.
        let text = text.trim_start_matches("---(refreshed at ").trim_end_matches(")---");
        if regex!(r"^(1[4-9]|2[01])[0-9]{8}(\.[0-9]+)?$").is_match(text) {
            return Some(Self { seconds: text.parse().ok()?, has_date: true, offset: Some(0) });
        }
        if text.len() > 50 || !text.contains(':') {
            return None;
        }
        let mut parts = Parts::default();
        let token = regex!(
            r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T_]?|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2,4}|[0-9]{1,2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?|[^\s,]+"
        );
        for word in token.find_iter(text) {
            parts.take(word.as_str())?;
        }
        parts.moment()
    }

    /// The time of day in a line that is known to be a date, in whatever language.
    pub fn within(text: &str) -> Option<Self> {
        let time = || regex!(r"\b[0-9]{2}:[0-9]{2}:[0-9]{2}\b").find(text);
        Self::parse(text).or_else(|| Self::parse(time().filter(|_| text.len() < 60)?.as_str()))
    }

    pub fn of_utc(time: DateTime<Utc>) -> Self {
        Self { seconds: time.timestamp_micros() as f64 / 1e6, has_date: true, offset: Some(0) }
    }

    /// Only a date with its zone can be set beside another machine's.
    pub fn utc(self) -> Option<DateTime<Utc>> {
        Some(self.plus(-f64::from(self.offset?)).wall_clock()?.and_utc())
    }

    /// The date and time as they were printed, in whatever zone.
    pub fn wall_clock(self) -> Option<NaiveDateTime> {
        let micros = std::time::Duration::try_from_secs_f64(self.seconds + 5e-7).ok()?.as_micros();
        let time = DateTime::from_timestamp_micros(micros.try_into().ok()?)?;
        self.has_date.then_some(time.naive_utc())
    }

    pub fn plus(self, seconds: f64) -> Self {
        Self { seconds: self.seconds + seconds, ..self }
    }

    /// Negative if `earlier` is in fact the later.
    pub fn since(self, earlier: Self) -> f64 {
        let zones = self.offset.zip(earlier.offset).map_or(0, |(own, other)| own - other);
        let apart = self.seconds - earlier.seconds - f64::from(zones);
        if self.has_date && earlier.has_date {
            apart
        } else {
            (apart + DAY / 2.0).rem_euclid(DAY) - DAY / 2.0
        }
    }
}

impl Parts {
    fn take(&mut self, word: &str) -> Option<()> {
        let plain_date = word.trim_end_matches(['T', '_']).replace('/', "-");
        if let Ok(time) = NaiveTime::parse_from_str(&word.replace(',', "."), "%H:%M:%S%.f") {
            return self.time.replace(time).is_none().then_some(());
        } else if regex!(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$").is_match(&plain_date) {
            let mut numbers = plain_date.split('-');
            self.year = numbers.next()?.parse().ok();
            self.month = numbers.next()?.parse().ok();
            self.day = numbers.next()?.parse().ok();
        } else if let Ok(month) = word.parse::<Month>() {
            self.month = Some(month.number_from_month());
        } else if let Some(offset) = offset_of(word) {
            self.offset = Some(offset);
        } else if let "AM" | "PM" | "am" | "pm" = word {
            self.afternoon = Some(word.eq_ignore_ascii_case("pm"));
        } else if let Ok(number) = word.parse::<u16>() {
            let is_new = match number {
                1..=31 => self.day.replace(number.into()).is_none(),
                1970..=2200 => self.year.replace(number.into()).is_none(),
                _ => false,
            };
            return is_new.then_some(());
        } else {
            // Whether 03/04/2026 is in March cannot be told, so only its time of day is used.
            let is_passed_over = regex!(r"^([A-Z]{2,4}T|MSK|[0-9]+/[0-9]+/[0-9]+)$").is_match(word);
            return (is_passed_over || word.parse::<Weekday>().is_ok()).then_some(());
        }
        Some(())
    }

    fn moment(self) -> Option<Timestamp> {
        let mut time = self.time?;
        if let Some(afternoon) = self.afternoon {
            time = time.with_hour(time.hour() % 12 + if afternoon { 12 } else { 0 })?;
        }
        let date = || NaiveDate::from_ymd_opt(self.year?, self.month?, self.day?);
        let on_the_wall = date().unwrap_or_default().and_time(time).and_utc();
        Some(Timestamp {
            has_date: date().is_some(),
            offset: self.offset,
            ..Timestamp::of_utc(on_the_wall)
        })
    }
}

fn offset_of(word: &str) -> Option<i32> {
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == word) {
        return Some(hours * 3600);
    }
    let parts = regex!(r"^([+-])([01][0-9]):?([0-9]{2})?$").captures(word)?;
    let number = |group| parts.get(group).and_then(|digits| digits.as_str().parse().ok());
    let seconds = number(2).unwrap_or(0) * 3600 + number(3).unwrap_or(0) * 60;
    Some(if word.starts_with('-') { -seconds } else { seconds })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_formats_name_the_same_instant() {
        let instant: DateTime<Utc> = "2026-03-04T15:06:07Z".parse().unwrap();
        for text in [
            "Wed Mar  4 15:06:07 UTC 2026",
            "Wed 04 Mar 2026 07:06:07 AM PST",
            "Wed Mar  4 04:06:07 PM CET 2026",
            "Wed, 04 Mar 2026 20:36:07 +0530",
            "2026-03-04T16:06:07+01:00",
            "2026-03-04T15:06:07,000000000Z",
            "15:06:07.000 UTC Wed Mar 04 2026",
            "Current time: 2026-03-04 15:06:07 UTC",
            "1772636767",
        ] {
            assert_eq!(Timestamp::parse(text).and_then(Timestamp::utc), Some(instant), "{text}");
        }
    }

    #[test]
    fn a_time_with_no_zone_gives_intervals_but_no_instant() {
        let [first, second] = ["23:59:30", "Mi 4. Mär 00:00:30 MEZ 2026"]
            .map(|text| Timestamp::within(text).unwrap());
        assert_eq!(second.since(first).to_string(), "60");
        assert_eq!(Timestamp::parse("Wed Mar  4 15:06:07 CST 2026").unwrap().utc(), None);
    }

    #[test]
    fn a_line_that_only_holds_a_time_is_no_date() {
        for text in ["Last flapped: 2026-03-04 15:06:07 UTC", "0c:42:a1:00:11:22", "10:11:12:13"] {
            assert_eq!(Timestamp::parse(text), None, "{text}");
        }
    }
}
