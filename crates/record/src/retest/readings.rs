//! Whether saved readings can show a fix: there must be two, and both from after the fault.

use chrono::{DateTime, Utc};
use diagnose::Assessment;
use diagnose::window::{Clock, Counter};
use evidence::{Capture, Evidence, Place};

use crate::{Round, RoundKind};

/// What one round read at one port, or at one part of a host.
pub(super) struct Readings<'a> {
    evidence: &'a Evidence,
    device: String,
    pub counters: Vec<&'a Counter>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Staleness {
    DatedEarlier,
    /// The first is the diagnosis's last, or is older still.
    Reused,
    /// They are older, or the counters were cleared since. Nothing tells which.
    CountersFell,
}

impl<'a> Readings<'a> {
    pub fn at(place: &Place, evidence: &'a Evidence, assessment: &'a Assessment) -> Self {
        let rows = assessment.counters.iter().filter(|row| row.place == *place);
        let counters = rows.map(|row| &row.counter).collect();
        Self { evidence, device: place.device.clone(), counters }
    }

    pub fn captures_of(&self, counter: &Counter) -> Vec<&'a Capture> {
        counter.captures.iter().filter_map(|id| self.evidence.captures.get(id.0)).collect()
    }

    /// Those that its counters come from. Where it has none, all of its device's.
    fn captures(&self) -> Vec<&'a Capture> {
        if self.counters.is_empty() {
            return self.evidence.captures.iter().filter(|it| it.device == self.device).collect();
        }
        self.counters.iter().flat_map(|counter| self.captures_of(counter)).collect()
    }

    fn times(&self) -> impl Iterator<Item = DateTime<Utc>> {
        self.captures().into_iter().filter_map(|capture| capture.started_at)
    }

    /// An idle port prints the same text twice, but then a clock must show that time passed.
    pub fn are_two(&self) -> bool {
        self.counters.iter().any(|counter| {
            let [first, second] = self.captures_of(counter)[..] else { return false };
            first.sha256 != second.sha256
                || counter.interval.is_some_and(|interval| interval.clock != Clock::Stated)
        })
    }

    /// Why these may be no later than `faulty`, which `round` read.
    pub fn staleness(&self, faulty: &Self, round: &Round) -> Option<Staleness> {
        match (self.times().min(), faulty.times().max()) {
            (Some(first), Some(fault)) if first < fault => return Some(Staleness::DatedEarlier),
            (Some(first), Some(fault)) if first > fault => return None,
            // Undated text was read no later than it was judged.
            (Some(first), None) if first.timestamp() >= round.started_at.timestamp() => {
                return None;
            }
            _ => {}
        }
        if self.have_fallen_since(faulty) {
            return Some(Staleness::CountersFell);
        }
        // A counter that keeps rising is a clock. One that stood still then says nothing of time.
        let clocks = faulty.counters.iter().filter(|then| then.before != then.after);
        let spans = clocks.filter_map(|then| {
            let now = self.same_as(then)?;
            Some((then.total()?, now.before?, now.after?)).filter(|(_, first, last)| first < last)
        });
        let overlaps =
            spans.max().is_some_and(|(fault, first, last)| first <= fault && fault < last);
        (round.kind == RoundKind::Diagnosis && overlaps).then_some(Staleness::Reused)
    }

    /// No counter has passed its earlier total, and the busiest is short of it.
    pub fn have_fallen_since(&self, earlier: &Self) -> bool {
        let pairs = earlier.counters.iter().filter_map(|then| {
            Some((then.rise().happened(), then.total()?, self.same_as(then)?.total()?))
        });
        let pairs: Vec<_> = pairs.collect();
        pairs.iter().all(|(_, then, now)| now <= then)
            && pairs.iter().max().is_some_and(|(_, then, now)| now < then)
    }

    /// Totals are comparable only within one source.
    pub fn same_as(&self, other: &Counter) -> Option<&'a Counter> {
        self.counters.iter().copied().find(|own| {
            (own.metric, own.index, &own.source) == (other.metric, other.index, &other.source)
        })
    }
}
