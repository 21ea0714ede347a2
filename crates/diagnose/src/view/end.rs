//! One end of a link as the rules see it: its present state, and how its counters rose.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use basics::{Fec, Gbps, Total};
use evidence::{Capture, CaptureId, Entry, Place, Question, Stage};
use fabric_doctor_parsers::{Index, Metric, Value};
use runbooks::Role;

use crate::topology::{Device, Facts, FunctionKind, Port, PortId, Sample, Topology};
use crate::view::line::LinkMode;
use crate::view::module::Lane;
use crate::view::signal::{BerSample, RawBer};
use crate::window::{Counter, PortWindow, Rise};

/// The captures that a rule has looked at, so that a finding names its evidence without being told.
#[derive(Debug, Default)]
pub(crate) struct CitedCaptures(RefCell<BTreeSet<CaptureId>>);

impl CitedCaptures {
    pub fn note(&self, captures: impl IntoIterator<Item = CaptureId>) {
        self.0.borrow_mut().extend(captures);
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn recall<'m, T>(&self, memo: &'m Cached<T>, work_out: impl FnOnce() -> T) -> &'m T {
        let (figure, captures) = memo.get_or_init(|| {
            let earlier = self.0.take();
            let found = (work_out(), self.take());
            self.0.replace(earlier);
            found
        });
        self.note(captures.iter().copied());
        figure
    }

    /// What was looked at since the last clear.
    pub fn take(&self) -> Vec<CaptureId> {
        self.0.take().into_iter().collect()
    }
}

pub(crate) struct End<'a> {
    pub place: Place,
    pub port: &'a Port<'a>,
    pub device: &'a Device<'a>,
    /// With what its functions counted.
    pub window: PortWindow,
    pub functions: Vec<MeasuredFunction<'a>>,
    /// Which part of a breakout the port is.
    pub breakout_part: Option<u16>,
    /// The readings of a module that several breakout ports share.
    cage: Option<&'a Facts<'a>>,
    trail: &'a CitedCaptures,
    pub memo: EndCache,
}

/// A virtual function on the same wire, or what counts for one.
pub(crate) struct MeasuredFunction<'a> {
    pub port: &'a Port<'a>,
    pub kind: FunctionKind,
    pub window: PortWindow,
}

/// What many rules, or every peer, ask of one end.
#[derive(Default)]
pub(crate) struct EndCache {
    pub ber_sample: OnceCell<Option<BerSample>>,
    pub line: Cached<LinkMode>,
    pub raw_ber: Cached<Option<RawBer>>,
    pub lanes: Cached<Vec<Lane>>,
    pub bursts: Cached<Option<evidence::Bursts>>,
}

/// A figure with the captures that it came from, which each finding that uses it must cite.
pub(crate) type Cached<T> = OnceCell<(T, Vec<CaptureId>)>;

impl<'a> End<'a> {
    pub fn new(
        id: PortId,
        topology: &'a Topology<'a>,
        question: &Question,
        trail: &'a CitedCaptures,
    ) -> Self {
        let (port, device) = (topology.port(id), topology.device_of(id));
        let cage = device.platform.and_then(|platform| platform.cage_of(port.name()));
        let functions = topology.functions_of(id).iter().map(|function| MeasuredFunction {
            port: topology.port(function.port),
            kind: function.kind,
            window: PortWindow::measure(topology.port(function.port), device, question),
        });
        let functions: Vec<_> = functions.collect();
        let mut window = PortWindow::measure(port, device, question);
        if !functions.is_empty() {
            window = window.with_functions(functions.iter().map(|it| (it.kind, &it.window)));
        }
        Self {
            place: topology.place(id),
            window,
            functions,
            breakout_part: cage.and_then(|(_, part)| part),
            cage: cage.and_then(|(cage, _)| device.port(cage)).map(|cage| &cage.facts),
            port,
            device,
            trail,
            memo: EndCache::default(),
        }
    }

    /// A part of a host, which has readings and a window as a port has.
    pub fn of_part(
        place: Place,
        port: &'a Port<'a>,
        device: &'a Device<'a>,
        question: &Question,
        trail: &'a CitedCaptures,
    ) -> Self {
        let window = PortWindow::measure(port, device, question);
        Self {
            place,
            port,
            device,
            window,
            functions: Vec::new(),
            breakout_part: None,
            cage: None,
            trail,
            memo: EndCache::default(),
        }
    }

    /// Names a capture as evidence.
    pub fn cite(&self, entry: Entry<'a>) -> &'a Capture {
        self.trail.note([entry.capture.id]);
        entry.capture
    }

    /// Every reading of a metric, oldest first.
    pub fn history(&self, metric: Metric) -> &'a [Sample<'a>] {
        let samples = self.port.facts.samples(metric);
        for sample in samples {
            self.cite(sample.entry);
        }
        samples
    }

    /// How often one tool found a flag set, then unset, then set again.
    pub fn lapses(&self, metric: Metric) -> usize {
        let mut samples: Vec<_> = self.history(metric).iter().collect();
        samples.retain(|it| it.entry.capture.stage > Stage::Map);
        samples.sort_by_key(|it| (it.entry.format(), it.entry.capture.turn()));
        let lapses = |samples: &[&Sample<'_>]| {
            let mut flags: Vec<_> =
                samples.iter().filter_map(|it| it.reading.value.as_flag()).collect();
            flags.dedup();
            flags.windows(3).filter(|it| it == &[true, false, true]).count()
        };
        let by_tool = samples.chunk_by(|a, b| a.entry.format() == b.entry.format());
        by_tool.map(lapses).max().unwrap_or_default()
    }

