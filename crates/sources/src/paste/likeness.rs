//! Compares two outputs of one format: can the second be a later reading of the first's port?

use std::cmp::Ordering;

use fabric_doctor_parsers::{Kind, Metric, Reading};

use super::output::PastedOutput;

/// Two ports that were read one after the other differ in age by up to two steps of 6 s.
const AGE_SLACK: f64 = 12.0;

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Likeness {
    pub rose: usize,
    pub fell: usize,
    /// The counters' time since their last clear, in each.
    pub ages: Option<(f64, f64)>,
    pub other_module: bool,
    /// A GUID or a MAC address differs.
    pub other_hardware: bool,
}

impl Likeness {
    pub fn of(first: &PastedOutput, second: &PastedOutput) -> Self {
        let key = |reading: &'_ Reading| (reading.metric, reading.index);
        let order = |a: &Reading, b: &Reading| (key(a), &a.port).cmp(&(key(b), &b.port));
        let identifies = |metric| {
            matches!(
                metric,
                Metric::OpticSerial | Metric::PortGuid | Metric::PortMac | Metric::CountersAgeS
            )
        };
        let is_telling = |reading: &&Reading| {
            reading.metric.kind() == Kind::Counter || identifies(reading.metric)
        };
        let telling = || first.readings().iter().filter(is_telling);
        let sorted = std::cell::LazyCell::new(|| {
            let mut earlier: Vec<&Reading> = telling().collect();
            earlier.sort_unstable_by(|a, b| order(a, b));
            earlier
        });
        let (mut likeness, mut in_turn) = (Self::default(), telling());
        for now in second.readings().iter().filter(is_telling) {
            // Two runs of one command mostly print the same things in the same order.
            let searched =
                || sorted.binary_search_by(|then| order(then, now)).ok().map(|at| sorted[at]);
            let Some(then) =
                in_turn.next().filter(|then| order(then, now).is_eq()).or_else(searched)
            else {
                continue;
            };
            match now.metric {
                _ if first.capture.may_have_cut(then) || second.capture.may_have_cut(now) => {}
                Metric::OpticSerial => likeness.other_module |= then.value != now.value,
                Metric::PortGuid | Metric::PortMac => {
                    likeness.other_hardware |= then.value != now.value
                }
                Metric::CountersAgeS => {
                    likeness.ages = then.value.as_number().zip(now.value.as_number())
                }
                // The firmware clears it at every link-up.
                Metric::LinkRecoveryCount => {}
                _ => match now.value.as_count().cmp(&then.value.as_count()) {
                    Ordering::Greater => likeness.rose += 1,
                    Ordering::Less => likeness.fell += 1,
                    Ordering::Equal => {}
                },
            }
        }
        likeness
    }

    pub fn shows_a_clear(self) -> bool {
        self.ages.is_some_and(|(then, now)| now < then / 2.0)
    }

    /// Counters of one port do not move both ways.
    pub fn is_another_port(self) -> bool {
        self.other_module
            || self.other_hardware
            || (self.rose > 0 && self.fell > 0 && !self.shows_a_clear())
    }

    /// The outputs themselves show that time passed between them.
    pub fn is_later(self) -> bool {
        let aged = self.ages.is_some_and(|(then, now)| now - then > AGE_SLACK);
        aged && self.fell == 0 && !self.is_another_port()
    }

    pub fn runs_backwards(self) -> bool {
        let younger = self.ages.is_some_and(|(then, now)| now < then);
        self.rose == 0 && (self.fell > 0 || younger) && !self.shows_a_clear()
    }

    /// Whether the counters aged by about this many seconds. None where they tell no age.
    pub fn aged_by(self, seconds: f64) -> Option<bool> {
        let (then, now) = self.ages?;
        Some((now - then - seconds).abs() <= AGE_SLACK + seconds.abs() / 4.0)
    }
}
