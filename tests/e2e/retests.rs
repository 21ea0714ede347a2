//! From a fault to a closed record that verifies, against the lab.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use evidence::{Inventory, Question};
use fabric_doctor_lab::{Lab, Scenario};
use fabric_doctor_scoreboard::{Incident, LabFleet, question_for};
use record::Stored;
use serde_json::{Value, json};

use crate::samples::{
    MLXLINK, assert_follows_the_schema, assert_ran, edited, faulty_record, mlxlink, nccl_tests,
    retest_pasted,
};
use crate::support::{Desk, Route, Run, side_by_side, start};

fn retest(desk: &Desk, lab: &Lab, record: &str, change: &str, more: &[&str]) -> Run {
    desk.run_in(lab, Route::Builtin, &[&["retest", record, "--change", change], more].concat())
}

/// The last round's comparison, once the exit status is checked.
fn comparison(run: &Run, status: i32) -> Value {
    let comparison = run.json()["rounds"].as_array().unwrap().last().unwrap()["comparison"].clone();
    assert_eq!(run.status, status, "{comparison:#}");
    comparison
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn investigated(lab: &Lab, scenario: &Scenario, more: &[&str]) -> (Desk, Value) {
    let desk = Desk::new();
    let record = desk.investigate(lab, Route::Builtin, scenario, more).assert_verdict(scenario);
    (desk, record)
}

/// Puts a record from the virtual clock in the store, and returns it.
pub fn stored(desk: &Desk, incident: &Incident) -> Value {
    let record = serde_json::to_value(incident.record.to_wire()).unwrap();
    let file = format!(".local/share/fabric-doctor/{}.json", incident.record.id);
    desk.write(&file, record.to_string());
    record
}

/// Retests on the virtual clock, and stores the result. The answer is as `--resume` exits with it.
fn retested(desk: &Desk, incident: &mut Incident, change: &str, status: i32) -> Value {
    // PCIe stalls are counted in seconds, and three of them take over 5 s to show gone.
    incident.retest(change, Some(Duration::from_secs(7))).unwrap();
    stored(desk, incident);
    let resumed = ["investigate", "--resume", &incident.record.id, "--format", "json"];
    comparison(&desk.run(&resumed), status)
}

/// `retest` is given the change, whether it is the right one, and the exit status to check.
fn from_a_wrong_fix_to_the_close(
    desk: &Desk,
    first: &Value,
    [wrong_fix, proposal, chart]: [&str; 3],
    mut retest: impl FnMut(&str, bool, i32) -> Value,
) {
    let id = text(&first["id"]);
    let failed = retest(wrong_fix, false, 1);
    assert!(
        text(&failed["refuted"]).contains(wrong_fix) && text(&failed["next"]).contains(proposal),
        "{failed:#}"
    );
    assert_ran(&desk.run(&["close", id, "--cause", "a guess"]), 4, &["not fixed", "--unproven"]);

    assert_eq!(retest("the right fix", true, 0)["warnings"], json!([]), "{wrong_fix}");
    let record = desk.run(&["close", id, "--cause", "the real cause", "--format", "json"]).json();
    let cause = &record["root_cause"];
    assert_eq!(
        [&record["status"], &cause["cause"], &cause["change"], &cause["did_not_help"][0]],
        ["closed", "the real cause", "the right fix", wrong_fix]
    );
    assert_eq!((&cause["proven"], cause["rivals"].as_array().unwrap().len()), (&json!(true), 3));
    assert_eq!(
        (&record["verdict"], &record["rounds"][0]),
        (&first["verdict"], &first["rounds"][0])
    );
    assert_follows_the_schema(&record);
    assert_ran(&desk.run(&["verify", id]), 0, &["HOLDS"]);
    assert_ran(
        &desk.run(&["export", id, "--format", "html"]),
        0,
        &[chart, "the real cause", "faulty\""],
    );
}

#[test]
fn a_dirty_lane_goes_from_a_wrong_fix_to_a_closed_record_that_verifies() {
    let (lab, scenario) = start("dirty-lane");
    let (desk, first) = investigated(&lab, &scenario, &[]);
    let words = ["cleaned both connectors", "Swap the fibre", "Raw BER at gpu017 mlx5_3"];
    from_a_wrong_fix_to_the_close(&desk, &first, words, |change, is_right, status| {
        if is_right {
            lab.mend();
        }
        comparison(&retest(&desk, &lab, text(&first["id"]), change, &[]), status)
    });
    assert_eq!(lab.changes(), [""; 0]);
}

#[test]
fn so_does_each_other_signature() {
    let cases = [
        ("incast", ["cleaned both connectors", "find the egress port", "Pauses at gpu017 mlx5_3"]),
        ("half-speed", ["rebooted the host", "leaf03 swp17", "Traffic by port"]),
        ("narrow-pcie", ["reseated the card", "Move the card", "Pauses at gpu017 mlx5_3"]),
    ];
    side_by_side(cases, |(name, words)| {
        let (desk, scenario) = (Desk::new(), Scenario::named(name).unwrap());
        let mut incident = Incident::of(&scenario).unwrap();
        let first = stored(&desk, &incident);
        assert_eq!(first["verdict"]["signature"], scenario.expect.signature.as_str());
        from_a_wrong_fix_to_the_close(&desk, &first, words, |change, is_right, status| {
            if is_right {
                incident.fleet.mend();
            }
            retested(&desk, &mut incident, change, status)
        });
    });
}

#[test]
fn an_idle_link_after_congestion_cannot_tell() {
    let desk = Desk::new();
    let mut incident = Incident::of(&Scenario::named("incast").unwrap()).unwrap();
    incident.fleet = LabFleet::new(&Scenario::named("idle").unwrap()).unwrap();
    let answer = retested(&desk, &mut incident, "stopped the job", 3);
    assert_eq!(answer["outcome"], "cannot-tell");
    assert!(
        answer["needs"]["load"].as_f64().unwrap() > 0.1
            && text(&answer["next"]).contains("% of its line rate"),
        "{answer:#}"
    );
    assert_ran(&desk.run(&["close", "2", "--cause", "incast"]), 4, &["cannot tell yet"]);
}

/// The dirty-lane host with these serial numbers in mlx5_2 and mlx5_3, one of which has the fault.
fn with_modules(serials: [&str; 2], faulty: usize) -> Scenario {
    let mut scenario = Scenario::named("dirty-lane").unwrap();
    let nics = &mut scenario.hosts[0].nics;
    let (mut sound, dirty) = (nics[0].clone(), nics[1].clone());
    (nics[0].count, sound.count) = (2, 1);
    nics.truncate(1);
    for (position, serial) in serials.into_iter().enumerate() {
        nics.push(if position == faulty { dirty.clone() } else { sound.clone() });
        nics[position + 1].module.serial = Some(serial.to_owned());
    }
    scenario
}

#[test]
fn a_swap_test_says_whether_the_fault_followed_the_module() {
    let scenario = with_modules(["GOOD0001", "BAD00001"], 1);
    side_by_side(
        [(0, "followed", "Replace module BAD00001"), (1, "stayed", "clean")],
        |(faulty, result, next)| {
            let question = Question { devices: vec!["mlx5_3".into()], ..question_for(&scenario) };
            let (desk, fleet) = (Desk::new(), LabFleet::new(&scenario).unwrap());
            let mut incident = Incident::open(fleet, question, Inventory::default()).unwrap();
            incident.fleet =
                LabFleet::new(&with_modules(["BAD00001", "GOOD0001"], faulty)).unwrap();
            let answer = retested(&desk, &mut incident, "swapped two modules", 1);
            let swap = &answer["swaps"][0];
            assert_eq!(
                [&swap["serial"], &swap["result"], &swap["to"]["port"]],
                ["BAD00001", result, "mlx5_2"],
                "{answer:#}"
            );
            assert!(
                text(&answer["next"]).contains(next) && answer["warnings"] == json!([]),
                "{answer:#}"
            );
            assert_ran(&desk.run(&["verify", "2"]), 0, &["HOLDS"]);
        },
    );
}

#[test]
fn several_changes_at_once_are_noticed_and_a_moved_port_is_followed() {
    let (desk, mut scenario) = (Desk::new(), Scenario::named("switch-end-errors").unwrap());
    let mut incident = Incident::of(&scenario).unwrap();
    let nic = scenario.hosts[0].nics.last_mut().unwrap();
    (nic.port.name, nic.firmware) = (Some("swp30".into()), Some("28.99.1000".into()));
    incident.fleet = LabFleet::new(&scenario).unwrap();
    incident.fleet.mend();
    let answer = retested(&desk, &mut incident, "tidied the rack", 0);
    let after: Vec<_> =
        answer["differences"].as_array().unwrap().iter().map(|it| text(&it["after"])).collect();
    assert_eq!(after, ["leaf03 swp30", "28.99.1000"]);
    assert!(text(&answer["warnings"][0]).contains("far port, firmware"), "{answer:#}");
    let close = desk.run(&["close", "2", "--cause", "a bad port"]);
    assert_ran(&close, 0, &["More than one thing changed"]);
}

#[test]
fn a_benchmark_proves_a_host_fix_and_its_command_is_never_run_from_the_record() {
    let ((lab, mut scenario), files) = (start("slow-rank"), Desk::new());
    let (slow, ran) = (files.write("slow.txt", nccl_tests(21.0)), files.path("ran"));
    let load = format!("sleep 2; touch '{}'; cat '{slow}'", ran.display());
    // The demo of this scenario shows its verdict, which takes a longer window.
    scenario.expect.window_s = 1;
    let desk = Desk::new();
    let record = desk.investigate(&lab, Route::Builtin, &scenario, &["--load", &load]).json();
    let (id, round) = (text(&record["id"]), &record["rounds"][0]);
    let time = |time: &Value| text(time).parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    let second_reading = round["captures"]
        .as_array()
        .unwrap()
        .iter()
        .find(|capture| capture["stage"] == "after")
        .unwrap();
    assert!(
        time(&second_reading["finished_at"]) > time(&round["benchmark"]["capture"]["finished_at"])
    );
    assert_eq!(
        (&record["symptom"]["before"]["value"], &record["exit_criteria"][0]["rule"]),
        (&json!(21.0), &json!("benchmark"))
    );

    std::fs::remove_file(&ran).unwrap();
    let again = |more: &[&str]| {
        retest(&desk, &lab, id, "pinned the loader", &[&["--window", "1s"], more].concat())
    };
    assert!(text(&comparison(&again(&[]), 3)["next"]).contains("--load"));
    assert!(!ran.exists());
    comparison(&again(&["--benchmark", &files.write("same.txt", nccl_tests(21.4))]), 1);
    let fast = format!("cat '{}'", files.write("fast.txt", nccl_tests(46.0)));
    let failed = again(&["--load", &format!("{fast}; echo no nodes >&2; exit 7")]);
    assert_ran(&failed, 3, &["the load exited 7", "no nodes"]);
    let passed = again(&["--load", &fast]);
    comparison(&passed, 0);
    assert_eq!(passed.json()["symptom"]["after"]["value"], 46.0);
    assert_ran(&desk.run(&["verify", id]), 0, &["HOLDS"]);
}

#[test]
fn resume_goes_on_from_the_step_that_was_reached() {
    let ((lab, _), desk) = (start("dirty-lane"), Desk::new());
    // The load kills the run that started it, in the middle of the window.
    let mut doomed = desk.command(&[
        "investigate",
        "--host",
        "gpu017",
        "--window",
        "3s",
        "--job",
        "4242",
        "--load",
        "kill -9 $PPID",
        "--ssh-config",
    ]);
    assert_eq!(doomed.arg(lab.ssh_config()).output().unwrap().status.code(), None);
    let cut_short = desk.records().remove(0);
    let id = text(&cut_short["id"]);
    assert_ran(&desk.run(&["verify", id]), 0, &["HOLDS"]);
    assert_ran(&desk.run(&["show", id]), 0, &["cut short", "investigate --resume"]);
    assert_ran(&retest(&desk, &lab, id, "cleaned", &[]), 4, &["--resume"]);

    let resumed = desk.run_in(&lab, Route::Builtin, &["investigate", "--resume", id]);
    let record = resumed.json();
    assert_eq!((resumed.status, &record["rounds"][0]), (1, &cut_short["rounds"][0]));
    assert_eq!(
        [&record["id"], &record["symptom"]["job"], &record["verdict"]["signature"]],
        [id, "4242", "signal-integrity"]
    );

    let requests = lab.log().len();
    assert_ran(
        &desk.run(&["investigate", "--resume", id]),
        1,
        &["SIGNAL INTEGRITY", "fabric-doctor retest"],
    );
    assert_eq!((lab.log().len(), desk.records().len()), (requests, 1));
}

#[test]
fn a_record_from_elsewhere_is_checked_and_shown_before_it_is_followed() {
    let (lab, scenario) = start("half-speed");
    let desk = Desk::new();
    let record = stored(&desk, &Incident::of(&scenario).unwrap());
    let requests = lab.log().len();
    let login = |field: &str, value: &str| json!({"gpu017": {field: value}});
    for (pointer, value) in [
        ("/question/host", json!("gpu017;id")),
        ("/question/baseline_hosts", json!(["-V"])),
        ("/question/window_s", json!(-1)),
        ("/inventory/device", login("user", "$(id)")),
        ("/inventory/device", login("address", "a b")),
        ("/inventory/device", login("identity_file", "key\nProxyCommand false")),
    ] {
        let file = edited(&desk, &record, |record| {
            *record["rounds"][0].pointer_mut(pointer).unwrap() = value
        });
        assert_ran(&retest(&desk, &lab, &file, "x", &[]), 4, &["nothing was sent"]);
    }
    assert_eq!(lab.log().len(), requests);

    let file = edited(&desk, &record, |record| {
        record["id"] = json!("../escaped");
        record["rounds"][0]["question"]["local"] = json!(true);
        record["rounds"][0]["question"]["buffer_peaks"] = json!(true);
        record["rounds"][0]["inventory"]["device"] = json!({"leaf03": {"address": "127.0.1.254"}});
    });
    let run = retest(&desk, &lab, &file, "x", &["--window", "1s"]);
    assert_ran(&run, 1, &["Reading gpu017, leaf03 (at 127.0.1.254)"]);
    let question = &run.json()["rounds"][1]["question"];
    assert_eq!([&question["local"], &question["buffer_peaks"]], [false, false]);
    assert!(lab.log().len() > requests && !desk.store().join("../escaped.json").exists());
}

#[test]
fn a_redacted_copy_names_nothing_and_still_verifies() {
    let (scenario, files) = (with_modules(["GOOD0001", "BAD00001"], 1), Desk::new());
    let lab = Lab::start(scenario.clone()).unwrap();
    let benchmark = files.write("nccl.txt", nccl_tests(21.0));
    let (desk, record) = investigated(
        &lab,
        &scenario,
        &["--benchmark", &benchmark, "--symptom", "GPU017 to gpu018 at 10.9.8.7 is slow"],
    );
    let id = text(&record["id"]);
    lab.mend();
    let fast = files.write("fast.txt", nccl_tests(46.0));
    comparison(&retest(&desk, &lab, id, "cleaned leaf03 swp17", &["--benchmark", &fast]), 0);
    assert_ran(&desk.run(&["close", id, "--cause", "dust on BAD00001"]), 0, &[]);

    let original = desk.run(&["export", id]).stdout.to_lowercase();
    let shapes =
        regex::Regex::new(r"\b([0-9a-f]{2}:){5}[0-9a-f]{2}\b|\b(10|127)(\.\d+){3}\b").unwrap();
    let mut secrets: Vec<&str> = shapes
        .find_iter(&original)
        .map(|found| found.as_str())
        .filter(|it| !it.starts_with("00:00") && !it.starts_with("ff:ff"))
        .collect();
    secrets.sort_unstable();
    secrets.dedup();
    assert!(secrets.len() > 4);
    let far_serial = text(&record["links"][3]["far"]["optic"]["serial"]).to_lowercase();
    secrets.extend([
        "gpu017",
        "gpu018",
        "leaf03",
        "partner-b",
        "bad00001",
        "good0001",
        &far_serial,
    ]);
    assert_ran(&desk.run(&["export", id, "--redact", "--output", "copy.json"]), 0, &["Redacted"]);
    for format in ["json", "markdown", "html", "text"] {
        let copy = desk.run(&["export", "copy.json", "--format", format]);
        assert_ran(&copy, 0, &["edacted"]);
        let printed = copy.stdout.to_lowercase();
        let left: Vec<_> = secrets.iter().filter(|secret| printed.contains(*secret)).collect();
        assert!(left.is_empty(), "{format}: {left:?}");
    }
    assert_ran(&desk.run(&["verify", "copy.json"]), 0, &["HOLDS", "redacted copy"]);
    let copy = desk.run(&["export", "copy.json"]).json();
    assert_follows_the_schema(&copy);
    assert_eq!(
        [&copy["verdict"]["signature"], &copy["verdict"]["location"]["port"]],
        ["signal-integrity", "mlx5_3"]
    );
    assert_eq!(copy["root_cause"]["cause"], "[removed]");
    let serial = text(&copy["links"][3]["near"]["optic"]["serial"]);
    assert!(copy["rounds"][0]["captures"].to_string().contains(serial), "{serial}");
}

/// Retests on two outputs of this command, each under its prompt and after `date` if one is given.
fn retest_on(desk: &Desk, command: &str, dates: [&str; 2], outputs: &[String; 2]) -> Run {
    let [before, after] = [0, 1].map(|turn| {
        let date = format!("ops@gpu017:~$ date -u\n{}\n", dates[turn]);
        let date = if dates[turn].is_empty() { "" } else { &date };
        let text = format!("{date}ops@gpu017:~$ {command}\n{}", outputs[turn]);
        desk.write(&format!("retest{turn}.txt"), text)
    });
    let pastes = ["--before", &before, "--after", &after, "--interval", "60s"];
    desk.run(&[&["retest", "2", "--change", "new fibre"][..], &pastes].concat())
}

#[test]
fn pasted_readings_must_be_two_and_later_than_the_fault() {
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    let undated = ["", ""];
    let long_ago = ["2020-01-01T10:00:00Z", "2020-01-01T10:01:00Z"];
    for (dates, readings, status, words) in [
        (undated, [(5, 0), (6, 0)], 3, "may be older"),
        (long_ago, [(5, 0), (6, 0)], 3, "may be older"),
        (undated, [(11, 90_000), (12, 90_000)], 3, "used for the diagnosis"),
        (undated, [(20, 90_000), (20, 90_000)], 3, "two different readings"),
        (undated, [(30, 90_000), (31, 200_000)], 1, "NOT FIXED"),
        (undated, [(20, 90_000), (21, 90_000)], 3, "may be older"),
    ] {
        let outputs = readings.map(|(minutes, errors)| mlxlink(minutes, errors));
        assert_ran(&retest_on(&desk, MLXLINK, dates, &outputs), status, &[words]);
    }
    // The counters were cleared with the repair.
    let [now, then] = [0, 60].map(|ahead| (Utc::now() + TimeDelta::seconds(ahead)).to_rfc3339());
    let cleared = [mlxlink(5, 0), mlxlink(6, 0)];
    assert_ran(&retest_on(&desk, MLXLINK, [&now, &then], &cleared), 0, &["FIXED"]);
    assert_ran(&desk.run(&["verify", "2"]), 0, &["HOLDS"]);
}

#[test]
fn a_paste_must_show_that_it_is_of_the_port_that_a_live_run_found_faulty() {
    let desk = Desk::new();
    let record = stored(&desk, &Incident::of(&Scenario::named("dirty-lane").unwrap()).unwrap());
    let slot = text(&record["links"][3]["near"]["pci_address"]);
    let named = |slot: &str| {
        format!(
            "ibdev2netdev -v\n{slot} mlx5_3 (MT4129 - MCX75310AAS-NEAT) ConnectX-7 fw 28.39.1002 port 1 (ACTIVE) ==> rail3 (Up)\nops@gpu017:~$ {MLXLINK}"
        )
    };
    let (later, earlier) = (
        ["2026-04-01T10:00:00Z", "2026-04-01T10:01:00Z"],
        ["2026-01-01T10:00:00Z", "2026-01-01T10:01:00Z"],
    );
    for (command, dates, status, words) in [
        (MLXLINK.to_owned(), later, 3, "ibdev2netdev -v"),
        (named("0000:d8:00.0"), later, 3, "is a different port now"),
        (named(slot), earlier, 3, "dated before the fault"),
        // mlxlink counts no damaged frames, so another criterion stays open.
        (named(slot), later, 3, "0 in 60 s met"),
    ] {
        let run = retest_on(&desk, &command, dates, &[mlxlink(20, 0), mlxlink(21, 0)]);
        assert_ran(&run, status, &[words]);
    }
}

#[test]
fn a_gpu_that_took_a_lost_ones_number_does_not_pass_for_it() {
    let desk = Desk::new();
    let paste = |name: &str, gpus: &[&str]| {
        let gpu = |(number, state)| {
            format!(
                "GPU {number}: NVIDIA H200 (UUID: GPU-{number}a)\n\t Link 0: 26.562 GB/s\n\t Link 1: {state}\n"
            )
        };
        let links: String = gpus.iter().enumerate().map(gpu).collect();
        desk.write(name, format!("ops@gpu017:~$ nvidia-smi nvlink -s\n{links}"))
    };
    let up = "26.562 GB/s";
    let faulty = paste("faulty.txt", &[up, "<inactive>", up, up]);
    assert_ran(&desk.run(&["analyze", &faulty, "--symptom", "slow"]), 1, &["GPU 1"]);
    for (gpus, status, words) in [(&[up; 3][..], 3, "only 3 of 4 GPUs"), (&[up; 4], 0, "FIXED")] {
        let after = paste("after.txt", gpus);
        let run = desk.run(&["retest", "2", "--change", "rebooted", "--after", &after]);
        assert_ran(&run, status, &[words]);
    }
}

#[test]
fn a_later_retest_that_measures_nothing_leaves_the_pass_standing() {
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    assert_ran(&retest_pasted(&desk, "2", "cleaned it", 0, &[]), 0, &["FIXED"]);
    let twice = [mlxlink(30, 100_000), mlxlink(30, 100_000)];
    assert_ran(&retest_on(&desk, MLXLINK, ["", ""], &twice), 3, &["still stands"]);
    assert_ran(&desk.run(&["list"]), 0, &["mlx5_3 fixed"]);
    assert_ran(&desk.run(&["investigate", "--resume", "2"]), 0, &["FIXED", "fabric-doctor close"]);
    let closed = desk.run(&["close", "2", "--cause", "dust"]);
    assert_ran(&closed, 0, &["Fixed by cleaned it Caveat A later retest"]);
    assert_ran(&desk.run(&["verify", "2"]), 0, &["HOLDS"]);
}
