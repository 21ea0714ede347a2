//! Findings, gaps and the verdict.

use super::prelude::*;

wire! {
    struct Criterion = diagnose::Criterion {
        rule: String,
        text: String,
        metric: String,
        place: Place,
        /// The link, by its near end.
        link: Place,
        /// The part of a host that `place` names, where it names no end of a link.
        part: Option<HostPart> = default,
        bound: Bound,
        /// The least share of the line rate. None where the fault shows on an idle link too.
        load: Option<f64>,
        /// The shortest window. None where one reading decides.
        #[serde(rename = "duration_s")]
        duration: Option<f64>,
        /// The figure when the fault was found.
        before: String,
    }

    struct Finding = diagnose::Finding {
        rule: String,
        #[serde(rename = "case")]
        reason: String,
        hypothesis: Hypothesis,
        severity: Severity,
        confidence: Confidence,
        /// The link, by its near end. For a host's part that no link passes through, the part itself.
        link: Place,
        /// The end that showed it.
        seen_at: Place,
        /// The part of a host that it is about, where it is not about a link's own ends.
        part: Option<HostPart> = default,
        lane: Option<u16>,
        /// The part of the link that the light levels single out.
        suspect: Option<String>,
        statement: String,
        /// Why that part.
        reasoning: Option<String>,
        measure: Measure,
        cost: Option<Cost> = default,
        ranks: Vec<u32> = default,
        onset: Option<FirstShown> = default,
        figures: BTreeMap<String, String>,
        limit: Option<Limit>,
        /// The rule whose fault this one is an effect of.
        explained_by: Option<String>,
        /// The port, on another link, where the congestion that this one shows begins.
        victim_of: Option<Place> = default,
        /// It would be a fault, but the link is only a control.
        fault_on_control: bool,
        /// The measurement that would settle a warning which keeps its hypothesis undecided.
        settled_by: Option<String>,
        /// Single changes, in the order to try them.
        steps: Vec<String>,
        refuted_if: String,
        restore: Vec<String>,
        /// What a retest must show, and for how long.
        exit: String,
        #[serde(rename = "clean_time_needed_s")]
        clean_time_needed: Option<f64>,
        captures: Vec<usize>,
    }

    /// The share of its time that a job loses, if it waits for its collectives.
    struct Cost = diagnose::Cost {
        /// None where it cannot be estimated.
        range: Option<CostRange>,
        /// What the range rests on, or why there is none.
        basis: String,
    }

    struct CostRange = diagnose::CostRange {
        least: f64,
        most: f64,
    }

    enum Status = diagnose::Status { RuledOut, Undecided, Supported }

    struct Judgement = diagnose::Judgement {
        status: Status,
        /// The fault, the bound that it is ruled out to, or why it is undecided.
        evidence: String,
        /// The measurement that would decide it.
        next: Option<String>,
        /// The first link with this status.
        link: Option<Place> = default,
    }

    /// The part of a host that a finding is about.
    struct HostPart = diagnose::HostPart {
        kind: ComponentKind,
        /// `host`, a GPU by nvidia-smi's index (`gpu3`), a NIC by its port's name, or a PCI address.
        name: String,
        pci_address: Option<String> = default,
        /// The link's number on that GPU or NVSwitch.
        nvlink: Option<u16> = default,
    }

    /// All that follows from one round's evidence.
    struct Assessment = diagnose::Assessment {
        verdict: Verdict,
        hypotheses: BTreeMap<Hypothesis, Judgement>,
        links: Vec<LinkSummary>,
        left_out: Vec<LeftOut>,
        gaps: Vec<Gap>,
        exit_criteria: Vec<Criterion>,
        /// Worst first.
        findings: Vec<Finding>,
        /// The signs of trouble that were read, and that a rule showed to be harmless.
        harmless: Vec<HarmlessSign> = default,
        /// Only a sweep has one.
        fleet: Option<FleetSummary> = default,
        /// Only a qualification has them. Worst first.
        nodes: Vec<Node> = default,
        congestion_trees: Vec<CongestionTree> = default,
        planes: Vec<Plane> = default,
        /// The hosts read here that are trays of an NVLink rack. A sweep's survey has the others.
        trays: Vec<Tray> = default,
        /// What each rule measured at each end, whether or not it found anything.
        checks: Vec<Check>,
        counters: Vec<PortCounter>,
    }

    struct Check = diagnose::Check {
        rule: String,
        #[serde(flatten)]
        place: Place,
        #[serde(flatten)]
        measure: Measure,
    }

    struct PortCounter = diagnose::PortCounter {
        #[serde(flatten)]
        place: Place,
        #[serde(flatten)]
        counter: Counter,
    }

    enum Confidence = diagnose::Confidence { Low, Medium, High }

    /// The figure that a rule decides on. A retest measures it again.
    struct Measure = diagnose::Measure {
        metric: String,
        value: f64,
        /// The value with its unit, for people.
        shown: String,
        bound: Bound,
    }

    /// A sign that was read, and why it keeps nothing open.
    struct HarmlessSign = diagnose::HarmlessSign {
        #[serde(flatten)]
        place: Place,
        metric: String,
        /// Such as `rose by 12 in 60 s`.
        seen: String,
        rule: String,
        why: String,
    }

    enum Signature = diagnose::Signature {
        SignalIntegrity, Congestion, Configuration, Host, NoFaultFound, Inconclusive,
    }

    struct Verdict = diagnose::Verdict {
        signature: Signature,
        confidence: Confidence,
        location: Location,
        statement: String,
        refuted_if: String,
        next: String,
        /// What limits the damage until the repair. Only a fault has one.
        now: Option<DoNow> = default,
        /// The rule that found the fault.
        rule: Option<String>,
        /// What that fault costs the job.
        cost: Option<Cost> = default,
        undecided: Vec<Hypothesis>,
    }

    /// A link is named by its near end, wherever on it the fault showed.
    #[derive(Default)]
    #[serde(default)]
    struct Location = diagnose::Location {
        device: Option<String>,
        port: Option<String>,
        netdev: Option<String> = default,
        far: Option<Place> = default,
        /// The end whose counters or state showed the fault.
        seen_at: Option<Place> = default,
        lane: Option<u16> = default,
        suspect: Option<String> = default,
        /// The part of the host that is at fault. `port` is then set only if a link passes through it.
        part: Option<HostPart> = default,
        /// The job's ranks to blame, by its own evidence.
        ranks: Vec<u32> = default,
        /// The Kubernetes job's pods on that node.
        pods: Vec<String> = default,
        /// The compute tray of an NVLink rack that the host is.
        tray: Option<String> = default,
        /// What is at fault, where that is more than `device` and `port`: a plane, a switch or a ring.
        subject: Option<String> = default,
        /// Where to find it: rack, unit, slot, cage, cable label and the modules' serial numbers.
        whereabouts: Vec<String> = default,
    }

    struct DoNow = diagnose::DoNow {
        action: Mitigation,
        statement: String,
        /// For the operator to run. This program never does.
        command: Option<String>,
        undo: Option<String>,
    }

    enum Mitigation = runbooks::Mitigation {
        Drain, ExcludeRail, AvoidLink, BreakDeadlock, StopStorm, Nothing,
    }

    struct Gap = evidence::Gap {
        kind: GapKind,
        device: String,
        /// Empty when the whole device is meant.
        ports: Vec<String>,
        what: String,
        why: String,
        how: String,
        /// The commands that would fill it.
        commands: Vec<String>,
    }

    enum GapKind = evidence::GapKind {
        Unreachable,
        UnknownPlatform,
        UnsafeName,
        UnknownPort,
        TimedOut,
        NotPermitted,
        ToolMissing,
        Unreadable,
        NotRun,
        /// An in-band query has no way to its node.
        OutOfReach,
        UnknownFarEnd,
        /// Hops between the host and its peer were not read.
        UnreadPath,
        Reset,
        Saturated,
        NotRefreshed,
        /// The counters contradict the time that a paste or the operator gives.
        WrongClock,
        ReadOnce,
        Idle,
        /// The switch's OS does not give it.
        NotOffered,
    }

    enum Severity = runbooks::Severity {
        Note,
        Warning,
        /// Only a fault supports a hypothesis.
        Fault,
    }

    enum Hypothesis = runbooks::Hypothesis {
        SignalIntegrity, Congestion, Configuration, Host,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Stored for diagnose::Bound {
    type Wire = Bound;

    fn to_wire(&self) -> Bound {
        match self {
            Self::AtMost(most) => Bound::AtMost(most.to_wire()),
            Self::AtLeast(least) => Bound::AtLeast(least.to_wire()),
        }
    }

    fn from_wire(wire: Bound) -> Self {
        match wire {
            Bound::AtMost(most) => Self::AtMost(most),
            Bound::AtLeast(least) => Self::AtLeast(least),
        }
    }
}

wire! {
    /// When a finding first shows in a series of dated samples.
    struct FirstShown = diagnose::FirstShown {
        place: Place,
        #[schemars(with = "String")]
        metric: Metric,
        at: DateTime<Utc>,
        /// The last sample before it. None where it was already under way.
        not_at: Option<DateTime<Utc>>,
    }
}
