//! Each link as the record shows it: both ends, their parts, and the four hypotheses.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Ber, Dbm, Fec, Gbps, Seconds, Share};
use evidence::{Bursts, FlapCount, Place};
use fabric_doctor_parsers::Metric;
use runbooks::{Hypothesis, Role};

use crate::topology::{KnownFrom, LinkRole};
use crate::view::flaps::{flap_count, flap_history};
use crate::view::subject::{Fabric, MeasuredLink, Subject};
use crate::view::traffic::Direction;
use crate::{Finding, Judgement, hypotheses};

#[derive(Debug, Clone, PartialEq)]
pub struct LinkSummary {
    pub part: LinkRole,
    pub near: EndSummary,
    pub far: Option<EndSummary>,
    pub far_known_from: Option<KnownFrom>,
    pub plane: Option<String>,
    pub load: Option<Share>,
    pub window: Option<Seconds>,
    pub hypotheses: BTreeMap<Hypothesis, Judgement>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct EndSummary {
    pub device: String,
    pub port: String,
    pub read: bool,
    pub role: Option<Role>,
    pub platform: Option<String>,
    pub rdma_device: Option<String>,
    pub netdev: Option<String>,
    pub pci_address: Option<String>,
    pub mac: Option<String>,
    pub guid: Option<String>,
    pub lag: Option<String>,
    pub model: Option<String>,
    pub firmware: Option<String>,
    pub layer: Option<String>,
    pub up: Option<bool>,
    pub speed_gbps: Option<Gbps>,
    pub width: Option<u16>,
    pub fec: Option<Fec>,
    pub mtu: Option<u32>,
    pub optic: Option<Optic>,
    pub mode: Option<String>,
    pub raw_ber: Option<Ber>,
    pub ber_bound: Option<Ber>,
    pub lanes: Vec<LaneSummary>,
    pub rx_load: Option<Share>,
    pub tx_load: Option<Share>,
    pub paused: Option<Share>,
    pub throttled: Option<Share>,
    pub marked: Option<Share>,
    pub bursts: Option<Bursts>,
    pub data_priority: Option<u16>,
    pub flap_count_age: Option<Seconds>,
    pub flaps: Option<FlapCount>,
    pub temperature_c: Option<f64>,
    pub least_light: Option<Dbm>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Optic {
    pub vendor: Option<String>,
    pub part_number: Option<String>,
    pub serial: Option<String>,
    pub cable_type: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LaneSummary {
    pub lane: u16,
    pub raw_ber: Option<Ber>,
    pub rx_power_dbm: Option<Dbm>,
    pub tx_power_dbm: Option<Dbm>,
}

impl LinkSummary {
    pub fn ends(&self) -> impl Iterator<Item = &EndSummary> {
        std::iter::once(&self.near).chain(&self.far)
    }
}

impl EndSummary {
    /// What the weakest lane receives. An older record has only its lanes.
    pub fn weakest_lane(&self) -> Option<Dbm> {
        self.lanes
            .iter()
            .filter_map(|lane| lane.rx_power_dbm)
            .chain(self.least_light)
            .min_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub fn place(&self) -> Place {
        Place { device: self.device.clone(), port: self.port.clone() }
    }
}

pub(crate) fn summarise<'a>(
    link: &'a MeasuredLink<'a>,
    findings: &[&Finding],
    fabric: &'a Fabric<'a>,
) -> LinkSummary {
    let near = link.near_side(fabric);
    let unread_far = || {
        let Place { device, port } = link.link.far.as_ref()?.place.clone();
        Some(EndSummary { device, port, ..EndSummary::default() })
    };
    let intervals = link.near.window.counters().filter_map(|counter| counter.rise().interval());
    LinkSummary {
        part: link.link.part,
        near: summarise_end(near),
        far: near.reversed().map(summarise_end).or_else(unread_far),
        far_known_from: link.link.far.as_ref().map(|far| far.known_from),
        plane: link.link.expected.plane.clone(),
        load: near.peak_load(),
        window: intervals.min_by(|a, b| a.0.total_cmp(&b.0)),
        hypotheses: match link.link.part {
            LinkRole::Subject => hypotheses::of_link(near, findings),
            LinkRole::Path => hypotheses::of_path_link(near, findings),
            LinkRole::Control | LinkRole::Baseline => BTreeMap::new(),
        },
    }
}

fn summarise_end(subject: Subject<'_>) -> EndSummary {
    let end = subject.end;
    let text = |metric| end.text(metric).map(str::to_owned);
    let own = |metric| end.port.facts.text(metric).filter(|_| end.is_host()).map(str::to_owned);
    let optic = Optic {
        vendor: text(Metric::OpticVendor),
        part_number: text(Metric::OpticPartNumber),
        serial: text(Metric::OpticSerial),
        cable_type: text(Metric::OpticCableType),
    };
    let raw_ber = subject.raw_ber();
    let lane_bers = raw_ber.as_ref().map(|raw| raw.by_lane.clone()).unwrap_or_default();
    let light: BTreeMap<u16, _> =
        subject.lanes_in_use().into_iter().filter_map(|lane| Some((lane.number?, lane))).collect();
    let lanes: BTreeSet<u16> = lane_bers.keys().chain(light.keys()).copied().collect();
    let lane = |lane| LaneSummary {
        lane,
        raw_ber: lane_bers.get(&lane).copied(),
        rx_power_dbm: light.get(&lane).and_then(|light| light.rx),
        tx_power_dbm: light.get(&lane).and_then(|light| light.tx),
    };
    let priorities = subject.traffic_by_priority().into_iter().flatten();
    EndSummary {
        device: end.place.device.clone(),
        port: end.place.port.clone(),
        read: true,
        ber_bound: hypotheses::receiver_bound(subject).ok().flatten(),
        role: Some(end.device.role),
        platform: end.device.platform.map(|platform| platform.title.clone()),
        rdma_device: end.port.rdma.clone(),
        netdev: end.port.interface.clone().filter(|_| end.is_host()),
        pci_address: end.port.pci.clone(),
        mac: own(Metric::PortMac),
        guid: own(Metric::PortGuid),
        flap_count_age: flap_history(end).map(|(_, age)| age),
        flaps: flap_count(end),
        temperature_c: end.number(Metric::OpticTemperatureC),
        least_light: subject
            .lanes_in_use()
            .iter()
            .filter_map(|lane| lane.rx)
            .min_by(|a, b| a.0.total_cmp(&b.0)),
        lag: text(Metric::LagParent),
        model: text(Metric::DeviceModel),
        firmware: text(Metric::DeviceFirmware).or_else(|| text(Metric::DeviceOsVersion)),
        layer: text(Metric::LinkLayer),
        up: end.is_up(),
        speed_gbps: end.speed(),
        width: end.width().filter(|_| !end.is_down()),
        fec: end.stated_fec(),
        mtu: end.mtu(),
        optic: [&optic.part_number, &optic.serial, &optic.cable_type]
            .iter()
            .any(|text| text.is_some())
            .then_some(optic),
        mode: subject.line().mode(),
        raw_ber: raw_ber.map(|raw| raw.ber),
        lanes: lanes.into_iter().map(lane).collect(),
        rx_load: subject.load(Direction::Rx),
        tx_load: subject.load(Direction::Tx),
        paused: subject.held_share(),
        throttled: subject.congestion_signals(Direction::Tx),
        marked: subject.congestion_signals(Direction::Rx),
        bursts: subject.bursts(),
        data_priority: priorities
            .max_by(|a, b| a.1.0.total_cmp(&b.1.0))
            .map(|(priority, _)| priority),
    }
}
