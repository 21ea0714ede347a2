//! A link in a steady state: what it runs at, and the rates that follow in each direction.

use super::counts::{Count, Counts, MAX_LANES};
use super::fec::{Code, Coding};
use super::link::End;
use super::noise::{Seed, whole};
use super::optics::Light;
use super::traffic::{Ecn, Path, Pfc, Traffic};
use crate::scenario::{Absence, Down, Fec, Medium, Module, Nic, Qos, Role, Trust};

/// Ethernet, IP, UDP, the transport header and both CRCs.
const ROCE_OVERHEAD_BYTES: u32 = 62;
const STORAGE_FRAME_BYTES: f64 = 4000.0;
/// The two priorities have equal weights.
const MOST_FOR_STORAGE: f64 = 0.5;

/// A stretch of time, and the part of it in which the job communicates.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub seconds: f64,
    pub busy_s: f64,
    /// Where in the job's bursts it begins.
    pub busy_before_s: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Physics {
    pub nic: Nic,
    pub cable_gbps: u32,
    pub cable_lanes: usize,
    pub speed_gbps: u32,
    pub width: usize,
    pub fec: Fec,
    pub rdma_mtu: u32,
    pub down: Option<Down>,
    /// By receiving end.
    flows: Vec<Flow>,
}

#[derive(Debug, Clone)]
pub(crate) struct Flow {
    pub light: Vec<Light>,
    pub traffic: Traffic,
    coding: Coding,
}

impl Physics {
    pub fn new(mut nic: Nic, seed: Seed) -> Self {
        nic.port.module.medium = nic.module.medium;
        nic.storage_load = nic.storage_load.clamp(0.0, MOST_FOR_STORAGE);
        nic.port.qos.ecn &= !nic.infiniband;
        nic.port.lldp &= !nic.infiniband;
        let cable_gbps = nic.module.gbps.unwrap_or(nic.card_gbps).max(1);
        let usual_lanes = match cable_gbps {
            ..=39 => 1,
            50 => 2,
            800.. => 8,
            _ => 4,
        };
        let cable_lanes = nic.module.lanes.unwrap_or(usual_lanes).clamp(1, MAX_LANES);
        let speed_gbps = nic.speed_gbps.unwrap_or(cable_gbps.min(nic.card_gbps)).max(1);
        let needed = (speed_gbps as usize * cable_lanes).div_ceil(cable_gbps as usize);
        let width = nic.width.unwrap_or(needed).clamp(1, cable_lanes);
        let fec = nic.fec.unwrap_or(match speed_gbps as usize / width {
            50.. => Fec::Rs544,
            25.. => Fec::Rs528,
            _ => Fec::None,
        });
        let fits = [4096, 2048, 1024, 512].into_iter().find(|size| size + 96 <= nic.mtu);
        let down = match nic.role {
            Role::Unused => Some(Down::Unplugged),
            _ if nic.absent.is_some_and(Absence::is_off_the_bus) => Some(Down::NoSignal),
            _ if nic.port.fec.is_some_and(|far| far != fec) => Some(Down::FecMismatch),
            _ => nic.down,
        };
        let rdma_mtu = nic.rdma_mtu.or(fits).unwrap_or(256);
        let flows = Vec::new();
        let mut physics =
            Self { nic, cable_gbps, cable_lanes, speed_gbps, width, fec, rdma_mtu, down, flows };
        physics.flows = End::BOTH.map(|end| physics.flow(end, seed.with(end as usize))).into();
        physics
    }

    /// What `end` receives.
    pub fn towards(&self, end: End) -> &Flow {
        &self.flows[end as usize]
    }

    pub fn module(&self, end: End) -> &Module {
        end.pick(&self.nic.module, &self.nic.port.module)
    }

    pub fn qos(&self, end: End) -> &Qos {
        end.pick(&self.nic.qos, &self.nic.port.qos)
    }

    pub fn is_copper(&self) -> bool {
        self.nic.module.medium == Medium::Copper
    }

    /// The number of histogram bins; only Reed-Solomon codes have any.
    pub fn bins(&self) -> usize {
        match self.fec {
            Fec::None | Fec::Firecode => 0,
            code => usize::from(Code::of(code).corrects) + 1,
        }
    }

    /// The priority that `end` gives to RoCE. Untagged frames have no PCP to trust.
    pub fn priority(&self, end: End) -> u8 {
        let blind = self.qos(end).trust == Trust::Pcp && self.nic.vlan.is_none();
        if blind { 0 } else { self.nic.roce_priority }
    }

    /// Whether the pauses that `receiver` sends stop the traffic.
    pub fn pauses_work(&self, receiver: End) -> bool {
        self.pfc(receiver) == Pfc::Lossless
    }

    fn pfc(&self, receiver: End) -> Pfc {
        let on = |end| self.qos(end).pfc.contains(&self.priority(end));
        let agreed = self.priority(End::Nic) == self.priority(End::Switch);
        match (on(receiver), on(receiver.far()) && agreed) {
            (false, _) => Pfc::Off,
            (true, false) => Pfc::Ignored,
            (true, true) => Pfc::Lossless,
        }
    }

    pub fn pcie_gbps(&self) -> f64 {
        let (gts, lanes) = self.nic.pcie.narrowest();
        let encoding = if gts < 8.0 { 0.8 } else { 128.0 / 130.0 };
        gts * f64::from(lanes) * encoding * self.nic.pcie.efficiency
    }

