//! The wire is busy with the traffic of functions whose loss counters were not read.

use crate::rules::prelude::*;
use crate::topology::FunctionKind;

/// Headers, and a port that two sockets share, leave a port's own function at least this much.
const LEAST_SEEN: f64 = 0.4;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    // A bond's members count one another's traffic, and a representor counts for a hidden function.
    let is_represented = end.functions.iter().any(|it| it.kind == FunctionKind::Representor);
    if end.text(Metric::LagParent).is_some() || is_represented || !subject.is_loaded() {
        return None;
    }
    let both_ways = [Metric::RxBytes, Metric::TxBytes];
    let bytes = |metric| Some(end.whole_rise(metric)?.exact()?.as_f64());
    let own = bytes(Metric::FunctionBytes)?;
    let on_the_wire = both_ways.into_iter().map(bytes).sum::<Option<f64>>()?;
    let counters = end.functions.iter().flat_map(|it| both_ways.map(|way| it.window.whole(way)));
    let theirs: f64 = counters.flatten().map(|it| it.rise().count.as_f64()).sum();
    let seen = Share(((own + theirs) / on_the_wire).min(1.0));
    let outcome = Outcome::clear(Measure::at_least("traffic.seen_share", seen.0, seen, LEAST_SEEN));
    let outcome = outcome.with("load", subject.load_in_words(Direction::Tx));
    Some(if seen.0 < LEAST_SEEN { outcome.doubt(Reason::Hidden) } else { outcome })
}
