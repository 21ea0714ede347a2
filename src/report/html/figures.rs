//! Chooses what to chart: the link that the verdict names, beside its limits and its siblings.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Ber, Share};
use diagnose::topology::{LinkRole, Topology};
use diagnose::window::Counter;
use diagnose::{EndSummary, LaneSummary, Signature};
use evidence::{Ledger, Place};
use fabric_doctor_parsers::{Index, Metric, ModuleLimit};
use record::{Record, Round, link_named};
use runbooks::{LimitName, LinkKind, Runbooks, limit_for};

use super::chart::{Chart, Column, Picture, Scale};

const MOST_PORTS: usize = 8;

/// The diagnosis, and the latest retest.
#[derive(Clone, Copy)]
struct Rounds<'a> {
    before: &'a Round,
    after: Option<&'a Round>,
}

/// The charts that bear on the verdict come first.
pub(super) fn of(record: &Record) -> Vec<Picture> {
    let Some(before) = record.latest_diagnosis() else { return Vec::new() };
    let rounds = Rounds { before, after: record.latest_retest().map(|(_, round)| round) };
    let link = link_named(&record.verdict, &record.links);
    let ends: Vec<&EndSummary> =
        link.into_iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far)).collect();
    let saw_it = ends.iter().find(|end| Some(end.place()) == record.verdict.location.seen_at);
    let is_signal = record.verdict.signature == Signature::SignalIntegrity;

    let mut signal = Vec::new();
    if let Some(receiver) = saw_it.filter(|_| is_signal).or(ends.first()) {
        let sender = ends.iter().find(|end| end.place() != receiver.place());
        signal.extend([rounds.ber(receiver), rounds.light(receiver, Metric::OpticRxPowerDbm)]);
        signal.extend(
            sender
                .filter(|_| is_signal)
                .map(|sender| rounds.light(sender, Metric::OpticTxPowerDbm)),
        );
        signal.push(rounds.histogram(&receiver.place()));
    } else {
        signal.push(rounds.ber_by_port());
    }
    let mut traffic = vec![rounds.traffic(ends.first().copied())];
    if let Some(near) = ends.first() {
        traffic.extend([
            rounds.pauses(&near.place()),
            rounds.marks(&near.place(), ends.get(1).copied()),
        ]);
    }
    let charts = if is_signal { [signal, traffic] } else { [traffic, signal] };
    charts.into_iter().flatten().filter_map(Chart::picture).collect()
}

impl<'a> Rounds<'a> {
    fn ber(self, end: &EndSummary) -> Chart {
        let mut columns = self.by_lane(&end.place(), |lane| Some(lane.raw_ber?.0));
        columns.extend(self.columns(|round| {
            end_at(round, &end.place())
                .and_then(|end| Some(("port", end.raw_ber?.0)))
                .into_iter()
                .collect()
        }));
        Chart {
            limits: self.ber_limit(end),
            siblings: self
                .siblings(end)
                .filter(|other| other.mode == end.mode)
                .filter_map(|other| Some(other.raw_ber?.0))
                .collect(),
            ..chart(
                format!("Raw BER at {}", end.place()),
                "Before FEC, in the window. The limit is for the whole port.",
                Scale::Ratio,
                ber,
                columns,
            )
        }
    }

    fn ber_by_port(self) -> Chart {
        let first = self.before.assessment.links.first();
        let columns = self.by_port(|end| Some(end.raw_ber?.0));
        Chart {
            limits: first.map(|link| self.ber_limit(&link.near)).unwrap_or_default(),
            ..chart(
                "Raw BER by port".to_owned(),
                "Before FEC, in the window.",
                Scale::Ratio,
                ber,
                columns,
            )
        }
    }

    fn ber_limit(self, end: &EndSummary) -> Vec<(String, f64)> {
        let part_number = end.optic.as_ref().and_then(|optic| optic.part_number.as_deref());
        let kind = LinkKind { speed: end.speed_gbps, fec: end.fec, part_number };
        limit_for(&self.before.evidence.limits, LimitName::RawBer, || kind)
            .map(|limit| ("limit".to_owned(), limit.value))
            .into_iter()
            .collect()
    }

