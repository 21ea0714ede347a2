//! The record and its rounds.

use super::prelude::*;

wire! {
    struct Benchmark = crate::Benchmark {
        /// None when the run failed, or its output is neither nccl-tests' nor perftest's.
        figure: Option<Figure>,
        capture: Capture,
    }

    /// A bandwidth at the largest message size that was run, where the links matter most.
    struct Figure = crate::Figure {
        metric: String,
        value: f64,
        size_bytes: Option<u64>,
        ranks: Option<u64>,
        /// The collective or the verb, where the output names it.
        test: Option<String>,
        bidirectional: bool,
    }

    enum RecordStatus = crate::RecordStatus { Open, Closed }

    /// The symptom in the operator's words and, where a benchmark was given, in figures.
    struct MeasuredSymptom = crate::MeasuredSymptom {
        #[serde(flatten)]
        reported: Symptom,
        /// At the latest diagnosis.
        before: Option<Figure> = default,
        /// At the latest retest since.
        after: Option<Figure> = default,
    }

    /// What was really done, kept apart from what was suspected.
    struct Change = crate::Change {
        text: String,
        recorded_at: DateTime<Utc>,
        /// The position in `rounds` of the retest that tried it.
        round: usize,
        /// None if that retest was interrupted.
        #[serde(default)]
        outcome: Option<RetestOutcome>,
    }

    struct Round = crate::Round {
        kind: RoundKind,
        /// A retest's answer.
        outcome: Option<RetestOutcome> = default,
        comparison: Option<Comparison> = default,
        started_at: DateTime<Utc>,
        /// False while it runs, and for good if it was interrupted.
        complete: bool,
        /// The release that wrote it and, after a `+`, the fingerprint of that build's source.
        tool_version: String,
        /// A hash of its position and its change, and of the record's `id`, `simulated` and `redacted`.
        seal: Option<String> = default,
        /// The findings' procedures are known to be the release's own, and not a site's.
        #[serde(default)]
        built_in_procedures: bool,
        /// The operator's load or saved benchmark. Its command is kept to be read, never to be run.
        benchmark: Option<Benchmark> = default,
        #[serde(flatten)]
        assessment: Assessment,
        #[serde(flatten)]
        evidence: Evidence,
    }

    enum RoundKind = crate::RoundKind { Diagnosis, Retest }
}

wire! {
    /// One incident: its evidence, the verdict that follows from it, and the retests of each change.
    struct Record = crate::Record {
        format: u32,
        id: String,
        status: RecordStatus,
        created_at: DateTime<Utc>,
        /// The captures come from the lab, not from real devices.
        simulated: bool,
        /// Names, addresses and serial numbers are stand-ins, and the hashes are of this copy.
        #[serde(default)]
        redacted: bool,
        /// That of the latest diagnosis, as are the hypotheses, links, gaps and exit criteria.
        verdict: Verdict,
        hypotheses: BTreeMap<Hypothesis, Judgement>,
        symptom: MeasuredSymptom,
        links: Vec<LinkSummary>,
        gaps: Vec<Gap>,
        changes: Vec<Change>,
        exit_criteria: Vec<Criterion>,
        /// The root-cause statement of a closed record.
        root_cause: Option<Closure> = default,
        rounds: Vec<Round>,
    } except saved
}

/// The top of a record, as `list` prints it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub status: RecordStatus,
    pub created_at: DateTime<Utc>,
    pub simulated: bool,
    #[serde(default)]
    pub redacted: bool,
    pub verdict: Verdict,
    pub changes: Vec<Change>,
    /// The answer of the retest that the record stands on.
    pub retest: Option<RetestOutcome>,
}
