//! Dates the words in which an operator says when something began.
//!
//! Vague words get the earliest time that they can mean, since a late start turns a cause into
//! history. The libraries for English dates do the opposite: to them "Monday" may be the next one,
//! and "yesterday" is this time yesterday.

use basics::age_in;
use chrono::{
    DateTime, Datelike, Days, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc,
    Weekday,
};
use fabric_doctor_parsers::regex;

const FILLERS: [&str; 8] = ["since", "from", "at", "on", "in", "the", "this", "early"];
const HEDGES: [&str; 5] = ["about", "around", "roughly", "approximately", "~"];
/// The hour at which each may begin.
const PARTS_OF_A_DAY: [(&str, u32); 8] = [
    ("midnight", 0),
    ("morning", 0),
    ("noon", 11),
    ("afternoon", 12),
    ("evening", 16),
    ("night", 16),
    ("tonight", 16),
    ("overnight", 16),
];

/// None for words that name no time, or one that has yet to come. Clocks are in `now`'s zone.
pub fn dated<Zone: TimeZone>(words: &str, now: &DateTime<Zone>) -> Option<DateTime<Utc>> {
    const CLOCKS_MAY_DIFFER: TimeDelta = TimeDelta::minutes(5);
    let words = words.trim();
    let time = match (words.parse().ok(), age_in(words), words.to_lowercase()) {
        (Some(time), ..) => time,
        (_, Some(age), words) if !counts_days(&words) => {
            now.to_utc().checked_sub_signed(TimeDelta::from_std(age).ok()?)?
        }
        (.., words) => match words.strip_suffix(" utc") {
            Some(words) => in_words(words, now.naive_utc())?.and_utc(),
            None => now
                .timezone()
                .from_local_datetime(&in_words(&words, now.naive_local())?)
                .earliest()?
                .to_utc(),
        },
    };
    (time - now.to_utc() < CLOCKS_MAY_DIFFER).then_some(time)
}

/// "2 days ago" means any time on that day, where `2d` is exact.
fn counts_days(words: &str) -> bool {
    ["day", "week", "month"].iter().any(|unit| words.contains(unit))
}

fn in_words(text: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    let (clock, text) = take_clock(text)?;
    let text = text.replace('~', " ~ ").replace(',', " ");
    let mut words: Vec<&str> = text.split_whitespace().filter(|it| !FILLERS.contains(it)).collect();
    let is_hedged = words.extract_if(.., |word| HEDGES.contains(word)).count() > 0;
    if let Some(age) = age(&words).filter(|_| clock.is_none()) {
        let then = now.checked_sub_signed(age.checked_add(&(age / 2 * i32::from(is_hedged)))?)?;
        return Some(if counts_days(&text) { then.date().into() } else { then });
    }
    let is_last_night = words == ["last", "night"];
    let hour_of = |word: &str| PARTS_OF_A_DAY.iter().find(|(part, _)| *part == word);
    let part = words.iter().find_map(|word| NaiveTime::from_hms_opt(hour_of(word)?.1, 0, 0));
    words.retain(|word| hour_of(word).is_none());
    let (today, clock) = (now.date(), clock.or(part));
    let day = match words[..] {
        [] if clock? <= now.time() => today,
        [] => today.pred_opt()?,
        _ if is_last_night => today.pred_opt()?,
        _ => day(&words, today)?,
    };
    day.and_time(clock.unwrap_or_default()).checked_sub_signed(TimeDelta::hours(is_hedged.into()))
}

/// The time of day in a text, and the rest of it. None where the time is no real one.
fn take_clock(text: &str) -> Option<(Option<NaiveTime>, String)> {
    let clock = regex!(
        r"(?:^|[ t~])([0-9]{1,2})(?:(?::([0-9]{2})(?::([0-9]{2}))?) ?([ap]m)?| ?([ap]m))(?: |$)"
    );
    let Some(found) = clock.captures(text) else { return Some((None, text.to_owned())) };
    let number = |group| found.get(group).map_or(Some(0), |it| it.as_str().parse::<u32>().ok());
    let hour = match found.get(4).or(found.get(5)) {
        Some(half) => number(1)? % 12 + 12 * u32::from(half.as_str() == "pm"),
        None => number(1)?,
    };
    let rest = clock.replace(text, if found[0].starts_with('~') { " ~ " } else { " " });
    Some((Some(NaiveTime::from_hms_opt(hour, number(2)?, number(3)?)?), rest.into_owned()))
}

