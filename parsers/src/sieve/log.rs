//! Keeps the kernel's messages that give a reading. The rest of its log holds the boot's command
//! line, audit records and whatever anyone wrote to `/dev/kmsg`.

use super::layout::skeleton;
use super::{Edit, Sieved, Trial};
use crate::registry::parse_as;
use crate::{Metric, ParseError, Reading, parse};

pub(super) const FORMAT: &str = "kernel-log";
const NOT_KEPT: &str = "kernel: [not kept]";
/// A time stamp is no longer than this many words.
const LONGEST_STAMP: usize = 8;

/// Only messages with a reading that is `wanted` stay. The first and the last line keep their
/// time, so the log still shows how far it reaches, and a quiet one still counts as read.
pub fn sieve_log(text: &str, command: Option<&str>, wanted: impl Fn(&Reading) -> bool) -> Sieved {
    let lines: Vec<&str> = text.lines().collect();
    let is_wanted = |reading: &Reading| reading.metric != Metric::LogLines && wanted(reading);
    let (mut spare, mut logged) = (Vec::new(), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        let readings = readings_in(line);
        logged.extend(readings.iter().any(is_a_line).then_some(at));
        spare.extend((!readings.iter().any(is_wanted)).then_some(at));
    }
    let last_timed =
        logged.iter().rfind(|&&at| count_of(lines[at]).is_some_and(|it| it.time().is_some()));
    let ends = [logged.first(), last_timed];
    let edit = |&at: &usize| {
        let stamp = ends.contains(&Some(&at)).then(|| stamp_alone(lines[at])).flatten();
        let edit = stamp.map_or(Edit::removing(at), |stamp| Edit::replacing(at, stamp));
        (skeleton(lines[at].trim_start()), edit)
    };
    let gist = |text: &str| {
        let parsed = parse(text, command).map_err(|error| match error {
            ParseError::Tool { message } => Some(message),
            _ => None,
        })?;
        let end =
            parsed.readings.iter().find(|it| it.metric == Metric::LogLines).map(Reading::time);
        Ok::<_, Option<String>>((
            parsed.format,
            end,
            parsed.readings.into_iter().filter(is_wanted).collect::<Vec<_>>(),
        ))
    };
    let (whole, mut trial) = (gist(text), Trial::new(&lines));
    trial.make(spare.iter().map(edit), |text| gist(text) == whole);
    let mut left_out = trial.removed();
    left_out.retain(|at| logged.binary_search(at).is_err());
    Sieved { text: trial.text(), left_out, is_regular: false }
}

fn is_a_line(reading: &Reading) -> bool {
    reading.metric == Metric::LogLines && reading.value.as_count() > Some(0)
}

fn readings_in(line: &str) -> Vec<Reading> {
    parse_as(FORMAT, line).unwrap_or_default()
}

/// The count of one line, with its time, if it is one of the log's.
fn count_of(line: &str) -> Option<Reading> {
    readings_in(line).into_iter().find(is_a_line)
}

fn stamp_alone(line: &str) -> Option<String> {
    let words = regex!(r"\S+").find_iter(line).take(LONGEST_STAMP).map(|word| word.end());
    let mut stamps = std::iter::once(0).chain(words).filter_map(|end| line.get(..end));
    stamps.find_map(|stamp| {
        let alone = format!("{stamp} {NOT_KEPT}").trim_start().to_owned();
        (count_of(&alone) == count_of(line)).then_some(alone)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_messages_with_readings_and_the_logs_reach_stay() {
        let flap = "[  700.000000] mlx5_core 0000:5e:00.0 rail2: Link down\n";
        let text = format!(
            "[    0.000000] Command line: rd.luks.key=tulip7\n[   31.000000] audit: a0=tulip7\n{flap}[  950.000000] audit: a0=tulip7\n"
        );
        assert_eq!(
            sieve_log(&text, None, |_| true).text,
            format!("[    0.000000] {NOT_KEPT}\n{flap}[  950.000000] {NOT_KEPT}\n")
        );
    }

    #[test]
    fn a_quiet_log_is_still_a_log() {
        for (text, kept) in [
            (
                "1780000000.250000 n1 kernel: audit: tulip7\n",
                "1780000000.250000 kernel: [not kept]\n",
            ),
            ("-- No entries --\n", "-- No entries --\n"),
        ] {
            assert_eq!(sieve_log(text, Some("journalctl -k"), |_| true).text, kept);
        }
    }
}