    fn light(self, end: &EndSummary, metric: Metric) -> Chart {
        let is_received = metric == Metric::OpticRxPowerDbm;
        let read = |lane: &LaneSummary| {
            Some(if is_received { lane.rx_power_dbm } else { lane.tx_power_dbm }?.0)
        };
        let ledger = Ledger::new(self.before.evidence.clone());
        let topology = Topology::build(&ledger, Runbooks::built_in());
        let facts = topology.find(&end.place()).map(|port| &topology.port(port).facts);
        let limit = |(name, kind): (&str, ModuleLimit)| {
            Some((name.to_owned(), facts?.number(metric.limit(kind)?)?))
        };
        let title = format!(
            "Light {} {}",
            if is_received { "received at" } else { "sent by" },
            end.place()
        );
        Chart {
            limits: [("low alarm", ModuleLimit::LowAlarm), ("high alarm", ModuleLimit::HighAlarm)]
                .into_iter()
                .filter_map(limit)
                .collect(),
            siblings: self.siblings(end).flat_map(|other| &other.lanes).filter_map(read).collect(),
            ..chart(
                title,
                "In dBm. The limits are the module's own.",
                Scale::Level,
                |dbm| format!("{dbm:.1}"),
                self.by_lane(&end.place(), read),
            )
        }
    }

    fn histogram(self, place: &Place) -> Chart {
        // Bin 0 holds the codewords with no error, and would dwarf the rest.
        let mut columns =
            self.by_index(place, Metric::FecHistogram, "", |counter| Some(counter.delta?.as_f64()));
        columns.retain(|column| column.label != "0");
        chart(
            format!("FEC histogram at {place}"),
            "Codewords in the window, by the symbol errors in each.",
            Scale::Count,
            count,
            columns,
        )
    }

    /// A fault often holds back one direction only, so the named link's quieter one is drawn.
    fn traffic(self, named: Option<&EndSummary>) -> Chart {
        let is_sent = named.is_none_or(|end| end.tx_load <= end.rx_load);
        let carried = |end: &EndSummary| {
            Some(if is_sent { end.tx_load } else { end.rx_load }?.0 * end.speed_gbps?.0)
        };
        let caption = if is_sent { "Gb/s sent." } else { "Gb/s received." };
        chart("Traffic by port".to_owned(), caption, Scale::Amount, count, self.by_port(carried))
    }

    fn pauses(self, place: &Place) -> Chart {
        let both_ways = |received, sent, read| {
            let ways = [(received, "received, prio "), (sent, "sent, prio ")].into_iter();
            ways.flat_map(|(metric, prefix)| self.by_index(place, metric, prefix, read))
                .collect::<Vec<_>>()
        };
        let title = format!("Pauses at {place}");
        let timed = both_ways(
            Metric::PfcRxPauseUs,
            Metric::PfcTxPauseUs,
            share_of_time as fn(&Counter) -> _,
        );
        if timed.is_empty() {
            let frames = both_ways(Metric::PfcRxFrames, Metric::PfcTxFrames, rate);
            return chart(title, "PFC frames a second, by priority.", Scale::Amount, count, frames);
        }
        let limit =
            limit_for(&self.before.evidence.limits, LimitName::PausedShare, LinkKind::default);
        let show = |share| Share(share).to_string().replace("under ", "<");
        Chart {
            limits: limit.map(|limit| ("limit".to_owned(), limit.value)).into_iter().collect(),
            ..chart(
                title,
                "The share of the window spent paused, by priority.",
                Scale::Amount,
                show,
                timed,
            )
        }
    }

    fn marks(self, near: &Place, far: Option<&EndSummary>) -> Chart {
        let ends = far.map(EndSummary::place).into_iter().chain([near.clone()]);
        let mut columns: Vec<Column> = ends
            .flat_map(|end| self.by_index(&end, Metric::EcnMarked, "marked, q", rate))
            .collect();
        let at_the_nic = [
            (Metric::RdmaEcnReceived, "marks in"),
            (Metric::RdmaCnpSent, "CNPs out"),
            (Metric::RdmaCnpHandled, "CNPs in"),
        ];
        for (metric, label) in at_the_nic {
            columns.extend(self.columns(|round| {
                counters(round, near, metric)
                    .filter_map(|counter| Some((label, rate(counter)?)))
                    .collect()
            }));
        }
        let caption = "Packets a second: by the switch's queue, then at the NIC.";
        chart(format!("ECN on the link of {near}"), caption, Scale::Amount, count, columns)
    }

