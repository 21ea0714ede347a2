//! Uses the light at both ends to single out the far transmitter, the fibre or this receiver.

use basics::Dbm;
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use crate::view::module::Lane;
use crate::view::subject::Subject;
use crate::window::Rise;

/// Where on the link a receiver's errors come from.
#[derive(Debug, Clone)]
pub(crate) struct ErrorSource {
    /// An entry of `runbooks/suspects.toml`.
    pub suspect: &'static str,
    pub lane: Option<u16>,
    /// The light levels that point there.
    pub sign: String,
}

pub(crate) fn place(subject: Subject<'_>) -> ErrorSource {
    let noisy = noisy_lane(subject);
    let unplaced = |suspect| ErrorSource { suspect, lane: noisy, sign: String::new() };
    if subject.is_copper() {
        return unplaced("copper");
    }
    let received = subject.lanes_in_use();
    let sent = subject.reversed().map(Subject::lanes_in_use).unwrap_or_default();
    let weakest = received
        .iter()
        .filter(|lane| lane.rx.is_some())
        .min_by(|a, b| a.rx.partial_cmp(&b.rx).unwrap_or(std::cmp::Ordering::Equal));
    let suspect_lane =
        received.iter().find(|lane| noisy.is_some() && lane.number == noisy).or(weakest);
    let Some((lane, rx)) = suspect_lane.and_then(|lane| Some((*lane, lane.rx?))) else {
        let weak_laser = sent.iter().find_map(|lane| weak_transmitter(subject, *lane, &sent));
        return weak_laser.unwrap_or_else(|| unplaced("unplaced"));
    };
    let far_lane = sent.iter().find(|far| lane.number.is_some() && far.number == lane.number);
    if let Some(transmitter) = far_lane.and_then(|far| weak_transmitter(subject, *far, &sent)) {
        return transmitter;
    }
    let far_tx = far_lane
        .and_then(|far| far.tx)
        .or_else(|| sent.iter().filter_map(|far| far.tx).reduce(|a, b| if a < b { a } else { b }));
    match weak_light(subject, lane, rx, &received, far_tx) {
        Some((sign, on_one_lane)) => {
            let suspect = if far_tx.is_some() { "fibre" } else { "fibre-or-transmitter" };
            ErrorSource { suspect, lane: lane.number.filter(|_| on_one_lane).or(noisy), sign }
        }
        None if subject.breach(Metric::OpticRxPowerDbm, rx.0).is_some() => unplaced("unplaced"),
        // Good light narrows down errors. It says nothing of why a link went down.
        None if subject.end.is_down() || subject.link_flaps().is_some_and(Rise::happened) => {
            unplaced("unplaced")
        }
        None => unplaced("receiver"),
    }
}

/// The lane whose raw errors dwarf every other's.
fn noisy_lane(subject: Subject<'_>) -> Option<u16> {
    let mut lanes: Vec<_> =
        subject.lane_errors().into_iter().map(|(lane, rise)| (rise.count, lane)).collect();
    lanes.sort_unstable();
    let [.., (next, _), (worst, lane)] = lanes[..] else { return None };
    (worst.as_f64() >= subject.limit(LimitName::LaneBerRatio)?.value * next.as_f64().max(10.0))
        .then_some(lane)
}

fn gap_to_brightest(power: Dbm, others: impl Iterator<Item = Dbm>) -> f64 {
    others.map(|other| other.0 - power.0).fold(0.0, f64::max)
}

fn weak_transmitter(subject: Subject<'_>, lane: Lane, sent: &[Lane]) -> Option<ErrorSource> {
    let (sender, tx) = (subject.reversed()?, lane.tx?);
    let gap = gap_to_brightest(tx, sent.iter().filter_map(|lane| lane.tx));
    let is_weak = gap > subject.limit(LimitName::LaneLightGapDb)?.value
        || sender.is_dark(tx)
        || sender.breach(Metric::OpticTxPowerDbm, tx.0).is_some_and(|breach| breach.is_low);
    let sign = subject.fabric.runbooks.say(
        "sign.weak-transmitter",
        &[("far", &sender.end.place), ("tx", &tx), ("lane", &lane.name())],
    );
    is_weak.then_some(ErrorSource { suspect: "far-transmitter", lane: lane.number, sign })
}

/// Says how the light falls short, and whether on one lane only.
fn weak_light(
    subject: Subject<'_>,
    lane: Lane,
    rx: Dbm,
    received: &[Lane],
    far_tx: Option<Dbm>,
) -> Option<(String, bool)> {
    let say = |key, figure: &dyn std::fmt::Display| {
        subject.fabric.runbooks.say(key, &[("lane", &lane.name()), ("rx", &rx), ("figure", figure)])
    };
    let gap = gap_to_brightest(rx, received.iter().filter_map(|lane| lane.rx));
    let on_one_lane = gap > subject.limit(LimitName::LaneLightGapDb)?.value;
    let most_loss = subject.limit(LimitName::PathLossDb)?.value;
    let loss = far_tx.map(|tx| tx.0 - rx.0).filter(|loss| *loss > most_loss);
    let sign = if subject.is_dark(rx) {
        say(if on_one_lane { "sign.dark-lane" } else { "sign.dark" }, &"")
    } else if on_one_lane {
        say("sign.dim-lane", &format!("{gap:.1}"))
    } else if let Some(loss) = loss {
        say("sign.path-loss", &format!("{loss:.1}"))
    } else {
        say(
            "sign.low-light",
            &subject
                .breach(Metric::OpticRxPowerDbm, rx.0)
                .filter(|breach| breach.is_low)?
                .in_words(),
        )
    };
    Some((sign, on_one_lane))
}
