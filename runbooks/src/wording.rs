//! What the product says about each rule, and what it proposes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{LimitName, Reason, RuleId, Template};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    /// Only a fault supports a hypothesis.
    Fault,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Hypothesis {
    SignalIntegrity,
    Congestion,
    Configuration,
    Host,
}

impl Hypothesis {
    pub const ALL: [Self; 4] =
        [Self::SignalIntegrity, Self::Congestion, Self::Configuration, Self::Host];
    /// Those that two readings of a link's counters decide.
    pub const COUNTED: [Self; 2] = [Self::SignalIntegrity, Self::Congestion];
    /// Those that must be ruled out before the host is blamed.
    pub const OF_THE_NETWORK: [Self; 3] =
        [Self::SignalIntegrity, Self::Congestion, Self::Configuration];

    pub fn in_words(self) -> String {
        self.to_string().replace('-', " ")
    }
}

/// One rule's manual page and wording.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a key of the runbook")]
pub struct RulePage {
    pub hypothesis: Hypothesis,
    pub title: String,
    pub detects: String,
    pub misleads: String,
    #[serde(default)]
    pub limits: Vec<LimitName>,
    /// Rules whose faults on the same link are this one's effects.
    #[serde(default)]
    pub explains: Vec<RuleId>,
    /// The fault shows only under traffic, so a retest needs comparable load.
    #[serde(default)]
    pub needs_load: bool,
    /// The fault can be there without costing anything yet, so it leads only if it has effects.
    #[serde(default)]
    pub latent: bool,
    /// Sound hosts show it too, so it is a fault only as the best account of a symptom.
    #[serde(default)]
    pub circumstantial: bool,
    /// It rests on what the job says of its ranks, which a fault of their host may explain.
    #[serde(default)]
    pub of_the_ranks: bool,
    /// It may have ended a job, whatever it costs now.
    #[serde(default)]
    pub ends_jobs: bool,
    /// The sign shows on other links than its cause's, which are then only victims.
    #[serde(default)]
    pub spreads_upstream: bool,
    /// At a NIC it concerns the whole path, and not only that NIC's link.
    #[serde(default)]
    pub end_to_end: bool,
    /// The fault backs traffic up, so it can be the root of other links' congestion.
    #[serde(default)]
    pub holds_traffic: bool,
    /// A collective's own fan-in shows it too, and it then costs nothing.
    #[serde(default)]
    pub fan_in_shows_it: bool,
    /// It rests on test traffic, which gives a place. Another fault of that link gives the cause.
    #[serde(default)]
    pub of_test_traffic: bool,
    /// A cloud's tenant can follow its steps. Any other rule's end in a ticket to the provider.
    #[serde(default)]
    pub tenant_can_mend: bool,
    /// The reasons that are only warnings elsewhere, and that fail a qualification.
    #[serde(default)]
    pub unfit: Vec<Reason>,
    #[serde(default)]
    pub cost: Costing,
    /// What limits the damage until the repair. Left out, it is `drain`, or `nothing` for congestion.
    now: Option<Mitigation>,
    /// What the headline names, where that is not the link or part that showed the fault.
    pub subject: Option<Template>,
    /// What a retest must show.
    pub exit: Template,
    /// The measurement that settles a warning which leaves the hypothesis open.
    pub settle: Option<Template>,
    pub procedure: Procedure,
    /// A sentence for each reason that the rule tells apart.
    pub says: BTreeMap<Reason, Template>,
}

/// What limits a fault's damage until it is repaired. Each is a phrase of the section `now`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mitigation {
    Drain,
    ExcludeRail,
    AvoidLink,
    BreakDeadlock,
    StopStorm,
    Nothing,
}

/// How a rule's measure becomes time lost, where the rule gives no estimate of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Costing {
    #[default]
    Unknown,
    /// It is a risk, and has cost nothing yet.
    Risk,
    /// A job cannot run on it.
    Stops,
    /// The measure is a share of the time spent waiting.
    Time,
    /// The measure is a speed, and its bound the speed that there should be.
    Capacity,
    /// It counts packets that must be sent again.
    Losses,
    Flaps,
    /// It shows in the rate at which the job sends.
    Rate,
}

/// Single changes to try in turn, and what would show the diagnosis wrong.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Procedure {
    pub steps: Vec<Template>,
    pub refuted_if: Template,
    /// What to put back once the incident is over.
    #[serde(default)]
    pub restore: Vec<Template>,
}

/// A part of a link that the light levels at both ends can single out.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suspect {
    pub says: Template,
    pub procedure: Procedure,
}

impl RulePage {
    pub fn mitigation(&self) -> Mitigation {
        let is_congestion = self.hypothesis == Hypothesis::Congestion;
        self.now.unwrap_or(if is_congestion { Mitigation::Nothing } else { Mitigation::Drain })
    }

    pub fn sentence(&self, reason: crate::Reason) -> Option<&Template> {
        debug_assert!(
            self.says.contains_key(&reason),
            "{:?} has no sentence for {reason}",
            self.title
        );
        self.says.get(&reason)
    }
}
