//! A sweep through a real sshd: its record, its exports, its retest, and hosts that give no answer.

use fabric_doctor_lab::scenario::Access;
use fabric_doctor_lab::{Lab, Scenario};
use fabric_doctor_scoreboard::fleet_scenario;
use serde_json::{Value, json};

use crate::read_only::assert_only_catalogue_commands_arrived;
use crate::samples::{assert_follows_the_schema, assert_ran, edited};
use crate::support::{Desk, Route, Run, repository_file, side_by_side};

const FORMULA: &str = "=1+cmd|<script>";

/// Five hosts of two rails. A dirty connector takes 6.5 dB from a lane into `gpu004`'s second.
fn with_a_dirty_lane() -> Scenario {
    let mut scenario = fleet_scenario(5, 2, 8, 1);
    scenario.hosts[3].nics[1].to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
    scenario
}

/// The window is well over the 2 s in which a Cumulus switch refreshes its counters.
fn sweep(desk: &Desk, lab: &Lab, route: Route, more: &[&str]) -> Run {
    desk.run_in(lab, route, &[&["sweep", "--window", "4s"], more].concat())
}

#[track_caller]
fn found(run: &Run, [rule, device, port]: [&str; 3]) -> Value {
    let record = run.json();
    let (verdict, location) = (&record["verdict"], &record["verdict"]["location"]);
    let named = [&verdict["rule"], &location["device"], &location["port"]];
    assert_eq!(named, [rule, device, port], "{verdict:#}");
    assert_eq!(run.status, 1);
    record
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_sweeps_record_verifies_exports_and_is_retested_like_any_other() {
    let mut scenario = with_a_dirty_lane();
    scenario.hosts[3].nics[1].module.part = Some(FORMULA.to_owned());
    let (desk, lab) = (Desk::new(), Lab::start(scenario).unwrap());
    let hosts = desk.write("hosts", "\u{feff}# rack 1\r\ngpu[001-004] slots=8\r\ngpu005\r\n");
    let run = sweep(&desk, &lab, Route::Builtin, &["--hosts-file", &hosts]);
    let record = found(&run, ["errors-after-fec", "gpu004", "mlx5_1"]);
    let id = record["id"].as_str().unwrap();
    assert_follows_the_schema(&record);
    let shown = desk.run(&["show", id]);
    assert_ran(&shown, 0, &["gpu004 mlx5_1", "10 links on 5 of 5 hosts"]);
    assert!(!shown.stdout.contains("fabric-doctor request"), "the switch's end was read");
    assert_ran(&desk.run(&["verify", id]), 0, &[]);
    let moved = edited(&desk, &record, |it| it["rounds"][0]["fleet"]["links"] = json!(11));
    assert_ran(&desk.run(&["verify", &moved]), 1, &[]);

    let sheet = desk.run(&["export", id, "--format", "csv"]).stdout;
    let rows: Vec<&str> = sheet.lines().filter(|row| row.contains("\"host\"")).collect();
    let faulty: Vec<_> = rows.iter().filter(|row| row.contains("\"fault\"")).collect();
    assert_eq!((rows.len(), faulty.len()), (10, 1), "{sheet}");
    assert!(faulty[0].starts_with("\"gpu004\"") && faulty[0].contains(&format!("\"'{FORMULA}\"")));
    let page = desk.run(&["export", id, "--format", "html"]).stdout;
    assert_eq!(page.matches("<title>gpu00").count(), 10);
    assert!(page.contains("<title>gpu004 mlx5_1: fault") && !page.contains("<script>"));
    for format in ["json", "csv", "html"] {
        let shared = desk.run(&["export", id, "--redact", "--format", format]);
        assert_eq!(shared.status, 0, "{}", shared.stderr);
        assert!(!shared.stdout.contains("gpu00") && !shared.stdout.contains("leaf1-1"), "{format}");
    }

    let retest = |change| desk.run_in(&lab, Route::Builtin, &["retest", id, "--change", change]);
    assert_ran(&retest("rebooted the host"), 1, &[]);
    lab.mend();
    assert_ran(&retest("cleaned both connectors"), 0, &[]);
    assert_ran(&desk.run(&["close", id, "--cause", "dust"]), 0, &[]);
    assert_ran(&desk.run(&["verify", id]), 0, &[]);
    assert_only_catalogue_commands_arrived(&lab);
}

#[test]
fn dead_and_hung_hosts_are_listed_and_the_rest_still_give_the_fault() {
    side_by_side([Route::Builtin, Route::JumpHost], |route| {
        let mut scenario = with_a_dirty_lane();
        scenario.hosts[0].system.access = Access::Unreachable;
        scenario.hosts[1].system.hangs = vec!["cat".to_owned()];
        let (desk, lab) = (Desk::new(), Lab::start(scenario).unwrap());
        let run =
            sweep(&desk, &lab, route, &["--hosts", "gpu[001-005]", "--command-timeout", "6s"]);
        let record = found(&run, ["errors-after-fec", "gpu004", "mlx5_1"]);
        assert_eq!(record["rounds"][0]["fleet"]["unread"], json!(["gpu001", "gpu002"]));
        let gaps = record["gaps"].as_array().unwrap();
        for host in ["gpu001", "gpu002"] {
            assert!(gaps.iter().any(|gap| gap["device"] == host), "{host}: {gaps:#?}");
        }
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_sweep_traces_pauses_to_their_root_and_draws_the_tree() {
    let scenario = Scenario::load(&repository_file("fixtures/fabrics/incast.toml")).unwrap();
    let (desk, lab) = (Desk::new(), Lab::start(scenario).unwrap());
    let run = sweep(&desk, &lab, Route::Builtin, &["--hosts", "gpu[01-08]"]);
    let record = found(&run, ["incast", "gpu08", "mlx5_0"]);
    let id = record["id"].as_str().unwrap();
    assert_ran(&desk.run(&["show", id]), 0, &["Slowed", "held back by leaf2 swp17"]);
    let page = desk.run(&["export", id, "--format", "html"]).stdout;
    assert!(
        page.contains("class=\"box root faulty\"")
            && page.contains("class=\"box sender-or-victim\"")
    );
    assert!(page.contains("<title>gpu02 mlx5_0: sender-or-victim"));
    assert!(!page.contains(", not read<"), "every host in the drawing was swept");
    assert!(page.contains("<title>gpu07 mlx5_0: sender,"));
}

#[test]
fn hosts_that_are_not_named_or_not_names_are_refused_before_any_login() {
    let desk = Desk::new();
    let empty = desk.write("empty", "# none yet\n");
    let odd = desk.write("odd", "gpu001\ngpu[002-\n");
    for (args, said) in [
        (&[][..], "name the hosts"),
        (&["--hosts", "gpu[5-1]"], "--hosts"),
        (&["--hosts", "gpu001;reboot"], "--hosts"),
        (&["--hosts-file", &empty], "names no host"),
        (&["--hosts-file", &odd], "line 2"),
        (&["--hosts", "gpu001", "--via", "slurm"], "--job"),
    ] {
        assert_ran(&desk.run(&[&["sweep"], args].concat()), 2, &[said]);
    }
    assert_eq!(desk.records(), [Value::Null; 0]);
}

#[test]
fn a_sweep_of_one_clean_host_is_worded_for_one() {
    let (desk, lab) = (Desk::new(), Lab::start(fleet_scenario(1, 2, 8, 1)).unwrap());
    let record = sweep(&desk, &lab, Route::Builtin, &["--hosts", "gpu001"]).json();
    let evidence = &record["hypotheses"]["congestion"]["evidence"];
    assert_eq!(evidence, "quiet under load on all 2 links of 1 host");
    let page = desk.run(&["export", record["id"].as_str().unwrap(), "--format", "markdown"]).stdout;
    assert!(page.starts_with("## Inconclusive\n\n**Verdict**: "), "{page}");
}
