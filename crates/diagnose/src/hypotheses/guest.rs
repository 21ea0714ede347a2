//! What a guest's RDMA counters can rule out, with no view of its links or of any switch.

use basics::Share;
use fabric_doctor_parsers::Metric;
use runbooks::{Hypothesis, LimitName};

use super::signal::gigabytes;
use super::{EndToEnd, Judgement, Status, end_to_end_sign};
use crate::view::subject::Subject;
use crate::window::Rise;

const LOSSES: [Metric; 5] = [
    Metric::RdmaSeqErrors,
    Metric::RdmaOutOfSequence,
    Metric::RdmaAckTimeouts,
    Metric::RdmaAdaptiveRetrans,
    Metric::RdmaResendTimeouts,
];

/// In place of a judgement that only the provider's readings could settle.
pub(super) fn judged(hypothesis: Hypothesis, own: Judgement, near: Subject<'_>) -> Judgement {
    if own.status != Status::Undecided || near.end.is_down() || !near.end.device.is_a_guest() {
        return own;
    }
    match hypothesis {
        Hypothesis::SignalIntegrity | Hypothesis::Congestion => by_traffic(hypothesis, near),
        Hypothesis::Configuration => near.undecided("guest-hidden", &[]),
        Hypothesis::Host => own,
    }
}

fn by_traffic(hypothesis: Hypothesis, near: Subject<'_>) -> Judgement {
    let exact = |metric| near.end.rise(metric).and_then(Rise::exact);
    let bytes =
        |metrics: [Metric; 2]| metrics.into_iter().find_map(exact).map(basics::Delta::as_f64);
    let crossed = bytes([Metric::RdmaTxBytes, Metric::TxBytes])
        .zip(bytes([Metric::RdmaRxBytes, Metric::RxBytes]));
    let (resent, least) =
        (near.resent_share(), near.limit(LimitName::CrossedBytes).map_or(0.0, |it| it.value));
    let Some((sent, received)) = crossed
        .filter(|_| exact(Metric::RdmaSeqErrors).or(exact(Metric::RdmaResentPackets)).is_some())
    else {
        return near.undecided("guest-uncounted", &[]);
    };
    let most = near.limit(LimitName::ResentShare).map_or(0.0, |limit| limit.value);
    if LOSSES.iter().any(|it| near.end.rise(*it).is_some_and(Rise::happened))
        || resent.is_some_and(|it| it.0 >= most)
    {
        return near.undecided("guest-resent", &[]);
    }
    let crossed = gigabytes(sent.min(received));
    if sent.min(received) < least {
        return near
            .undecided("guest-idle", &[("crossed", &crossed), ("least", &gigabytes(least))]);
    }
    // A pause loses nothing, and a guest cannot count them. EFA has none.
    let is_unhindered = || {
        resent.is_some()
            || near.slowest_bursts().is_some() && end_to_end_sign(near) == EndToEnd::Quiet
    };
    if hypothesis == Hypothesis::Congestion && !is_unhindered() {
        return near.undecided("guest-hidden", &[]);
    }
    near.ruled_out("guest", &[("crossed", &crossed), ("resent", &resent.unwrap_or(Share(0.0)))])
}
