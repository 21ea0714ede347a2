//! Why a link is down, from the firmware's opcode or the device's own words.
//!
//! The opcodes are those of the PDDR register in mstflint's `register_access_table.adb`.

use super::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DownCause {
    Disabled,
    ModuleRefused,
    /// The signal arrives, and the ends disagree on how to read it.
    Negotiation,
    /// Negotiation got no answer, which a dark fibre gives too.
    NoPartner,
    Unplugged,
    Signal,
    /// Neither a reason nor a light level tells a bad cable from a wrong setting.
    Unknown,
}

impl DownCause {
    pub fn at(end: &End<'_>) -> Option<Self> {
        let opcode = end.whole::<u64>(Metric::PhyStatusOpcode);
        let words = end.text(Metric::LinkDownReason).unwrap_or_default().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        Some(match opcode {
            _ if end.flag(Metric::LinkAdminUp) == Some(false) => Self::Disabled,
            Some(1) => Self::Disabled,
            Some(16 | 24..=32 | 1025 | 1027..=1029 | 1032) => Self::ModuleRefused,
            Some(9..=13 | 38 | 39) => Self::Negotiation,
            Some(2..=4 | 60 | 69) => Self::NoPartner,
            Some(5..=8 | 14 | 15 | 17 | 42 | 48 | 49 | 52 | 57 | 62..=66 | 70 | 1030) => {
                Self::Signal
            }
            Some(1024) => Self::Unplugged,
            _ if says(&["unsupported", "power budget"]) => Self::ModuleRefused,
            _ if says(&["mismatch", "no hcd"]) => Self::Negotiation,
            _ if says(&["no partner", "ack not received"]) => Self::NoPartner,
            _ if says(&["training", "bad signal", "no signal", "overheat"]) => Self::Signal,
            _ if end.flag(Metric::OpticPresent) == Some(false) => Self::Unplugged,
            _ => return None,
        })
    }

    /// The cause for the link as a whole, if it is down.
    pub fn of_link(subject: Subject<'_>) -> Option<Self> {
        if !subject.both_ends().any(End::is_down) {
            return None;
        }
        let causes: Vec<Self> =
            subject.both_ends().filter(|end| end.is_down()).filter_map(Self::at).collect();
        let first_of = [Self::Disabled, Self::ModuleRefused, Self::Unplugged]
            .into_iter()
            .find(|cause| causes.contains(cause));
        let light = || {
            subject.both_sides().flat_map(|side| {
                let levels = side.lanes_in_use().into_iter().filter_map(|lane| lane.rx);
                levels.map(move |rx| {
                    side.is_dark(rx) || side.breach(Metric::OpticRxPowerDbm, rx.0).is_some()
                })
            })
        };
        let (light_was_read, light_is_wrong) =
            (light().next().is_some(), light().any(|is_wrong| is_wrong));
        let has = |cause| causes.contains(&cause);
        Some(first_of.unwrap_or_else(|| {
            if light_is_wrong {
                Self::Signal
            } else if has(Self::Negotiation)
                || (has(Self::NoPartner) && light_was_read)
                || (subject.is_copper() && autoneg_differs(subject))
            {
                Self::Negotiation
            } else if has(Self::Signal) || has(Self::NoPartner) || subject.is_infiniband() {
                // An enabled InfiniBand port that is down is polling: it hears no signal.
                Self::Signal
            } else {
                Self::Unknown
            }
        }))
    }
}

pub(super) fn autoneg_differs(subject: Subject<'_>) -> bool {
    let far = subject.other.and_then(|far| far.flag(Metric::LinkAutoneg));
    subject.end.flag(Metric::LinkAutoneg).zip(far).is_some_and(|(own, far)| own != far)
}

/// The device's own explanation, quoted.
pub(super) fn reason_in_words(subject: Subject<'_>) -> String {
    let of_end = |end: &End<'_>| {
        let opcode = end.whole::<u64>(Metric::PhyStatusOpcode).filter(|opcode| *opcode != 0);
        let advice = opcode.and_then(|opcode| {
            Some(format!("opcode {opcode}, \"{}\"", end.text(Metric::PhyRecommendation)?))
        });
        advice.or_else(|| Some(format!("\"{}\"", end.text(Metric::LinkDownReason)?)))
    };
    subject.both_ends().find_map(of_end).unwrap_or_else(|| "no reason given".to_owned())
}
