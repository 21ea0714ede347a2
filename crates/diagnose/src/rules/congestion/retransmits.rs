//! RDMA saw packets go missing, which on a lossy fabric is all that congestion shows.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // Adaptive routing reorders packets by design.
    let reorders = subject.both_ends().any(|end| end.flag(Metric::RoutingAdaptive) == Some(true));
    let signs = [
        (Metric::RdmaSeqErrors, Direction::Tx, "sequence errors on packets it sent"),
        (Metric::RdmaAckTimeouts, Direction::Tx, "acknowledgement timeouts"),
        (Metric::RdmaAdaptiveRetrans, Direction::Tx, "adaptive retransmissions"),
        (Metric::RdmaSlowRestarts, Direction::Tx, "slow restarts"),
        (Metric::RdmaOutOfSequence, Direction::Rx, "gaps in packets it received"),
    ];
    let counted = signs.into_iter().filter_map(|(metric, direction, words)| {
        let rise = subject.end.rise(metric).filter(|rise| rise.is_known())?;
        let is_by_design = reorders && metric == Metric::RdmaOutOfSequence;
        Some((if is_by_design { rise.map(|_| 0) } else { rise }, metric, direction, words))
    });
    let (lost, metric, direction, words) = counted.rev().max_by_key(|(rise, ..)| rise.count)?;
    let (limit, fewest) =
        (subject.limit(LimitName::RetransmitShare)?, subject.limit(LimitName::Drops)?.value);
    let allowed =
        subject.packets(direction).map_or(0.0, |packets| packets * limit.value).max(fewest);
    let measure = Measure::at_most(
        "rdma.retransmits",
        lost.count.as_f64(),
        format!("{lost} {}", lost.span()),
        allowed,
    );
    let outcome = Outcome::clear(measure)
        .counting(lost)
        .against(limit)
        .with("signs", words)
        .with("load", subject.load_in_words(direction));
    if lost.count.as_f64() <= allowed {
        return Some(outcome);
    }
    // Corruption on any hop loses packets too, so congestion needs a second sign.
    let is_lossy = subject.is_lossy();
    let both_receive_cleanly =
        subject.receives_cleanly() && subject.reversed().is_some_and(Subject::receives_cleanly);
    let is_crowded = subject
        .reaches(subject.congestion_signals(direction), LimitName::ThrottledShare)
        || (direction == Direction::Rx && subject.sends_at(direction, LimitName::FullLoad));
    let has_second_sign = both_receive_cleanly || (is_crowded && subject.receives_cleanly());
    // The adaptive timer also fires for packets that were only late.
    let shows_loss = !matches!(metric, Metric::RdmaAdaptiveRetrans | Metric::RdmaSlowRestarts);
    Some(
        if is_lossy && metric != Metric::RdmaAckTimeouts && subject.loses_little_to(lost, direction)
        {
            outcome.doubt(Reason::Cheap)
        } else if is_lossy && has_second_sign && shows_loss {
            outcome.fault(Reason::Lossy).at_most(Confidence::Medium)
        } else {
            outcome.doubt(Reason::Unplaced)
        },
    )
}
