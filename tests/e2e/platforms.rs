//! The same faults on every switch OS. Each OS is also read once over each real transport.

use std::fmt::Write;

use fabric_doctor_lab::{Lab, Request, Scenario};
use runbooks::Runbooks;
use serde_json::Value;

use crate::manual::platforms_manual;
use crate::read_only::catalogue;
use crate::support::{Desk, Route, assert_not_stale, repository_file, side_by_side, simulate};

/// Each OS, and its name for the port of `mlx5_0`.
pub const PLATFORMS: [(&str, &str); 5] = [
    ("cumulus", "swp14"),
    ("sonic", "Ethernet104"),
    ("junos", "et-0/0/14"),
    ("eos", "Ethernet14/1"),
    ("nxos", "Ethernet1/14"),
];

pub const BAD_SIGNAL_AT_THE_SWITCH: &str = "to_switch.ber = [4e-10, 3e-3, 6e-10, 5e-10]";
pub const DROPS_ON_THE_WAY_OUT: &str =
    "to_host.microbursts_per_s = 40\nqos.pfc = []\nport.qos.pfc = []";
pub const OLD_TOTALS: &str = "history.to_switch = { corrected = 91_000_000_000, uncorrectable = 48_000, \
                          crc_errors = 39_000, drops = 77_000, paused_s = 14_000 }\n\
                          history.to_host = { drops = 310_000, ecn_marks = 96_000_000 }";

/// One rail of `gpu017` with the settings `nic`, on `leaf03` with the settings `switch`.
pub fn scenario(platform: &str, nic: &str, switch: &str) -> Scenario {
    let text = format!(
        "title = '{platform}'\n[[host]]\nextras = false\n[[host.nic]]\n{nic}\n\
         [[switch]]\nplatform = '{platform}'\n{switch}"
    );
    toml::from_str(&text).unwrap()
}

fn expecting(mut scenario: Scenario, signature: &str, window_s: u64) -> Scenario {
    // SONiC's default of 10 s would need a longer window.
    scenario.switches[0].sonic.queue_poll_s = 1.0;
    (scenario.expect.signature, scenario.expect.window_s) = (signature.to_owned(), window_s);
    scenario
}

/// Runs to the expected verdict over a real route, and checks what reached the switch.
fn investigate(scenario: Scenario, route: Route, signature: &str, window_s: u64) -> Value {
    let scenario = expecting(scenario, signature, window_s);
    let lab = Lab::start(scenario.clone()).unwrap();
    let record = Desk::new().investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
    assert_only_its_own_commands(&lab, "leaf03", &scenario.title);
    record
}

fn assert_only_its_own_commands(lab: &Lab, switch: &str, platform: &str) {
    let allowed = catalogue(platform);
    let log = lab.log().into_iter().filter(|received| received.device == switch);
    let lines = log.filter_map(|received| match received.request {
        Request::Exec { script: Some(_), .. } => None,
        Request::Exec { command, .. } => Some(command),
        Request::Tool { argv } if argv[0] == "cli" => None,
        Request::Tool { argv } => Some(argv.join(" ").replace("PORT_QOS_MAP|", "'PORT_QOS_MAP|")),
    });
    let lines: Vec<String> = lines.collect();
    for line in &lines {
        let inside_cli = line.strip_prefix("cli -c '").and_then(|rest| rest.strip_suffix('\''));
        let forms = [inside_cli.unwrap_or(line).to_owned(), format!("{line}'")];
        let is_listed = forms.iter().any(|form| allowed.iter().any(|it| it.is_match(form)));
        assert!(is_listed, "{platform} got {line:?}");
    }
    assert!(lines.len() > 5, "{platform} got only {lines:?}");
    assert_eq!(lab.changes(), [""; 0]);
}