    /// The same end of the other links.
    fn siblings(self, end: &EndSummary) -> impl Iterator<Item = &'a EndSummary> {
        ends_in(self.before).filter(|other| other.role == end.role && other.place() != end.place())
    }

    fn by_lane(self, place: &Place, read: impl Fn(&LaneSummary) -> Option<f64>) -> Vec<Column> {
        let columns = self.columns(|round| {
            let lanes = end_at(round, place).into_iter().flat_map(|end| &end.lanes);
            lanes.filter_map(|lane| Some((lane.lane, read(lane)?))).collect()
        });
        prefixed("lane ", columns)
    }

    fn by_port(self, read: impl Fn(&EndSummary) -> Option<f64>) -> Vec<Column> {
        let name = crate::report::port_namer(&self.before.assessment);
        let mut columns = self.columns(|round| {
            let links =
                round.assessment.links.iter().filter(|link| link.part != LinkRole::Baseline);
            links.filter_map(|link| Some((name(&link.near.place()), read(&link.near)?))).collect()
        });
        columns.truncate(MOST_PORTS);
        columns
    }

    fn by_index(
        self,
        place: &Place,
        metric: Metric,
        prefix: &str,
        read: fn(&Counter) -> Option<f64>,
    ) -> Vec<Column> {
        let number = |counter: &Counter| match counter.index? {
            Index::Bin(number) | Index::Priority(number) | Index::Queue(number) => Some(number),
            _ => None,
        };
        let columns = self.columns(|round| {
            counters(round, place, metric)
                .filter_map(|counter| Some((number(counter)?, read(counter)?)))
                .collect()
        });
        prefixed(prefix, columns)
    }

    fn columns<K: Ord + ToString>(self, read: impl Fn(&Round) -> BTreeMap<K, f64>) -> Vec<Column> {
        let (before, after) = (read(self.before), self.after.map(&read).unwrap_or_default());
        let keys: BTreeSet<&K> = before.keys().chain(after.keys()).collect();
        keys.into_iter()
            .map(|key| Column {
                label: key.to_string(),
                before: before.get(key).copied(),
                after: after.get(key).copied(),
            })
            .collect()
    }
}

fn chart(
    title: String,
    caption: &str,
    scale: Scale,
    show: fn(f64) -> String,
    columns: Vec<Column>,
) -> Chart {
    Chart {
        title,
        caption: caption.to_owned(),
        scale,
        show,
        columns,
        limits: Vec::new(),
        siblings: Vec::new(),
    }
}

fn prefixed(prefix: &str, columns: Vec<Column>) -> Vec<Column> {
    columns
        .into_iter()
        .map(|column| Column { label: format!("{prefix}{}", column.label), ..column })
        .collect()
}

fn ends_in(round: &Round) -> impl Iterator<Item = &EndSummary> {
    round.assessment.links.iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far))
}

fn end_at<'a>(round: &'a Round, place: &Place) -> Option<&'a EndSummary> {
    ends_in(round).find(|end| end.place() == *place)
}

fn counters<'a>(
    round: &'a Round,
    place: &'a Place,
    metric: Metric,
) -> impl Iterator<Item = &'a Counter> {
    let rows = round
        .assessment
        .counters
        .iter()
        .filter(move |row| row.place == *place && row.counter.metric == metric);
    rows.map(|row| &row.counter)
}

fn rate(counter: &Counter) -> Option<f64> {
    Some(counter.rate?.0)
}

/// Of a counter of microseconds.
fn share_of_time(counter: &Counter) -> Option<f64> {
    Some(rate(counter)? / 1e6)
}

fn ber(value: f64) -> String {
    Ber(value).to_string()
}

fn count(value: f64) -> String {
    let (scaled, suffix) = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(unit, _)| value >= *unit)
        .map_or((value, ""), |(unit, suffix)| (value / unit, suffix));
    let digits = if scaled < 10.0 {
        format!("{scaled:.1}").replace(".0", "")
    } else {
        format!("{scaled:.0}")
    };
    digits + suffix
}
