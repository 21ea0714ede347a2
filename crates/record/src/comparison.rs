//! What a retest showed, set beside its diagnosis.

use std::collections::BTreeSet;

use basics::{Seconds, Share};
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
    pub refuted: Option<String>,
    pub next: String,
    pub criteria: Vec<CriterionResult>,
    pub needs: Needs,
    pub differences: Vec<Difference>,
    pub swaps: Vec<Swap>,
    pub warnings: Vec<String>,
    pub restore: Vec<String>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Aspect {
    #[strum(to_string = "module")]
    Module,
    #[strum(to_string = "far module")]
    FarModule,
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
    pub load: Option<Share>,
    pub window: Option<Seconds>,
    pub wait: Option<Seconds>,
    pub benchmark: bool,
    pub job: bool,
    pub link: bool,
    pub readings: Vec<Place>,
    pub also: BTreeSet<RetestNeed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum RetestNeed {
    SameHardware,
    FullSpeed,
    Identity,
    NewReadings,
    HostsLogs,
    Steadier,
    SoundLoad,
    NoSign,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Swap {
    pub serial: String,
    pub part_number: Option<String>,
    pub from: Place,
    pub to: Option<Place>,
    pub result: SwapResult,
    pub statement: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SwapResult {
    Followed,
    Stayed,
    Left,
    Gone,
    Both,
    Undecided,
}
