//! Records the demo's captures from the lab again: `make demo-captures`.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use basics::Seconds;
use evidence::{Inventory, Question};
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::{Incident, LabFleet, question_for};
use flate2::Compression;
use flate2::write::GzEncoder;
use record::Stored;

/// Each scenario, what its operator reports, and the change that mends it.
const DEMOS: [(&str, Option<&str>, Option<&str>); 10] = [
    (
        "dirty-lane",
        Some("all-reduce bus bandwidth fell from 372 to 240 GB/s overnight"),
        Some("cleaned both connectors"),
    ),
    (
        "switch-end-errors",
        Some("the job logs retry timeouts on rank 139"),
        Some("reseated and cleaned the module at leaf03 swp17"),
    ),
    (
        "incast",
        Some("steps take twice as long while another job checkpoints"),
        Some("staggered the other job's checkpoint writes"),
    ),
    (
        "half-speed",
        Some("all-reduce runs at half its usual bandwidth"),
        Some("set swp17 back to 400G"),
    ),
    (
        "narrow-pcie",
        Some("rank 139 is slow since the host came back from repair"),
        Some("reseated the card"),
    ),
    ("hot-gpu", Some("steps take 40% longer since this morning"), Some("replaced a failed fan")),
    ("slow-rank", Some("rank 139 takes twice as long as the others in each step"), None),
    ("old-totals", None, None),
    ("cleared-counters", None, None),
    ("idle", None, None),
];

fn main() -> anyhow::Result<()> {
    for (name, symptom, change) in DEMOS {
        let scenario = Scenario::named(name)?;
        let mut question = Question { window: Some(Seconds(60.0)), ..question_for(&scenario) };
        question.symptom.text = symptom.map(str::to_owned);
        let fleet = LabFleet::new(&scenario)?;
        let mut incident = Incident::open(fleet, question.clone(), Inventory::default())?;
        incident.fleet.mend();
        let retest = change.map(|_| incident.read_again(None)).transpose()?;
        let retest_captures = retest.map(|round| round.evidence.captures).unwrap_or_default();
        let diagnosis = incident.record.latest_diagnosis().context("no diagnosis")?;
        let captures = &diagnosis.evidence.captures;
        let recording = serde_json::json!({
            "question": question.to_wire(), "captures": captures.to_wire(),
            "change": change, "retest_captures": retest_captures.to_wire(),
        });
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/demo/{name}.json.gz"));
        let mut packed = GzEncoder::new(File::create(&path)?, Compression::best());
        serde_json::to_writer(&mut packed, &recording)?;
        packed.finish()?;
    }
    Ok(())
}
