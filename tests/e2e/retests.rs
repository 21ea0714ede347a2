//! From a fault to a closed record that verifies, against the lab.

use fabric_doctor_lab::{Lab, Scenario};
use serde_json::{Value, json};

use crate::samples::{assert_follows_the_schema, assert_ran, edited, nccl_tests};
use crate::support::{Desk, Route, Run, side_by_side, start, start_changed};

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

#[test]
fn each_signature_goes_from_a_wrong_fix_to_a_closed_record_that_verifies() {
    let cases = [
        ("dirty-lane", "cleaned both connectors", "Swap the fibre", "Raw BER at gpu017 mlx5_3"),
        ("incast", "cleaned both connectors", "find the egress port", "Pauses at gpu017 mlx5_3"),
        ("half-speed", "rebooted the host", "leaf03 swp17", "Traffic by port"),
        ("narrow-pcie", "reseated the card", "Move the card", "Pauses at gpu017 mlx5_3"),
    ];
    side_by_side(cases, |(name, wrong_fix, proposal, chart)| {
        let (lab, scenario) = start(name);
        let (desk, first) = investigated(&lab, &scenario, &[]);
        let id = text(&first["id"]);
        let failed = comparison(&retest(&desk, &lab, id, wrong_fix, &[]), 1);
        assert!(
            text(&failed["refuted"]).contains(wrong_fix)
                && text(&failed["next"]).contains(proposal),
            "{failed:#}"
        );
        assert_ran(
            &desk.run(&["close", id, "--cause", "a guess"]),
            4,
            &["not fixed", "--unproven"],
        );

        lab.mend();
        // PCIe stalls are counted in seconds, and three of them take over 5 s to show gone.
        let passed = comparison(&retest(&desk, &lab, id, "the right fix", &["--window", "7s"]), 0);
        assert_eq!(passed["warnings"], json!([]), "{name}");
        let record =
            desk.run(&["close", id, "--cause", "the real cause", "--format", "json"]).json();
        let cause = &record["root_cause"];
        assert_eq!(
            [&record["status"], &cause["cause"], &cause["change"], &cause["did_not_help"][0]],
            ["closed", "the real cause", "the right fix", wrong_fix]
        );
        assert_eq!(
            (&cause["proven"], cause["rivals"].as_array().unwrap().len()),
            (&json!(true), 3)
        );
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
        assert_eq!(lab.changes(), [""; 0]);
    });
}

#[test]
fn an_idle_link_after_congestion_cannot_tell() {
    let (lab, scenario) = start("incast");
    let (desk, record) = investigated(&lab, &scenario, &[]);
    let (idle, _) = start("idle");
    let answer = comparison(&retest(&desk, &idle, text(&record["id"]), "stopped the job", &[]), 3);
    assert_eq!(answer["outcome"], "cannot-tell");
    assert!(
        answer["needs"]["load"].as_f64().unwrap() > 0.1
            && text(&answer["next"]).contains("% of its line rate"),
        "{answer:#}"
    );
    assert_ran(
        &desk.run(&["close", text(&record["id"]), "--cause", "incast"]),
        4,
        &["cannot tell yet"],
    );
}

/// The dirty-lane host with these serial numbers in mlx5_2 and mlx5_3, one of which has the fault.
fn with_modules(
    serials: [&str; 2],
    faulty: usize,
    change: impl FnOnce(&mut Scenario),
) -> (Lab, Scenario) {
    start_changed("dirty-lane", |scenario| {
        let nics = &mut scenario.hosts[0].nics;
        let (mut sound, dirty) = (nics[0].clone(), nics[1].clone());
        (nics[0].count, sound.count) = (2, 1);
        nics.truncate(1);
        for (position, serial) in serials.into_iter().enumerate() {
            nics.push(if position == faulty { dirty.clone() } else { sound.clone() });
            nics[position + 1].module.serial = Some(serial.to_owned());
        }
        change(scenario);
    })
}

#[test]
fn a_swap_test_says_whether_the_fault_followed_the_module() {
    let (lab, scenario) = with_modules(["GOOD0001", "BAD00001"], 1, |_| {});
    let (_, record) = investigated(&lab, &scenario, &["--device", "mlx5_3"]);
    side_by_side(
        [(0, "followed", "Replace module BAD00001"), (1, "stayed", "clean")],
        |(faulty, result, next)| {
            // Each desk is another machine, which has only the exported file.
            let ((swapped, _), desk) =
                (with_modules(["BAD00001", "GOOD0001"], faulty, |_| {}), Desk::new());
            let file = edited(&desk, &record, |_| {});
            let answer = comparison(&retest(&desk, &swapped, &file, "swapped two modules", &[]), 1);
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
            assert_ran(&desk.run(&["verify", &file]), 0, &["HOLDS"]);
        },
    );
}

#[test]
fn several_changes_at_once_are_noticed_and_a_moved_port_is_followed() {
    let (lab, scenario) = start("switch-end-errors");
    let (desk, record) = investigated(&lab, &scenario, &[]);
    let (moved, _) = start_changed("switch-end-errors", |scenario| {
        let nic = scenario.hosts[0].nics.last_mut().unwrap();
        (nic.port.name, nic.firmware) = (Some("swp30".into()), Some("28.99.1000".into()));
    });
    moved.mend();
    let answer = comparison(&retest(&desk, &moved, text(&record["id"]), "tidied the rack", &[]), 0);
    let after: Vec<_> =
        answer["differences"].as_array().unwrap().iter().map(|it| text(&it["after"])).collect();
    assert_eq!(after, ["leaf03 swp30", "28.99.1000"]);
    assert!(text(&answer["warnings"][0]).contains("far port, firmware"), "{answer:#}");
    let close = desk.run(&["close", text(&record["id"]), "--cause", "a bad port"]);
    assert_ran(&close, 0, &["More than one thing changed"]);
}

#[test]
fn a_benchmark_proves_a_host_fix_and_its_command_is_never_run_from_the_record() {
    let ((lab, scenario), files) = (start("slow-rank"), Desk::new());
    let (slow, ran) = (files.write("slow.txt", nccl_tests(21.0)), files.path("ran"));
    let load = format!("sleep 11; touch '{}'; cat '{slow}'", ran.display());
    let (desk, record) = investigated(&lab, &scenario, &["--load", &load]);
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
    let (desk, record) = investigated(&lab, &scenario, &[]);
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
    let ((lab, scenario), files) = (with_modules(["GOOD0001", "BAD00001"], 1, |_| {}), Desk::new());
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
    assert_eq!(
        text(&copy["root_cause"]["cause"]),
        format!("dust on {}", text(&copy["links"][3]["near"]["optic"]["serial"]))
    );
}
