//! Xids 144 to 150: where a failure of NVLink began, and who only felt it.
//!
//! The grouping follows NVIDIA's Xid catalogue, and the words are mlxlink's reasons for a link that
//! went down. That the two lists are one is this tool's inference.

use fabric_doctor_parsers::{Index, Metric};

use super::{Event, Unit};

/// From the least telling to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum XidRole {
    Noise,
    /// It follows another error of the same GPU.
    Echo,
    /// Its traffic crossed a link that failed elsewhere.
    Victim,
    Unknown,
    EarlyWarning,
    ByCommand,
    /// The GPU's own hardware, or a reason that the catalogue lacks.
    OwnFailure,
    FarEnd,
    Contained,
    BadSignal,
}

#[derive(Clone, Copy)]
pub(crate) struct LinkXid<'a> {
    pub event: Event<'a>,
    pub code: &'a str,
    pub link: Option<u16>,
    pub role: XidRole,
    pub meaning: &'static str,
}

impl<'a> Unit<'a> {
    /// Oldest first. None where no log was read.
    pub fn link_xids(self) -> Option<Vec<LinkXid<'a>>> {
        let decode = |event: Event<'a>| {
            let words: Vec<&str> = event.reading.value.as_text()?.split(' ').collect();
            let link =
                if let Some(Index::Link(link)) = event.reading.index { Some(link) } else { None };
            let (role, meaning) = match words[1..] {
                [_, _, "reason", reason] => of_a_link_that_went_down(reason.parse().ok()?),
                ["NETIR_BER_EVENT", _] => (XidRole::EarlyWarning, "a high bit error rate"),
                ["NETIR", _] if link.is_none() => (XidRole::Echo, "an error that follows another"),
                ["RLW_RXPIPE", "nonfatal"] => {
                    (XidRole::Noise, "an error that NVIDIA says to ignore")
                }
                ["RLW_SRC_TRACK", "nonfatal"] => {
                    (XidRole::Victim, "a request over NVLink got no answer")
                }
                [_, "nonfatal"] => (XidRole::Unknown, "a non-fatal NVLink error"),
                _ => (XidRole::OwnFailure, "a fatal NVLink error"),
            };
            Some(LinkXid { event, code: words[0], link, role, meaning })
        };
        Some(self.events(Metric::NvlinkXid)?.into_iter().filter_map(decode).collect())
    }
}

fn of_a_link_that_went_down(reason: u8) -> (XidRole, &'static str) {
    match reason {
        2 => (XidRole::BadSignal, "its bit error rate was too high"),
        4 => (XidRole::BadSignal, "it lost its alignment"),
        10 => (XidRole::BadSignal, "its retransmissions timed out"),
        16 | 18 => (XidRole::BadSignal, "it was closed by command, with a high bit error rate"),
        42 => (XidRole::BadSignal, "it failed to wake from low power"),
        43 => (XidRole::BadSignal, "it needed too many recoveries"),
        21 => (XidRole::FarEnd, "the far end trained it again"),
        32 => (XidRole::FarEnd, "the far end went to sleep"),
        33 => (XidRole::FarEnd, "the far end was disabled"),
        34..=37 => (XidRole::FarEnd, "the far end overheated, was forced down or was reset"),
        15 | 17 | 22 | 38 => (XidRole::ByCommand, "software or an operator closed or reset it"),
        44 => (XidRole::Contained, "it was put in contain mode"),
        48 => (XidRole::Contained, "the rack's controller disabled it"),
        40 => (XidRole::OwnFailure, "the host's hardware forced a link down"),
        _ => (XidRole::OwnFailure, "a link went down, for no reason that is known"),
    }
}
