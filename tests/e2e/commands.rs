//! `demo`, `rules`, `parse`, site files and earlier records.

use fabric_doctor::rules_manual;
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::Incident;
use runbooks::Runbooks;

use crate::retests::stored;
use crate::samples::assert_ran;
use crate::support::{
    Desk, Route, Run, assert_not_stale, repository_file, side_by_side, start, start_changed,
};

#[test]
fn the_demo_plays_the_five_steps_and_says_that_it_is_simulated() {
    let run = Desk::new().run(&["demo"]);
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\d{8}-gpu017-[0-9a-f]{4}", "[id]");
    settings.bind(|| {
        insta::assert_snapshot!(format!(
            "exit {}\n--- stderr\n{}\n--- stdout\n{}",
            run.status, run.stderr, run.stdout
        ))
    });
}

#[test]
fn every_demo_reaches_its_scenarios_verdict_from_whole_captures() {
    let recordings = std::fs::read_dir(repository_file("fixtures/demo")).unwrap();
    let names: Vec<String> = recordings
        .map(|file| file.unwrap().file_name().to_string_lossy().replace(".json.gz", ""))
        .collect();
    assert!(names.len() >= 9);
    side_by_side(&names, |name| {
        let desk = Desk::new();
        let run = desk.run(&["demo", name, "--format", "json"]);
        let record = run.json();
        assert_eq!((run.status, &record["simulated"]), (0, &true.into()));
        let place = ["device", "port"].map(|key| record["verdict"]["location"][key].clone());
        match name.as_str() {
            "hang" | "past-fault" => assert_eq!(place, ["gpu003", "mlx5_1"], "{name}"),
            "qualification" => assert_eq!(place, ["gpu002", "mlx5_1"]),
            _ => assert_eq!(
                record["verdict"]["signature"],
                Scenario::named(name).unwrap().expect.signature.as_str(),
                "{name}"
            ),
        }
        assert!(
            !run.stdout.contains("not-run") && !run.stdout.contains("cut short"),
            "{name} is out of date: make demo-captures"
        );
        assert!(
            record["rounds"].as_array().unwrap()[1..]
                .iter()
                .all(|round| round["outcome"] == "fixed"),
            "{name}"
        );
        assert!(desk.records().is_empty());
    });
}

#[test]
fn the_rules_manual_is_not_stale() {
    assert_not_stale("docs/rules.md", &rules_manual(Runbooks::built_in()));
}

