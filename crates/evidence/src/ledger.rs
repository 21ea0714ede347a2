//! The evidence with each capture parsed once, as it arrives.

use fabric_doctor_parsers::{Kind, ParseError, Reading};
use foldhash::HashMap;

use super::{Capture, CaptureId, Contact, Evidence, NicNames, Problem, Stage};

#[derive(Debug, Default)]
pub struct Ledger {
    evidence: Evidence,
    reports: Vec<Report>,
    /// By device, then by command.
    by_command: HashMap<String, HashMap<String, Vec<CaptureId>>>,
    has_timeouts: bool,
}

/// The format that a capture was read as, and its readings.
pub type Report = Result<(&'static str, Vec<Reading>), Problem>;

/// One capture and what it said.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub capture: &'a Capture,
    report: &'a Report,
}

impl<'a> Entry<'a> {
    pub fn format(self) -> &'static str {
        self.report.as_ref().map_or("", |(format, _)| format)
    }

    pub fn readings(self) -> &'a [Reading] {
        self.report.as_ref().map_or(&[], |(_, readings)| readings)
    }

    pub fn problem(self) -> Option<&'a Problem> {
        self.report.as_ref().err()
    }
}

impl Ledger {
    pub fn new(mut evidence: Evidence) -> Self {
        let captures = std::mem::take(&mut evidence.captures);
        evidence.keep_nccls_own_words();
        let mut ledger = Self { evidence, ..Self::default() };
        for capture in captures {
            ledger.add(capture);
        }
        ledger
    }

    pub fn add(&mut self, mut capture: Capture) {
        super::logs::sieve_kernel_log(&mut capture);
        let report = read(&capture);
        self.add_read(capture, report);
    }

    /// Adds a capture whose readings are already known.
    pub fn add_read(&mut self, capture: Capture, mut report: Report) {
        if let (Some(origin), Ok((_, readings))) = (&capture.origin, &mut report) {
            readings.extend(origin.same_port.iter().flat_map(NicNames::readings));
        }
        let id = CaptureId(self.reports.len());
        let commands = self.by_command.entry(capture.device.clone()).or_default();
        commands.entry(capture.command.clone()).or_default().push(id);
        self.has_timeouts |= report == Err(Problem::TimedOut);
        self.reports.push(report);
        self.evidence.captures.push(Capture { id, ..capture });
    }

    pub fn note_contact(&mut self, contact: Contact) {
        self.evidence.contacts.retain(|earlier| earlier.device != contact.device);
        self.evidence.contacts.push(contact);
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn into_evidence(self) -> Evidence {
        self.evidence
    }

    pub fn question_mut(&mut self) -> &mut super::Question {
        &mut self.evidence.question
    }

    pub fn intake_mut(&mut self) -> &mut super::Intake {
        &mut self.evidence.intake
    }

    pub fn set_earlier_readings(&mut self, readings: Vec<super::EarlierReading>) {
        self.evidence.earlier_readings = readings;
    }

    pub fn set_last_readings(&mut self, readings: Vec<super::LastReading>) {
        self.evidence.last_readings = readings;
    }

    pub fn add_unsampled(&mut self, gaps: impl IntoIterator<Item = super::Gap>) {
        self.evidence.unsampled.extend(gaps);
    }

    pub fn set_load(&mut self, load: Option<super::LoadReport>) {
        self.evidence.load = load;
        self.evidence.keep_nccls_own_words();
    }

    pub fn set_traffic(&mut self, test: super::TrafficTest) {
        self.evidence.traffic = Some(test.into());
    }

    pub fn has_timeouts(&self) -> bool {
        self.has_timeouts
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.evidence
            .captures
            .iter()
            .zip(&self.reports)
            .map(|(capture, report)| Entry { capture, report })
    }

    pub fn entry(&self, id: CaptureId) -> Option<Entry<'_>> {
        Some(Entry { capture: self.evidence.captures.get(id.0)?, report: self.reports.get(id.0)? })
    }

    /// Every run of one command on one device in one stage, oldest first.
    pub fn runs(&self, device: &str, command: &str, stage: Stage) -> Vec<Entry<'_>> {
        let ids = self.by_command.get(device).and_then(|commands| commands.get(command));
        let runs = ids.into_iter().flatten().filter_map(|id| self.entry(*id));
        runs.filter(|entry| entry.capture.stage == stage).collect()
    }
}

pub fn read(capture: &Capture) -> Report {
    if let Some(problem) = Problem::of_ending(capture.ending) {
        return Err(problem);
    }
    if let Some(withheld) = capture.origin.as_ref().and_then(|origin| origin.withheld) {
        return Err(withheld.into());
    }
    if capture.origin.as_ref().is_some_and(|origin| origin.foreign) {
        return Err(Problem::NotUnderstood(ParseError::Unrecognised));
    }
    let hint = Some(capture.command.as_str()).filter(|command| !command.is_empty());
    let failed = capture.exit_status.is_some_and(|status| status != 0);
    match fabric_doctor_parsers::parse(&capture.stdout, hint) {
        Ok(parsed) if failed && parsed.readings.is_empty() => {
            Err(Problem::of_unread(capture, ParseError::Empty))
        }
        Ok(mut parsed) => {
            // A count that lost digits is still a lower bound. Any other figure is just wrong.
            parsed
                .readings
                .retain(|it| it.metric.kind() == Kind::Counter || !capture.may_have_cut(it));
            parsed.readings.shrink_to_fit();
            Ok((parsed.format, parsed.readings))
        }
        Err(error) => Err(Problem::of_unread(capture, error)),
    }
}
