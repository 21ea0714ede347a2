//! What the job's logs add to the measurements: a late rank, and bandwidth against the line rate.

use super::Host;
use crate::correlate::{Bandwidth, Correlation, Sign, Suspect};
use crate::diagnose::subject::Fabric;
use crate::names::same_device;
use crate::runbook::LimitName;
use crate::units::{Gbps, Share};

/// Below this size, latency and not the links sets a collective's time. This tool's own figure.
const LARGE_MESSAGE_BYTES: u64 = 128 << 20;
/// These send most of their data across hosts, so a ring's ceiling is not theirs.
const NOT_RINGS: [&str; 5] = ["alltoall", "sendrecv", "scatter", "gather", "hypercube"];

/// The slowest run in the logs, and the most that a host's NICs could have carried.
pub(in crate::diagnose) struct LineRate {
    pub run: Bandwidth,
    pub nic_speed: Gbps,
    pub share: Share,
    pub is_reached: bool,
    pub is_far_off: bool,
}

impl<'a> Fabric<'a> {
    pub fn logs(&self) -> Option<&'a Correlation> {
        self.evidence.question.symptom.logs.as_deref()
    }

    pub fn line_rate(&self) -> Option<LineRate> {
        let mut run = self.logs()?.bandwidth.iter().find(|run| run.hosts > Some(1))?.clone();
        // The fastest NICs set the bar: one that came up slow must not lower it.
        let host = self.evidence.question.host.as_ref();
        let nics = self.links.iter().filter(|link| link.near.is_host());
        let measured = nics.clone().filter_map(|link| link.near.speed());
        let nic_speed = measured.chain(run.nic_speed).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let own = nics.filter(|link| Some(&link.near.place.device) == host).count();
        let one_a_rank = || Some((run.ranks? as usize).div_ceil(run.hosts?).min(own));
        run.nics_per_host = run.nics_per_host.or_else(one_a_rank);
        let share = run.share_of_line_rate(nic_speed)?;
        let kind = run.collective.as_deref().unwrap_or_default().to_lowercase().replace('_', "");
        let could_fill_the_links = run.size_bytes >= LARGE_MESSAGE_BYTES
            && !NOT_RINGS.iter().any(|name| kind.starts_with(name));
        Some(LineRate {
            is_reached: share.0 >= self.limit(LimitName::AtLineRate)?.value,
            is_far_off: could_fill_the_links
                && share.0 < self.limit(LimitName::FarFromLineRate)?.value,
            run,
            nic_speed,
            share,
        })
    }

    /// A job at line rate is as fast as the network allows, whatever was hoped for.
    pub fn has_symptom(&self) -> bool {
        let figure = self.logs().and_then(|logs| logs.symptom.as_ref());
        match self.line_rate() {
            _ if figure.is_some_and(|figure| figure.is_trouble) => true,
            Some(rate) if rate.is_reached => false,
            Some(rate) if rate.is_far_off => true,
            _ => self.evidence.question.symptom.is_reported(),
        }
    }
}

impl<'a> Host<'a> {
    /// The logs' word that the other ranks wait for one on this host.
    pub fn late_rank(&self) -> Option<&'a Suspect> {
        self.fabric.logs()?.suspects.iter().find(|suspect| {
            suspect.sign == Sign::LateRank && same_device(&suspect.host, self.name())
        })
    }
}
