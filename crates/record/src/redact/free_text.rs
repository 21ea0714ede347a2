//! Takes out what people wrote, and whatever our own errors quote of the operator's machine.

use std::collections::{BTreeMap, HashSet};

use chrono::Utc;
use evidence::job::{CauseKind, JobCause};
use evidence::{self, Evidence, LEFT_OUT, LineStatus, Symptom, dated, short_name};
use serde_json::Value;

use super::words::{Vocabulary, without, words_of};
use super::{logs, output};
use crate::{Record, Round};

const REMOVED: &str = "[removed]";

/// What was taken out. Sentences that cannot be worked out afresh may still repeat it.
pub(super) struct Removed {
    pub vocabulary: Vocabulary,
    words: HashSet<String>,
    /// The stand-in for each pasted file's path.
    files: BTreeMap<String, String>,
}

impl Removed {
    pub fn from(record: &mut Record) -> Self {
        let vocabulary = Vocabulary::of_the_runbooks();
        let mut removed = Self { vocabulary, words: HashSet::new(), files: BTreeMap::new() };
        for round in &mut record.rounds {
            logs::keep_what_findings_rest_on(round, &mut removed);
            output::clean(round, &mut removed);
            removed.take_from_symptom(&mut round.evidence.question.symptom);
            removed.take_from_logs(&mut round.evidence);
            removed.take_from_intake(round);
            removed.take_from_logins(round);
            removed.take_site_wording(round);
            removed.take_from_the_cluster(&mut round.evidence);
            removed.take_the_floor_plan(round);
        }
        let links = record.rounds.iter().flat_map(|round| &round.assessment.links);
        for end in links.flat_map(|link| std::iter::once(&link.near).chain(&link.far)) {
            removed.vocabulary.learn(short_name(&end.device));
            removed.vocabulary.learn(&end.port);
        }
        // A retest's next step follows from the kind of work that its change names, and where.
        for change in &mut record.changes {
            removed.note(&change.text);
            change.text = removed.vocabulary.plain(&change.text);
        }
        // A domain gets its stand-in as a whole, so its words are not known one by one.
        for capture in record.rounds.iter().flat_map(Round::captures) {
            let texts = [&capture.device, &capture.command, &capture.stdout];
            let words = texts.into_iter().flat_map(|text| text.split_whitespace());
            words.for_each(|word| removed.vocabulary.learn(word.split('.').next().unwrap_or(word)));
        }
        if let Some(closure) = &mut record.root_cause {
            removed.take(&mut closure.cause);
        }
        removed
    }

    /// Namespaces and containers bear the names of a site's teams and projects.
    fn take_from_the_cluster(&mut self, evidence: &mut Evidence) {
        for pod in &mut evidence.question.symptom.pods {
            self.take(&mut pod.namespace);
            self.take(&mut pod.container);
        }
    }

    /// Racks and cable labels often spell out a site and its rooms.
    fn take_the_floor_plan(&mut self, round: &mut Round) {
        let evidence::Inventory { device, cable, .. } = &mut round.evidence.inventory;
        let of_devices = device.values_mut().flat_map(|it| [&mut it.rack, &mut it.unit]);
        let of_cables =
            cable.iter_mut().flat_map(|it| [&mut it.label, &mut it.cage, &mut it.switch_cage]);
        for marking in of_devices.chain(of_cables).filter_map(Option::take) {
            self.note(&marking);
        }
        round.assessment.verdict.location.whereabouts.clear();
    }

    pub fn note(&mut self, text: &str) {
        self.words.extend(words_of(text));
    }

    fn take(&mut self, text: &mut String) {
        self.note(text);
        if !text.trim().is_empty() {
            REMOVED.clone_into(text);
        }
    }

    fn take_from_symptom(&mut self, symptom: &mut Symptom) {
        let figure = symptom.figure.as_ref().map(ToString::to_string);
        let text = symptom.text.as_mut().filter(|text| Some(&**text) != figure.as_ref());
        // Words that name a time say how far back the kernel's log counts.
        let since = symptom.since.as_mut().filter(|words| dated(words, &Utc::now()).is_none());
        let others = [&mut symptom.job, &mut symptom.phase, &mut symptom.ticket];
        let others = others.into_iter().flatten().chain(text).chain(since);
        for words in others.chain(&mut symptom.recent_changes) {
            self.take(words);
        }
    }