    /// The share of packets of this RDMA MTU that do not reach `receiver`.
    pub fn loss(&self, receiver: End, mtu: u32) -> f64 {
        let (nic, frame) = (&self.nic, mtu.saturating_add(ROCE_OVERHEAD_BYTES));
        let direction = receiver.pick(&nic.to_host, &nic.to_switch);
        if self.down.is_some() || frame > direction.hidden_mtu.unwrap_or(nic.port.mtu) {
            return 1.0;
        }
        self.towards(receiver).coding.frame_loss(f64::from(frame)) + direction.corrupt_share
    }

    fn flow(&self, receiver: End, seed: Seed) -> Flow {
        let nic = &self.nic;
        let direction = receiver.pick(&nic.to_host, &nic.to_switch);
        let sender = self.module(receiver.far());
        let light: Vec<Light> =
            (0..self.cable_lanes).map(|lane| Light::new(sender, direction, lane)).collect();
        // PAM4 lanes always make errors; NRZ lanes almost never do.
        let usual = if self.speed_gbps as usize / self.width >= 50 { 5e-10 } else { 1e-17 };
        let lane_ber = |(lane, light): (usize, &Light)| {
            let floor = usual * 10_f64.powf(0.4 * seed.with(lane).with(2).spread());
            light.ber(self.module(receiver), direction, lane, floor)
        };
        let ber: Vec<f64> = light.iter().take(self.width).enumerate().map(lane_ber).collect();
        let coding = Coding::new(self.fec, self.speed_gbps, &ber, direction);

        let frame = self.rdma_mtu.saturating_add(ROCE_OVERHEAD_BYTES);
        let refusal = match receiver {
            End::Switch if nic.port.vlan.is_some_and(|vlan| Some(vlan) != nic.vlan) => {
                Some(Count::Filtered)
            }
            _ => (frame > receiver.pick(nic.mtu, nic.port.mtu)).then_some(Count::Oversize),
        };
        let mut traffic = Traffic::new(&Path {
            direction,
            to_host: receiver == End::Nic,
            load: direction.load.unwrap_or(nic.load).max(0.0),
            room: 1.0 - nic.storage_load,
            busiest_second: nic.rhythm.busiest_second(),
            speed_gbps: f64::from(self.speed_gbps),
            pcie_gbps: self.pcie_gbps(),
            frame_bytes: f64::from(frame),
            frame_loss: coding.frame_loss(f64::from(frame)),
            pfc: self.pfc(receiver),
            ecn: match (nic.port.qos.ecn, nic.qos.ecn) {
                (false, _) => Ecn::Off,
                (true, false) => Ecn::Ignored,
                (true, true) => Ecn::On,
            },
            refusal,
        });
        traffic.rates.push((Count::PcieErrors, nic.pcie.errors_per_s));
        for (count, rate) in &mut traffic.rates {
            if matches!(count, Count::Gaps | Count::Timeouts) {
                *rate += direction.lost_further_on_per_s;
            }
        }
        let measured =
            light.iter().enumerate().map(|(lane, light)| light.measured(seed.with(lane)));
        Flow { light: measured.collect(), traffic, coding }
    }

    /// What a span in this state adds to the counters of one direction.
    pub fn count(&self, receiver: End, span: Span, seed: Seed) -> Counts {
        if self.down.is_some() || span.seconds <= 0.0 {
            return Counts::default();
        }
        let (flow, seed) = (self.towards(receiver), seed.with(receiver as usize));
        let mut counts = flow.coding.count(span.seconds, seed.with(0));
        for &(count, rate) in &flow.traffic.rates {
            let expected = rate * self.seconds_of(count, receiver, span);
            let seed = seed.with(1).with(count as usize);
            counts[count] = if count.is_random() { seed.events(expected) } else { whole(expected) };
        }
        let bytes = self.nic.storage_load * f64::from(self.speed_gbps) * 1e9 / 8.0 * span.seconds;
        let packets = bytes / STORAGE_FRAME_BYTES;
        for (all, own, count) in [
            (Count::Bytes, Count::StorageBytes, bytes),
            (Count::Packets, Count::StoragePackets, packets),
        ] {
            counts[own] = whole(count);
            counts[all] = counts[all].wrapping_add(counts[own]);
        }
        counts
    }

    /// The RDMA bytes alone, which are asked for many times a second.
    pub fn rdma_bytes(&self, receiver: End, span: Span) -> u64 {
        let mut rates = self.towards(receiver).traffic.rates.iter().filter(|_| self.down.is_none());
        let rate = rates.find(|(count, _)| *count == Count::Bytes).map_or(0.0, |(_, rate)| *rate);
        whole(rate * self.seconds_of(Count::Bytes, receiver, span))
    }

    /// The time in which a count rises. A storm and a bad PCIe link do not wait for the job.
    fn seconds_of(&self, count: Count, receiver: End, span: Span) -> f64 {
        let direction = receiver.pick(&self.nic.to_host, &self.nic.to_switch);
        match (count, &direction.recorded) {
            (Count::Storms | Count::PcieErrors, _) => span.seconds,
            (Count::Pauses | Count::PausedUs, _) if direction.storm => span.seconds,
            (Count::Bytes | Count::Packets, Some(recorded)) => {
                let until = |busy_s| recorded.at_mean_rate(busy_s, self.nic.rhythm.burst_s());
                until(span.busy_before_s + span.busy_s) - until(span.busy_before_s)
            }
            _ => span.busy_s,
        }
    }
}
