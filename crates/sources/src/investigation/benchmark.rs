//! The symptom as a figure: what nccl-tests or perftest measured.

use std::fmt;

use diagnose::{Assessment, Bound, Criterion};
use evidence::{Capture, Ending, Evidence, Place};
use fabric_doctor_parsers::{Index, Metric, Reading, parse, sieve};
use runbooks::{LimitName, LinkKind, Reason, RuleId, Runbooks, limit_for};

/// Two runs of one benchmark that differ by less than this count as equal. This tool's own figure.
const RUN_TO_RUN: f64 = 0.05;
/// The metrics that can stand for a symptom, with their units.
const BANDWIDTHS: [(Metric, &str); 2] =
    [(Metric::BenchBusbwGbytesS, "GB/s bus bandwidth"), (Metric::BenchBandwidthGbps, "Gb/s")];

#[derive(Debug, Clone, PartialEq)]
pub struct Benchmark {
    pub figure: Option<Figure>,
    pub capture: Capture,
}

/// A bandwidth at the largest message size that was run, where the links matter most.
#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    pub metric: String,
    pub value: f64,
    pub size_bytes: Option<u64>,
    pub ranks: Option<u64>,
    pub test: Option<String>,
    pub bidirectional: bool,
}

impl Benchmark {
    /// A command line and a launcher's chatter may hold secrets, so only the results are kept.
    pub fn of(run: Capture) -> Self {
        let parsed = Figure::in_capture(&run).and_then(|_| parse(&run.stdout, None).ok());
        let stdout = parsed.map(|it| sieve(&run.stdout, None, &it, &[]).text).unwrap_or_default();
        let kept = Capture { command: String::new(), stdout, stderr: String::new(), ..run };
        let capture = Capture { sha256: kept.digest(), ..kept };
        Self { figure: Figure::in_capture(&capture), capture }
    }
}

impl Figure {
    /// Stands in the place of a rule in the exit criterion.
    pub const RULE: RuleId = RuleId::Unlisted("benchmark");

    pub fn in_capture(capture: &Capture) -> Option<Self> {
        if capture.ending != Ending::Finished
            || capture.exit_status.is_some_and(|status| status != 0)
        {
            return None;
        }
        let readings = parse(&capture.stdout, None).ok()?.readings;
        let named =
            |metric: Metric| readings.iter().filter(move |reading| reading.metric == metric);
        let size = |reading: &Reading| {
            if let Some(Index::Size(bytes)) = reading.index { Some(bytes) } else { None }
        };
        let largest = BANDWIDTHS
            .iter()
            .find_map(|(metric, _)| named(*metric).max_by_key(|reading| size(reading)))?;
        Some(Self {
            metric: largest.metric.name().to_owned(),
            value: largest.value.as_number().filter(|value| value.is_finite() && *value > 0.0)?,
            size_bytes: size(largest),
            test: named(Metric::BenchTest)
                .find_map(|reading| reading.value.as_text())
                .map(str::to_owned),
            bidirectional: named(Metric::BenchBidirectional)
                .any(|reading| reading.value.as_flag() == Some(true)),
            ranks: named(Metric::BenchRanks).find_map(|reading| reading.value.as_count()),
        })
    }

    /// Only the value may differ.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        Self { value: other.value, ..self.clone() } == *other
    }

    /// A run far under the line rate must come near it, and any other reported slowness must ease.
    /// With none reported, the figure must only not fall.
    pub fn criterion(&self, assessment: &Assessment, evidence: &Evidence) -> Criterion {
        let verdict = &assessment.verdict;
        let mut findings = assessment.findings.iter().filter(|_| evidence.load.is_some());
        let slow =
            findings.find(|it| it.rule == RuleId::BusBandwidth && it.reason != Reason::AtLineRate);
        let near = limit_for(&evidence.limits, LimitName::FarFromLineRate, LinkKind::default);
        let factor = match slow.zip(near) {
            Some((slow, near)) => (near.value / slow.measure.value).max(1.0 + RUN_TO_RUN),
            None if evidence.question.symptom.is_reported() => 1.0 + RUN_TO_RUN,
            None => 1.0 - RUN_TO_RUN,
        };
        let least = Self { value: (self.value * factor).min(f64::MAX), ..self.clone() };
        let place = Place {
            device: verdict.location.device.clone().unwrap_or_default(),
            port: String::new(),
        };
        Criterion {
            rule: Self::RULE,
            text: Runbooks::built_in().say("retest.benchmark-recovers", &[("bound", &least)]),
            metric: self.metric.clone(),
            link: place.clone(),
            place,
            part: None,
            bound: Bound::AtLeast(least.value),
            load: None,
            duration: None,
            before: self.to_string(),
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = BANDWIDTHS
            .iter()
            .find(|(metric, _)| metric.name() == self.metric)
            .map_or("", |(_, unit)| unit);
        write!(f, "{:.2} {unit}", self.value)
    }
}
