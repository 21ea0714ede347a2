//! One run of perftest between two NICs: its rate, and what it adds to their counters.

use super::traffic::RESENT_PER_LOSS;
use super::{Count, Counts, End, Fabric, Kind, Link, Seed, whole};

const UPLINKS: f64 = 16.0;
/// Preamble, gap and headers.
const OVERHEAD_BYTES: f64 = 82.0;
const JITTER: f64 = 0.01;

/// One end of a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Tester {
    pub link: usize,
    pub uses_its_gpu: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TestFlow {
    pub ends: [Tester; 2],
    pub seconds: f64,
    pub gbps: f64,
    packets: f64,
    lost: f64,
}

impl TestFlow {
    /// Each queue pair is hashed to one uplink. While any is on a sound one, that takes up the slack.
    pub fn run(
        fabric: &Fabric,
        ends: [Tester; 2],
        (seconds, queue_pairs, mtu): (f64, usize, u32),
        now: f64,
    ) -> Self {
        let links = ends.map(|it| &fabric.links[it.link]);
        let seed = Seed(now.to_bits() ^ fabric.seed.0).with(ends[0].link).with(ends[1].link);
        let physics = links.map(|link| fabric.physics(link, now));
        let mtu = physics.iter().map(|it| it.rdma_mtu).fold(mtu, u32::min);
        let payload = f64::from(mtu) / (f64::from(mtu) + OVERHEAD_BYTES);
        let (mut gbps, mut loss) = (f64::INFINITY, 0.0_f64);
        for ((end, physics), receiver) in ends.iter().zip(physics).zip([End::Switch, End::Nic]) {
            let of_the_gpu = if end.uses_its_gpu { physics.nic.gpu.path_pace() } else { 1.0 };
            let speed = f64::from(physics.speed_gbps) * payload;
            gbps = gbps
                .min(speed * of_the_gpu)
                .min(physics.pcie_gbps())
                .min(physics.nic.sick_gbps.unwrap_or(speed));
            if ends[0].link != ends[1].link {
                let direction = receiver.pick(&physics.nic.to_host, &physics.nic.to_switch);
                gbps = gbps.min(direction.shaped_gbps.unwrap_or(speed));
                loss += physics.loss(receiver, mtu);
            }
        }
        let crosses =
            links[0].switch_name != links[1].switch_name && fabric.seconds_faulty(now) >= now;
        let uplink_loss = |link: &Link| match link.switch.map(|it| &fabric.devices[it].kind) {
            Some(Kind::Switch(switch)) if crosses => switch.uplink_loss,
            _ => 0.0,
        };
        let kept = |loss: f64| (1.0 - loss.min(1.0)) / (1.0 + loss * RESENT_PER_LOSS);
        for (hop, bad) in links.map(uplink_loss).into_iter().enumerate() {
            let on_it = (0..queue_pairs)
                .filter(|it| seed.with(hop).with(*it).spread().abs() < 1.0 / UPLINKS)
                .count();
            loss += if on_it == queue_pairs {
                bad
            } else {
                bad * kept(bad) * on_it as f64 / queue_pairs as f64
            };
        }
        let hiccups = match &fabric.devices[links[0].host].kind {
            Kind::Host(host) => host.machine.hiccups,
            Kind::Switch(_) => 0.0,
        };
        let pace = if seed.with(2).spread().abs() < hiccups {
            0.5
        } else {
            1.0 - JITTER * seed.with(3).spread().abs()
        };
        let gbps = gbps * kept(loss) * pace;
        let packets = gbps * 1e9 / 8.0 * seconds / f64::from(mtu);
        Self { ends, seconds, gbps, packets, lost: packets * loss }
    }

    /// All of it is counted as soon as it starts.
    pub fn counts(&self, link: usize, receiver: End) -> Counts {
        let [from, to] = self.ends.map(|it| it.link);
        let mut counts = Counts::default();
        if from != to && link == receiver.pick(to, from) {
            counts[Count::Bytes] = whole(self.gbps * 1e9 / 8.0 * self.seconds);
            counts[Count::Packets] = whole(self.packets);
            counts[Count::Gaps] = whole(self.lost);
        }
        counts
    }
}
