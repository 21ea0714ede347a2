//! RDMA packets arrived before the application had posted a buffer for them.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let refused = subject.end.rise(Metric::RdmaOutOfBuffer).filter(|rise| rise.is_known())?;
    let limit = subject.limit(LimitName::Drops)?;
    let measure = Measure::no_new(Metric::RdmaOutOfBuffer, refused);
    let outcome = Outcome::clear(Measure { bound: Bound::AtMost(limit.value), ..measure })
        .counting(refused)
        .against(limit);
    Some(if refused.count.as_f64() > limit.value {
        outcome.doubt(Reason::Refused)
    } else {
        outcome
    })
}
