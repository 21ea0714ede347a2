//! The right verdict, port and exit status, over both transports and through a jump host.

use serde_json::Value;

use crate::support::{Desk, Route, on_every_route, side_by_side, start};

fn on_every_route_of(name: &str, check: impl Fn(&Value) + Sync) {
    on_every_route(|route| {
        let (lab, scenario) = start(name);
        let record = Desk::new().investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
        let transport = if matches!(route, Route::Builtin) { "builtin" } else { "openssh" };
        let contacts = record["rounds"][0]["contacts"].as_array().unwrap();
        assert_eq!(contacts.len(), 2, "the host and its switch");
        assert!(
            contacts.iter().all(|contact| contact["route"]["transport"] == transport),
            "{contacts:?}"
        );
        check(&record);
    });
}

#[test]
fn a_dirty_lane_is_placed_in_the_fibre() {
    on_every_route_of("dirty-lane", |record| {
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
    });
}

#[test]
fn errors_at_the_switch_end_alone_are_found() {
    on_every_route_of("switch-end-errors", |record| {
        assert_eq!(
            record["verdict"]["location"]["seen_at"],
            serde_json::json!({ "device": "leaf03", "port": "swp17" })
        );
    });
}

#[test]
fn an_incast_is_congestion() {
    on_every_route_of("incast", |record| {
        assert_ne!(record["hypotheses"]["signal-integrity"]["status"], "supported")
    });
}

#[test]
fn half_speed_is_configuration() {
    on_every_route_of("half-speed", |record| {
        assert_eq!(record["exit_criteria"][0]["bound"]["at_least"], 400.0)
    });
}

#[test]
fn a_narrow_pcie_link_outranks_the_pauses_that_it_causes() {
    on_every_route_of("narrow-pcie", |record| {
        assert_eq!(record["verdict"]["rule"], "pcie-too-slow")
    });
}

#[test]
fn a_slow_rank_on_a_clean_fabric_is_the_host_with_low_confidence() {
    on_every_route_of("slow-rank", |record| assert_eq!(record["verdict"]["confidence"], "low"));
}

#[test]
fn huge_old_totals_are_history() {
    on_every_route_of("old-totals", |record| {
        let findings = record["rounds"][0]["findings"].as_array().unwrap();
        assert!(
            findings
                .iter()
                .any(|finding| finding["rule"] == "old-errors" && finding["severity"] == "note")
        );
    });
}

#[test]
fn a_clear_inside_the_window_gives_no_rate_and_no_clean_bill() {
    on_every_route_of("cleared-counters", |record| {
        let counters = record["rounds"][0]["counters"].as_array().unwrap();
        let reset: Vec<_> =
            counters.iter().filter(|counter| counter["change"] == "reset").collect();
        assert!(reset.iter().any(|counter| counter["metric"] == "phy.effective_errors"));
        assert!(
            reset.iter().all(
                |counter| counter["rate_per_s"].is_null() && counter["reset"]["at"].is_string()
            )
        );
        assert_eq!(record["hypotheses"]["signal-integrity"]["status"], "undecided");
    });
}

#[test]
fn an_idle_link_rules_out_no_congestion() {
    on_every_route_of("idle", |record| {
        assert_eq!(record["hypotheses"]["congestion"]["status"], "undecided");
        assert_eq!(record["hypotheses"]["signal-integrity"]["status"], "ruled-out");
    });
}

#[test]
fn a_retest_fails_until_the_fault_is_mended() {
    on_every_route(|route| {
        let ((lab, scenario), desk) = (start("dirty-lane"), Desk::new());
        let first = desk.investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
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
fn other_hosts_and_lesser_logins_still_find_the_fault() {
    side_by_side(["no-root", "no-mlxlink", "bond", "other-vendors"], |name| {
        let (lab, scenario) = start(name);
        let record =
            Desk::new().investigate(&lab, Route::Builtin, &scenario, &[]).assert_verdict(&scenario);
        let refused =
            record["gaps"].as_array().unwrap().iter().any(|gap| gap["kind"] == "not-permitted");
        assert!(name != "bond" || record["verdict"]["location"]["netdev"] == "ens1f1np1");
        assert_eq!(refused, name == "no-root", "{name}: {:#}", record["gaps"]);
    });
}

#[test]
fn a_device_is_named_by_any_of_its_names_and_the_rest_are_controls() {
    side_by_side(["mlx5_3", "ens4f0np0", "3f:00.0"], |name| {
        let (lab, scenario) = start("dirty-lane");
        let record = Desk::new()
            .investigate(&lab, Route::Builtin, &scenario, &["--device", name])
            .assert_verdict(&scenario);
        let parts: Vec<_> = record["links"]
            .as_array()
            .unwrap()
            .iter()
            .map(|link| link["part"].as_str().unwrap())
            .collect();
        assert_eq!(parts, ["control", "control", "control", "subject"]);
    });
}

#[test]
fn a_drained_node_passes_when_the_question_is_narrowed() {
    let (lab, mut scenario) = start("idle");
    scenario.expect.signature = "no-fault-found".into();
    Desk::new()
        .investigate(&lab, Route::Builtin, &scenario, &["--only", "signal-integrity,configuration"])
        .assert_verdict(&scenario);
}
