//! What the parsers of switch command lines and of the InfiniBand tools share.

pub(crate) mod blocks;
pub(crate) mod command;
pub(crate) mod elapsed;
pub(crate) mod lag;
pub(crate) mod module;
pub(crate) mod neighbour;
pub(crate) mod routes;
pub(crate) mod table;

use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading};

pub(crate) type Outcome = Result<(), ParseError>;

/// A [`crate::format::Format`] from its name, the commands that ask for it (see [`command::asks`]),
/// its recogniser, and the reader that fills its sheet.
macro_rules! switch_format {
    ($name:literal, $commands:expr, $recognises:expr, $read:expr) => {
        $crate::format::Format {
            name: $name,
            asked_by: |line| $crate::switch::command::asks(line, &$commands),
            recognises: $recognises,
            parse: |text| $crate::switch::read(text, $read),
        }
    };
}
pub(crate) use switch_format;

pub(crate) fn read(
    text: &str,
    fill: fn(&str, &mut Sheet) -> Outcome,
) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    fill(text, &mut sheet)?;
    Ok(module::measured_only(sheet.finish()))
}

/// Puts the count that `find` gives for each of the vendor's keys.
pub(crate) fn put_counts(
    sheet: &mut Sheet,
    keys: &[(&str, Metric)],
    find: impl Fn(&str) -> Option<u64>,
) {
    for (key, metric) in keys {
        sheet.put(*metric, find(key));
    }
}

/// Puts `pfc.enabled` for all eight priorities.
pub(crate) fn put_lossless(sheet: &mut Sheet, is_lossless: impl Fn(u16) -> bool) {
    for priority in 0..8 {
        sheet.put_at(Metric::PfcEnabled, Index::Priority(priority), Some(is_lossless(priority)));
    }
}

/// Puts a PFC watchdog's storms. One is going on while fewer have ended than began.
pub(crate) fn put_storms(sheet: &mut Sheet, queue: u16, began: Option<u64>, ended: Option<u64>) {
    sheet.put_at(Metric::PfcStorms, Index::Queue(queue), began);
    let active = began.zip(ended).map(|(began, ended)| began > ended);
    sheet.put_at(Metric::PfcStormActive, Index::Queue(queue), active);
}
