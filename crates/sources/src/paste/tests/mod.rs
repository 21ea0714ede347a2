//! Pastes of the kinds that tickets hold, from text to verdict.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod bystanders;
mod clocks;
mod mangled;
mod marked;
mod readings;
mod series;
mod transcripts;

use std::path::PathBuf;

use basics::Seconds;
use diagnose::Assessment;
use evidence::{Evidence, Inventory, LineStatus, Question, RemarkKind};
use fabric_doctor_parsers::Metric;
use runbooks::Runbooks;

use crate::judge::assess;

struct Case {
    evidence: Evidence,
    assessment: Assessment,
}

/// A path with a `/` is a file in the folder that its first part names.
fn try_files(files: &[(&str, &[u8])], question: Question) -> anyhow::Result<Case> {
    let folder = tempfile::tempdir()?;
    let mut inputs: Vec<PathBuf> = Vec::new();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())?;
        std::fs::write(path, content)?;
        inputs.push(folder.path().join(name.split('/').next().unwrap()));
    }
    inputs.dedup();
    let ledger = super::ledger_of(
        crate::saved::read(&inputs, None, &|_, _| {})?.pasted,
        question,
        Inventory::default(),
        Runbooks::built_in(),
    )?;
    let assessment = assess(&ledger, Runbooks::built_in());
    Ok(Case { evidence: ledger.into_evidence(), assessment })
}

fn files(files: &[(&str, &str)], interval: Option<f64>) -> Case {
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
    try_files(&files, Question { window: interval.map(Seconds), ..Question::default() }).unwrap()
}

fn paste(text: &str) -> Case {
    files(&[("ticket.txt", text)], None)
}

/// `ethtool -S`, cut down to one error counter and the bytes.
fn stats(errors: u64, bytes: u64) -> String {
    format!("NIC statistics:\n     rx_crc_errors_phy: {errors}\n     rx_bytes_phy: {bytes}\n")
}

fn mlxlink(errors: u64, minutes: f64) -> String {
    format!(
        "\nOperational Info\n----------------\nState                           : Active\n\
         Speed                           : 400G\nWidth                           : 4x\n\n\
         Physical Counters and BER Info\n------------------------------\n\
         Time Since Last Clear [Min]     : {minutes:.1}\nEffective Physical Errors       : {errors}\n\
         Link Down Counter               : 0\n\n"
    )
}

impl Case {
    /// `device port before->after`, and the interval with its clock, for each port.
    fn counted(&self, metric: Metric) -> Vec<String> {
        let rows = self.assessment.counters.iter().filter(|row| row.counter.metric == metric);
        rows.map(|row| {
            let [before, after] = [row.counter.before, row.counter.after]
                .map(|total| total.map(|total| total.0.to_string()).unwrap_or_default());
            let timed = row.counter.interval.map(|it| format!(" {} {:?}", it.length.0, it.clock));
            format!("{} {before}->{after}{}", row.place, timed.unwrap_or_default())
        })
        .collect()
    }

    fn crc(&self) -> Vec<String> {
        self.counted(Metric::RxCrcErrors)
    }

    fn remarks(&self) -> Vec<RemarkKind> {
        self.evidence.intake.remarks.iter().map(|remark| remark.kind).collect()
    }

    fn lines(&self, fate: LineStatus) -> Vec<String> {
        let passages = self.evidence.intake.passages.iter().filter(|passage| passage.fate == fate);
        passages.map(|passage| passage.lines.to_string()).collect()
    }

    fn signature(&self) -> String {
        self.assessment.verdict.signature.to_string()
    }
}
