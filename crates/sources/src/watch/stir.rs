//! Whether a sample differs enough from the last to be worth judging. Most do not.

use std::hash::BuildHasher;

use evidence::Capture;
use fabric_doctor_parsers::{Area, Kind, Metric};
use foldhash::HashMap;
use foldhash::fast::FixedState;

/// Congestion's counters always rise under load. They stir at this many times any rise judged so far.
const CLEARLY_MORE: u64 = 2;
/// Whatever stirs, one sample in so many is judged.
const JUDGED_ANYWAY: u32 = 20;

#[derive(Default)]
pub(super) struct Signs {
    /// By a hash of its name: each sign's last value, and its largest rise that was judged.
    known: HashMap<u64, (u64, u64)>,
    unjudged: u32,
}

impl Signs {
    pub fn stir(&mut self, sample: &[Capture]) -> bool {
        let (hasher, earlier) = (FixedState::default(), std::mem::take(&mut self.known));
        let mut stirs = self.unjudged >= JUDGED_ANYWAY;
        for (format, readings) in sample.iter().filter_map(|capture| {
            evidence::read(capture).ok().map(|it| ((it.0, &capture.command), it.1))
        }) {
            for reading in readings
                .iter()
                .filter(|it| it.metric.sign().is_some() || it.metric == Metric::HostBootId)
            {
                let key = hasher.hash_one((format, &reading.port, reading.metric, reading.index));
                let count =
                    reading.value.as_count().filter(|_| reading.metric.kind() == Kind::Counter);
                let value = count.unwrap_or_else(|| hasher.hash_one(reading.value.to_string()));
                let (last, calm) = earlier.get(&key).copied().unwrap_or_default();
                let is_usual = count.is_some()
                    && reading.metric.sign().is_some_and(|it| it.area == Area::Congestion);
                let rise =
                    value.checked_sub(last).filter(|_| is_usual && earlier.contains_key(&key));
                let is_news =
                    rise.map_or(value != last, |rise| rise > calm.saturating_mul(CLEARLY_MORE));
                stirs |= is_news;
                self.known.insert(key, (value, rise.filter(|_| is_news).unwrap_or(calm)));
            }
        }
        stirs |= self.known.len() != earlier.len();
        self.unjudged = if stirs { 0 } else { self.unjudged + 1 };
        stirs
    }
}
