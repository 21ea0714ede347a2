//! Damaged frames, and whether this link or an earlier hop damaged them.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let limit = subject.limit(LimitName::CrcErrors)?;
    let counted = |rise| {
        Outcome::clear(Measure::no_new(Metric::RxCrcErrors, rise)).counting(rise).against(limit)
    };
    let damaged = subject.damaged_frames().filter(|rise| rise.is_known());
    let Some(damaged) = damaged.filter(|rise| rise.happened()) else {
        let marked = [Metric::RxStompedCrc, Metric::IbRemoteErrors].into_iter();
        let marked = marked.filter_map(|it| subject.end.rise(it)).max_by_key(|rise| rise.count);
        let many = marked.filter(|rise| rise.count.as_f64() >= limit.value);
        return many.map(|it| counted(it).doubt(Reason::MarkedUpstream)).or(damaged.map(counted));
    };
    let outcome = counted(damaged);
    // A NIC builds its frames itself, so nothing lies upstream of a link that a NIC sends on.
    let could_be_upstream = subject.other.is_none_or(|other| !other.is_host());
    // InfiniBand counts damage from earlier hops apart, so its receive errors are this link's own.
    let fec_is_clean = !subject.is_infiniband()
        && subject
            .uncorrected()
            .is_some_and(|lost| lost.rise.exact().is_some() && !lost.rise.happened());
    let has_fec = subject.line().fec != Some(Fec::None);
    let within_ber = !has_fec
        && subject
            .bits_received(damaged)
            .zip(subject.limit(LimitName::BerAfterFec))
            .is_some_and(|(bits, most)| damaged.count.as_f64() / bits <= most.value);
    let single_codeword = subject.uncorrected().is_some_and(|lost| lost.events.0 == 1);
    Some(if within_ber {
        outcome.note(Reason::Within)
    } else if fec_is_clean {
        outcome.doubt(if could_be_upstream { Reason::Upstream } else { Reason::Sender })
    } else if damaged.count.as_f64() < limit.value || single_codeword {
        outcome.doubt(Reason::Few)
    } else {
        let is_corroborated =
            subject.uncorrected().is_some_and(|lost| lost.rise.happened()) || !could_be_upstream;
        outcome
            .fault(Reason::Damaged)
            .at_most(if is_corroborated { Confidence::High } else { Confidence::Medium })
            .placed()
    })
}
