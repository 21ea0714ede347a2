//! Adds what a link's virtual functions counted to the window of its own port.

use std::collections::BTreeMap;

use basics::{Delta, PerSecond, Total};
use fabric_doctor_parsers::{Index, Metric};

use super::{Counter, PortWindow};
use crate::topology::FunctionKind;

/// Each RDMA device counts these for its own queue pairs alone.
const OF_QUEUE_PAIRS: [Metric; 6] = [
    Metric::RdmaOutOfSequence,
    Metric::RdmaSeqErrors,
    Metric::RdmaAckTimeouts,
    Metric::RdmaAdaptiveRetrans,
    Metric::RdmaOutOfBuffer,
    Metric::RdmaSlowRestarts,
];
const TRAFFIC: [Metric; 4] =
    [Metric::RxBytes, Metric::TxBytes, Metric::RxPackets, Metric::TxPackets];

type Counters = BTreeMap<(Metric, Option<Index>), Counter>;

impl PortWindow {
    /// Counts are added only where they are known to be of different events. Otherwise the greatest stands.
    pub fn with_functions<'w>(
        self,
        functions: impl IntoIterator<Item = (FunctionKind, &'w Self)>,
    ) -> Self {
        let (mut all, mut of_virtual, mut of_representors) = Default::default();
        let add = |sums: &mut Counters, counter: Counter, is_apart: bool| {
            let key = (counter.metric, counter.index);
            let joined = match sums.remove(&key) {
                Some(known) if is_apart => known.plus(counter),
                Some(known) if known.weight() >= counter.weight() => known,
                _ => counter,
            };
            sums.insert(key, joined);
        };
        for counter in self.counters {
            add(&mut all, counter, false);
        }
        for (kind, window) in functions {
            let sums = match kind {
                FunctionKind::Virtual => &mut of_virtual,
                FunctionKind::Representor => &mut of_representors,
                FunctionKind::Adapter => &mut all,
            };
            for counter in window.counters() {
                let is_traffic = TRAFFIC.contains(&counter.metric);
                // A function that may read the port's counters gives the whole port's.
                if counter.source == "ethtool-stats" {
                    add(sums, counter.clone(), false);
                } else if is_traffic || counter.metric.name().starts_with("rdma.") {
                    add(sums, counter.clone(), is_traffic || counter.is_of_queue_pairs());
                }
            }
        }
        // A representor repeats its virtual function's counts.
        for counter in Counters::into_values(of_representors) {
            add(&mut of_virtual, counter, false);
        }
        for counter in of_virtual.into_values() {
            let is_apart = counter.is_of_queue_pairs();
            add(&mut all, counter, is_apart);
        }
        Self { counters: all.into_values().collect(), ..self }
    }
}

impl Counter {
    fn is_of_queue_pairs(&self) -> bool {
        OF_QUEUE_PAIRS.contains(&self.metric)
    }

    fn weight(&self) -> (Delta, bool) {
        (self.rise().count, self.delta.is_some())
    }

    fn plus(self, other: Self) -> Self {
        let total = |a: Option<Total>, b: Option<Total>| Some(Total(a?.0.saturating_add(b?.0)));
        let count = self.rise().plus(other.rise()).count;
        let delta = self.delta.and(other.delta).map(|_| count);
        let (before, after) = (total(self.before, other.before), total(self.after, other.after));
        let captures = [&self.captures[..], &other.captures].concat();
        let vaguer = if self.delta.is_some() && other.delta.is_none() { other } else { self };
        Self {
            before,
            after,
            delta,
            at_least: (delta.is_none() && count.0 > 0).then_some(count),
            rate: delta
                .zip(vaguer.interval)
                .map(|(it, over)| PerSecond(it.as_f64() / over.length.0)),
            peak: None,
            captures,
            ..vaguer
        }
    }
}