    fn take_from_logs(&mut self, evidence: &mut Evidence) {
        for logs in evidence.logs_mut() {
            logs.unread.iter_mut().for_each(|why| self.take(why));
            logs.configuration.iter().for_each(|setting| self.note(&setting.quote));
            logs.causes.iter_mut().for_each(|cause| self.take_from_cause(cause));
            logs.suspects.iter_mut().for_each(|suspect| suspect.quote = None);
        }
        evidence.keep_nccls_own_words();
        for setting in evidence.logs().flat_map(|logs| &logs.configuration) {
            self.vocabulary.learn(&setting.quote);
        }
    }

    /// A stack frame and an exception's type are the program's own names.
    fn take_from_cause(&mut self, cause: &mut JobCause) {
        cause.quote.iter_mut().for_each(|quote| self.take(quote));
        if let Some(frame) = cause.detail.find(". Rank ") {
            let frame = cause.detail.split_off(frame);
            self.note(frame.split_once(" at ").map_or("", |it| it.1));
        }
        if matches!(cause.kind, CauseKind::Exception | CauseKind::Effect) {
            self.note(&cause.detail);
            cause.detail = self.vocabulary.plain(&cause.detail);
        }
        self.vocabulary.learn(&cause.detail);
    }

    fn take_from_intake(&mut self, round: &mut Round) {
        let (intake, captures) = (&mut round.evidence.intake, &mut round.evidence.captures);
        for passage in intake.passages.iter_mut().filter(|it| it.fate != LineStatus::Read) {
            let capture = passage.capture.and_then(|id| captures.get(id.0));
            if let Some(problem) = capture.and_then(|capture| evidence::read(capture).err()) {
                self.note(&passage.detail);
                passage.detail = problem.to_string();
                self.vocabulary.learn(&passage.detail);
            }
        }
        let benchmark = round.benchmark.iter_mut().map(|benchmark| &mut benchmark.capture);
        let of_captures = captures.iter_mut().chain(benchmark).filter_map(|it| it.file.as_mut());
        for file in intake.passages.iter_mut().map(|passage| &mut passage.file).chain(of_captures) {
            let next = format!("input-{}", self.files.len() + 1);
            let stand_in = self.files.entry(file.clone()).or_insert(next);
            file.clone_from(stand_in);
        }
        for remark in &mut intake.remarks {
            remark.text = self.without_paths(&remark.text);
        }
    }

    /// These errors name the login, the jump hosts and the files of the operator's ssh config.
    fn take_from_logins(&mut self, round: &mut Round) {
        for contact in &mut round.evidence.contacts {
            if let Some(route) = &mut contact.route {
                self.take(&mut route.reason);
            }
            if let Some(failure) = &mut contact.failure {
                self.note(&failure.cause);
                self.take(&mut failure.advice);
                let kind =
                    serde_json::to_value(crate::Stored::to_wire(&failure.kind)).unwrap_or_default();
                failure.cause = kind.as_str().unwrap_or(LEFT_OUT).replace('-', " ");
            }
        }
        let evidence::Coverage::Brief(survey) = &mut round.evidence.coverage else { return };
        for device in &mut survey.devices {
            let of_gaps = device.gaps.iter_mut().flat_map(|gap| [&mut gap.why, &mut gap.how]);
            for text in of_gaps.chain(&mut device.unread) {
                self.note(text);
                *text = self.vocabulary.plain(text);
            }
        }
    }

    fn take_site_wording(&mut self, round: &mut Round) {
        for limit in round.evidence.limits.iter_mut().filter(|limit| limit.site_file.is_some()) {
            self.take(&mut limit.source);
        }
        if !std::mem::replace(&mut round.built_in_procedures, true) {
            for finding in &round.assessment.findings {
                let texts = finding.steps.iter().chain(&finding.restore);
                texts.chain([&finding.refuted_if]).for_each(|text| self.note(text));
            }
        }
    }

    fn without_paths(&self, text: &str) -> String {
        let mut paths: Vec<_> =
            self.files.iter().filter(|(path, _)| text.contains(*path)).collect();
        paths.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        paths.into_iter().fold(text.to_owned(), |text, (path, stand_in)| {
            text.replace(&format!("{path}:"), &format!("{stand_in}:"))
        })
    }

    /// Takes what was removed out of the sentences that another build made of it.
    pub fn scrub(&self, value: &mut Value, key: &str) {
        let may_be_one_word = ["what", "why", "change", "did_not_help", "source"].contains(&key);
        match value {
            Value::String(text) if may_be_one_word || text.contains(' ') => {
                let goes = |word: &str| {
                    self.words.contains(&word.to_lowercase()) && !self.vocabulary.knows(word)
                };
                *text = without(&self.without_paths(text), goes);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item, key)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, it)| self.scrub(it, key)),
            _ => {}
        }
    }
}
