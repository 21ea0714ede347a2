//! `--load` and `--benchmark`: the operator's own traffic, and the symptom as a figure.

use basics::Seconds;
use evidence::{Capture, Stage};
use record::{Benchmark, Figure};
use sources::saved_text;

use super::prelude::*;
use super::{Ui, options};

#[derive(Args)]
#[command(next_help_heading = "Load")]
pub(super) struct LoadOptions {
    /// Run this shell command on this machine between the two readings, and wait for it to end
    #[arg(long, value_name = "COMMAND", value_parser = options::words)]
    load: Option<String>,
    /// Saved output of nccl-tests or perftest, as the figure of the symptom
    #[arg(long, value_name = "FILE")]
    benchmark: Option<PathBuf>,
}

impl LoadOptions {
    pub fn command(&self) -> Option<&str> {
        self.load.as_deref()
    }

    pub fn is_given(&self) -> bool {
        self.load.is_some() || self.benchmark.is_some()
    }

    pub fn saved_benchmark(&self) -> Result<Option<Benchmark>> {
        let Some(path) = &self.benchmark else { return Ok(None) };
        let text = saved_text::read(path).map_err(Error::in_usage)?;
        let file = path.display().to_string();
        let benchmark = Benchmark::of(Capture {
            file: Some(file),
            ..Capture::pasted("localhost", "", Stage::Settings, text)
        });
        if benchmark.figure.is_none() {
            let path = path.display();
            return Err(Error::usage(format!("{path} holds no bandwidth"))
                .hint("give --benchmark the whole output of an nccl-tests or perftest run"));
        }
        Ok(Some(benchmark))
    }
}

pub(super) fn warn_about(capture: &Capture, window: Duration) {
    if capture.exit_status != Some(0) {
        let how = capture
            .exit_status
            .map_or_else(|| "was stopped".to_owned(), |status| format!("exited {status}"));
        let said = capture.stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        Ui::warn(format!("the load {how}, so it gives no figure. {said}").trim_end());
    } else if Figure::in_capture(capture).is_none() {
        Ui::warn("the load printed no nccl-tests or perftest result, so it gives no figure");
    }
    let took = capture
        .started_at
        .zip(capture.finished_at)
        .and_then(|(start, end)| (end - start).to_std().ok());
    if let Some(took) = took.filter(|took| *took < window / 2) {
        let [took, window] = [took, window].map(Seconds::from);
        Ui::warn(&format!(
            "the load ran for {took} of the {window} window; lengthen it, or shorten --window"
        ));
    }
}
