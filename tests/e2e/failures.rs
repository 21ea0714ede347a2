//! Each failure names the device, the cause and what to try, and loses nothing.

use std::process::Stdio;
use std::time::Duration;

use fabric_doctor_lab::scenario::Access;
use fabric_doctor_lab::{Scenario, World};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{
    Desk, Route, Run, on_every_route, side_by_side, start, start_changed, write_program,
};

fn gap_of_kind<'a>(record: &'a Value, kind: &str) -> &'a Value {
    let gaps = record["gaps"].as_array().unwrap();
    gaps.iter().find(|gap| gap["kind"] == kind).unwrap_or_else(|| panic!("no {kind} in {gaps:#?}"))
}

fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in {text}");
}

#[test]
fn a_host_that_cannot_be_entered_is_exit_4_with_the_cause_and_a_next_step() {
    let cases = [
        (Access::RefusedLogin, ["login refused", "ssh gpu017"]),
        (Access::UnknownHostKey, ["host key", "ssh gpu017"]),
        (Access::ChangedHostKey, ["host key", "changed"]),
        (Access::Unreachable, ["refused", "gpu017"]),
    ];
    side_by_side(cases, |(access, parts)| {
        let (lab, scenario) =
            start_changed("healthy", |scenario| scenario.hosts[0].system.access = access);
        for route in [Route::Builtin, Route::Openssh] {
            let run = Desk::new().investigate(&lab, route, &scenario, &[]);
            assert_eq!((run.status, &run.json()["exit_status"]), (4, &4.into()), "{run:?}");
            assert_says(&run.stderr, &["cannot read gpu017"]);
            assert_says(&run.stderr, &parts);
        }
        assert_eq!(lab.log(), []);
    });
}

#[test]
fn a_switch_that_cannot_be_entered_is_a_gap_and_the_fault_is_still_found() {
    side_by_side([Access::RefusedLogin, Access::UnknownHostKey, Access::Unreachable], |access| {
        let (lab, scenario) =
            start_changed("dirty-lane", |scenario| scenario.switches[0].system.access = access);
        let run = Desk::new().investigate(&lab, Route::Builtin, &scenario, &[]);
        let record = run.assert_verdict(&scenario);
        assert_eq!(gap_of_kind(&record, "unreachable")["device"], "leaf03");
        assert_eq!(record["verdict"]["location"]["suspect"], "fibre-or-transmitter");
        assert_says(&run.stderr, &["leaf03 is not read"]);
        assert!(lab.log().iter().all(|received| received.device != "leaf03"));
    });
}

#[test]
fn a_hung_command_is_cut_off_and_the_rest_of_the_snapshot_survives() {
    on_every_route(|route| {
        let (lab, scenario) = start_changed("dirty-lane", |scenario| {
            scenario.hosts[0].system.hangs = vec!["mlxlink".into()]
        });
        let record = Desk::new()
            .investigate(&lab, route, &scenario, &["--command-timeout", "4s"])
            .assert_verdict(&scenario);
        assert_says(
            &gap_of_kind(&record, "timed-out").to_string(),
            &["gpu017", "mlxlink -d", "hung", "--command-timeout"],
        );
        assert_eq!(lab.changes(), [""; 0], "it is neither killed nor joined by another");
    });
}

#[test]
fn a_missing_tool_is_named_in_the_report_with_what_to_do() {
    let missing = ["mlxlink", "mstlink"].map(String::from).to_vec();
    let (lab, _) =
        start_changed("dirty-lane", |scenario| scenario.hosts[0].system.missing = missing);
    let run = Run::of(
        Desk::new()
            .command(&["investigate", "--host", "gpu017", "--window", "3s", "--ssh-config"])
            .arg(lab.ssh_config()),
    );
    assert_eq!(run.status, 1, "ethtool stands in: {run:?}");
    let report = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let install = "Install NVIDIA's MFT (for mlxlink) or mstflint (for mstlink) on gpu017";
    assert_says(&report, &["mlxlink is not installed", install]);
    assert!(
        run.stdout.lines().all(|line| line.chars().count() <= 100) && !run.stdout.contains('\x1b'),
        "{}",
        run.stdout
    );
}

#[test]
fn an_unknown_nic_is_wrong_usage_and_the_real_ones_are_listed() {
    let (lab, scenario) = start("healthy");
    let run = Desk::new().investigate(&lab, Route::Builtin, &scenario, &["--device", "mlx5_9"]);
    assert_eq!(run.status, 2);
    assert_says(&run.stderr, &["gpu017 has no NIC called mlx5_9", "mlx5_0, mlx5_1"]);
}

