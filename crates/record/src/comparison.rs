//! What a retest showed, set beside its diagnosis.

use std::collections::BTreeSet;

use basics::units::{Seconds, Share};
use evidence::Place;
use runbooks::RuleId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum RetestOutcome {
    #[strum(to_string = "fixed")]
    Fixed,
    #[strum(to_string = "cannot tell yet")]
    CannotTell,
    #[strum(to_string = "not fixed")]
    NotFixed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    pub outcome: RetestOutcome,
    pub statement: String,
    /// What a failed retest shows to be wrong.
    pub refuted: Option<String>,
    pub next: String,
    pub criteria: Vec<CriterionResult>,
    /// The load and time that would let a retest tell.
    pub needs: Needs,
    /// What the devices show to have changed since the last round that gave an answer.
    pub differences: Vec<Difference>,
    pub swaps: Vec<Swap>,
    pub warnings: Vec<String>,
    /// What to put back, once it is fixed.
    pub restore: Vec<String>,
    /// The positions in `rounds` of the diagnosis and the earlier retests.
    pub compared_with: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CriterionResult {
    pub rule: RuleId,
    pub text: String,
    pub before: String,
    pub after: Option<String>,
    pub outcome: RetestOutcome,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub what: Aspect,
    pub place: Place,
    pub before: String,
    pub after: String,
}

/// One thing that an operator can change, however many ports show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Aspect {
    #[strum(to_string = "module")]
    Module,
    #[strum(to_string = "far module")]
    FarModule,
    /// A cable with its modules attached, which has one serial number at both ends.
    #[strum(to_string = "cable")]
    Cable,
    #[strum(to_string = "firmware")]
    Firmware,
    #[strum(to_string = "far firmware")]
    FarFirmware,
    #[strum(to_string = "speed")]
    Speed,
    #[strum(to_string = "FEC")]
    Fec,
    #[strum(to_string = "MTU")]
    Mtu,
    #[strum(to_string = "PCI address")]
    Slot,
    #[strum(to_string = "adapter")]
    Adapter,
    #[strum(to_string = "far port")]
    FarPort,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Needs {
    /// The least share of the line rate.
    pub load: Option<Share>,
    pub window: Option<Seconds>,
    /// In place of that window: how much longer the flap counter must stand still.
    pub wait: Option<Seconds>,
    pub benchmark: bool,
    /// A host's part can be judged only while the job runs, or from its new logs.
    pub job: bool,
    /// A link that is down counts no errors, which shows nothing mended.
    pub link: bool,
    /// The ports where a criterion could not be measured.
    pub readings: Vec<Place>,
    pub also: BTreeSet<RetestNeed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum RetestNeed {
    /// The port or GPU is gone, though another may have its name.
    SameHardware,
    /// The link runs slower than it did.
    FullSpeed,
    /// Something that shows which hardware a name stands for.
    Identity,
    /// Two readings, both from after the fault.
    NewReadings,
    /// Those of a job that ran on the host in question.
    HostsLogs,
    /// A figure was outside its bound, or the link went down between retests.
    Steadier,
    /// The operator's load failed.
    SoundLoad,
    /// A new sign of trouble is unexplained.
    NoSign,
}

/// A module that was taken out of a faulty link.
#[derive(Debug, Clone, PartialEq)]
pub struct Swap {
    pub serial: String,
    pub part_number: Option<String>,
    pub from: Place,
    /// None when it is in no port that was read.
    pub to: Option<Place>,
    pub result: SwapResult,
    pub statement: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SwapResult {
    /// The fault went with the module to a link that was healthy.
    Followed,
    /// The link is still faulty without it.
    Stayed,
    /// The link is mended, and the module was not tried elsewhere.
    Left,
    /// Neither link shows the fault.
    Gone,
    /// Both links do.
    Both,
    Undecided,
}
