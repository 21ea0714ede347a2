//! Reads all files side by side, settles their outputs together, and enters them in a ledger.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::bail;
use basics::{Seconds, hinted};
use evidence::{CaptureId, Ledger, LineStatus, Lines, Passage, Place, Problem, Withheld};
use fabric_doctor_parsers::Timestamp;
use rayon::prelude::*;
use runbooks::Runbooks;

use super::label::Label;
use super::output::PastedOutput;
use super::reader::{self, Contents};
use super::remarks::Remarks;
use super::unnamed::{self, Defaults};
use super::{cut, failures, kept, nics, pairing, ties};

/// An error message is a few lines. More than that may hold something else beside it.
const LONGEST_ERROR: usize = 6;
const MOST_PROBLEMS_QUOTED: usize = 5;
const ANOTHER_TOOLS: &str = "it stands inside an output, is no part of it, and may tell of trouble";
const OPEN_END: &str =
    "the text ends in a number that may have lost digits; if it is whole, add a newline";

#[derive(Debug, Default)]
pub(super) struct Gathered {
    pub outputs: Vec<PastedOutput>,
    /// The passages that are no capture.
    others: Vec<Passage>,
}

/// One file of an input.
#[derive(Debug, Default)]
pub struct PastedFile {
    pub path: PathBuf,
    /// Its input's position among the inputs, which are in the order of time.
    pub side: usize,
    /// Its path below the folder that was given.
    pub within: Option<PathBuf>,
    /// It was read as a job's log too. A long one has no `text`.
    pub is_a_log: bool,
    pub text: Option<Result<String, String>>,
}

impl PastedFile {
    pub fn name(&self) -> String {
        if self.path == Path::new("-") {
            "stdin".to_owned()
        } else {
            self.path.display().to_string()
        }
    }
}

/// What each file of pasted text holds.
#[derive(Debug, Default)]
pub struct Pasted(Vec<(PastedFile, Gathered)>);