#[test]
fn ctrl_c_ends_a_long_window_and_keeps_all_that_was_captured() {
    let ((lab, _), desk) = (start("healthy"), Desk::new());
    let mut command = desk.command(&["investigate", "--host", "gpu017", "--window", "10m"]);
    command.args(["--format", "json", "--ssh-config"]).arg(lab.ssh_config());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let has_snapshot = |record: &Value| {
        let captures = record["rounds"][0]["captures"].as_array().unwrap();
        captures.iter().any(|capture| capture["stage"] == "before")
    };
    while !desk.records().iter().any(has_snapshot) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before its window");
        std::thread::sleep(Duration::from_millis(100));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let record = &desk.records()[0];
    assert_eq!(output.status.code(), Some(130));
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["interrupted", record["id"].as_str().unwrap()],
    );
    assert_eq!(
        (&record["verdict"]["signature"], &record["rounds"][0]["complete"]),
        (&"inconclusive".into(), &false.into())
    );
}

#[test]
fn a_host_with_no_rdma_device_is_exit_4_and_points_to_the_driver() {
    let (lab, scenario) = start_changed("healthy", |scenario| {
        scenario.hosts[0].nics.clear();
        scenario.hosts[0].extras = false;
    });
    let run = Desk::new().investigate(&lab, Route::Builtin, &scenario, &[]);
    assert_eq!(run.status, 4, "{run:?}");
    assert_says(&run.stderr, &["RDMA driver is loaded", "--device"]);
}

#[test]
fn a_pasted_log_is_judged_from_the_symptoms_start_and_undated_words_are_called_so() {
    let scenario: Scenario =
        toml::from_str("[[host]]\nnic = [{ gpu.xid = [119, -14400] }]").unwrap();
    let (mut world, desk) = (World::new(scenario).unwrap(), Desk::new());
    let paste = ["sudo dmesg", "cat /proc/uptime"].map(|command| {
        format!(
            "me@gpu017:~$ {command}\n{}",
            world.answer("gpu017", command, Duration::ZERO).stdout
        )
    });
    let paste = desk.write("paste.txt", paste.concat());
    let since = |words| {
        desk.run(&["analyze", &paste, "--symptom", "slow", "--since", words, "--format", "json"])
    };
    let rules =
        ["2h", "5h", "yesterday"].map(|words| since(words).json()["verdict"]["rule"].take());
    assert_eq!(rules, [Value::Null, "gpu-xid".into(), "gpu-xid".into()]);

    let undated = since("the upgrade");
    let record = undated.json();
    assert_eq!(record["verdict"]["rule"], "gpu-xid");
    assert_says(&undated.stderr, &["cannot date \"the upgrade\""]);
    assert_says(&record["gaps"].to_string(), &["could not be read as a time"]);
    let exported = desk.run(&["export", record["id"].as_str().unwrap(), "--format", "markdown"]);
    assert_says(&exported.stdout, &["could not be read as a time"]);
}

#[test]
fn a_requeued_job_is_read_where_it_failed() {
    let requeued = "echo JobId=7 JobState=RUNNING Restarts=1 SubmitTime=1772520100 \
        StartTime=1772520300 EndTime=1772620300 'NodeList=gpu[01,03]'";
    let runs = "case $* in *-D*) echo 'gpu[01-02]|1772510000|1772520090|NODE_FAIL|7'; esac
        echo 'gpu[01,03]|1772520300|Unknown|RUNNING|7'";
    let no_accounts = "echo 'Slurm accounting storage is disabled' >&2; exit 1";
    let log =
        "gpu02:4:5 [0] a.cc:1 NCCL WARN NET/IB : mlx5_1:1 Got async error event: port error\n";
    let read = |sacct: &str, more: &[&str]| {
        let desk = Desk::new();
        desk.write("job.log", log);
        write_program(&desk.path("scontrol"), requeued);
        write_program(&desk.path("sacct"), sacct);
        let mut command =
            desk.command(&["investigate", "--job", "7", "--dry-run", "--format", "json"]);
        let run = Run::of(
            command.args(more).env("PATH", format!("{}:/usr/bin", desk.path("").display())),
        );
        let devices = run.json()["devices"].take();
        let hosts = devices.as_array().unwrap().iter().filter_map(|it| it["device"].as_str());
        (
            hosts.collect::<Vec<_>>().join(" "),
            run.stderr.split_whitespace().collect::<Vec<_>>().join(" "),
        )
    };
    let (hosts, said) = read(runs, &[]);
    assert_eq!(hosts, "gpu02 gpu01 gpu03");
    assert_says(&said, &["Requeued", "2026-03-03 06:41:30 UTC, as NODE_FAIL"]);
    assert_eq!(read(runs, &["--since", "2026-03-03 09:00 UTC"]).0, "gpu01 gpu03");

    let (hosts, said) = read(no_accounts, &[]);
    assert_eq!(hosts, "gpu01 gpu03");
    assert_says(&said, &["Requeued", "sacct does not have its hosts"]);
    assert_eq!(read(no_accounts, &["--from", "job.log"]).0, "gpu02");
}
