//! Checks a record offline: its hashes, then everything that follows from its captures.

use std::collections::BTreeSet;

use runbooks::Runbooks;
use serde::Serialize;
use sources::collect::Replay;

use super::disagreement::{Disagreement, between, in_json};
use super::retest::compare;
use super::round::reassess;
use super::seal::Marks;
use super::{Closure, Comparison, FORMAT, Figure, Record, Round, RoundKind, Trial};
use crate::THIS_RELEASE;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Verification {
    pub id: String,
    pub result: VerifyStatus,
    pub captures: usize,
    pub rounds: usize,
    /// Captures whose text does not match their hash.
    pub altered: Vec<Disagreement>,
    /// Figures and statements that do not follow from the captures, or from the rounds.
    pub unfounded: Vec<Disagreement>,
    /// What this build makes otherwise of what another build wrote, or has no means to check.
    pub judged_differently: Vec<Disagreement>,
    pub other_releases: BTreeSet<String>,
    /// What is taken on trust.
    pub not_recomputed: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerifyStatus {
    #[default]
    Holds,
    JudgedDifferently,
    DoesNotHold,
}

pub fn verify(record: &Record) -> Verification {
    let mut found = Verification {
        id: record.id.clone(),
        rounds: record.rounds.len(),
        ..Verification::default()
    };
    for (position, round) in record.rounds.iter().enumerate() {
        found.check_hashes(position, round);
        found.check_seal(record, position, round);
        found.check_round(record, position, round);
    }
    found.check_top(record);
    found.check_changes(record);
    found.check_closure(record);
    found.name_what_is_trusted(record);
    if !found.altered.is_empty() || !found.unfounded.is_empty() {
        found.result = VerifyStatus::DoesNotHold;
    } else if !found.judged_differently.is_empty() {
        found.result = VerifyStatus::JudgedDifferently;
    }
    found
}

impl Verification {
    fn check_hashes(&mut self, position: usize, round: &Round) {
        for (number, capture) in round.captures().enumerate() {
            self.captures += 1;
            let recomputed = capture.digest();
            let within = if number < round.evidence.captures.len() {
                format!("captures[{number}]")
            } else {
                "benchmark.capture".to_owned()
            };
            if recomputed != capture.sha256 {
                self.altered.push(Disagreement {
                    path: format!("rounds[{position}].{within}"),
                    about: format!("{}: {}", capture.device, capture.command),
                    recorded: capture.sha256.clone(),
                    recomputed,
                });
            }
        }
    }

    fn check_seal(&mut self, record: &Record, position: usize, round: &Round) {
        let (marks, path) = (record.marks(), format!("rounds[{position}].seal"));
        let recomputed = record.seal_of(position, round, marks);
        let disagreement = |recorded: &str| Disagreement {
            path,
            about: "the record's id and origin, and the round's position, time and change"
                .to_owned(),
            recorded: recorded.to_owned(),
            recomputed: recomputed.clone(),
        };
        let Some(seal) = &round.seal else {
            return self.blame(false, Some(&round.tool_version), vec![disagreement("null")]);
        };
        if *seal == recomputed {
            return;
        }
        let all = [(false, false), (false, true), (true, false), (true, true)];
        let mut all = all.into_iter().map(|(simulated, redacted)| Marks { simulated, redacted });
        let found = match all.find(|other| record.seal_of(position, round, *other) == *seal) {
            Some(sealed) => [
                between("simulated", &marks.simulated, &sealed.simulated),
                between("redacted", &marks.redacted, &sealed.redacted),
            ]
            .concat(),
            None => vec![disagreement(seal)],
        };
        self.add_once(found);
    }

    fn add_once(&mut self, mut found: Vec<Disagreement>) {
        found.retain(|it| !self.unfounded.contains(it));
        self.unfounded.extend(found);
    }

    fn check_round(&mut self, record: &Record, position: usize, round: &Round) {
        let at = |field: &str| format!("rounds[{position}]{field}");
        let (assessment, has_site_wording) = reassess(round);
        if has_site_wording {
            self.not_recomputed.push(format!(
                "Round {position}: the steps to try, what to restore and \"wrong if\" are not this release's wording, as with a site's own runbooks."
            ));
        }
        let figure =
            round.benchmark.as_ref().and_then(|benchmark| Figure::in_capture(&benchmark.capture));
        let mut differences = between(&at(""), &round.assessment, &assessment);
        differences.extend(between(&at(".benchmark.figure"), &round.figure().cloned(), &figure));
        differences.extend(between(
            &at(".comparison"),
            &round.comparison,
            &recompare(record, position, round),
        ));
        let limits = round.evidence.limits.iter().filter(|limit| limit.site_file.is_none());
        let (limits, built_in) = (limits.cloned().collect(), &Runbooks::built_in().limits);
        differences.extend(between(&at(".limits"), &limits, built_in));
        self.blame(round.is_of_this_build(), Some(&round.tool_version), differences);

        let outcome = round.comparison.as_ref().map(|comparison| comparison.outcome);
        self.unfounded.extend(between(&at(".outcome"), &round.outcome, &outcome));
    }

    /// The top level only repeats the rounds, so no build can differ on most of it.
    fn check_top(&mut self, record: &Record) {
        let mut summed_up = record.clone();
        summed_up.sum_up();
        summed_up.format = record.format.clamp(1, FORMAT);
        summed_up.created_at =
            record.rounds.first().map_or(record.created_at, |round| round.started_at);
        let contacts = record.rounds.iter().flat_map(|round| &round.evidence.contacts);
        let mut routes = contacts.filter_map(|contact| contact.route.as_ref());
        summed_up.simulated |= routes.any(|route| route.transport == Replay::TRANSPORT);
        let top = |record: Record| Record { rounds: Vec::new(), ..record };
        let (worked_out, copied): (Vec<_>, Vec<_>) =
            between("", &top(record.clone()), &top(summed_up)).into_iter().partition(|it| {
                it.path.starts_with("exit_criteria") && it.about.starts_with(Figure::RULE.name())
                    || it.path.starts_with("symptom.after")
            });
        self.add_once(copied);
        let other = record.rounds.iter().find(|round| !round.is_of_this_build());
        self.blame(other.is_none(), other.map(|round| &round.tool_version), worked_out);
    }

    /// Each retest has one change, of its own time, and there is no other.
    fn check_changes(&mut self, record: &Record) {
        let retests =
            record.rounds.iter().enumerate().filter(|(_, it)| it.kind == RoundKind::Retest);
        let row =
            |round, recorded_at| serde_json::json!({ "round": round, "recorded_at": recorded_at });
        let due: Vec<_> =
            retests.map(|(position, round)| row(position, round.started_at)).collect();
        let listed = record.changes.iter().map(|it| row(it.round, it.recorded_at)).collect();
        self.unfounded.extend(in_json("changes", &listed, &due.into()));
    }

    fn check_closure(&mut self, record: &Record) {
        let Some(closure) = &record.root_cause else { return };
        // A retest may have ended after the close. One that ended before cannot be left out.
        let rests_on = record.thread().into_iter().filter(|position| {
            let round = record.rounds.get(*position);
            closure.rests_on.contains(position)
                || round.is_some_and(|round| round.ended_at() <= closure.closed_at)
        });
        let writer = closure.tool_version.as_ref();
        let recomputed = Closure::of(record, rests_on.collect(), &closure.cause, closure.closed_at)
            .map(|afresh| Closure { tool_version: writer.cloned(), ..afresh });
        let differences = between("root_cause", &record.root_cause, &recomputed);
        self.blame(writer.is_some_and(|writer| writer == THIS_RELEASE), writer, differences);
    }

    /// Only this build's own work can be called edited for differing.
    fn blame(&mut self, is_own: bool, writer: Option<&String>, differences: Vec<Disagreement>) {
        if is_own {
            self.unfounded.extend(differences);
        } else {
            self.other_releases.extend(writer.filter(|writer| *writer != THIS_RELEASE).cloned());
            self.judged_differently.extend(differences);
        }
    }

    fn name_what_is_trusted(&mut self, record: &Record) {
        let any = |has: fn(&Round) -> bool| record.rounds.iter().any(has);
        let site_limits = record
            .rounds
            .iter()
            .flat_map(|round| &round.evidence.limits)
            .filter(|limit| limit.site_file.is_some());
        let site_limits: BTreeSet<_> =
            site_limits.map(|limit| format!("{} = {}", limit.name, limit.value)).collect();
        let site_limits =
            format!("The site's own limits: {}.", Vec::from_iter(site_limits).join(", "));
        let trusted = [
            (
                true,
                "The symptom and the cause in the operator's words, the inventory, each capture's command and times, any field that this build does not know, and that no later round was dropped. The digest covers them all: compare it with the one in the ticket.",
            ),
            (
                any(|round| round.evidence.limits.iter().any(|limit| limit.site_file.is_some())),
                &site_limits,
            ),
            (
                any(|round| !round.evidence.earlier_readings.is_empty()),
                "The earlier raw BERs, which come from other records.",
            ),
            (
                any(|round| round.evidence.coverage.is_excerpt()),
                "Where and when the pasted output was taken.",
            ),
            (
                any(|round| round.evidence.coverage.is_brief()),
                "The survey: the figures and signs of the swept devices whose raw output was not kept.",
            ),
            (
                any(|round| round.evidence.question.symptom.logs.is_some()),
                "What the job's logs said: the record keeps their summary, not the files.",
            ),
            (
                any(|round| round.evidence.traffic.is_some()),
                "The results of the test traffic: the record keeps one line of each run.",
            ),
            (record.redacted, "The original text: this is a redacted copy, hashed again."),
            (record.simulated, "Any real device: the captures are simulated."),
            (
                true,
                "Who wrote it. The hashes are not signatures: a record rewritten throughout, hashes and verdict alike, would pass.",
            ),
        ];
        self.not_recomputed.extend(
            trusted.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()),
        );
    }
}

/// A retest's answer, from the rounds as they are recorded, so that one edit is named once.
pub(super) fn recompare(record: &Record, position: usize, round: &Round) -> Option<Comparison> {
    let earlier =
        &round.comparison.as_ref().filter(|_| round.kind == RoundKind::Retest)?.compared_with;
    let trial = Trial::of(record.change_in(position)?, round);
    compare(record, earlier.iter().copied().filter(|earlier| *earlier < position).collect(), &trial)
}
