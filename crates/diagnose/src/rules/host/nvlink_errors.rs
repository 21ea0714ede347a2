//! NVLink's counters, layer by layer: repair is normal, retraining is a doubt, and loss is a fault.

use crate::rules::prelude::*;
use crate::rules::unmapped;

/// So many times the limit on repairs is a fault even with no symptom. This tool's own figure.
const BEYOND_DOUBT: f64 = 10.0;

type Layer = &'static [(Metric, &'static str)];

const LOSS: Layer = &[
    (Metric::NvlinkRecoveryFailed, "failed recoveries"),
    (Metric::NvlinkSymbolErrors, "symbol errors"),
    (Metric::NvlinkIntegrityErrors, "link integrity errors"),
    (Metric::NvlinkRxErrors, "receive errors"),
    (Metric::NvlinkMalformedPackets, "malformed packets"),
    (Metric::NvlinkBufferOverruns, "buffer overruns"),
    (Metric::NvlinkRxGeneralErrors, "general receive errors"),
    (Metric::NvlinkTxDiscards, "discards"),
];
const STRAIN: Layer = &[
    (Metric::NvlinkRecoverySucceeded, "recoveries"),
    (Metric::NvlinkRecoveryErrors, "recoveries"),
    (Metric::NvlinkRecoveryTotal, "recoveries"),
];
const ELSEWHERE: Layer = &[(Metric::NvlinkRxRemoteErrors, "packets already marked as bad")];
/// What the link sends again. Up to Hopper, this is the lowest layer that is counted.
const REPAIR: Layer = &[
    (Metric::NvlinkCrcErrors, "CRC errors"),
    (Metric::NvlinkReplayErrors, "replays"),
    (Metric::NvlinkEffectiveErrors, "errors that FEC left to a retry"),
];

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    if let Some((lost, _)) = risen(gpu, LOSS) {
        return Some(lost.fault(Reason::Lost));
    }
    if let Some(storm) = repair_storm(gpu) {
        return Some(storm);
    }
    let doubt = |layer, case| Some(risen(gpu, layer)?.0.doubt(case));
    let unknown = || {
        let rises = unmapped::risen(gpu.end, Metric::NvlinkOther)?;
        (!rises.is_empty()).then(|| unmapped::outcome(&rises))
    };
    let quiet = || {
        let mut rises = [LOSS, REPAIR].into_iter().flatten();
        let rise =
            rises.find_map(|(metric, _)| gpu.end.rise(*metric).filter(|it| it.is_known()))?;
        let shown = format!("none lost {}", rise.span());
        Some(Outcome::clear(Measure::at_most("nvlink.errors", 0.0, shown, 0.0)))
    };
    // A repair is harmless only at a rate that is known to be low.
    let is_timed = |metric: &Metric| gpu.end.rise(*metric).is_some_and(|it| it.rate().is_some());
    let repairs = REPAIR.iter().map(|(metric, _)| *metric).filter(is_timed);
    let retries = retry_share(gpu).map(|_| Metric::NvlinkPlrRetries);
    let weighed: Vec<Metric> = repairs.chain(retries).collect();
    let is_repairing = weighed.iter().any(|it| gpu.end.rise(*it).is_some_and(Rise::happened));
    let outcome = doubt(STRAIN, Reason::Strained)
        .or_else(|| retrying(gpu))
        .or_else(|| doubt(ELSEWHERE, Reason::Elsewhere))
        .or_else(unknown)
        .or_else(|| earlier(gpu))
        .or_else(|| quiet().filter(|_| is_repairing || !gpu.is_idle()))?;
    Some(outcome.weighing(&weighed))
}

/// The first counter of a layer that rose, on the link where it rose most.
fn risen(gpu: Unit<'_>, layer: Layer) -> Option<(Outcome, Rise)> {
    layer.iter().find_map(|&(metric, kind)| {
        let (link, rise) = gpu.end.rises(metric).into_iter().max_by_key(|(_, rise)| rise.count)?;
        let outcome = || Outcome::clear(Measure::no_new(metric, rise)).counting(rise);
        rise.happened().then(|| {
            (outcome().with("kind", kind).with("nvlink", link).on_nvlink(Some(link)), rise)
        })
    })
}

fn repair_storm(gpu: Unit<'_>) -> Option<Outcome> {
    let limit = gpu.limit(LimitName::NvlinkRepairsASecond)?;
    let mut repairs = REPAIR.chunks(1).filter_map(|counter| risen(gpu, counter));
    let (outcome, rise) =
        repairs.find(|(_, rise)| rise.rate().is_some_and(|it| it.0 >= limit.value))?;
    let outcome = outcome.against(limit);
    Some(if gpu.host.has_symptom || rise.rate()?.0 >= limit.value * BEYOND_DOUBT {
        outcome.fault(Reason::Repairing).at_most(Confidence::Medium)
    } else {
        outcome.doubt(Reason::Repairing)
    })
}

/// The link that sends the largest share of its blocks again.
fn retry_share(gpu: Unit<'_>) -> Option<(u16, f64)> {
    let blocks = gpu.end.rises(Metric::NvlinkPlrBlocks);
    let shares =
        gpu.end.rises(Metric::NvlinkPlrRetries).into_iter().filter_map(|(link, retries)| {
            let sent = blocks.get(&link)?.exact().filter(|sent| sent.0 > 0)?;
            Some((link, retries.exact()?.as_f64() / sent.as_f64()))
        });
    shares.max_by(|a, b| a.1.total_cmp(&b.1))
}

fn retrying(gpu: Unit<'_>) -> Option<Outcome> {
    let (limit, (link, share)) = (gpu.limit(LimitName::NvlinkRetryShare)?, retry_share(gpu)?);
    let outcome = Outcome::of_share("nvlink.retry_share", Share(share), limit).with("nvlink", link);
    (share >= limit.value).then(|| outcome.on_nvlink(Some(link)).doubt(Reason::Retrying))
}

/// Losses from before the window, or from a single reading, which cannot date them.
fn earlier(gpu: Unit<'_>) -> Option<Outcome> {
    let is_unwatched =
        |(metric, _): &&(Metric, &str)| !gpu.end.rise(*metric).is_some_and(Rise::is_known);
    let repairs = STRAIN.iter().chain(REPAIR).filter(is_unwatched);
    LOSS.iter().chain(repairs).find_map(|&(metric, kind)| {
        let total = gpu.end.total(metric).filter(|total| total.0 > 0)?;
        let outcome = Outcome::clear(Measure::no_new(metric, gpu.end.rise(metric)?));
        Some(outcome.with("count", total).with("kind", kind).note(Reason::History))
    })
}
