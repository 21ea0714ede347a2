//! The rate of a host's link while it sends, and the time that it spends communicating.

use basics::{Seconds, Share};
use evidence::{BurstRate, Bursts, Entry, SurveyedPort};
use fabric_doctor_parsers::{
    Metric, TRAFFIC_FILES, TRAFFIC_SAMPLES, TrafficSample, traffic_samples,
};
use runbooks::LimitName;

use crate::view::subject::Subject;
use crate::view::traffic::Direction;
use crate::window::Rise;
use crate::window::bursts::{Step, burst_rate, steps};

/// A direction with less of the other's load than this carries only its acknowledgements.
pub(crate) const IN_USE: f64 = 0.1;

/// The folder of an RDMA port, which is named `mlx5_0`, or `mlx5_0/2` unless it is the first.
pub fn rdma_folder(port: &str) -> String {
    let (device, number) = port.split_once('/').unwrap_or((port, "1"));
    format!("/sys/class/infiniband/{device}/ports/{number}")
}

/// What these RDMA ports sent and received together. Virtual functions share their parent's wire.
pub fn sampled_steps(text: &str, ports: &[&str], speed: basics::Gbps) -> [Vec<Step>; 2] {
    [0, 1].map(|way| {
        let of_port = |port: &&str| {
            let paths = TRAFFIC_FILES.iter().map(|it| format!("{}/{}", rdma_folder(port), it[way]));
            paths.map(|path| traffic_samples(text, &path)).find(|samples| !samples.is_empty())
        };
        let together = ports.iter().filter_map(of_port).reduce(|all, more| {
            let add = |it: TrafficSample| {
                let same = more.binary_search_by(|own| own.time_s.total_cmp(&it.time_s)).ok()?;
                Some(TrafficSample { bytes: it.bytes.wrapping_add(more[same].bytes), ..it })
            };
            all.into_iter().filter_map(add).collect()
        });
        steps(&together.unwrap_or_default(), speed)
    })
}

impl Subject<'_> {
    /// None for a switch's end, and for a bond, whose members count one another's traffic.
    pub fn bursts(self) -> Option<Bursts> {
        *self.fabric.trail.recall(&self.end.memo.bursts, || self.find_bursts())
    }

    fn find_bursts(self) -> Option<Bursts> {
        let end = self.end;
        let is_sampled = |entry: &&Entry<'_>| entry.format() == TRAFFIC_SAMPLES;
        let own = end.port.rdma.as_deref().filter(|_| end.text(Metric::LagParent).is_none())?;
        let text = &end.cite(*end.device.entries.iter().rfind(is_sampled)?).stdout;
        let functions = end.functions.iter().filter_map(|it| it.port.rdma.as_deref());
        let ports = basics::distinct(std::iter::once(own).chain(functions));
        let [sent, received] = sampled_steps(text, &ports, end.speed()?);
        // A link that went down meanwhile was not sending slowly.
        let last = sent.last().filter(|_| !self.link_flaps().is_some_and(Rise::happened))?;
        // The samples hold a step or two of the job, and the window many.
        let measure = |steps: &[Step], direction| {
            let seen = burst_rate(steps)?;
            let duty = self.rdma_load(direction).map(|load| (load.0 / seen.rate.0).min(1.0));
            Some(BurstRate { duty: duty.map_or(seen.duty, Share), ..seen })
        };
        Some(Bursts {
            sampled: Seconds(last.start.0 + last.length.0),
            tx: measure(&sent, Direction::Tx),
            rx: measure(&received, Direction::Rx),
        })
    }

    /// The load less other traffic, where the NIC counts its RDMA apart.
    pub fn rdma_load(self, direction: Direction) -> Option<Share> {
        let apart = self.end.rise(direction.pick(Metric::RdmaRxBytes, Metric::RdmaTxBytes));
        let apart = apart.filter(|it| it.happened() && self.end.functions.is_empty());
        apart.and_then(|it| self.share_of_the_line(it.rate()?)).or_else(|| self.load(direction))
    }

    /// Of what this end sends or receives, whichever end is the NIC.
    pub fn burst_rate(self, direction: Direction) -> Option<BurstRate> {
        let way = |bursts: Bursts, direction: Direction| direction.pick(bursts.rx, bursts.tx);
        match self.bursts() {
            Some(own) => way(own, direction),
            None => way(self.reversed()?.bursts()?, direction.pick(Direction::Tx, Direction::Rx)),
        }
    }

    /// Whether the samples, or else the mean load, show a rate of at least this.
    pub fn sends_at(self, direction: Direction, least: LimitName) -> bool {
        self.reaches(self.burst_rate(direction).map(|it| it.rate), least)
            || self.reaches(self.load(direction), least)
    }

    /// Those that carry more than acknowledgements.
    pub fn directions_in_use(self) -> impl Iterator<Item = Direction> {
        let busiest = self.peak_load().filter(|_| self.is_loaded());
        [Direction::Tx, Direction::Rx].into_iter().filter(move |direction| {
            self.load(*direction).zip(busiest).is_some_and(|(own, most)| own.0 >= most.0 * IN_USE)
        })
    }

    /// The direction in use with the lowest rate, of those whose bursts are long enough to measure.
    pub fn slowest_bursts(self) -> Option<(Direction, BurstRate)> {
        let rates = self.directions_in_use().filter_map(|it| Some((it, self.burst_rate(it)?)));
        // The two are mostly alike, and then it is the sender's that is meant.
        let rank = |(direction, it): &(Direction, BurstRate)| it.rate.0 + direction.pick(0.02, 0.0);
        rates.filter(|(_, it)| it.resolved).min_by(|a, b| rank(a).total_cmp(&rank(b)))
    }

    /// A share of the window spent waiting, as a share of the time that the link communicates.
    /// A nearly idle link has no such time, and a little of nothing is no harm.
    pub fn while_communicating(self, direction: Direction, waited: Share) -> Share {
        let is_busy = self.is_loaded() && self.peak_load().is_some_and(|load| load.0 > 0.0);
        let Some(load) = self.load(direction).filter(|_| is_busy) else { return waited };
        let sending = self.burst_rate(direction).filter(|it| it.resolved).map(|it| it.duty);
        let longest = sending.into_iter().chain(self.peak_load()).map(|share| share.0);
        Share(waited.0 / longest.fold(load.0 + waited.0, f64::max).min(1.0))
    }

    /// What a sweep keeps of a link's traffic.
    pub fn traffic_in_brief(self) -> SurveyedPort {
        let end = self.end;
        SurveyedPort {
            port: end.place.port.clone(),
            far: self.link.link.far.as_ref().map(|far| far.place.clone()),
            plane: self.link.link.expected.plane.clone(),
            model: end.text(Metric::DeviceModel).map(str::to_owned),
            up: end.is_up(),
            speed_gbps: self.line().speed.filter(|_| !end.is_down()),
            rx_load: self.load(Direction::Rx),
            tx_load: self.load(Direction::Tx),
            paused: self.held_share(),
            throttled: self.congestion_signals(Direction::Tx),
            marked: self.congestion_signals(Direction::Rx),
            bursts: self.bursts(),
            ..SurveyedPort::default()
        }
    }
}
