//! `journalctl --list-boots`: how far back the journal goes, and when the host restarted.
//!
//! From systemd 251 it prints JSON when asked, and may ignore `--utc`. Before, it is the other way.

use chrono::NaiveDateTime;

use crate::format::Format;
use crate::{EventTime, Metric, Reading, number, text};

pub(super) const FORMAT: Format = Format {
    name: "journal-boots",
    asked_by: |command| text::runs(command, "journalctl") && command.contains("--list-boots"),
    recognises: |text| {
        text::contains_any(text, &["\"first_entry\"", " UTC"]) && boots(text).next().is_some()
    },
    parse: |text| Ok(boots(text).flatten().collect()),
};

/// Each boot's id twice: at the time of its first entry, and of its last.
fn boots(text: &str) -> impl Iterator<Item = [Reading; 2]> {
    let boot = regex!(
        r#""boot_id"\s*:\s*"([0-9a-f]{32})",\s*"first_entry"\s*:\s*([0-9]+),\s*"last_entry"\s*:\s*([0-9]+)|(?m)^ *-?[0-9]+ ([0-9a-f]{32}) [A-Za-z]{3} ([0-9 :-]{19}) UTC[^0-9\n]+([0-9 :-]{19}) UTC"#
    );
    boot.captures_iter(text).filter_map(|found| {
        let (_, [id, first, last]) = found.extract();
        let at = |time| Some(Reading::new(Metric::HostBootId, id).when(Some(unix(time)?)));
        Some([at(first)?, at(last)?])
    })
}

fn unix(time: &str) -> Option<EventTime> {
    let seconds = match NaiveDateTime::parse_from_str(time, "%F %T") {
        Ok(clock) => clock.and_utc().timestamp() as f64,
        Err(_) => number::count(time)? as f64 / 1e6,
    };
    Some(EventTime::Unix(seconds))
}

#[cfg(test)]
mod tests {
    use crate::{EventTime, parse};

    #[test]
    fn both_forms_give_each_boots_first_and_last_entry() {
        let id = "5f".repeat(16);
        for text in [
            format!(
                r#"[{{"index":0,"boot_id":"{id}","first_entry":60000000,"last_entry":90000000}}]"#
            ),
            format!(" 0 {id} Thu 1970-01-01 00:01:00 UTC—Thu 1970-01-01 00:01:30 UTC\n"),
        ] {
            let parsed = parse(&text, Some("journalctl --list-boots --utc -o json")).unwrap();
            let times: Vec<_> = parsed.readings.iter().filter_map(crate::Reading::time).collect();
            assert_eq!(times, [60.0, 90.0].map(EventTime::Unix), "{text}");
        }
    }
}