impl Pasted {
    pub fn read(files: Vec<PastedFile>, command: Option<&str>) -> Self {
        let mut files: Vec<_> = (1..).zip(files).map(|it| (it, Gathered::default())).collect();
        files.par_iter_mut().for_each(|((number, file), own)| own.read(*number, file, command));
        Self(files.into_iter().map(|((_, file), own)| (file, own)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the files that tell nothing, and names them.
    pub fn take_useless(&mut self) -> Vec<String> {
        let useless =
            self.0.extract_if(.., |(file, own)| !file.is_a_log && !own.tells_of_a_device());
        useless.map(|(file, _)| file.name()).collect()
    }

    /// A job's log holds its own prints and tracebacks, which are no tool's output that went unread.
    pub fn pass_over_the_jobs_own_lines(&mut self) {
        for (file, own) in self.0.iter_mut().filter(|(file, _)| file.is_a_log) {
            if !own.tells_of_a_device() && own.outputs.iter().all(|it| it.typed.is_empty()) {
                (file.text, *own) = (None, Gathered::default());
                own.read(0, file, None);
            }
        }
    }

    pub fn keep_only_devices(&mut self) {
        self.0.retain(|(_, own)| own.tells_of_a_device());
    }

    /// It is an error if nothing at all was read.
    pub(super) fn joined(self) -> anyhow::Result<Gathered> {
        let has_a_log = self.0.iter().any(|(file, _)| file.is_a_log);
        // An input that is only a log is neither the earlier reading nor the later.
        let readings =
            self.0.iter().filter(|(file, own)| !file.is_a_log || own.tells_of_a_device());
        let sides: BTreeSet<usize> = readings.map(|(file, _)| file.side).collect();
        let mut all = Gathered::default();
        for (file, Gathered { outputs, others }) in self.0 {
            let side = sides.range(..file.side).count();
            all.outputs.extend(outputs.into_iter().map(|output| PastedOutput { side, ..output }));
            all.others.extend(others);
        }
        if has_a_log || all.outputs.iter().any(tells_something) {
            return Ok(all);
        }
        let problems = all.problems().map(|(place, why)| format!("{place}: {why}"));
        let problems: Vec<String> = problems.take(MOST_PROBLEMS_QUOTED).collect();
        if problems.is_empty() {
            bail!(hinted(
                "the input holds no output",
                "paste what the commands printed, with their prompts"
            ));
        }
        bail!(
            "none of the input was understood, so nothing is judged\n{}\nPaste each output whole, under its command, or name the command with --command.",
            problems.join("\n")
        )
    }
}

fn tells_something(output: &PastedOutput) -> bool {
    fate_of(output).0 == LineStatus::Read
        || output.report.as_ref().is_err_and(|it| it.lost_gpu().is_some())
}

impl Gathered {
    fn read(&mut self, number: usize, file: &mut PastedFile, command: Option<&str>) {
        let name = file.name();
        let whole =
            |fate, detail| Passage { detail, ..passage(name, Lines { first: 1, last: 1 }, fate) };
        match &mut file.text {
            None => self.others.push(whole(LineStatus::Read, "a job's output, whole".to_owned())),
            Some(Err(problem)) => self.others.push(whole(LineStatus::Unread, problem.clone())),
            Some(Ok(text)) => {
                let contents = reader::read(std::mem::take(text), command);
                self.add(number, file, contents);
            }
        }
    }

    fn add(&mut self, number: usize, file: &PastedFile, contents: Contents) {
        let own_name = file.path.file_name().map_or(&*file.path, Path::new);
        let (mut label, slot) = Label::of_path(file.within.as_deref().unwrap_or(own_name));
        // A ticket's number looks like a host's name, so a lone file names one only beside a port.
        label.host.take_if(|_| file.within.is_none() && label.port.is_none());
        let (name, mut passed_over) = (file.name(), contents.passed_over);
        for mut output in contents.outputs {
            passed_over.extend(kept::keep_what_was_read(&mut output));
            output.capture.file = Some(name.clone());
            output.label = output.label.or(&label);
            (output.sitting.0, output.timing.file) = (number, number);
            if file.within.is_some() {
                output.slot.clone_from(&slot);
            }
            self.outputs.push(output);
        }
        self.others.extend(passed_over.into_iter().map(|(fate, lines)| {
            let detail = if fate == LineStatus::Unread { ANOTHER_TOOLS } else { "" };
            Passage { detail: detail.to_owned(), ..passage(name.clone(), lines, fate) }
        }));
    }

    fn tells_of_a_device(&self) -> bool {
        self.outputs
            .iter()
            .any(|output| tells_something(output) && !output.format().starts_with("nccl"))
    }

    /// Where, and why. No record is made of these, so the tools' own words can be shown.
    fn problems(&self) -> impl Iterator<Item = (String, String)> {
        let outputs = self.outputs.iter().map(|output| {
            let problem = output.report.as_ref().err().map(Problem::to_string);
            (output.place(), problem.unwrap_or_else(|| fate_of(output).1))
        });
        outputs.chain(self.others.iter().map(|it| {
            (
                it.place(),
                if it.detail.is_empty() { "no tool's report" } else { &it.detail }.to_owned(),
            )
        }))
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
        outputs.par_iter_mut().for_each(|output| {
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
                    ..passage(file.clone(), lines, LineStatus::Unread)
                };
                passages.extend(Some(open).filter(|it| !ledger.intake_mut().passages.contains(it)));
            }
            if !output.is_old {
                let (fate, detail) = fate_of(&output);
                if fate == LineStatus::Unread && output.report.is_ok() {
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

fn passage(file: String, lines: Lines, fate: LineStatus) -> Passage {
    Passage { file, lines, fate, detail: String::new(), capture: None }
}

pub(super) fn fate_of(output: &PastedOutput) -> (LineStatus, String) {
    // A table of neighbours or a log may be rightly empty. A port's report is never.
    let is_a_ports =
        |format: &str| ["ethtool", "mlxlink", "sysfs"].iter().any(|tool| format.starts_with(tool));
    match &output.report {
        Ok((format, readings)) if readings.is_empty() && is_a_ports(format) => (
            LineStatus::Unread,
            format!("it looks like {format} output, but holds nothing that this release knows"),
        ),
        Ok((format, _)) => (LineStatus::Read, (*format).to_owned()),
        Err(problem @ Problem::NotUnderstood(_)) => (LineStatus::Unread, kept::unquoted(problem)),
        Err(problem) => {
            let is_short = output.capture.stdout.lines().count() <= LONGEST_ERROR;
            let is_harmless = is_short && !output.is_a_blind_spot;
            (
                if is_harmless { LineStatus::Failed } else { LineStatus::Unread },
                kept::unquoted(problem),
            )
        }
    }
}
