//! Tells a true zero from one that a saved baseline made.
//!
//! SONiC's scripts print a counter less the user's baseline, and never less than 0. Once the
//! hardware's counter has restarted below that baseline, they print 0 however much it rises.

use basics::Total;
use fabric_doctor_parsers::Metric;

use super::restart::baseline_of;
use super::{Counter, CounterChange, PortWindow};
use crate::topology::{Device, Port};

pub(super) fn mark_clamped(window: &mut PortWindow, port: &Port<'_>, device: &Device<'_>) {
    if [&port.facts, &device.facts].iter().all(|it| it.samples(Metric::CountersBaseline).is_empty())
    {
        return;
    }
    let is_clamped = |counter: &&Counter| {
        let mut samples = port.facts.samples(counter.metric).iter();
        let Some(second) = samples.find(|it| Some(&it.entry.capture.id) == counter.captures.last())
        else {
            return false;
        };
        let stays_at_zero = |metric| {
            let alike = |other: &&Counter| other.metric == metric && other.source == counter.source;
            let mut counters = window.counters().filter(alike).peekable();
            counters.peek().is_some() && counters.all(|other| other.after == Some(Total(0)))
        };
        let port_dropped = window.whole(Metric::TxDiscards).is_some_and(|it| it.rise().happened());
        let contradicted =
            counter.metric == Metric::QueueDrops && port_dropped && stays_at_zero(counter.metric);
        matches!(counter.change, CounterChange::Counted | CounterChange::Repeated)
            && counter.after == Some(Total(0))
            && (contradicted || second.source.never_zero.is_some_and(stays_at_zero))
            && baseline_of(second.entry, port, device).is_some()
    };
    let clamped: Vec<_> =
        window.counters().filter(is_clamped).map(|it| (it.metric, it.index)).collect();
    for counter in window.counters.iter_mut().filter(|it| clamped.contains(&(it.metric, it.index)))
    {
        (counter.change, counter.delta, counter.rate) = (CounterChange::Clamped, None, None);
    }
}
