//! Records the demo's captures from the lab again: `make demo-captures`.

use std::fmt::Write;
use std::fs::File;
use std::path::Path;

use anyhow::Context;
use basics::Seconds;
use chrono::{DateTime, TimeDelta, Utc};
use evidence::{Evidence, Inventory, Monitoring, Past, Question};
use fabric_doctor_lab::prometheus::{Daemon, Scrapes};
use fabric_doctor_lab::scenario::{Down, JobLog};
use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_scoreboard::{
    Incident, LabFleet, fleet_scenario, idle_fleet, qualification_of, question_for,
    sweep_question_for, sweep_through,
};
use flate2::Compression;
use flate2::write::GzEncoder;
use record::Stored;
use runbooks::Runbooks;
use sources::history::{History, Server};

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
        save(name, &recording)?;
    }
    let gathered = [
        ("hang", "sweep --from slurm-4512.out", hang()?),
        (
            "past-fault",
            "investigate --host gpu003 --prometheus http://prom:9090 --since 09:05 --until 09:25",
            past_fault()?,
        ),
        ("qualification", "qualify --hosts 'gpu[001-003]' --traffic", qualification()?),
    ];
    for (name, command, evidence) in gathered {
        let command = format!("fabric-doctor {command}");
        save(name, &serde_json::json!({"command": command, "evidence": evidence.to_wire()}))?;
    }
    Ok(())
}

fn save(name: &str, recording: &serde_json::Value) -> anyhow::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/demo/{name}.json.gz"));
    let mut packed = GzEncoder::new(File::create(path)?, Compression::best());
    serde_json::to_writer(&mut packed, recording)?;
    Ok(packed.finish().map(drop)?)
}

fn swept(scenario: &Scenario, question: Question) -> anyhow::Result<Evidence> {
    let mut fleet = LabFleet::new(scenario)?;
    Ok(sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet)?.0)
}

/// Every rank times out in the same all-reduce, so the log alone blames none.
fn hang() -> anyhow::Result<Evidence> {
    let mut scenario = fleet_scenario(4, 2, 16, 1);
    let mut log = World::new(scenario.clone())?.job_log(JobLog::Nccl)?;
    for rank in 0..8 {
        writeln!(
            log,
            "[rank{rank}]:[E1231 09:46:18.093891260 ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught \
             collective operation timeout: WorkNCCL(SeqNum=8812, OpType=ALLREDUCE, NumelIn=67108864, \
             NumelOut=67108864, Timeout(ms)=600000) ran for 600041 milliseconds before timing out."
        )?;
    }
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("slurm-4512.out"), log)?;
    let read = sources::saved::read_beside_a_live_round(&[folder.path().to_owned()], &|_, _| {})?;
    let logs = read.logs.context("the log was not read")?;
    let mut question = sweep_question_for(&scenario);
    question.symptom.figure.clone_from(&logs.symptom);
    question.symptom.text = logs.symptom.as_ref().map(ToString::to_string);
    question.symptom.logs = Some(logs);
    scenario.hosts.iter_mut().flat_map(|host| &mut host.nics).for_each(|nic| nic.load = 0.0);
    scenario.hosts[2].nics[1].down = Some(Down::Unplugged);
    swept(&scenario, question)
}

/// Five bad minutes in half an hour, through a real Prometheus.
fn past_fault() -> anyhow::Result<Evidence> {
    let nine: DateTime<Utc> = "2026-03-03T09:00:00Z".parse()?;
    let mut healthy = fleet_scenario(4, 2, 16, 1);
    for nic in healthy.hosts.iter_mut().flat_map(|host| &mut host.nics) {
        nic.history = fabric_doctor_lab::scenario::History::default();
    }
    let (mut faulty, mut scrapes) = (healthy.clone(), Scrapes::new(nine.timestamp(), 30));
    faulty.hosts[2].nics[1].to_host.loss_db = vec![0.0, 0.0, 6.0, 0.0];
    scrapes.run(&healthy, 21)?.run(&faulty, 10)?.run(&healthy, 30)?;
    let daemon = Daemon::prometheus(|out| scrapes.write(str::to_owned, out), "", &[])?;
    let server = Server::new(&daemon.url(), &Monitoring::default(), None)?;
    let [from, to] = [5, 25].map(|minutes| nine + TimeDelta::minutes(minutes));
    let past = Past { from, to, job_failed_at: None };
    let host = Some("gpu003".to_owned());
    let question = Question { host, past: Some(past), ..Question::default() };
    let history = History::open(&server, past, Inventory::default(), Runbooks::built_in())?;
    Ok(history.investigate(question)?.into_evidence())
}

fn qualification() -> anyhow::Result<Evidence> {
    let mut scenario = idle_fleet(3, 2, 16, 1);
    scenario.hosts[1].nics[1].to_host.loss_db = vec![0.0, 3.5, 0.0, 0.0];
    swept(&scenario, qualification_of(&scenario, true))
}
