//! `demo`: the five steps on captures recorded from the lab, through the real parsers and rules.

use std::io::Read;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser};
use evidence::{Evidence, Inventory, Ledger};
use record::{Stored, wire};
use serde::Deserialize;
use sources::collect::Replay;
use sources::investigation::Investigation;

use super::prelude::*;
use super::retester::Retester;
use super::round::{self, Destination, RecordWriter};
use super::{Ui, dialogue};

macro_rules! recordings {
    ($($name:literal: $about:literal),*) => {
        [$(($name, $about, include_bytes!(concat!("../../fixtures/demo/", $name, ".json.gz")))),*]
    };
}

/// `make demo-captures` records these again.
const SCENARIOS: [(&str, &str, &[u8]); 13] = recordings![
    "dirty-lane": "A dirty connector dims one lane",
    "switch-end-errors": "Only the switch counts the errors",
    "incast": "Four senders fill one port",
    "half-speed": "A switch port was left at 200G",
    "narrow-pcie": "A NIC at PCIe x8 looks like congestion",
    "hot-gpu": "A failed fan slows a GPU",
    "slow-rank": "A rank is slow, and its links are clean",
    "old-totals": "A healthy host has months-old errors",
    "cleared-counters": "Someone clears the counters in the window",
    "idle": "A drained host carries no traffic",
    "hang": "A job hangs, and its logs lead to a dead link",
    "past-fault": "Errors that were over by the morning, from Prometheus",
    "qualification": "Three repaired nodes, one of them still unfit"
];

/// Walk through the five steps on simulated captures. No device is needed
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor demo incast")]
pub(super) struct DemoArgs {
    /// The incident to play
    #[arg(default_value = SCENARIOS[0].0, value_parser = PossibleValuesParser::new(SCENARIOS.map(|(name, about, _)| PossibleValue::new(name).help(about))))]
    scenario: String,
    /// Do not pause before the retest
    #[arg(long)]
    non_interactive: bool,
    /// Also keep the record in this folder
    #[arg(long, value_name = "DIR")]
    store: Option<std::path::PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Recording {
    Replayed(Box<Session>),
    /// What another command gathered, for the rules to judge.
    Gathered {
        command: String,
        evidence: Box<wire::Evidence>,
    },
}

#[derive(Deserialize)]
struct Session {
    question: wire::Question,
    captures: Vec<wire::Capture>,
    /// What was done before `retest_captures`, where there was a fault to mend.
    change: Option<String>,
    retest_captures: Vec<wire::Capture>,
}

impl DemoArgs {
    pub fn run(&self) -> Result<Exit> {
        let mut ui = Ui::new(&self.output, self.non_interactive);
        ui.narrates = true;
        ui.narrate(|screen| {
            screen.paragraph(&format!(
                "Demo \"{}\". The captures are simulated; the parsers and rules are the real ones.",
                self.scenario
            ))
        });
        match self.recording()? {
            Recording::Replayed(session) => self.replay(*session, &ui)?,
            Recording::Gathered { command, evidence } => {
                self.judge(&command, Stored::from_wire(*evidence), &ui)?
            }
        }
        ui.narrate(|screen| {
            screen.paragraph("");
            if self.store.is_none() {
                screen.paragraph("The record was not kept. To show or export it, add --store DIR");
            }
            screen.paragraph("The other incidents: fabric-doctor demo --help");
        });
        Ok(Exit::Done)
    }

    fn judge(&self, command: &str, evidence: Evidence, ui: &Ui<'_>) -> Result<()> {
        let runbooks = Runbooks::built_in();
        ui.narrate(|screen| {
            screen.paragraph("");
            screen.labelled("As if by", command);
            if evidence.question.symptom.logs.is_some() {
                report::job(screen, &evidence.question);
            }
            screen.paragraph("");
        });
        let ledger = Ledger::new(Evidence { limits: runbooks.limits.clone(), ..evidence });
        let mut writer = RecordWriter::diagnosis(Destination::Memory(None));
        let mut record = writer.save(writer.judged(&ledger, runbooks).completed(None))?;
        self.keep(&mut record)?;
        ui.record(&record, |screen| verdict(screen, &record))
    }

    fn keep(&self, record: &mut Record) -> Result<()> {
        if let Some(folder) = &self.store {
            record::store::Store::at(Some(folder.clone()))?.create(record)?;
        }
        Ok(())
    }

    fn replay(&self, recording: Session, ui: &Ui<'_>) -> Result<()> {
        let (question, runbooks) = (Question::from_wire(recording.question), Runbooks::built_in());
        ui.step(1, "Correlate");
        ui.narrate(|screen| report::symptom(screen, &question.symptom));

        let mut fleet = Replay::new(Stored::from_wire(recording.captures));
        let mut investigation =
            Investigation::new(question, Inventory::default(), runbooks, &mut fleet);
        let mut writer = RecordWriter::diagnosis(Destination::Memory(None));
        ui.step(2, "Map");
        round::map(&mut investigation, &mut writer, ui, false)?;
        ui.step(3, "Capture twice");
        let assessment = round::capture_twice(&mut investigation, &mut writer, ui, &[])?;
        ui.step(4, "Isolate");
        let mut record = writer.finish(investigation, &assessment, None)?;
        let on_screen = ui.prints_text();
        if on_screen {
            ui.record(&record, |screen| verdict(screen, &record))?;
        }

        ui.step(5, "Retest");
        let mut comparison = None;
        match recording.change {
            None => ui.narrate(|screen| {
                screen.paragraph("No change was made, so there is nothing to retest.")
            }),
            Some(change)
                if !ui.may_prompt
                    || dialogue::confirm(&format!("Retest after \"{change}\"?"), true)? =>
            {
                let mut fleet = Replay::new(Stored::from_wire(recording.retest_captures));
                let mut retester = Retester {
                    fleet: &mut fleet,
                    runbooks,
                    ui,
                    deadline: None,
                    window: None,
                    inventory: None,
                };
                let retested = retester.retest(
                    &record,
                    Destination::Memory(Some(Box::new(record.clone()))),
                    &change,
                )?;
                (record, comparison) = (retested.0, Some(retested.1));
            }
            Some(_) => {}
        }
        self.keep(&mut record)?;
        ui.record(&record, |screen| {
            if !on_screen {
                verdict(screen, &record);
                screen.paragraph("");
            }
            if let Some(comparison) = &comparison {
                report::retest(screen, &record, comparison, None);
            }
        })
    }

    fn recording(&self) -> Result<Recording> {
        let (.., packed) = SCENARIOS
            .iter()
            .find(|(name, ..)| *name == self.scenario)
            .context("no such scenario")?;
        let mut text = String::new();
        flate2::read::GzDecoder::new(*packed).read_to_string(&mut text)?;
        Ok(serde_json::from_str(&text)?)
    }
}

fn verdict(screen: &mut report::Screen, record: &Record) {
    report::verdict(screen, record, report::Then::Record, &report::Commands::default());
}
