//! Reads all files side by side, settles their outputs together, and enters them in a ledger.

use std::path::PathBuf;

use anyhow::bail;

use super::input::{self, InputFile};
use super::label::Label;
use super::output::Output;
use super::reader::{self, Contents};
use super::remarks::Remarks;
use super::unnamed::{self, Defaults};
use super::{cut, failures, kept, nics, pairing, ties};
use crate::evidence::{CaptureId, Fate, Ledger, Lines, Passage, Place, Problem, Withheld};
use crate::parallel;
use crate::runbook::Runbooks;
use crate::units::Seconds;
use fabric_doctor_parsers::Timestamp;

/// An error message is a few lines. More than that may hold something else beside it.
const LONGEST_ERROR: usize = 6;
const MOST_PROBLEMS_QUOTED: usize = 5;
const ANOTHER_TOOLS: &str = "it stands inside an output, is no part of it, and may tell of trouble";
const OPEN_END: &str =
    "the text ends in a number that may have lost digits; if it is whole, add a newline";

#[derive(Debug, Default)]
pub(super) struct Gathered {
    pub outputs: Vec<Output>,
    /// The passages that are no capture.
    others: Vec<Passage>,
}

impl Gathered {
    pub fn from(inputs: &[PathBuf], command: Option<&str>) -> anyhow::Result<Self> {
        let files = input::list(inputs)?;
        let numbered: Vec<(usize, &InputFile)> = files.iter().enumerate().collect();
        let parts = parallel::map(&numbered, |&(number, file)| {
            let mut part = Self::default();
            part.read(number, file, command).map(|()| part)
        });
        let mut gathered = Self { outputs: Vec::with_capacity(files.len()), others: Vec::new() };
        for part in parts {
            let Self { outputs, others } = part?;
            gathered.outputs.extend(outputs);
            gathered.others.extend(others);
        }
        gathered.refuse_if_nothing_was_read()?;
        Ok(gathered)
    }

    fn read(
        &mut self,
        number: usize,
        file: &InputFile,
        command: Option<&str>,
    ) -> anyhow::Result<()> {
        match file.text() {
            Ok(text) => self.add(number, file, reader::read(text, command)),
            Err(error) if file.within.is_none() => return Err(error),
            // One stray archive in a folder does not stop the rest, but it stays unread.
            Err(error) => self.others.push(Passage {
                detail: error.root_cause().to_string(),
                ..passage(file.name(), Lines { first: 1, last: 1 }, Fate::Unread)
            }),
        }
        Ok(())
    }

    fn add(&mut self, number: usize, file: &InputFile, contents: Contents) {
        let (name, (mut label, slot)) = (file.name(), Label::of_path(file.telling_path()));
        // A ticket's number looks like a host's name, so a lone file names one only beside a port.
        label.host.take_if(|_| file.within.is_none() && label.port.is_none());
        let mut passed_over = contents.passed_over;
        for mut output in contents.outputs {
            passed_over.extend(kept::keep_what_was_read(&mut output));
            output.capture.file = Some(name.clone());
            output.label = output.label.or(&label);
            (output.side, output.sitting.0, output.timing.file) =
                (file.side, number + 1, number + 1);
            if file.within.is_some() {
                output.slot.clone_from(&slot);
            }
            self.outputs.push(output);
        }
        self.others.extend(passed_over.into_iter().map(|(fate, lines)| {
            let detail = if fate == Fate::Unread { ANOTHER_TOOLS } else { "" };
            Passage { detail: detail.to_owned(), ..passage(name.clone(), lines, fate) }
        }));
    }

    fn refuse_if_nothing_was_read(&self) -> anyhow::Result<()> {
        let tells_something = |output: &Output| {
            let lost_a_gpu = output.report.as_ref().is_err_and(|it| it.lost_gpu().is_some());
            fate_of(output).0 == Fate::Read || lost_a_gpu
        };
        if self.outputs.iter().any(tells_something) {
            return Ok(());
        }
        // No record is made, so the tool's own words can be shown.
        let outputs = self.outputs.iter().map(|output| {
            let problem = output.report.as_ref().err().map(Problem::to_string);
            format!("{}: {}", output.place(), problem.unwrap_or_else(|| fate_of(output).1))
        });
        let others = self.others.iter().map(|passage| {
            let detail =
                if passage.detail.is_empty() { "no tool's report" } else { &passage.detail };
            format!("{}: {detail}", passage.place())
        });
        let problems: Vec<String> = outputs.chain(others).take(MOST_PROBLEMS_QUOTED).collect();
        if problems.is_empty() {
            bail!("the input holds no output; paste what the commands printed, with their prompts");
        }
        bail!(
            "none of the input was understood, so nothing is judged\n{}\nPaste each output whole, under its command, or name the command with --command.",
            problems.join("\n")
        )
    }