#[test]
fn a_rules_page_shows_the_sites_limit_beside_the_built_in_one() {
    let (desk, overlay) = (Desk::new(), repository_file("fixtures/site/runbooks"));
    assert!(desk.run(&["rules"]).stdout.contains("raw-ber-high"));
    let page = Run::of(desk.command(&["rules", "raw-ber-high", "--runbooks"]).arg(overlay)).stdout;
    for part in ["Detects", "IEEE 802.3", "Site acceptance test", "Misleads", "Wrong if"] {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert_eq!(desk.run(&["rules", "raw-bear"]).status, 2);
}

#[test]
fn a_misspelt_site_file_is_wrong_usage_that_names_the_line() {
    let desk = Desk::new();
    desk.write("site/limits.toml", "[[limit]]\r\nname = 'drops'\r\nvaleu = 5\r\n");
    desk.write("inventory.toml", "\u{feff}[expect]\nspeed = 400\n");
    for (flag, path, place) in [
        ("--runbooks", "site", "site/limits.toml, line 3"),
        ("--inventory", "inventory.toml", "inventory.toml, line 2"),
    ] {
        let run = desk.run(&["investigate", "--host", "gpu017", "--dry-run", flag, path]);
        assert!(
            run.status == 2 && run.stderr.contains(place) && run.stderr.contains("unknown field"),
            "{run:?}"
        );
    }
    let example = repository_file("fixtures/site/inventory.toml");
    assert_eq!(
        Run::of(
            desk.command(&["investigate", "--host", "gpu017", "--dry-run", "--inventory"])
                .arg(example)
        )
        .status,
        0
    );
}

#[test]
fn an_inventory_speed_in_megabits_is_refused() {
    let desk = Desk::new();
    let cable = "[[cable]]\nhost = 'a'\nnic = 'b'\nswitch = 'c'\nswitch_port = 'd'\n";
    for start in ["", cable] {
        desk.write("site.toml", format!("{start}expect.speed_gbps = 400000"));
        let run =
            desk.run(&["investigate", "--host", "a", "--dry-run", "--inventory", "site.toml"]);
        assert_ran(&run, 2, &["site.toml: speed_gbps cannot be 400000", "Gb/s"]);
    }
}

#[test]
fn a_sites_limit_decides_and_is_kept_in_the_record() {
    let ((lab, mut scenario), desk) = (start("healthy"), Desk::new());
    scenario.expect.window_s = 1;
    desk.write("site/limits.toml", "[[limit]]\nname = 'raw-ber'\npart_number = 'LAB-400G-DR4'\nvalue = 1e-11\nsource = 'a strict site'\n");
    let record = desk
        .investigate(&lab, Route::Builtin, &scenario, &["--runbooks", "site", "--device", "mlx5_0"])
        .json();
    let (round, limit) = (&record["rounds"][0], &record["rounds"][0]["findings"][0]["limit"]);
    assert_eq!(record["verdict"]["rule"], "raw-ber-high");
    assert_eq!([&limit["source"], &limit["site_file"]], ["a strict site", "site/limits.toml"]);
    assert!(round["limits"].as_array().unwrap().contains(limit));
}

#[test]
fn the_inventory_names_the_switch_and_the_speed_where_lldp_cannot() {
    let (lab, scenario) = start_changed("switch-end-errors", |scenario| {
        scenario.hosts[0].system.missing = vec!["lldpctl".into(), "lldpcli".into()]
    });
    let desk = Desk::new();
    let cable = |host: &str| {
        format!(
            "[[cable]]\nhost = '{host}'\nnic = 'ens4f0np0'\nswitch = 'leaf03'\nswitch_port = 'swp17'\n"
        )
    };
    desk.write("inventory.toml", cable("gpu017") + &cable("gpu018"));
    let record = desk
        .investigate(&lab, Route::Builtin, &scenario, &["--inventory", "inventory.toml"])
        .assert_verdict(&scenario);
    assert_eq!(
        record["rounds"][0]["inventory"]["cable"].as_array().unwrap().len(),
        1,
        "only the entries that were used"
    );
}

#[test]
fn a_baseline_host_shows_that_every_rail_is_slow() {
    let text = "[[host]]\n[[host.nic]]\ncount = 2\nspeed_gbps = 200\n[[host]]\nname = 'gpu018'\n[[host.nic]]\ncount = 2";
    let mut scenario: Scenario = toml::from_str(text).unwrap();
    (scenario.expect.signature, scenario.expect.window_s) = ("configuration".into(), 1);
    let lab = fabric_doctor_lab::Lab::start(scenario.clone()).unwrap();
    let record = Desk::new()
        .investigate(&lab, Route::Builtin, &scenario, &["--baseline-host", "gpu018"])
        .assert_verdict(&scenario);
    assert_eq!(record["verdict"]["location"]["device"], "gpu017");
}

#[test]
fn a_link_far_worse_than_in_an_earlier_record_gets_a_warning() {
    let desk = Desk::new();
    let with_ber = |ber: f64| -> Scenario {
        let nic = format!("to_host.ber = [{ber:e}, {ber:e}, {ber:e}, {ber:e}]");
        toml::from_str(&format!("[expect]\nwindow_s = 1\n[[host]]\n[[host.nic]]\n{nic}")).unwrap()
    };
    let earlier = stored(&desk, &Incident::of(&with_ber(5e-10)).unwrap());
    assert!(!earlier["rounds"][0]["findings"].to_string().contains("ber-worsened"));
    let lab = fabric_doctor_lab::Lab::start(with_ber(5e-7)).unwrap();
    let record = desk.investigate(&lab, Route::Builtin, &with_ber(5e-7), &[]).json();
    assert!(record["rounds"][0]["findings"].to_string().contains(r#""rule":"ber-worsened","case":"worse","hypothesis":"signal-integrity","severity":"warning""#));
}

#[test]
fn parse_quotes_a_tools_error_and_exits_4() {
    let desk = Desk::new();
    desk.write("refused.txt", "-E- Failed to open device: \"mlx5_0\", Permission denied\n");
    let run = desk.run(&[
        "parse",
        "refused.txt",
        "--command",
        "mlxlink -d mlx5_0 -c",
        "--format",
        "json",
    ]);
    assert!(
        run.status == 4 && run.stdout.is_empty() && run.stderr.contains("Permission denied"),
        "{run:?}"
    );
}

#[test]
fn a_demo_with_no_retest_does_not_deny_its_own_verdict() {
    let run = Desk::new().run(&["demo", "slow-rank"]);
    assert_ran(&run, 0, &["HOST gpu017", "nothing to retest", "The record was not kept"]);
    let kept = Desk::new().run(&["demo", "old-totals", "--store", "kept"]);
    assert_ran(&kept, 0, &["Likewise leaf03 swp17."]);
    assert!(!kept.stderr.contains("not kept"), "{kept:?}");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_any_login() {
    let ((lab, _), desk) = (start("healthy"), Desk::new());
    for start in [["investigate", "--host"], ["sweep", "--hosts"]] {
        for output in ["nowhere/result.json", "."] {
            let args = [&start[..], &["gpu017", "--output", output]].concat();
            assert_ran(&desk.run_in(&lab, Route::Builtin, &args), 4, &["give --output a file"]);
        }
    }
    assert_eq!(lab.log().len(), 0);
}

#[test]
fn check_gives_its_advice_as_a_sentence_and_leaves_a_command_bare() {
    let (lab, _) = start("no-root");
    let check = |host| {
        let desk = Desk::new();
        Run::of(desk.command(&["check", "--host", host, "--ssh-config"]).arg(lab.ssh_config()))
    };
    assert_ran(&check("gpu017"), 0, &["/etc/sudoers.d/fabric-doctor tools"]);
    assert_ran(&check("gpu099"), 4, &["refused. Check that `ssh gpu099` works"]);
}

#[test]
fn a_ticket_and_a_page_name_the_ports_that_were_left_out() {
    for format in ["markdown", "html"] {
        let run = Desk::new().run(&["demo", "--format", format]);
        assert!(run.stdout.contains("6 (virtual function, counted with its link)"), "{format}");
    }
}