    pub fn is_host(&self) -> bool {
        self.device.role == Role::Host
    }

    /// Where to look for a metric: the port, then its cage, then settings of the whole device.
    fn scopes(&self, metric: Metric) -> impl Iterator<Item = &'a Facts<'a>> {
        let cage = self.cage.filter(|_| metric.name().starts_with("optic."));
        [Some(&self.port.facts), cage, Some(&self.device.facts)].into_iter().flatten()
    }

    pub fn sample(&self, metric: Metric) -> Option<Sample<'a>> {
        let sample = self.scopes(metric).find_map(|facts| facts.best(metric))?;
        self.trail.note([sample.entry.capture.id]);
        Some(sample)
    }

    pub fn value(&self, metric: Metric) -> Option<&'a Value> {
        self.sample(metric).map(|sample| &sample.reading.value)
    }

    pub fn flag(&self, metric: Metric) -> Option<bool> {
        self.value(metric)?.as_flag()
    }

    pub fn text(&self, metric: Metric) -> Option<&'a str> {
        self.value(metric)?.as_text()
    }

    pub fn number(&self, metric: Metric) -> Option<f64> {
        self.value(metric)?.as_number()
    }

    /// The setting of the profile that this port names, from the device's list of `name=setting;`.
    pub fn profile(&self, own: Metric, all: Metric) -> Option<&'a str> {
        let (own, mut all) = (self.text(own)?, self.text(all)?.split(';'));
        all.find_map(|profile| profile.strip_prefix(own)?.strip_prefix('='))
    }

    /// A gauge that counts whole things, such as lanes, or that names one, such as an opcode.
    pub fn whole<T: std::str::FromStr>(&self, metric: Metric) -> Option<T> {
        self.value(metric)?.to_string().parse().ok()
    }

    /// A state or gauge for each lane, priority or queue, by its number.
    pub fn values(&self, metric: Metric) -> BTreeMap<u16, &'a Value> {
        let samples = self
            .scopes(metric)
            .map(|facts| facts.indexed(metric))
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        self.trail.note(samples.values().map(|sample| sample.entry.capture.id));
        samples
            .into_iter()
            .filter_map(|(index, sample)| Some((number_of(index)?, &sample.reading.value)))
            .collect()
    }

    fn consult<'c>(&self, counter: &'c Counter) -> &'c Counter {
        self.trail.note(counter.captures.iter().copied());
        counter
    }

    /// The port's own counter, or else the sum of its parts.
    pub fn rise(&self, metric: Metric) -> Option<Rise> {
        let whole = self.whole_rise(metric);
        whole
            .filter(|rise| rise.is_known())
            .or_else(|| self.rises(metric).into_values().reduce(Rise::plus))
            .or(whole)
    }

    pub fn whole_rise(&self, metric: Metric) -> Option<Rise> {
        self.window.whole(metric).map(|counter| self.consult(counter).rise())
    }

    /// The rise of each lane, priority, queue or bin, by its number.
    pub fn rises(&self, metric: Metric) -> BTreeMap<u16, Rise> {
        let parts = self.window.parts(metric);
        parts
            .filter_map(|counter| Some((number_of(counter.index?)?, self.consult(counter).rise())))
            .collect()
    }

    pub fn total(&self, metric: Metric) -> Option<Total> {
        let parts = || {
            self.window
                .parts(metric)
                .filter_map(|part| self.consult(part).total())
                .reduce(|a, b| Total(a.0.saturating_add(b.0)))
        };
        self.window.whole(metric).and_then(|counter| self.consult(counter).total()).or_else(parts)
    }

    pub fn is_up(&self) -> Option<bool> {
        // A port that waits for a subnet manager has a working link.
        let trained = matches!(self.text(Metric::IbState), Some("init" | "armed"))
            || self.flag(Metric::LinkTrained) == Some(true);
        if trained { Some(true) } else { self.flag(Metric::LinkUp) }
    }

    pub fn is_down(&self) -> bool {
        self.is_up() == Some(false)
    }

    /// The speed that a live link runs at. A down port prints its setting, which is no speed.
    pub fn speed(&self) -> Option<Gbps> {
        self.number(Metric::LinkSpeedGbps).filter(|speed| *speed > 0.0 && !self.is_down()).map(Gbps)
    }

    pub fn width(&self) -> Option<u16> {
        self.whole(Metric::LinkWidth).filter(|width| *width > 0)
    }

    /// The FEC mode of a live link, as the device states it.
    pub fn stated_fec(&self) -> Option<Fec> {
        self.text(Metric::LinkFec).filter(|_| !self.is_down())?.parse().ok()
    }

    pub fn mtu(&self) -> Option<u32> {
        let header = self.sample(Metric::LinkMtu)?.source.mtu_header;
        self.whole::<u32>(Metric::LinkMtu)?.checked_sub(header)
    }
}

/// ethtool appends the board's id to the version.
pub(crate) fn firmware_version(printed: &str) -> Option<&str> {
    printed.split_whitespace().next()
}

fn number_of(index: Index) -> Option<u16> {
    match index {
        Index::Lane(n)
        | Index::Priority(n)
        | Index::Queue(n)
        | Index::Bin(n)
        | Index::Link(n)
        | Index::Node(n) => Some(n),
        _ => None,
    }
}
