//! The time since a switch's counters were cleared.

use crate::{Counting, Metric, Reading};

/// From `2 days, 3:04:05 ago`, `8w6d 17:24` or `5week(s) 1day(s)`. `never` gives no reading.
/// An age that is printed without its seconds is `Rounded`.
pub(crate) fn counters_age(text: &str) -> Option<Reading> {
    let mut parts: Vec<(&str, u64)> = Vec::new();
    for found in regex!(r"([0-9]+) ?([ywdhms])").captures_iter(text) {
        let (_, [figure, unit]) = found.extract();
        let units = [("y", 31_536_000), ("w", 604_800), ("d", 86_400), ("h", 3600), ("m", 60)];
        parts.push((figure, units.iter().find(|(name, _)| *name == unit).map_or(1, |unit| unit.1)));
    }
    if let Some(clock) = regex!(r"[0-9]+(:[0-9]{2}){1,2}").find(text) {
        parts.extend(clock.as_str().split(':').zip([3600, 60, 1]));
    }
    let exact = parts.iter().any(|(_, unit)| *unit == 1);
    let seconds = parts.iter().map(|(figure, unit)| figure.parse::<u64>().ok()?.checked_mul(*unit));
    let age = Reading::new(Metric::CountersAgeS, crate::number::sum(seconds)?);
    Some(if exact { age } else { age.counted(Counting::Rounded) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_spelling_is_read() {
        let age =
            |text| counters_age(text).map(|age| (age.value.as_count().unwrap(), age.counting));
        assert_eq!(age("2 days, 3:04:05 ago"), Some((183_845, Counting::Wide)));
        assert_eq!(age("1w1d 02:30 ago"), Some((700_200, Counting::Rounded)));
        assert_eq!(age("3d21h"), Some((334_800, Counting::Rounded)));
        assert_eq!(age("5week(s) 1day(s)"), Some((3_110_400, Counting::Rounded)));
        assert_eq!(age("never"), None);
    }
}