/// "an hour ago", "3 days", "past 2 hours" or "last hour".
fn age(words: &[&str]) -> Option<TimeDelta> {
    let words = match words {
        ["a" | "an", unit, ..] | ["last" | "past", unit @ ("hour" | "day")] if words.len() <= 3 => {
            [&["1", unit], &words[2..]].concat()
        }
        ["last" | "past", rest @ ..] => rest.to_vec(),
        _ => words.to_vec(),
    };
    TimeDelta::from_std(age_in(&words.join(" "))?).ok()
}

fn day(words: &[&str], today: NaiveDate) -> Option<NaiveDate> {
    let back = |days: u32| today.checked_sub_days(Days::new(days.into()));
    let into_the_week = today.weekday().num_days_from_monday();
    match *words {
        ["today"] => Some(today),
        ["yesterday"] => back(1),
        ["week"] => back(into_the_week),
        ["last", "week"] => back(into_the_week + 7),
        ["last", name] => {
            back(into_the_week + 7 - name.parse::<Weekday>().ok()?.num_days_from_monday())
        }
        [word] => match word.parse::<Weekday>() {
            Ok(weekday) => back(today.weekday().pred().days_since(weekday) + 1),
            Err(_) => word.parse().ok(),
        },
        [first, second, ref year @ ..] if year.len() <= 1 => {
            let of = |month: &str, day: &str| {
                let day = ["st", "nd", "rd", "th"]
                    .iter()
                    .find_map(|it| day.strip_suffix(it))
                    .unwrap_or(day);
                Some((month.parse::<Month>().ok()?.number_from_month(), day.parse().ok()?))
            };
            let (month, day) = of(first, second).or_else(|| of(second, first))?;
            let has_yet_to_come = (month, day) > (today.month(), today.day());
            let latest = today.year() - i32::from(has_yet_to_come);
            let year = year
                .first()
                .map_or(Some(latest), |year| year.parse().ok().filter(|it| *it > 1970))?;
            NaiveDate::from_ymd_opt(year, month, day)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A Wednesday.
    fn now() -> DateTime<chrono::FixedOffset> {
        "2026-03-04T10:30:00+01:00".parse().unwrap()
    }

    #[test]
    fn vague_words_get_the_earliest_time_that_they_can_mean() {
        for (words, local) in [
            ("2026-03-03T13:00:00+02:00", "03-03 12:00"),
            ("2026-03-03 12:00 UTC", "03-03 13:00"),
            ("2026-03-03 UTC", "03-03 01:00"),
            ("2026-03-03T09:15", "03-03 09:15"),
            ("3h ago", "03-04 07:30"),
            ("2d", "03-02 10:30"),
            ("2 days ago", "03-02 00:00"),
            ("an hour ago", "03-04 09:30"),
            ("the last 2 hours", "03-04 08:30"),
            ("about 2 hours ago", "03-04 07:30"),
            ("this morning", "03-04 00:00"),
            ("Yesterday", "03-03 00:00"),
            ("yesterday afternoon", "03-03 12:00"),
            ("since yesterday at 2:15 pm", "03-03 14:15"),
            ("last night", "03-03 16:00"),
            ("overnight", "03-03 16:00"),
            ("around 9am", "03-04 08:00"),
            ("23:10", "03-03 23:10"),
            ("Monday", "03-02 00:00"),
            ("Wed", "02-25 00:00"),
            ("last Friday", "02-27 00:00"),
            ("last week", "02-23 00:00"),
            ("March 1st", "03-01 00:00"),
            ("28 Feb 2026, 17:00", "02-28 17:00"),
        ] {
            let time = dated(words, &now()).map(|time| time.with_timezone(now().offset()));
            let time = time.map(|time| time.format("%F %R").to_string());
            assert_eq!(time, Some(format!("2026-{local}")), "{words}");
        }
    }

    #[test]
    fn other_words_are_not_dated() {
        for words in [
            "",
            "after the upgrade",
            "before Monday",
            "a few hours ago",
            "a while ago",
            "9am PST",
            "03/02",
            "25:00",
            "2026-03-09",
            "tomorrow",
            "step 4000",
        ] {
            assert_eq!(dated(words, &now()), None, "{words}");
        }
    }

    proptest! {
        #[test]
        fn no_words_are_dated_in_the_future(
            words in r"((about|last|an?|ago|days|years|utc|mar|fri|pm|é|[0-9]{1,19}|[0-9]:[0-9]{2}) ?){0,5}"
        ) {
            prop_assert!(dated(&words, &now()).is_none_or(|time| time < now() + TimeDelta::minutes(5)));
        }
    }
}
