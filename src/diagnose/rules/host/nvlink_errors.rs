//! NVLink's counters, layer by layer: repair is normal, retraining is a warning, and loss is a fault.

use crate::diagnose::rules::prelude::*;
use crate::units::Share;
use crate::window::Rise;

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
    (Metric::NvlinkEffectiveErrors, "errors that FEC left to a retry"),
];
const ELSEWHERE: Layer = &[(Metric::NvlinkRxRemoteErrors, "packets already marked as bad")];
/// Up to Hopper, a CRC error and the replay that repairs it are the lowest layer that is counted.
const REPAIR: Layer =
    &[(Metric::NvlinkCrcErrors, "CRC errors"), (Metric::NvlinkReplayErrors, "replays")];

pub(in crate::diagnose) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    if let Some((lost, _)) = risen(gpu, LOSS) {
        return Some(lost.fault("lost"));
    }
    if let Some(storm) = repair_storm(gpu) {
        return Some(storm);
    }
    let warning = |layer, case| Some(risen(gpu, layer)?.0.warning(case));
    let quiet = || {
        let mut rises = [LOSS, REPAIR].into_iter().flatten();
        let rise =
            rises.find_map(|(metric, _)| gpu.end.rise(*metric).filter(|it| it.is_known()))?;
        let shown = format!("none lost {}", rise.span());
        Some(Outcome::clear(Measure::at_most("nvlink.errors", 0.0, shown, 0.0)))
    };
    warning(STRAIN, "strained")
        .or_else(|| retrying(gpu))
        .or_else(|| warning(ELSEWHERE, "elsewhere"))
        .or_else(|| earlier(gpu))
        .or_else(|| quiet().filter(|_| !gpu.is_idle()))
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
        outcome.fault("repairing").at_most(Confidence::Medium)
    } else {
        outcome.warning("repairing")
    })
}

fn retrying(gpu: Unit<'_>) -> Option<Outcome> {
    let limit = gpu.limit(LimitName::NvlinkRetryShare)?;
    let blocks = gpu.end.rises(Metric::NvlinkPlrBlocks);
    let shares =
        gpu.end.rises(Metric::NvlinkPlrRetries).into_iter().filter_map(|(link, retries)| {
            let sent = blocks.get(&link)?.exact().filter(|sent| sent.0 > 0)?;
            Some((link, retries.exact()?.as_f64() / sent.as_f64()))
        });
    let (link, share) = shares.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let outcome = Outcome::of_share("nvlink.retry_share", Share(share), limit).with("nvlink", link);
    (share >= limit.value).then(|| outcome.on_nvlink(Some(link)).warning("retrying"))
}

/// Losses from before the window, or from a single reading, which cannot date them.
fn earlier(gpu: Unit<'_>) -> Option<Outcome> {
    let is_unwatched =
        |(metric, _): &&(Metric, &str)| !gpu.end.rise(*metric).is_some_and(Rise::is_known);
    let repairs = STRAIN.iter().chain(REPAIR).filter(is_unwatched);
    LOSS.iter().chain(repairs).find_map(|&(metric, kind)| {
        let total = gpu.end.total(metric).filter(|total| total.0 > 0)?;
        let outcome = Outcome::clear(Measure::no_new(metric, gpu.end.rise(metric)?));
        Some(outcome.with("count", total).with("kind", kind).note("history"))
    })
}
