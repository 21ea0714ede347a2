//! Which of a module's lanes belong to this port, and the light on each.

use std::collections::BTreeSet;

use basics::Dbm;
use fabric_doctor_parsers::{Metric, ModuleLimit};
use runbooks::LimitName;

use crate::view::subject::Subject;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Lane {
    /// The port's own lane number. None where the mapping from the module's lanes is not known.
    pub number: Option<u16>,
    pub rx: Option<Dbm>,
    pub tx: Option<Dbm>,
    pub bias_ma: Option<f64>,
}

impl Lane {
    pub fn name(self) -> String {
        self.number.map_or_else(|| "a lane".to_owned(), |number| format!("lane {number}"))
    }
}

impl Subject<'_> {
    pub fn is_copper(self) -> bool {
        self.both_ends().find_map(|end| end.text(Metric::OpticCableType)) == Some("copper")
    }

    pub fn is_dark(self, power: Dbm) -> bool {
        self.limit(LimitName::DarkDbm).is_some_and(|dark| power.0 <= dark.value)
    }

    /// The optical lanes that this port uses. Unused lanes are dark by design, so they are left out.
    pub fn lanes_in_use(self) -> Vec<Lane> {
        self.fabric.trail.recall(&self.end.memo.lanes, || self.find_lanes_in_use()).clone()
    }

    fn find_lanes_in_use(self) -> Vec<Lane> {
        let all = self.module_lanes();
        let is_lit = |lane: &Lane| {
            lane.bias_ma.is_some_and(|bias| bias > 0.0)
                || lane.tx.is_some_and(|tx| !self.is_dark(tx))
        };
        let sees_light = |lane: &Lane| lane.rx.is_some_and(|rx| !self.is_dark(rx));
        let in_use = |lane: &Lane| {
            is_lit(lane) || sees_light(lane) || (lane.tx.is_none() && lane.bias_ma.is_none())
        };
        let numbered = |lanes: Vec<Lane>| {
            (0..)
                .zip(lanes)
                .map(|(number, lane)| Lane { number: Some(number), ..lane })
                .collect::<Vec<_>>()
        };
        let unnumbered = |lanes: Vec<Lane>| {
            lanes.into_iter().map(|lane| Lane { number: None, ..lane }).collect()
        };
        let active: Vec<Lane> = all.iter().copied().filter(in_use).collect();
        let width = self.line().width.map(usize::from);
        match (width, self.end.breakout_part) {
            (Some(width), Some(part)) if all.len() >= width * (usize::from(part) + 1) => {
                numbered(all[width * usize::from(part)..][..width].to_vec())
                    .into_iter()
                    .filter(in_use)
                    .collect()
            }
            (Some(width), None) if active.len() == width => numbered(active),
            // One dead lane of many. A single lit lane is a module that multiplexes the others.
            (Some(width), None) if all.len() == width && active.len() > 1 => {
                numbered(all).into_iter().filter(in_use).collect()
            }
            // A down port states no width, and a host's module is its own.
            (None, None) if self.end.is_down() && self.end.is_host() => numbered(active),
            _ if self.end.is_down() && !active.iter().any(sees_light) => unnumbered(active),
            _ => unnumbered(active.into_iter().filter(sees_light).collect()),
        }
    }

    fn module_lanes(self) -> Vec<Lane> {
        let [rx, tx, bias] =
            [Metric::OpticRxPowerDbm, Metric::OpticTxPowerDbm, Metric::OpticBiasMa]
                .map(|metric| self.end.values(metric));
        let lanes: BTreeSet<u16> = rx.keys().chain(tx.keys()).copied().collect();
        let lane = |number: u16| {
            let [rx, tx, bias_ma] =
                [&rx, &tx, &bias].map(|values| values.get(&number)?.as_number());
            Lane { number: None, rx: rx.map(Dbm), tx: tx.map(Dbm), bias_ma }
        };
        lanes.into_iter().map(lane).collect()
    }

    /// The worst of the module's own limits that a value breaks.
    pub fn breach(self, metric: Metric, value: f64) -> Option<Breach> {
        let limit = |kind| self.end.number(metric.limit(kind)?);
        // A module with no diagnostics stores zeros, which bound nothing.
        let is_a_range =
            |low, high| limit(low).zip(limit(high)).is_none_or(|(low, high)| low < high);
        let ranges = [
            (ModuleLimit::LowAlarm, ModuleLimit::HighAlarm, true),
            (ModuleLimit::LowWarning, ModuleLimit::HighWarning, false),
        ];
        ranges.into_iter().filter(|&(low, high, _)| is_a_range(low, high)).find_map(
            |(low, high, is_alarm)| {
                let below = limit(low).filter(|low| value < *low).map(|limit| Breach {
                    limit,
                    is_low: true,
                    is_alarm,
                });
                below.or_else(|| {
                    limit(high).filter(|high| value > *high).map(|limit| Breach {
                        limit,
                        is_low: false,
                        is_alarm,
                    })
                })
            },
        )
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Breach {
    pub limit: f64,
    pub is_low: bool,
    pub is_alarm: bool,
}

impl Breach {
    /// "below the module's low alarm".
    pub fn in_words(self) -> String {
        let (side, end) = if self.is_low { ("below", "low") } else { ("above", "high") };
        format!("{side} the module's {end} {}", if self.is_alarm { "alarm" } else { "warning" })
    }
}
