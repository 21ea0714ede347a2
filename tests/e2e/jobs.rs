//! A job's own evidence, through each command that takes it.

use fabric_doctor_lab::scenario::JobLog;
use fabric_doctor_lab::{Lab, World};
use fabric_doctor_scoreboard::fleet_scenario;

use crate::support::*;

#[test]
fn dumps_that_name_no_host_are_judged_alone_by_every_command() {
    let dumps = repository_file("fixtures/jobs/stall");
    for command in [&["analyze"][..], &["investigate", "--from"], &["sweep", "--from"]] {
        let desk = Desk::new();
        let run = desk.run(&[command, &[dumps.to_str().unwrap(), "--format", "json"]].concat());
        let (record, said) = (run.json(), "Rank 2 never entered the operation");
        let (verdict, location) = (&record["verdict"], &record["verdict"]["location"]);
        assert!(
            run.status == 1 && verdict["statement"].as_str().unwrap().starts_with(said),
            "{verdict}"
        );
        assert!(
            location["ranks"] == serde_json::json!([2]) && location["part"]["kind"] == "process"
        );
        assert_eq!(desk.run(&["verify", record["id"].as_str().unwrap()]).status, 0);
    }
}

#[test]
fn where_the_log_singles_nobody_out_the_eleventh_host_is_read_too() {
    let (mut scenario, desk) = (fleet_scenario(11, 1, 16, 1), Desk::new());
    let log = World::new(scenario.clone()).unwrap().job_log(JobLog::Nccl).unwrap();
    scenario.hosts[10].nics[0].gpu.xid = Some((79, -600.0));
    let args = [
        "investigate",
        "--from",
        &desk.write("job.log", log),
        "--symptom",
        "it hung",
        "--window",
        "2s",
    ];
    let record = desk.run_in(&Lab::start(scenario).unwrap(), Route::Builtin, &args).json();
    assert_eq!(record["verdict"]["location"]["device"], "gpu011", "{}", record["verdict"]);
}

#[test]
fn a_jobs_messages_reach_no_record_and_its_names_no_redacted_export() {
    let desk = Desk::new();
    let log = "[rank1]: acme.VaultError: token hunter2\nsrun: error: zebra09: task 0: Terminated\n\
               hunter2 NCCL WARN Call to ibv_modify_qp failed with error No data available hunter2\n";
    let (log, dumps) = (desk.write("job.log", log), repository_file("fixtures/jobs/stall"));
    let run = desk.run(&["analyze", &log, dumps.to_str().unwrap(), "--format", "json"]);
    let names = ["acme", "zebra09", "job.py"];
    assert!(!run.stdout.contains("hunter2") && names.iter().all(|it| run.stdout.contains(it)));
    desk.run(&["export", run.json()["id"].as_str().unwrap(), "--redact", "--output", "copy.json"]);
    let copy = std::fs::read_to_string(desk.path("copy.json")).unwrap();
    assert_eq!(names.map(|it| copy.contains(it)), [false; 3]);
    assert_eq!(desk.run(&["verify", "copy.json"]).status, 0);
}

#[test]
fn a_failed_jobs_tracebacks_are_no_unread_output() {
    let run =
        Desk::new().run(&["analyze", repository_file("fixtures/jobs/kill").to_str().unwrap()]);
    assert!(run.stdout.contains("Timeline") && !run.stdout.contains("Not read"), "{run:?}");
}

#[test]
fn a_retest_of_a_hang_goes_by_the_jobs_new_dumps() {
    let desk = Desk::new();
    for (job, rank) in
        ["stall", "mismatch", "healthy"].iter().flat_map(|job| (0..4).map(move |rank| (job, rank)))
    {
        let name = format!("{job}/rank_{rank}");
        desk.write(&name, std::fs::read(repository_file("fixtures/jobs").join(&name)).unwrap());
    }
    let record = desk.run(&["analyze", "stall", "--format", "json"]).json();
    let id = record["id"].as_str().unwrap();
    let [other, healthy] = ["mismatch", "healthy"]
        .map(|job| desk.run(&["retest", id, "--change", "new code", "--after", job]));
    assert_eq!((other.status, healthy.status), (1, 0), "{other:?} {healthy:?}");
}
