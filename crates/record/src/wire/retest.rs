//! Retests and the closing statement.

use super::prelude::*;

wire! {
    struct Closure = crate::Closure {
        /// In the operator's words.
        cause: String,
        closed_at: DateTime<Utc>,
        /// A retest passed. False for a record closed with `--unproven`.
        proven: bool,
        signature: Signature,
        /// What the diagnosis and any swap test showed.
        evidence: Vec<String>,
        /// Each other hypothesis: ruled out and to what bound, or why not.
        rivals: Vec<Rival>,
        /// The change that the passed retest tried.
        change: Option<String>,
        /// The earlier changes, which did not fix it.
        did_not_help: Vec<String>,
        before_and_after: Vec<CriterionResult>,
        /// What weakens the proof.
        caveats: Vec<String>,
        refuted_if: String,
        restore: Vec<String>,
        /// The positions in `rounds` of the diagnosis and the retests that it rests on.
        rests_on: Vec<usize>,
        /// The build that wrote it, as in a round.
        tool_version: Option<String> = default,
    }

    struct Rival = crate::Rival {
        hypothesis: Hypothesis,
        status: Status,
        evidence: String,
    }

    struct CriterionResult = crate::CriterionResult {
        #[serde(default)]
        rule: String,
        text: String,
        before: String,
        after: Option<String>,
        outcome: RetestOutcome,
        why: String,
    }

    struct Difference = crate::Difference {
        what: Aspect,
        place: Place,
        before: String,
        after: String,
    }

    /// One thing that an operator can change, however many ports show it.
    enum Aspect = crate::Aspect {
        Module,
        FarModule,
        /// A cable with its modules attached, which has one serial number at both ends.
        Cable,
        Firmware,
        FarFirmware,
        Speed,
        Fec,
        Mtu,
        Slot,
        Adapter,
        FarPort,
    }

    enum RetestOutcome = crate::RetestOutcome { Fixed, CannotTell, NotFixed }

    struct Comparison = crate::Comparison {
        outcome: RetestOutcome,
        statement: String,
        /// What a failed retest shows to be wrong.
        #[serde(default)]
        refuted: Option<String>,
        next: String,
        criteria: Vec<CriterionResult>,
        /// The load and time that would let a retest tell.
        #[serde(default)]
        needs: Needs,
        /// What the devices show to have changed since the last round that gave an answer.
        #[serde(default)]
        differences: Vec<Difference>,
        #[serde(default)]
        swaps: Vec<Swap>,
        #[serde(default)]
        warnings: Vec<String>,
        /// What to put back, once it is fixed.
        restore: Vec<String>,
        /// The positions in `rounds` of the diagnosis and the earlier retests.
        #[serde(default)]
        compared_with: Vec<usize>,
    }

    #[derive(Default)]
    #[serde(default)]
    struct Needs = crate::Needs {
        /// The least share of the line rate.
        load: Option<f64>,
        #[serde(rename = "window_s")]
        window: Option<f64>,
        /// In place of that window: how much longer the flap counter must stand still.
        #[serde(rename = "wait_s")]
        wait: Option<f64> = default,
        benchmark: bool,
        /// A host's part can be judged only while the job runs, or from its new logs.
        job: bool = default,
        /// A link that is down counts no errors, which shows nothing mended.
        link: bool = default,
        /// The ports where a criterion could not be measured.
        readings: Vec<Place>,
        also: BTreeSet<Need> = default,
    }

    enum Need = crate::RetestNeed {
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
    struct Swap = crate::Swap {
        serial: String,
        part_number: Option<String>,
        from: Place,
        /// None when it is in no port that was read.
        to: Option<Place>,
        result: SwapResult,
        statement: String,
    }

    enum SwapResult = crate::SwapResult {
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
}