fn assert_seen_at(record: &Value, switch: &str, port: &str) {
    let seen_at = &record["verdict"]["location"]["seen_at"];
    assert!(seen_at["device"] == switch && seen_at["port"] == port, "{:#}", record["verdict"]);
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_receive_fault_that_only_the_switch_counts_is_found() {
    side_by_side(PLATFORMS, |(platform, port)| {
        let scenario = scenario(platform, BAD_SIGNAL_AT_THE_SWITCH, "");
        let record = investigate(scenario, Route::Builtin, "signal-integrity", 3);
        assert_eq!(record["verdict"]["location"]["port"], "mlx5_0");
        assert_seen_at(&record, "leaf03", port);
        assert_eq!(record["links"][0]["far"]["optic"]["part_number"], "LAB-400G-DR4", "{platform}");
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn drops_on_the_switchs_egress_are_congestion() {
    side_by_side(PLATFORMS, |(platform, port)| {
        let scenario = scenario(platform, DROPS_ON_THE_WAY_OUT, "");
        let record = investigate(scenario, Route::Openssh, "congestion", 3);
        assert_eq!(record["verdict"]["rule"], "buffer-drops");
        assert_seen_at(&record, "leaf03", port);
    });
}

#[test]
fn an_mtu_that_differs_between_the_ends_is_configuration() {
    for (platform, _) in PLATFORMS {
        let scenario = expecting(scenario(platform, "port.mtu = 1500", ""), "configuration", 3);
        let round = simulate(&scenario, |_| {});
        assert_eq!(round["verdict"]["rule"], "mtu-mismatch");
        assert_eq!(round["links"][0]["far"]["mtu"], 1500, "{platform}");
    }
}

#[test]
fn old_totals_on_a_healthy_link_are_no_fault() {
    for (platform, _) in PLATFORMS {
        let scenario = scenario(platform, OLD_TOTALS, "system.uptime_days = 240");
        // A clean link needs 7.5 s at 400G to show a BER below 1e-12.
        let round = simulate(&expecting(scenario, "no-fault-found", 9), |_| {});
        assert_eq!(round["hypotheses"]["configuration"]["status"], "ruled-out", "{platform}");
    }
}

#[test]
fn root_on_junos_reaches_the_cli_through_its_shell() {
    let scenario = scenario("junos", BAD_SIGNAL_AT_THE_SWITCH, "system.root = true");
    let record = investigate(scenario, Route::Builtin, "signal-integrity", 3);
    assert_seen_at(&record, "leaf03", "et-0/0/14");
}

fn from_the_switch(scenario: Scenario, port: &str) -> Value {
    simulate(&expecting(scenario, "signal-integrity", 3), |question| {
        question.host = None;
        (question.switch, question.switch_port) = (Some("leaf03".into()), Some(port.into()));
    })
}

#[test]
fn a_switch_port_can_be_investigated_with_no_host() {
    for (platform, port) in PLATFORMS {
        let round = from_the_switch(scenario(platform, BAD_SIGNAL_AT_THE_SWITCH, ""), port);
        let location = &round["verdict"]["location"];
        assert!(location["device"] == "leaf03" && location["port"] == port, "{location:#}");
    }
}

/// `leaf03` of one OS, cabled to a `spine01` of another that receives badly.
fn two_switches(leaf: &str, spine: &str) -> Scenario {
    let mut scenario = scenario(leaf, "mtu = 9216\nto_host.ber = [3e-3]", "");
    "spine01".clone_into(&mut scenario.hosts[0].name);
    scenario.hosts[0].acts_as = Some(toml::Value::from(spine).try_into().unwrap());
    scenario
}

#[test]
fn a_link_between_two_switches_is_read_at_both_ends() {
    let spines = [
        ("eos", "Ethernet1/1"),
        ("nxos", "Ethernet1/1"),
        ("sonic", "Ethernet0"),
        ("junos", "et-0/0/1"),
    ];
    for ((platform, port), (spine, far_port)) in PLATFORMS.into_iter().zip(spines) {
        assert_seen_at(&from_the_switch(two_switches(platform, spine), port), "spine01", far_port);
    }
}

#[test]
fn starting_from_a_switch_sends_each_end_only_its_own_commands() {
    let lab = Lab::start(two_switches("cumulus", "eos")).unwrap();
    let args = ["investigate", "--switch", "leaf03", "--switch-port", "swp14", "--window", "3"];
    let record = Desk::new().run_in(&lab, Route::Builtin, &args).json();
    assert_seen_at(&record, "spine01", "Ethernet1/1");
    assert_only_its_own_commands(&lab, "leaf03", "cumulus");
    assert_only_its_own_commands(&lab, "spine01", "eos");
}

#[test]
fn a_dry_run_lists_the_commands_with_the_names_given_and_sends_none() {
    let (lab, desk) = (Lab::start(Scenario::default()).unwrap(), Desk::new());
    let line =
        "investigate --dry-run --host gpu017 --device mlx5_3 --switch leaf03 --switch-port swp17s1";
    let args: Vec<&str> = line.split(' ').collect();
    let listed = |more: &[&str]| {
        let run = desk.run_in(&lab, Route::Builtin, &[&args, more].concat()).json();
        let mut lines = String::new();
        for device in run["devices"].as_array().unwrap() {
            for platform in device["platforms"].as_array().unwrap() {
                for command in platform["commands"].as_array().unwrap() {
                    let [name, os, line] =
                        [&device["device"], &platform["platform"], &command["command"]]
                            .map(|text| text.as_str().unwrap_or("any"));
                    writeln!(lines, "{name} {os}: {line}").unwrap();
                }
            }
        }
        lines
    };
    let lines = listed(&[]);
    for wanted in [
        "gpu017 linux: ibv_devinfo -d mlx5_3\n",
        "gpu017 linux: sudo -n mlxlink -d {pci} -m -c --json\n",
        "leaf03 cumulus: nv show platform transceiver swp17 -o json\n",
        "any junos-shell: cli -c 'show interfaces queue {port} | display xml | no-more'\n",
    ] {
        assert!(lines.contains(wanted), "{wanted}in\n{lines}");
    }
    assert!(!lines.contains("leaf03 linux") && !lines.contains("gpu017 sonic"));
    assert!(
        !lines.contains("buffer-occupancy")
            && listed(&["--buffer-peaks"]).contains("buffer-occupancy")
    );
    let text = desk.run(&args);
    let longest =
        lines.lines().filter_map(|line| line.split_once(": ")).max_by_key(|it| it.1.len());
    assert!(text.status == 0 && text.stdout.contains(longest.unwrap().1), "{text:?}");
    assert_eq!((lab.log(), desk.records()), (vec![], vec![]));
}

#[test]
fn the_page_of_platforms_is_not_stale() {
    const PAGE: &str = "docs/platforms.md";
    const MARK: &str = "by `make docs`. -->\n\n";
    let page = std::fs::read_to_string(repository_file(PAGE)).unwrap();
    let (by_hand, _) = page.split_once(MARK).unwrap();
    assert_not_stale(PAGE, &format!("{by_hand}{MARK}{}", platforms_manual(Runbooks::built_in())));
}
