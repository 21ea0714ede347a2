//! When an output was printed, by whichever clocks its transcript shows.

use basics::Seconds;
use evidence::{Elapsed, ToldBy};
use fabric_doctor_parsers::Timestamp;

/// A `date` line, moved by the sleeps between it and the output.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Dated {
    pub moment: Timestamp,
    /// The line that it was read from.
    pub line: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Timing {
    pub file: usize,
    pub stamp: Option<Timestamp>,
    pub date_above: Option<Dated>,
    pub date_below: Option<Dated>,
    /// The seconds slept since the top of the file.
    pub slept: f64,
}

impl Timing {
    pub fn moment(&self) -> Option<Timestamp> {
        self.stamp.or(self.date_above.or(self.date_below).map(|date| date.moment))
    }

    /// The time since an earlier output: negative if a clock shows that it was in fact the later.
    pub fn since(&self, earlier: &Self) -> Option<Elapsed> {
        let same_file = self.file == earlier.file;
        let between = |own: Option<Dated>, other: Option<Dated>| {
            let (own, other) = (own?, other?);
            (!same_file || own.line != other.line).then(|| own.moment.since(other.moment))
        };
        // People type `date` before a command or after it. On the wrong side it shows less time.
        let dates = [
            between(self.date_above, earlier.date_above),
            between(self.date_below, earlier.date_below),
        ];
        let dated = dates.into_iter().flatten().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let across_files = || Some(self.moment().filter(|_| !same_file)?.since(earlier.moment()?));
        let clocks = [
            (
                ToldBy::Timestamps,
                self.stamp.zip(earlier.stamp).map(|(own, other)| own.since(other)),
            ),
            (ToldBy::DateLines, dated.or_else(across_files)),
            (ToldBy::Sleep, same_file.then_some(self.slept - earlier.slept)),
        ];
        // A log stamps a pasted or replayed text all at once, which says nothing of its age.
        clocks.into_iter().find_map(|(told_by, seconds)| {
            Some(Elapsed {
                length: Seconds(seconds.filter(|seconds| seconds.abs() >= 1.0)?),
                told_by,
            })
        })
    }
}
