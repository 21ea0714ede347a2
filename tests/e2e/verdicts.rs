//! The right verdict and port. One fault takes every real route; the rest use the virtual clock.

use fabric_doctor_lab::Scenario;
use runbooks::Hypothesis;
use serde_json::Value;

use crate::support::{Desk, Route, on_every_route, side_by_side, simulate, start};

fn round_of(name: &str) -> Value {
    simulate(&Scenario::named(name).unwrap(), |_| {})
}

fn assert_placed_in_the_fibre(record: &Value) {
    let location = &record["verdict"]["location"];
    assert_eq!((&location["lane"], &location["suspect"]), (&2.into(), &"fibre".into()));
    assert_eq!(location["far"]["port"], "swp17");
    assert_eq!(
        record["links"].as_array().unwrap().len(),
        4,
        "no management NIC, spare port or virtual function"
    );
    assert!(record["links"][3]["far"]["optic"]["serial"].is_string());
    assert!(record["links"][0]["far"]["optic"].is_null(), "only a suspect cage is read");
}

#[test]
fn on_every_route_a_dirty_lane_is_found_and_a_retest_fails_until_it_is_mended() {
    on_every_route(|route| {
        let ((lab, scenario), desk) = (start("dirty-lane"), Desk::new());
        let first = desk.investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
        let transport = if matches!(route, Route::Builtin) { "builtin" } else { "openssh" };
        let contacts = first["rounds"][0]["contacts"].as_array().unwrap();
        assert_eq!(contacts.len(), 2, "the host and its switch");
        assert!(
            contacts.iter().all(|contact| contact["route"]["transport"] == transport),
            "{contacts:?}"
        );
        assert_placed_in_the_fibre(&first);
        let id = first["id"].as_str().unwrap();

        let run = desk.run_in(
            &lab,
            route,
            &["retest", &id[..id.len() - 2], "--change", "wiped the faceplate"],
        );
        assert_eq!((run.status, &run.json()["rounds"][1]["outcome"]), (1, &"not-fixed".into()));

        lab.mend();
        let run = desk.run_in(&lab, route, &["retest", id, "--change", "cleaned both connectors"]);
        let record = run.json();
        assert_eq!(
            (run.status, &record["rounds"][2]["outcome"]),
            (0, &"fixed".into()),
            "{:#}",
            record["rounds"][2]["comparison"]
        );
        assert_eq!(record["changes"][1]["text"], "cleaned both connectors");
        assert_eq!(
            (&record["verdict"], &record["rounds"][0]),
            (&first["verdict"], &first["rounds"][0])
        );
        assert_eq!(desk.records(), [record]);
    });
}

#[test]
fn errors_at_the_switch_end_alone_are_found() {
    assert_eq!(
        round_of("switch-end-errors")["verdict"]["location"]["seen_at"],
        serde_json::json!({ "device": "leaf03", "port": "swp17" })
    );
}

#[test]
fn an_incast_is_congestion() {
    assert_ne!(round_of("incast")["hypotheses"]["signal-integrity"]["status"], "supported");
}

#[test]
fn half_speed_is_configuration() {
    assert_eq!(round_of("half-speed")["exit_criteria"][0]["bound"]["at_least"], 400.0);
}

#[test]
fn a_narrow_pcie_link_outranks_the_pauses_that_it_causes() {
    assert_eq!(round_of("narrow-pcie")["verdict"]["rule"], "pcie-too-slow");
}

#[test]
fn a_slow_rank_on_a_clean_fabric_is_the_host_with_low_confidence() {
    assert_eq!(round_of("slow-rank")["verdict"]["confidence"], "low");
}

#[test]
fn huge_old_totals_are_history() {
    let round = round_of("old-totals");
    let mut findings = round["findings"].as_array().unwrap().iter();
    assert!(findings.any(|it| it["rule"] == "old-errors" && it["severity"] == "note"));
}

