//! What the job's logs add to the measurements: a late rank, and bandwidth against the line rate.

use basics::{Gbps, Share};
use evidence::job::{Bandwidth, Correlation, LogSuspect, SuspectSign};
use evidence::same_device;
use runbooks::LimitName;

use super::Host;
use crate::topology::LinkRole;
use crate::view::subject::Fabric;

/// Below this size, latency and not the links sets a collective's time. This tool's own figure.
const LARGE_MESSAGE_BYTES: u64 = 128 << 20;
/// These send most of their data across hosts, so a ring's ceiling is not theirs.
const NOT_RINGS: [&str; 5] = ["alltoall", "sendrecv", "scatter", "gather", "hypercube"];

/// The slowest run in the logs, and the most that a host's NICs could have carried.
pub(crate) struct LineRate {
    pub run: Bandwidth,
    pub nic_speed: Gbps,
    pub share: Share,
    pub is_reached: bool,
    pub is_far_off: bool,
}

impl<'a> Fabric<'a> {
    pub fn logs(&self) -> Option<&'a Correlation> {
        self.evidence.logs().next()
    }

    /// perftest's figure, the speed of the slowest NIC that it may have used, and the one as a
    /// share of the other.
    pub fn stream_rate(&self) -> Option<(Gbps, Gbps, Share)> {
        let stream = self.evidence.load.as_ref()?.stream_gbps?;
        let nics = self.links.iter().filter(|link| link.link.part == LinkRole::Subject);
        let speed = nics.filter_map(|link| link.near.speed()).min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((stream, speed, Share(stream.0 / speed.0)))
    }

    pub fn is_far_off(&self, share: Share) -> bool {
        self.limit(LimitName::FarFromLineRate).is_some_and(|limit| share.0 < limit.value)
    }

    pub fn line_rate(&self) -> Option<LineRate> {
        let runs = self
            .evidence
            .logs()
            .filter_map(|it| it.bandwidth.iter().find(|run| run.hosts > Some(1)));
        runs.filter_map(|run| self.line_rate_of(run.clone()))
            .min_by(|a, b| a.share.0.total_cmp(&b.share.0))
    }

    fn line_rate_of(&self, mut run: Bandwidth) -> Option<LineRate> {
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
            is_far_off: could_fill_the_links && self.is_far_off(share),
            run,
            nic_speed,
            share,
        })
    }

    /// A job at line rate is as fast as the network allows, whatever was hoped for.
    pub fn has_symptom(&self) -> bool {
        let mut figures = self.evidence.logs().filter_map(|logs| logs.symptom.as_ref());
        let is_slow = self.stream_rate().is_some_and(|(.., share)| self.is_far_off(share));
        match self.line_rate() {
            _ if is_slow || figures.any(|figure| figure.is_trouble) => true,
            Some(rate) if rate.is_reached => false,
            Some(rate) if rate.is_far_off => true,
            _ => self.evidence.question.symptom.is_reported(),
        }
    }
}

impl<'a> Host<'a> {
    /// The logs' word that the other ranks wait for one on this host.
    pub fn late_rank(&self) -> Option<&'a LogSuspect> {
        self.fabric.logs()?.suspects.iter().find(|suspect| {
            suspect.sign == SuspectSign::LateRank && same_device(&suspect.host, self.name())
        })
    }
}
