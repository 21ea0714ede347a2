//! What a rule answers: the figure that it measured, and the reason, if any, that the figure makes.

use std::collections::BTreeMap;
use std::fmt::Display;

use basics::{Delta, Share};
use fabric_doctor_parsers::Metric;
use runbooks::{Limit, Reason, Severity};

use crate::view::cost::Cost;
use crate::view::traffic::Direction;
use crate::window::Rise;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Bound {
    pub fn admits(self, value: f64) -> bool {
        match self {
            Self::AtMost(most) => value <= most,
            Self::AtLeast(least) => value >= least,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

/// The figure that a rule decides on. A retest measures it again.
#[derive(Debug, Clone, PartialEq)]
pub struct Measure {
    pub metric: String,
    pub value: f64,
    pub shown: String,
    pub bound: Bound,
}

impl Measure {
    pub(crate) fn at_most(
        metric: impl Display,
        value: f64,
        shown: impl Display,
        most: f64,
    ) -> Self {
        Self {
            metric: metric.to_string(),
            value,
            shown: shown.to_string(),
            bound: Bound::AtMost(most),
        }
    }

    pub(crate) fn at_least(
        metric: impl Display,
        value: f64,
        shown: impl Display,
        least: f64,
    ) -> Self {
        Self { bound: Bound::AtLeast(least), ..Self::at_most(metric, value, shown, 0.0) }
    }

    /// A counter that should not rise.
    pub(crate) fn no_new(metric: impl Display, rise: Rise) -> Self {
        Self::at_most(metric, rise.count.as_f64(), format!("{rise} {}", rise.span()), 0.0)
    }

    /// A state that is right (1) or wrong (0).
    pub(crate) fn holds(metric: impl Display, is_right: bool, shown: impl Display) -> Self {
        Self::at_least(metric, f64::from(u8::from(is_right)), shown, 1.0)
    }
}

/// A rule returns `None` for "not measured", which is never the same as clear.
#[derive(Debug, Clone)]
pub(crate) struct Outcome {
    pub measure: Measure,
    /// The severity, and the sentence in the rule's `says` table.
    pub reason: Option<(Severity, Reason)>,
    pub confidence: Confidence,
    pub figures: BTreeMap<String, String>,
    pub limit: Option<Limit>,
    pub leaves_open: bool,
    pub lane: Option<u16>,
    pub nvlink: Option<u16>,
    /// For a rule on the job as a whole, the part and the ranks that it blames.
    pub part: Option<crate::HostPart>,
    pub ranks: Vec<u32>,
    /// For a rule on a host, another host that it blames.
    pub host: Option<String>,
    /// The light at both ends can say which part of the link is to blame.
    pub placed: bool,
    /// The separate events behind a counted fault, which set how long a retest must be.
    pub events: Option<(f64, Rise)>,
    /// The signs that it weighed, beyond those that the registry lists for its rule.
    pub weighed: Vec<Metric>,
    /// The same, at the link's other end.
    pub weighed_far: Vec<Metric>,
    /// Sentences to put before the rule's own, and after it.
    pub preface: Option<String>,
    pub remark: Option<String>,
    /// Replaces the page's measurement that would settle it.
    pub settled_by: Option<String>,
    /// The rule's own estimate, in place of the page's way to one.
    pub cost: Option<Cost>,
}

impl Outcome {
    pub fn clear(measure: Measure) -> Self {
        Self {
            measure,
            reason: None,
            confidence: Confidence::High,
            figures: BTreeMap::new(),
            limit: None,
            leaves_open: false,
            lane: None,
            nvlink: None,
            part: None,
            host: None,
            ranks: Vec::new(),
            placed: false,
            events: None,
            weighed: Vec::new(),
            weighed_far: Vec::new(),
            preface: None,
            remark: None,
            settled_by: None,
            cost: None,
        }
    }

    /// A share that should stay under a limit.
    pub fn of_share(metric: impl Display, share: Share, limit: &Limit) -> Self {
        Self::clear(Measure::at_most(metric, share.0, share, limit.value)).held_to(limit)
    }

    /// A link's rate while it sends or receives, which should reach a limit. Fills `{doing}`.
    pub fn of_rate(rate: Share, direction: Direction, limit: &Limit) -> Self {
        let measure = Measure::at_least("traffic.rate_in_bursts", rate.0, rate, limit.value);
        Self::clear(measure).against(limit).with("doing", direction.pick("receiving", "sending"))
    }

    /// Makes this limit the bound of a share, and fills `{limit}`.
    pub fn held_to(mut self, limit: &Limit) -> Self {
        self.measure.bound = Bound::AtMost(limit.value);
        self.against(limit).with("limit", Share(limit.value))
    }

    pub fn fault(self, reason: Reason) -> Self {
        Self { reason: Some((Severity::Fault, reason)), ..self }
    }

    pub fn warning(self, reason: Reason) -> Self {
        Self { reason: Some((Severity::Warning, reason)), ..self }
    }

    /// A warning that keeps its hypothesis from being ruled out.
    pub fn doubt(self, reason: Reason) -> Self {
        Self { leaves_open: true, ..self.warning(reason) }
    }

    pub fn note(self, reason: Reason) -> Self {
        Self { reason: Some((Severity::Note, reason)), ..self }
    }

    pub fn prefaced(self, sentence: String) -> Self {
        Self { preface: Some(sentence), ..self }
    }

    pub fn costing(self, cost: Cost) -> Self {
        Self { cost: Some(cost), ..self }
    }

    pub fn with(mut self, name: &str, figure: impl Display) -> Self {
        self.figures.insert(name.to_owned(), figure.to_string());
        self
    }

    pub fn weighing(mut self, signs: &[Metric]) -> Self {
        self.weighed.extend(signs);
        self
    }

    /// Pauses are counted where they are received and where they are sent.
    pub fn weighing_pauses(mut self, direction: Direction) -> Self {
        use Metric::{PauseRxFrames, PauseRxUs, PauseTxFrames, PauseTxUs};
        let received = [Metric::PfcRxFrames, Metric::PfcRxPauseUs, PauseRxFrames, PauseRxUs];
        let sent = [Metric::PfcTxFrames, Metric::PfcTxPauseUs, PauseTxFrames, PauseTxUs];
        self.weighed_far.extend(direction.pick(sent, received));
        self.weighing(&direction.pick(received, sent))
    }

    pub fn against(self, limit: &Limit) -> Self {
        Self { limit: Some(limit.clone()), ..self }
    }

    pub fn at_most(self, confidence: Confidence) -> Self {
        Self { confidence: self.confidence.min(confidence), ..self }
    }

    pub fn on_lane(self, lane: Option<u16>) -> Self {
        Self { lane, ..self }
    }

    pub fn on_nvlink(self, nvlink: Option<u16>) -> Self {
        Self { nvlink, ..self }
    }

    pub fn placed(self) -> Self {
        Self { placed: true, ..self }
    }

    /// Fills `{count}` and `{span}`. A count with no interval is still a count, but a less sure one.
    pub fn counting(self, rise: Rise) -> Self {
        let confidence =
            if rise.interval().is_some() { Confidence::High } else { Confidence::Medium };
        Self { events: Some((rise.count.as_f64(), rise)), ..self }
            .with("count", rise)
            .with("span", rise.span())
            .at_most(confidence)
    }

    pub fn of_events(self, events: Delta) -> Self {
        Self { events: self.events.map(|(_, rise)| (events.as_f64(), rise)), ..self }
    }
}