#[test]
fn a_clear_inside_the_window_gives_no_rate_and_no_clean_bill() {
    let round = round_of("cleared-counters");
    let counters = round["counters"].as_array().unwrap();
    let reset: Vec<_> = counters.iter().filter(|counter| counter["change"] == "reset").collect();
    assert!(reset.iter().any(|counter| counter["metric"] == "phy.effective_errors"));
    assert!(reset.iter().all(|it| it["rate_per_s"].is_null() && it["reset"]["at"].is_string()));
    assert_eq!(round["hypotheses"]["signal-integrity"]["status"], "undecided");
}

#[test]
fn an_idle_link_rules_out_no_congestion() {
    let hypotheses = &round_of("idle")["hypotheses"];
    assert_eq!(hypotheses["congestion"]["status"], "undecided");
    assert_eq!(hypotheses["signal-integrity"]["status"], "ruled-out");
}

#[test]
fn other_hosts_and_lesser_logins_still_find_the_fault() {
    for name in ["no-root", "no-mlxlink", "bond", "other-vendors"] {
        let round = round_of(name);
        let refused =
            round["gaps"].as_array().unwrap().iter().any(|gap| gap["kind"] == "not-permitted");
        assert!(name != "bond" || round["verdict"]["location"]["netdev"] == "ens1f1np1");
        assert_eq!(refused, name == "no-root", "{name}: {:#}", round["gaps"]);
    }
}

#[test]
fn a_device_is_named_by_any_of_its_names_and_the_rest_are_controls() {
    let scenario = Scenario::named("dirty-lane").unwrap();
    for name in ["mlx5_3", "ens4f0np0", "3f:00.0"] {
        let round = simulate(&scenario, |question| question.devices = vec![name.to_owned()]);
        let links = round["links"].as_array().unwrap().iter();
        let parts: Vec<_> = links.map(|link| link["part"].as_str().unwrap()).collect();
        assert_eq!(parts, ["control", "control", "control", "subject"]);
    }
}

#[test]
fn a_drained_node_passes_when_the_question_is_narrowed() {
    let mut scenario = Scenario::named("idle").unwrap();
    scenario.expect.signature = "no-fault-found".into();
    simulate(&scenario, |question| {
        question.only = vec![Hypothesis::SignalIntegrity, Hypothesis::Configuration];
    });
}

#[test]
fn a_load_that_fails_or_crawls_gives_no_all_clear_and_its_arguments_are_not_kept() {
    let table = |busbw: f64| {
        let rank = |n| format!("#  Rank {n} Pid 7 on gpu01{} device 0 [0x14] H100\n", 7 + n);
        let half = format!("23000 {busbw:.2} {busbw:.2} 0");
        format!(
            "# nThread 1\n{}{}1073741824 268435456 float sum -1 {half} {half}\n",
            rank(0),
            rank(1)
        )
    };
    let cases = [
        (47.0, ["--load", "TOKEN=hunter2 cat run.log # hunter2"], 0, "already at line rate"),
        (
            47.0,
            ["--load", "cat run.log; echo hunter2; echo hunter2 >&2; exit 7"],
            3,
            "load exited 7",
        ),
        (2.5, ["--load", "cat run.log; echo using hunter2"], 1, "is only 5% of"),
        (2.5, ["--from", "run.log"], 1, "is only 5% of"),
    ];
    side_by_side(cases, |(busbw, flag, status, words)| {
        let ((lab, scenario), desk) = (start("healthy"), Desk::new());
        desk.write("run.log", table(busbw));
        let run = desk.investigate(&lab, Route::Builtin, &scenario, &flag);
        let record = run.json();
        let statement = record["verdict"]["statement"].as_str().unwrap();
        assert!(run.status == status && statement.contains(words), "{flag:?}: {statement}");
        assert!(!run.stdout.contains("hunter2"), "{flag:?}");
        let id = record["id"].as_str().unwrap();
        assert_eq!(desk.run(&["verify", id]).status, 0);
        let shared = desk.run(&["export", id, "--redact", "--format", "json"]);
        assert!(shared.status == 0 && !shared.stdout.contains("gpu018"), "{}", shared.stderr);
        if flag[0] == "--load" && status == 1 {
            let again = ["retest", id, "--change", "waited", "--window", "1", flag[0], flag[1]];
            assert_eq!(desk.run_in(&lab, Route::Builtin, &again).status, 1, "as slow as before");
        }
    });
}
