//! Limits, each with its source, chosen by a link's speed, FEC and module.

use basics::{Fec, Gbps};
use serde::{Deserialize, Serialize};

include!(concat!(env!("OUT_DIR"), "/limit_name.rs"));

impl LimitName {
    /// Whether the limit is a part of a whole or an error ratio, and so at most 1.
    pub(super) fn is_a_fraction(self) -> bool {
        !matches!(
            self,
            Self::BitsInOneCodeword
                | Self::FecBinsLeft
                | Self::CrcErrors
                | Self::Recoveries
                | Self::OldFlapsADay
                | Self::DarkDbm
                | Self::LaneLightGapDb
                | Self::UnfitLaneDb
                | Self::LaneBerRatio
                | Self::PathLossDb
                | Self::SiblingSpreadDecades
                | Self::HistoryRatio
                | Self::Drops
                | Self::CrossedBytes
                | Self::CarriedBytes
                | Self::DeepQueueBytes
                | Self::UndatedFlaps
                | Self::StrayDropsASecond
                | Self::AckTimeoutSeconds
                | Self::PcieStallSeconds
                | Self::NvlinkRepairsASecond
        )
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub name: LimitName,
    pub value: f64,
    /// Who says so.
    pub source: String,
    pub speed_gbps: Option<Gbps>,
    pub fec: Option<Fec>,
    pub part_number: Option<String>,
    /// The site's file that set it. The loader fills this in.
    pub site_file: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub limit: Vec<Limit>,
}

/// What a limit can depend on.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinkKind<'a> {
    pub speed: Option<Gbps>,
    pub fec: Option<Fec>,
    pub part_number: Option<&'a str>,
}

/// A site's entry beats a built-in one; then the narrowest wins; then the last.
pub fn limit_for<'a, 'k>(
    limits: &'a [Limit],
    name: LimitName,
    link: impl FnOnce() -> LinkKind<'k>,
) -> Option<&'a Limit> {
    let link = std::cell::LazyCell::new(link);
    let applies = |limit: &&Limit| {
        let same_part =
            |part: &String| link.part_number.is_some_and(|own| own.eq_ignore_ascii_case(part));
        limit.name == name
            && limit.speed_gbps.is_none_or(|speed| link.speed == Some(speed))
            && limit.fec.is_none_or(|fec| link.fec == Some(fec))
            && limit.part_number.as_ref().is_none_or(same_part)
    };
    limits.iter().filter(applies).max_by_key(|limit| {
        (
            limit.site_file.is_some(),
            limit.part_number.is_some(),
            limit.speed_gbps.is_some(),
            limit.fec.is_some(),
        )
    })
}
