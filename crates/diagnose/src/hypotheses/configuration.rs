//! Configuration is ruled out when both ends were read and agree.

use super::Judgement;
use crate::view::subject::Subject;
use crate::view::traffic::priorities_in_words;

pub(super) fn judge(near: Subject<'_>) -> Judgement {
    let Some(far) = near.other.filter(|far| far.speed().is_some()) else {
        return near.undecided("far-end-unread", &[]);
    };
    let Some(speed) = near.end.speed() else { return near.undecided("no-speed", &[]) };
    let mut agreed = vec![speed.to_string()];
    agreed.extend(
        near.line()
            .fec
            .filter(|_| near.end.stated_fec().and(far.stated_fec()).is_some())
            .map(|fec| format!("FEC {fec}")),
    );
    if !near.is_infiniband() {
        let Some((own, other)) = near.end.mtu().zip(far.mtu()) else {
            return near.undecided("no-mtu", &[]);
        };
        agreed.push(if own == other {
            format!("MTU {own}")
        } else {
            format!("MTU {own} within {other}")
        });
        let lossless = near.end.lossless_priorities().zip(far.lossless_priorities());
        agreed.push(lossless.map_or_else(
            || "PFC not compared".to_owned(),
            |(own, other)| format!("PFC on {}", priorities_in_words(&(&own & &other))),
        ));
    }
    near.ruled_out("configuration", &[("agreed", &agreed.join(", "))])
}
