//! `request`: the commands to send to the team that owns the switch.

use anyhow::Context;
use basics::Seconds;
use sources::investigation::{DEFAULT_WINDOW, requests};

use super::analyze::SwitchOptions;
use super::options::{OverlayOption, RecordArgument};
use super::prelude::*;
use super::{Ui, commands};

/// List the read-only commands to ask the switch's owner for
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fabric-doctor request 20261225-gpu017-7f3a\n  fabric-doctor analyze reply.txt --into 20261225-gpu017-7f3a"
)]
pub(super) struct RequestArgs {
    #[command(flatten)]
    record: RecordArgument,
    /// The switch's OS: cumulus, sonic, junos, eos or nxos [default: told from the port's name]
    #[arg(long)]
    os: Option<String>,
    #[command(flatten)]
    switch: SwitchOptions,
    #[command(flatten)]
    overlay: OverlayOption,
    #[command(flatten)]
    output: OutputOptions,
}

impl RequestArgs {
    pub fn run(&self) -> Result<Exit> {
        let runbooks = self.overlay.load()?;
        let record = self.record.find(&self.output)?.read()?;
        let round = record.latest_diagnosis().context("the record holds no diagnosis")?;
        let requests =
            requests(&round.assessment, self.switch.place(), self.os.as_deref(), &runbooks)
                .map_err(Error::in_usage)?;
        // People type these, and switches refresh their counters slowly.
        let window = Seconds::from(DEFAULT_WINDOW);
        let why = report::reason_to_ask(&record);
        let json = serde_json::json!({ "record": record.id, "why": why, "window_s": window.0, "requests": requests });
        let ui = Ui::new(&self.output, true);
        ui.result(&json, |screen| report::request(screen, &requests, &window.to_string(), &why))?;
        ui.narrate(|screen| {
            let command = commands::to_add(
                "reply.txt",
                &self.record.record,
                self.record.records.store.as_deref(),
            );
            screen.paragraph("");
            screen.paragraph(&format!("When they answer: {}", command.join(" ")));
        });
        Ok(Exit::Done)
    }
}