    /// Gives every output its device, port, stage and time.
    pub fn settle(
        &mut self,
        defaults: &Defaults<'_>,
        stated: Option<Seconds>,
        runbooks: &Runbooks,
        remarks: &mut Remarks<'_>,
    ) {
        let outputs = &mut self.outputs[..];
        unnamed::name_devices(outputs, defaults, runbooks);
        ties::name_by_counter_id(outputs);
        unnamed::name_ports(outputs, stated.is_some(), runbooks, remarks);
        let aliases = nics::join(outputs, runbooks, remarks);
        ties::join_by_lid(outputs);
        failures::mark_blind_spots(outputs, &aliases);
        pairing::pair(outputs, &aliases, stated, remarks);
        pairing::set_aside_single_reads(outputs, runbooks);
        parallel::for_each(outputs, |output| {
            let device = output.device().to_owned();
            let is_needed = output.readings().iter().any(|reading| reading.port.is_none());
            let port = output.label.port.clone().filter(|_| is_needed);
            output.capture.about = port.map(|port| Place { device: device.clone(), port });
            output.capture.device = device;
            output.capture.started_at = output.timing.moment().and_then(Timestamp::utc);
        });
    }

    pub fn enter(self, ledger: &mut Ledger) {
        let mut passages = self.others;
        for mut output in self.outputs {
            let file = output.capture.file.clone().unwrap_or_default();
            if cut::leaves_a_doubt(&output) {
                let lines = Lines { first: output.lines().last, ..output.lines() };
                let open = Passage {
                    detail: OPEN_END.to_owned(),
                    ..passage(file.clone(), lines, Fate::Unread)
                };
                passages.extend(Some(open).filter(|it| !ledger.intake_mut().passages.contains(it)));
            }
            if !output.is_old {
                let (fate, detail) = fate_of(&output);
                if fate == Fate::Unread && output.report.is_ok() {
                    output.report = Err(Withheld::NotUnderstood.into());
                }
                let capture = Some(CaptureId(ledger.evidence().captures.len()));
                passages.push(Passage { detail, capture, ..passage(file, output.lines(), fate) });
            }
            let report = kept::withhold(&mut output.capture, output.report);
            ledger.add_read(output.capture, report);
        }
        let mut order = foldhash::HashMap::default();
        for passage in passages.iter().filter(|passage| passage.capture.is_some()) {
            let next = order.len();
            order.entry(passage.file.clone()).or_insert(next);
        }
        passages.sort_by_cached_key(|passage| {
            (order.get(&passage.file).copied(), passage.lines.first, passage.capture.is_none())
        });
        ledger.intake_mut().passages.extend(passages);
    }
}

fn passage(file: String, lines: Lines, fate: Fate) -> Passage {
    Passage { file, lines, fate, detail: String::new(), capture: None }
}

pub(super) fn fate_of(output: &Output) -> (Fate, String) {
    // A table of neighbours or a log may be rightly empty. A port's report is never.
    let is_a_ports =
        |format: &str| ["ethtool", "mlxlink", "sysfs"].iter().any(|tool| format.starts_with(tool));
    match &output.report {
        Ok((format, readings)) if readings.is_empty() && is_a_ports(format) => (
            Fate::Unread,
            format!("it looks like {format} output, but holds nothing that this release knows"),
        ),
        Ok((format, _)) => (Fate::Read, (*format).to_owned()),
        Err(problem @ Problem::NotUnderstood(_)) => (Fate::Unread, kept::unquoted(problem)),
        Err(problem) => {
            let is_short = output.capture.stdout.lines().count() <= LONGEST_ERROR;
            let is_harmless = is_short && !output.is_a_blind_spot;
            (if is_harmless { Fate::Failed } else { Fate::Unread }, kept::unquoted(problem))
        }
    }
}
