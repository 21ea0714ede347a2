//! Congestion is ruled out by quiet counters under load, and by nothing else.

use basics::{Delta, Share};
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use super::Judgement;
use crate::view::subject::Subject;
use crate::view::traffic::Direction;
use crate::window::{Doubt, Rise};

/// The counters that congestion moves. If one of them could not count, the window proves nothing.
const SIGNS: [Metric; 9] = [
    Metric::QueueDrops,
    Metric::TxDiscards,
    Metric::PfcRxPauseUs,
    Metric::PfcRxFrames,
    Metric::PfcTxFrames,
    Metric::IbXmitWait,
    Metric::EcnMarked,
    Metric::RdmaOutOfSequence,
    Metric::RdmaSeqErrors,
];

pub(super) fn judge(near: Subject<'_>) -> Judgement {
    let sides = || near.both_sides();
    for side in sides() {
        let doubts = SIGNS
            .iter()
            .chain(&[Metric::RxBytes])
            .filter_map(|&metric| side.end.rise(metric)?.doubt);
        // One counter missing from a snapshot is a gap; the others may still decide.
        let is_fatal = |doubt: &Doubt| *doubt != Doubt::ReadOnce || side.peak_load().is_none();
        let bytes_are_known = side.peak_load().is_some();
        let pegged_sign = SIGNS.iter().any(|&metric| {
            side.end.rise(metric).is_some_and(|rise| rise.doubt == Some(Doubt::Saturated))
        });
        if let Some(doubt) = doubts
            .filter(is_fatal)
            .filter(|doubt| *doubt != Doubt::Saturated || pegged_sign || !bytes_are_known)
            .min()
        {
            return side.undecided_by(doubt);
        }
    }
    let Some(load) = near.peak_load() else {
        let bytes = near.end.rise(Metric::RxBytes).or_else(|| near.end.rise(Metric::TxBytes));
        return near.undecided(
            if bytes.is_some_and(|bytes| bytes.interval().is_none()) {
                "no-interval"
            } else {
                "no-load-counters"
            },
            &[],
        );
    };
    if !near.is_loaded() {
        let carried = super::signal::gigabytes(near.carried().map_or(0.0, Delta::as_f64));
        return near.undecided("idle", &[("carried", &carried)]);
    }
    let bursts = near
        .slowest_bursts()
        .map(|(_, it)| near.phrase("ruled-out", "bursts", &[("rate", &it.rate)]));
    let bursts = bursts.unwrap_or_default();
    let is_exact =
        |side: Subject<'_>, metric| side.end.rise(metric).and_then(Rise::exact).is_some();
    let sees_loss = sides().any(|side| {
        let switch_drops = !side.end.is_host()
            && (is_exact(side, Metric::QueueDrops) || is_exact(side, Metric::TxDiscards));
        switch_drops
            || is_exact(side, Metric::RdmaSeqErrors)
            || is_exact(side, Metric::RdmaOutOfSequence)
    });
    if near.is_infiniband() {
        let stalls = sides().filter_map(Subject::stalled_share).max_by(|a, b| a.0.total_cmp(&b.0));
        return match stalls {
            Some(share) => near.ruled_out(
                "congestion-infiniband",
                &[("share", &share), ("load", &load), ("bursts", &bursts)],
            ),
            None => near.undecided("no-congestion-counters", &[]),
        };
    }
    // PFC would have paused a lossless link before it dropped; a lossy one drops in silence.
    let is_lossless =
        near.end.lossless_priorities().is_some_and(|priorities| !priorities.is_empty());
    match near.paused() {
        Some(paused) if sees_loss || is_lossless => {
            let at_most = if paused.frames.is_some_and(Rise::happened) { "at most " } else { "" };
            near.ruled_out(
                "congestion",
                &[
                    ("share", &format!("{at_most}{}", paused.share)),
                    ("load", &load),
                    ("bursts", &bursts),
                ],
            )
        }
        _ => near.undecided("no-congestion-counters", &[]),
    }
}

#[derive(PartialEq)]
pub(crate) enum EndToEnd {
    Unread,
    Quiet,
    Sign(String),
}

/// A sign that trouble lies further along the path, though this link's own counters are quiet.
pub(crate) fn end_to_end_sign(near: Subject<'_>) -> EndToEnd {
    let count = |metrics: &[Metric]| {
        metrics
            .iter()
            .filter_map(|&metric| near.end.rise(metric)?.exact())
            .map(|delta| delta.0)
            .reduce(u64::saturating_add)
    };
    let cnps = count(&[Metric::RdmaCnpHandled, Metric::RdmaCnpSent]);
    let retransmits = count(&[
        Metric::RdmaSeqErrors,
        Metric::RdmaOutOfSequence,
        Metric::RdmaAckTimeouts,
        Metric::RdmaAdaptiveRetrans,
    ]);
    let stalled = near.stalled_share();
    if cnps.is_none() && retransmits.is_none() && stalled.is_none() {
        return EndToEnd::Unread;
    }
    let packets = near.packets(Direction::Tx).or_else(|| near.packets(Direction::Rx));
    let is_over = |count: &u64, name| {
        packets
            .zip(near.limit(name))
            .map_or(*count > 0, |(packets, limit)| *count as f64 / packets > limit.value)
    };
    let quiet_stalls = |share: &Share| {
        near.limit(LimitName::QuietStalledShare).is_some_and(|limit| share.0 <= limit.value)
    };
    None.or_else(|| {
        Some(format!(
            "{} retransmit signals",
            Delta(retransmits.filter(|count| is_over(count, LimitName::QuietRetransmitShare))?)
        ))
    })
    .or_else(|| {
        Some(format!(
            "{} CNPs",
            Delta(cnps.filter(|count| is_over(count, LimitName::QuietCnpShare))?)
        ))
    })
    .or_else(|| {
        Some(format!(
            "credit stalls for {} of the time that it communicated",
            stalled
                .map(|it| near.while_communicating(Direction::Tx, it))
                .filter(|share| !quiet_stalls(share))?
        ))
    })
    .map_or(EndToEnd::Quiet, EndToEnd::Sign)
}
