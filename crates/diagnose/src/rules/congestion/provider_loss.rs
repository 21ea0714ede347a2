//! EFA's transport repairs loss on its provider's network, and tells of peers that fall silent.

use crate::rules::prelude::*;

/// So many times the limit is a fault even with no symptom. This tool's own figure.
const BEYOND_DOUBT: f64 = 10.0;

pub(crate) fn check(nic: Subject<'_>) -> Option<Outcome> {
    let risen = |metric| {
        let rise = nic.end.rise(metric).filter(|rise| rise.happened())?;
        Some(Outcome::clear(Measure::no_new(metric, rise)).counting(rise))
    };
    let limit = nic.limit(LimitName::ResentShare)?;
    let share = nic
        .resent_share()
        .map(|share| (share.0, Outcome::of_share("rdma.resent_share", share, limit)));
    Some(match (risen(Metric::RdmaUnresponsivePeers), share) {
        // What is sent to a dead peer is sent again, so the share says nothing of the network.
        (Some(silent), _) => silent.doubt(Reason::SilentPeer),
        (None, Some((share, outcome))) if share >= limit.value => {
            if nic.fabric.has_symptom() || share >= limit.value * BEYOND_DOUBT {
                outcome.fault(Reason::Resending).at_most(Confidence::Medium)
            } else {
                outcome.doubt(Reason::Resending)
            }
        }
        (None, share) => {
            let rerouted =
                risen(Metric::RdmaImpairedPeers).or_else(|| risen(Metric::RdmaResendTimeouts));
            rerouted.map(|it| it.doubt(Reason::Rerouted)).or(share.map(|(_, clear)| clear))?
        }
    })
}
