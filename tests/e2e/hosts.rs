//! From a job's logs or its id to a host's part, and what a sick or missing host tool costs.

use std::fmt::Write as _;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use diagnose::Signature;
use evidence::Inventory;
use fabric_doctor_lab::scenario::{Access, JobLog};
use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_scoreboard::{LabFleet, investigate, question_for};
use runbooks::Runbooks;
use serde_json::Value;
use sources::collect::Fleet;
use sources::investigation::Investigation;

use crate::support::{Desk, Route, Run, side_by_side, start, start_changed};

fn hosts_read(record: &Value) -> Vec<&str> {
    let contacts = record["rounds"][0]["contacts"].as_array().unwrap().iter();
    let mut hosts: Vec<_> = contacts.map(|contact| contact["device"].as_str().unwrap()).collect();
    hosts.retain(|name| name.starts_with("gpu"));
    hosts.sort_unstable();
    hosts
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_log_alone_leads_to_the_host_and_the_part() {
    let (one, both) = (&["gpu018"][..], &["gpu017", "gpu018"][..]);
    let cases = [
        ("log-throttled-gpu", "gpu-throttled", "ms", one),
        ("log-pcie-stalls", "pcie-stalls", "GB/s", both),
        ("log-degraded-nvlink", "nvlink-errors", "GB/s", both),
        ("log-starved-loader", "io-pressure", "ms", one),
        ("log-link-timeout", "errors-after-fec", "errors", one),
    ];
    side_by_side(cases, |(name, rule, unit, hosts)| {
        let ((lab, scenario), desk) = (start(name), Desk::new());
        let record =
            desk.investigate(&lab, Route::Builtin, &scenario, &[]).assert_verdict(&scenario);
        assert_eq!(record["verdict"]["rule"], rule, "{name}");
        assert_eq!(hosts_read(&record), hosts, "{name}");
        let figure = &record["symptom"]["figure"];
        assert!(figure["unit"] == unit && figure["value"].as_f64() > Some(0.0), "{name}: {figure}");
        assert_eq!(lab.changes(), [""; 0]);
        let id = record["id"].as_str().unwrap();
        if name == "log-throttled-gpu" {
            assert_eq!(desk.run(&["verify", id]).status, 0);
            let shared = desk.run(&["export", id, "--redact", "--format", "json"]);
            assert!(shared.status == 0 && !shared.stdout.contains("gpu019"), "{}", shared.stderr);
            lab.mend();
            let retest = desk.run_in(&lab, Route::Builtin, &["retest", id, "--change", "new fan"]);
            assert_eq!(retest.status, 0, "{:#}", retest.json()["rounds"][1]["comparison"]);
        }
    });
}

#[test]
fn a_hung_nvidia_smi_is_evidence_and_the_rest_survives() {
    let (lab, scenario) = start_changed("dirty-lane", |scenario| {
        scenario.hosts[0].system.hangs.push("nvidia-smi".into());
    });
    let run =
        Desk::new().investigate(&lab, Route::Builtin, &scenario, &["--command-timeout", "5s"]);
    let round = &run.assert_verdict(&scenario)["rounds"][0];
    let any = |list: &str, key: &str, value: &str| {
        round[list].as_array().unwrap().iter().any(|entry| entry[key] == value)
    };
    assert!(any("findings", "rule", "gpu-unresponsive") && any("gaps", "kind", "timed-out"));
    assert!(any("counters", "metric", "host.cpu_ticks"), "the host's load was read");
}

#[test]
fn sockets_in_the_log_are_a_fault_that_only_a_new_log_can_clear() {
    let (lab, _) = start_changed("healthy", |scenario| {
        scenario.hosts[0].system.access = Access::Unreachable;
    });
    let desk = Desk::new();
    let channel = "gpu017:7:7 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0";
    let run = desk.run_in(
        &lab,
        Route::Builtin,
        &["investigate", "--from", &desk.write("old.log", channel)],
    );
    let record = run.json();
    assert_eq!((run.status, &record["verdict"]["rule"]), (1, &"nccl-on-sockets".into()));
    assert_eq!(record["gaps"][0]["kind"], "unreachable");

    let (lab, scenario) = start("healthy");
    let sound = World::new(scenario).unwrap().job_log(JobLog::Nccl).unwrap();
    let retest = |more: &[&str]| {
        let id = record["id"].as_str().unwrap();
        let args = ["retest", id, "--change", "unset NCCL_IB_DISABLE", "--window", "1s"];
        desk.run_in(&lab, Route::Builtin, &[&args, more].concat()).status
    };
    assert_eq!(retest(&[]), 3);
    assert_eq!(retest(&["--from", &desk.write("new.log", sound)]), 0);
}

#[test]
fn a_hang_delays_nothing_and_a_missing_tool_is_only_a_gap() {
    let run = |change: &dyn Fn(&mut fabric_doctor_lab::scenario::System)| {
        let mut scenario = Scenario::named("healthy").unwrap();
        scenario.expect.window_s = 30;
        change(&mut scenario.hosts[0].system);
        let mut fleet = LabFleet::new(&scenario).unwrap();
        let (question, runbooks) = (question_for(&scenario), Runbooks::built_in());
        let mut investigation =
            Investigation::new(question, Inventory::default(), runbooks, &mut fleet);
        investigation.run_through();
        (investigation.assess(), fleet.elapsed())
    };
    let (hung, took) = run(&|system| system.hangs.push("nvidia-smi".into()));
    assert!(took < Duration::from_secs(31), "{took:?}");
    assert!(
        hung.verdict.signature == Signature::Inconclusive
            && hung.verdict.statement.contains("hung")
    );

    let tools = ["nvidia-smi", "lspci", "journalctl", "dmesg", "systemd-detect-virt"];
    let (bare, _) = run(&|system| system.missing.extend(tools.map(str::to_owned)));
    assert_eq!(bare.verdict.signature, Signature::NoFaultFound);
    assert!(bare.gaps.iter().any(|gap| gap.why.contains("nvidia-smi is not installed")));
}

#[test]
fn the_kernel_log_is_read_back_to_the_start_of_the_symptom() {
    let mut scenario = Scenario::named("slow-rank").unwrap();
    scenario.hosts[0].nics[1].gpu.xid = Some((119, -3.0 * 3600.0));
    let rule = |began_at: Option<&str>| {
        let mut question = question_for(&scenario);
        question.symptom.began_at = began_at.map(|time| time.parse().unwrap());
        investigate(&scenario, question, Inventory::default()).unwrap().1.verdict.rule
    };
    assert_eq!(rule(None), None);
    assert_eq!(rule(Some("2026-03-03T06:05:00Z")).map(runbooks::RuleId::name), Some("gpu-xid"));
}

#[test]
fn pasted_host_output_is_judged_and_holds_no_link() {
    let mut world = World::new(Scenario::named("hot-gpu").unwrap()).unwrap();
    let mut paste = String::new();
    for command in [
        "nvidia-smi -q -x",
        "nvidia-smi nvlink -s",
        "sudo lspci -D -vv",
        "sudo dmesg",
        "ip -j link show",
    ] {
        let answer = world.answer("gpu017", command, Duration::from_secs(9));
        write!(paste, "me@gpu017:~$ {command}\n{}", answer.stdout).unwrap();
    }
    let desk = Desk::new();
    let record = desk.run(&["analyze", &desk.write("paste.txt", paste), "--format", "json"]).json();
    assert_eq!(record["verdict"]["rule"], "gpu-throttled");
    assert_eq!(record["verdict"]["location"]["part"]["name"], "gpu2");
    let links = record["links"].as_array().unwrap();
    let is_a_nic = |link: &Value| link["near"]["port"].as_str().unwrap().starts_with("ens");
    assert!(!links.is_empty() && links.iter().all(is_a_nic), "{links:#?}");
}

/// The hosts that `--dry-run` would log in to, with these as the only programs of Slurm's.
fn planned(slurm: &[(&str, &str)], args: &[&str]) -> (Run, Vec<String>) {
    let desk = Desk::new();
    for (program, script) in slurm {
        let path = desk.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    std::fs::create_dir_all(desk.path("bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/env", desk.path("bin/env")).unwrap();
    let mut command = desk.command(&["investigate", "--dry-run", "--format", "json"]);
    let run = Run::of(command.args(args).env("PATH", desk.path("bin")));
    let plan: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let devices = plan["devices"].as_array().into_iter().flatten();
    let hosts = devices.filter_map(|device| Some(device["device"].as_str()?.to_owned())).collect();
    (run, hosts)
}

#[test]
fn slurm_names_the_hosts_and_is_not_needed_beside_a_host() {
    let forgotten =
        ("scontrol", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1");
    let accounted = ("sacct", "echo 'gpu[017-018]|1772520000|1772528000|FAILED'");
    assert_eq!(planned(&[forgotten, accounted], &["--job", "4512"]).1, ["gpu017", "gpu018"]);

    let (unknown, _) = planned(&[forgotten], &["--job", "4512"]);
    assert!(unknown.status == 4 && unknown.stderr.contains("Invalid job id"), "{unknown:?}");
    let (absent, _) = planned(&[], &["--job", "4512"]);
    assert!(absent.status == 4 && absent.stderr.contains("--host"), "{absent:?}");
    let (named, hosts) = planned(&[], &["--job", "4512", "--host", "gpu020"]);
    assert_eq!((named.status, &*named.stderr, hosts), (0, "", vec!["gpu020".to_owned()]));
}

#[test]
fn a_log_proposes_hosts_but_never_overrules_the_operator() {
    let desk = Desk::new();
    let world = World::new(Scenario::named("log-throttled-gpu").unwrap()).unwrap();
    let text = world.job_log(JobLog::Inspector).unwrap();
    let log = desk.write("job.log", &text);
    assert_eq!(planned(&[], &["--from", &log, "--rank", "5"]).1, ["gpu019"]);
    let (run, hosts) = planned(&[], &["--from", &log, "--host", "gpu017"]);
    assert!(hosts == ["gpu017"] && run.stderr.contains("point to gpu018"), "{run:?}");

    let hostile = desk.write("hostile.log", text.replace("gpu018", "root@gpu018"));
    assert!(!planned(&[], &["--from", &hostile]).1.iter().any(|host| host.contains('@')));
    let (junk, _) = planned(&[], &["--from", &desk.write("loss.txt", "step 1: loss 2.31\n")]);
    assert!(junk.status == 4 && junk.stderr.contains("give NCCL's log lines"), "{junk:?}");
}

#[test]
fn a_folder_of_logs_is_read_without_its_hidden_files() {
    let desk = Desk::new();
    let line =
        |host| format!("{host}:7:7 [0] NCCL WARN NET/IB : mlx5_0:1 Got async event : port error\n");
    desk.write("logs/rank0.log", line("gpu017"));
    desk.write("logs/.rank0.log.old", line("gpu018"));
    let (run, hosts) = planned(&[], &["--from", desk.path("logs").to_str().unwrap()]);
    assert_eq!(hosts, ["gpu017"]);
    for part in ["1 line from 1 host\n", "ports that reported an error: 1\n"] {
        assert!(run.stderr.contains(part), "{run:?}");
    }
}
