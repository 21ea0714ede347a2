//! One catalogue read for one port: its command lines, and how far trying them has got.

use diagnose::topology::Device;
use evidence::{Entry, Ledger, Place, Problem, SafeName, Stage, UnsafeName};
use fabric_doctor_parsers::Metric;
use runbooks::{
    InSweep, Platform, Privilege, Read, Role, SUDO, Template, When, elevated, program_of,
};
use transport::adapter_held_by;

use super::PortNames;
use super::targets::{Depth, WantedPort};

/// What libibumad adds when the driver is missing, which no privilege mends.
const NO_UMAD_MODULE: &str = "is ib_umad module loaded";

pub(super) struct Need<'a> {
    pub read: &'a Read,
    pub device: &'a Device<'a>,
    pub platform: &'a Platform,
    pub port: &'a WantedPort<'a>,
    pub aim: Option<&'a ReadAddress>,
}

/// Where an in-band read goes, past the port that sends it, or what a read of the host asks about.
pub(super) struct ReadAddress {
    pub about: Place,
    /// The blanks that hold endpoints. They are printed from numbers or from checked names.
    pub numbers: Vec<(&'static str, String)>,
}

/// A whole catalogue command with its names filled in.
#[derive(Debug, Clone)]
pub(super) struct Command {
    pub line: String,
    pub about: Option<Place>,
}

pub(super) enum Progress<'a> {
    Met(Command),
    Next(Command),
    /// Every command was tried. This run says best why none worked.
    Failed(Entry<'a>),
    /// The tool hung earlier on this device, so the command is not sent.
    Spared(Command),
    Unsafe(UnsafeName),
    /// The read is for other ports, or needs a name that this port lacks.
    Inapplicable,
}

impl<'a> Need<'a> {
    pub fn progress(&self, stage: Stage, ledger: &'a Ledger) -> Progress<'a> {
        if !self.applies(ledger) {
            return Progress::Inapplicable;
        }
        if stage != Stage::After {
            return self.try_in_order(stage, ledger);
        }
        // The second snapshot repeats the very command that worked in the first.
        match self.try_in_order(Stage::Before, ledger) {
            Progress::Met(command) => self.try_one(command, stage, ledger),
            _ => Progress::Inapplicable,
        }
    }

    /// The first choice of command, whether or not it can be sent.
    pub fn first_command(&self) -> Option<String> {
        Some(self.fill(self.read.commands.first()?).ok()??.line)
    }

    fn applies(&self, ledger: &'a Ledger) -> bool {
        let fact = |metric| self.port.port.and_then(|port| port.facts.text(metric));
        let matches = |wanted: &Option<String>, metric| {
            wanted.as_deref().zip(fact(metric)).is_none_or(|(wanted, own)| wanted == own)
        };
        let was_read = |metric| {
            self.device.entries.iter().flat_map(|it| it.readings()).any(|it| it.metric == metric)
        };
        // A read that has yet to have its turn may still cover it.
        let is_covered = |id: &String| {
            self.platform.read.iter().filter(|read| read.id == *id).any(|read| {
                match (Need { read, ..*self }).progress(first_stage(read.stage), ledger) {
                    Progress::Met(_) => self.read.lacking.is_none_or(was_read),
                    progress => matches!(progress, Progress::Next(_)),
                }
            })
        };
        let mut causes = ledger.evidence().logs().flat_map(|logs| &logs.causes);
        let errors = &self.read.for_errors;
        self.is_within_depth(ledger)
            && (errors.is_empty() || causes.any(|cause| errors.contains(&cause.detail)))
            && !(self.read.physical && self.device.is_a_guest())
            && matches(&self.read.layer, Metric::LinkLayer)
            && matches(&self.read.driver, Metric::DeviceDriver)
            && (!self.read.resets_peaks || ledger.evidence().question.buffer_peaks)
            && !self.read.unless.as_ref().is_some_and(is_covered)
    }

    pub fn is_within_depth(&self, ledger: &Ledger) -> bool {
        let (read, is_a_sweep) = (self.read, ledger.evidence().is_read_in_brief());
        let is_wanted = match self.port.depth {
            _ if read.sweep != InSweep::No && is_a_sweep => true,
            Depth::Wide => false,
            Depth::Bystander => read.every_port,
            Depth::Full => read.sweep != InSweep::Only,
        };
        is_wanted && (!read.uplinks || self.port.is_uplink)
    }

    fn try_in_order(&self, stage: Stage, ledger: &'a Ledger) -> Progress<'a> {
        let mut outcome = Progress::Inapplicable;
        let mut unusable_programs: Vec<&str> = Vec::new();
        for template in &self.read.commands {
            let program = program_of(template.as_str());
            let command = match self.fill(template) {
                Ok(Some(command)) if !unusable_programs.contains(&program) => command,
                Ok(_) => continue,
                Err(unsafe_name) => {
                    outcome = Progress::Unsafe(unsafe_name);
                    continue;
                }
            };
            let failed = match self.try_with_privilege(command, stage, ledger) {
                Progress::Failed(entry) => entry,
                settled => return settled,
            };
            match failed.problem() {
                Some(Problem::TimedOut) => return Progress::Failed(failed),
                Some(Problem::ToolMissing | Problem::SudoRefused(_)) => {
                    unusable_programs.push(program);
                }
                _ => {}
            }
            // That a fallback is not installed explains less than why the first choice failed.
            let is_missing = |entry: Entry<'_>| entry.problem() == Some(&Problem::ToolMissing);
            let explains_more = match outcome {
                // A release lacks the first choice, and only sudo stands in the way of the second.
                Progress::Failed(first)
                    if matches!(first.problem(), Some(Problem::ToolError(_))) =>
                {
                    matches!(failed.problem(), Some(Problem::SudoRefused(_)))
                }
                Progress::Failed(first) => is_missing(first) && !is_missing(failed),
                _ => true,
            };
            if explains_more {
                outcome = Progress::Failed(failed);
            }
        }
        outcome
    }

    fn try_with_privilege(&self, plain: Command, stage: Stage, ledger: &'a Ledger) -> Progress<'a> {
        let elevated = Command { line: elevated(&plain.line), about: plain.about.clone() };
        let user = self.device.facts.value(Metric::HostUserId).map(ToString::to_string);
        let (first, second) = match self.read.privilege {
            Privilege::None => return self.try_one(plain, stage, ledger),
            Privilege::Root if user.as_deref() != Some("0") => (elevated, plain),
            Privilege::Root | Privilege::IfRefused => (plain, elevated),
        };
        // sudo has a PATH of its own, so a tool that it cannot find may still be on the login's.
        let other_way_may_work = |entry: Entry<'_>| match entry.problem() {
            Some(Problem::NotPermitted(_) | Problem::SudoRefused(_)) => true,
            Some(Problem::ToolMissing) => entry.capture.command.starts_with(SUDO),
            _ => cannot_open_umad(entry) && !entry.capture.stderr.contains(NO_UMAD_MODULE),
        };
        match self.try_one(first, stage, ledger) {
            Progress::Failed(entry) if other_way_may_work(entry) => {
                match self.try_one(second, stage, ledger) {
                    // journalctl says nothing at all to a login that may not read the journal.
                    Progress::Failed(again)
                        if matches!(
                            again.problem(),
                            Some(Problem::NotPermitted(_) | Problem::Silent)
                        ) && entry.problem() != Some(&Problem::ToolMissing) =>
                    {
                        Progress::Failed(entry)
                    }
                    progress => progress,
                }
            }
            progress => progress,
        }
    }

    fn try_one(&self, command: Command, stage: Stage, ledger: &'a Ledger) -> Progress<'a> {
        let runs = ledger.runs(&self.device.name, &command.line, stage);
        let Some(&last) = runs.last() else {
            return if self.tool_hangs(&command, ledger) {
                Progress::Spared(command)
            } else {
                Progress::Next(command)
            };
        };
        let reported_nothing = last.problem().is_none_or(|problem| {
            *problem == Problem::Silent && last.capture.exit_status == Some(0)
        });
        let passing = |text: &String| {
            last.capture.stderr.contains(text) || last.capture.stdout.contains(text)
        };
        if !last.readings().is_empty() || (self.read.may_be_empty && reported_nothing) {
            Progress::Met(command)
        } else if runs.len() == 1 && self.read.retry_on.as_ref().is_some_and(passing) {
            Progress::Next(command)
        } else {
            Progress::Failed(last)
        }
    }

    /// Two hangs in a row, so that a sick tool costs two deadlines and not one a port. A sweep
    /// allows one, and so does an adapter, where a firmware tool that hung is left running.
    fn tool_hangs(&self, command: &Command, ledger: &Ledger) -> bool {
        let program = program_of(&command.line);
        let is_hung = |entry: &Entry<'_>| entry.problem() == Some(&Problem::TimedOut);
        let is_its = |entry: &Entry<'_>| {
            entry.capture.device == self.device.name
                && program_of(&entry.capture.command) == program
        };
        let allowed = if ledger.evidence().is_read_in_brief() { 1 } else { 2 };
        let holds_its_adapter = |entry: Entry<'_>| {
            let held = adapter_held_by(&entry.capture.command);
            entry.capture.device == self.device.name
                && held.is_some_and(|held| adapter_held_by(&command.line) == Some(held))
        };
        ledger.has_timeouts()
            && (ledger.entries().rev().filter(is_its).take_while(is_hung).count() >= allowed
                || ledger.entries().filter(is_hung).any(holds_its_adapter))
    }

    /// None when a name is not known. Only here does a device's own word enter a command line.
    fn fill(&self, template: &Template) -> Result<Option<Command>, UnsafeName> {
        let mut names = Vec::new();
        let number = |blank: &str| {
            let mut numbers = self.aim?.numbers.iter();
            numbers.find(|(known, _)| *known == blank).map(|(_, number)| number.clone())
        };
        for blank in template.blanks().filter(|blank| number(blank).is_none()) {
            let Some(name) = self.name_for(blank) else { return Ok(None) };
            names.push((blank, SafeName::new(name)?));
        }
        let line = template.fill(|blank| {
            let name = names.iter().find(|(known, _)| *known == blank);
            name.map(|(_, name)| name.as_str().to_owned()).or_else(|| number(blank))
        });
        let about = names.first().map(|(blank, name)| {
            let whole_name = match *blank {
                "rdma" => self.port.port.and_then(|port| port.rdma.clone()),
                "counter_id" => Some(self.port.name.clone()),
                _ => None,
            };
            Place {
                device: self.device.name.clone(),
                port: whole_name.unwrap_or_else(|| name.as_str().to_owned()),
            }
        });
        Ok(Some(Command { line, about: self.aim.map(|aim| aim.about.clone()).or(about) }))
    }

    fn name_for(&self, blank: &str) -> Option<&str> {
        let is_a_switch = self.device.role == Role::Switch;
        let is_one_port = self.port.depth == Depth::Full
            || (self.port.depth == Depth::Bystander && self.read.every_port);
        if is_a_switch && !is_one_port {
            return None;
        }
        let port = self.port.port;
        let names = PortNames {
            port: Some(&self.port.name),
            netdev: port.and_then(|port| port.interface.as_deref()),
            pci: port.and_then(|port| port.pci.as_deref()),
            rdma: port.and_then(|port| port.rdma.as_deref()),
            counter_id: port.and_then(|port| port.facts.text(Metric::PortCounterId)),
        };
        names.name_for(blank, self.platform)
    }
}

/// Whether a read is sent in this stage.
pub(super) fn is_due(read: &Read, stage: Stage) -> bool {
    first_stage(read.stage) == stage || (read.stage == When::Twice && stage == Stage::After)
}

fn first_stage(when: When) -> Stage {
    match when {
        When::Map => Stage::Map,
        When::Twice => Stage::Before,
        When::Settings => Stage::Settings,
        When::During => Stage::During,
        When::Suspects => Stage::Suspects,
    }
}

/// The InfiniBand tools word a refusal so, without the word "permission".
pub(super) fn cannot_open_umad(entry: Entry<'_>) -> bool {
    entry.problem().is_some() && entry.capture.stderr.contains("can't open UMAD port")
}
