//! Signal integrity is ruled out when every receiver that was read shows a BER after FEC below
//! the limit, at 95%, and traffic crossed to any other with no retransmit.

use basics::{Ber, Delta, Seconds};
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use super::Judgement;
use crate::view::signal::Counted;
use crate::view::subject::Subject;
use crate::window::{Doubt, Rise};

pub(super) fn judge(near: Subject<'_>) -> Judgement {
    let near_bound = match receiver_bound(near) {
        Ok(Some(bound)) => bound,
        Ok(None) => return near.undecided("no-fec-counters", &[]),
        Err(undecided) => return undecided,
    };
    // A far end whose error counters failed keeps the question open, whatever crossed to it.
    match near.reversed().map(receiver_bound) {
        Some(Err(undecided)) => undecided,
        Some(Ok(Some(far_bound))) => {
            near.ruled_out("signal-both-ends", &[("bound", &Ber(near_bound.0.max(far_bound.0)))])
        }
        Some(Ok(None)) | None => by_traffic(near, near_bound),
    }
}

/// A packet that the far receiver lost would have been sent again, so traffic with no retransmit
/// bounds that receiver's BER too.
fn by_traffic(near: Subject<'_>, bound: Ber) -> Judgement {
    let exact = |metric| near.end.rise(metric).and_then(Rise::exact);
    let resent = [Metric::RdmaSeqErrors, Metric::RdmaAckTimeouts, Metric::RdmaAdaptiveRetrans];
    // TCP's retransmits are not counted here. A virtual function's RDMA is not in its parent's count.
    let rdma = exact(Metric::RdmaTxBytes).filter(|_| near.end.functions.is_empty());
    let sent = exact(Metric::TxBytes).map(|all| rdma.map_or(all, |rdma| rdma.min(all)).as_f64());
    let least = near.limit(LimitName::CrossedBytes).map(|limit| limit.value);
    match sent.zip(least).filter(|_| exact(Metric::RdmaSeqErrors).is_some()) {
        None => near.undecided("far-receiver-unread", &[("bound", &bound)]),
        _ if resent.iter().any(|it| near.end.rise(*it).is_some_and(Rise::happened)) => {
            near.undecided("far-receiver-resent", &[("bound", &bound)])
        }
        Some((sent, least)) if sent < least => {
            let [sent, least] = [sent, least].map(gigabytes);
            near.undecided(
                "far-receiver-idle",
                &[("bound", &bound), ("sent", &sent), ("least", &least)],
            )
        }
        Some((sent, _)) => {
            let (_, far) = Counted { errors: Delta(0), bits: sent * 8.0, over: None }.bounds();
            near.ruled_out(
                "signal-one-end",
                &[("bound", &bound), ("far_bound", &far), ("sent", &gigabytes(sent))],
            )
        }
    }
}

pub(super) fn gigabytes(bytes: f64) -> String {
    format!("{:.0} GB", (bytes / 1e9).floor())
}

/// The upper bound on this receiver's BER after FEC. None when it has no counter for that.
pub(crate) fn receiver_bound(subject: Subject<'_>) -> Result<Option<Ber>, Judgement> {
    let Some(limit) = subject.limit(LimitName::BerAfterFec) else { return Ok(None) };
    let (rise, bits) = if let Some(uncorrected) = subject.uncorrected() {
        (uncorrected.rise, subject.bits_received(uncorrected.rise))
    } else if let Some(damaged) = subject.damaged_frames() {
        // A CRC covers frames only, so an idle link proves nothing this way.
        let carried = subject
            .end
            .rise(Metric::RxBytes)
            .and_then(Rise::exact)
            .map(|bytes| bytes.as_f64() * 8.0);
        if damaged.doubt.is_none() && carried.is_none_or(|bits| bits * limit.value < 3.0) {
            return if subject.is_near() && subject.is_loaded() {
                Err(too_short(subject, damaged.interval(), carried, limit.value))
            } else {
                Ok(None)
            };
        }
        (damaged, carried)
    } else {
        return Ok(None);
    };
    let signs = [
        Metric::LinkDownCount,
        Metric::LinkRecoveryCount,
        Metric::RxErrors,
        Metric::IbIntegrityErrors,
    ];
    let pegged = signs
        .into_iter()
        .filter_map(|metric| subject.end.rise(metric)?.doubt)
        .find(|doubt| *doubt == Doubt::Saturated);
    if let Some(doubt) = rise.doubt.or(pegged) {
        return Err(subject.undecided_by(doubt));
    }
    let Some(bits) = bits else {
        return Err(subject
            .undecided(if rise.interval().is_some() { "no-speed" } else { "no-interval" }, &[]));
    };
    let (_, upper) = Counted { errors: rise.count, bits, over: rise.interval() }.bounds();
    if upper.0 < limit.value {
        Ok(Some(upper))
    } else {
        Err(too_short(subject, rise.interval(), Some(bits), limit.value))
    }
}

fn too_short(
    subject: Subject<'_>,
    window: Option<Seconds>,
    bits: Option<f64>,
    limit: f64,
) -> Judgement {
    let Some((window, bits)) = window.zip(bits) else {
        return subject.undecided("no-interval", &[]);
    };
    let needed = Seconds((window.0 * 3.0 / (bits * limit) * 1.1).max(window.0 * 2.0));
    subject.undecided(
        "short-window",
        &[("window", &window), ("limit", &Ber(limit)), ("needed", &needed.as_flag())],
    )
}
