//! InfiniBand, on the real tools and simulator: the far end and the path, with no switch login.

use fabric_doctor_lab::ibsim::{Fabric, HOSTS, Plan, Setting};
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Desk, repository_file};

const NIC: (&str, u8) = ("gpu01 mlx5_0", 1);
const LEAF_PORT: (&str, u8) = ("leaf1", 3);
/// Every port from `gpu01 mlx5_0` to `gpu02 mlx5_0`.
const PATH: [(&str, u8); 8] = [
    NIC,
    LEAF_PORT,
    ("leaf1", 7),
    ("spine", 1),
    ("spine", 2),
    ("leaf2", 7),
    ("leaf2", 3),
    ("gpu02 mlx5_0", 1),
];
/// 100 GB in words of 4 bytes: 4 s of an HDR link, and far past a 32-bit counter.
const BUSY_WORDS: u64 = 25_000_000_000;
/// At 200 Gb/s it takes this long to show a BER below 1e-12.
const LONG_WINDOW: &[&str] = &["--window", "16s"];
/// Queries of one node or one path through a named port. None resets, sets or sweeps.
const READ_ONLY: &str = r"(?x)^(
    smpquery \ -C\ mlx5_\d\ -P\ 1 \ -D\ (nodeinfo|nodedesc|portinfo|pkeys)\ 0(,\d)*(\ \d)?
  | perfquery\ -C\ mlx5_\d\ -P\ 1 (\ -[xc])? (\ \d+\ \d)?
  | ibtracert\ -C\ mlx5_\d\ -P\ 1 \ \d+\ \d+
)$";

fn set((node, port): (&'static str, u8), counter: &'static str, value: u64) -> Setting<'static> {
    Setting { node, port, counter, value }
}

fn start() -> Fabric {
    Fabric::start(&Plan::default()).unwrap()
}

/// Investigates `gpu01 mlx5_0` under load, and checks what reached the hosts.
fn investigate(fabric: &Fabric, in_window: &[Setting<'_>], more: &[&str]) -> Value {
    let load = PATH.iter().flat_map(|&port| {
        ["PortXmitData", "PortRcvData"].map(|counter| set(port, counter, BUSY_WORDS))
    });
    fabric.set_between_snapshots(&[&load.collect::<Vec<_>>(), in_window].concat()).unwrap();
    let config = fabric.ssh_config();
    let args = ["investigate", "--host", "gpu01", "--device", "mlx5_0"];
    let window = if more.contains(&"--window") { &[][..] } else { &["--window", "3s"] };
    let output = ["--format", "json", "--ssh-config", config.to_str().unwrap()];
    let record = Desk::new().run(&[&args[..], window, &output, more].concat()).json();

    let log = fabric.log().unwrap();
    assert!(log.iter().any(|(_, command)| command.starts_with("smpquery")), "{log:#?}");
    let [read_only, adapter, time] =
        [READ_ONLY, r"mlx5_\d", r"-\d+h"].map(|pattern| Regex::new(pattern).unwrap());
    let of_any_host = ["runbooks/platforms/linux.toml", "runbooks/recognise.toml"]
        .map(|path| std::fs::read_to_string(repository_file(path)).unwrap())
        .concat();
    for (_, command) in &log {
        // These hosts' login is whoever runs the tests, so it may not be root.
        let command = command.trim_start_matches("sudo -n ");
        let template = adapter.replace_all(command, "{rdma}");
        let template = time.replace(&template, "-{hours}h");
        let template = format!("\"{}\"", template.replace("/1", "/{rdma_port}"));
        assert!(read_only.is_match(command) || of_any_host.contains(&template), "{command}");
    }
    for contact in list(&record["rounds"][0]["contacts"]) {
        assert!(HOSTS.iter().any(|host| contact["device"] == *host), "logged in to {contact}");
    }
    assert!(!record["gaps"].to_string().to_lowercase().contains("lldp"), "{:#}", record["gaps"]);
    record
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn assert_signature(record: &Value, signature: &str) {
    let [verdict, hypotheses, gaps] = ["verdict", "hypotheses", "gaps"].map(|key| &record[key]);
    assert_eq!(verdict["signature"], signature, "{verdict:#}\n{hypotheses:#}\n{gaps:#}");
}

#[track_caller]
fn assert_located(record: &Value, link: [&str; 2], seen_at: [&str; 2]) {
    let location = &record["verdict"]["location"];
    assert_eq!([&location["device"], &location["port"]], link);
    assert_eq!(location["seen_at"], json!({"device": seen_at[0], "port": seen_at[1]}));
}

#[track_caller]
fn gap<'a>(record: &'a Value, kind: &str) -> &'a Value {
    let found = list(&record["gaps"]).iter().find(|gap| gap["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {:#}", record["gaps"]))
}

#[test]
fn a_receive_fault_seen_only_at_the_switch_is_found_from_the_host() {
    let errors =
        [set(LEAF_PORT, "SymbolErrorCounter", 40_000), set(LEAF_PORT, "PortRcvErrors", 90)];
    let record = investigate(&start(), &errors, &[]);
    assert_signature(&record, "signal-integrity");
    assert_located(&record, ["gpu01", "mlx5_0"], ["leaf1", "3"]);
    let far = &record["links"][0]["far"];
    assert_eq!([&far["speed_gbps"], &far["width"], &far["mtu"]], [200.0, 4.0, 2048.0]);
}

#[test]
fn credit_stalls_on_the_switchs_egress_are_congestion() {
    let record = investigate(&start(), &[set(LEAF_PORT, "PortXmitWait", 4_000_000_000)], &[]);
    assert_signature(&record, "congestion");
    assert_eq!(record["verdict"]["rule"], "credit-stalls");
    assert_located(&record, ["gpu01", "mlx5_0"], ["leaf1", "3"]);
}

#[test]
fn a_link_that_trained_narrow_and_slow_is_configuration() {
    let fabric = Fabric::start(&Plan { first_link: "1xEDR", ..Plan::default() }).unwrap();
    let record = investigate(&fabric, &[], &[]);
    assert_signature(&record, "configuration");
    assert_eq!(record["verdict"]["rule"], "speed-low");
    assert_eq!(record["links"][0]["far"]["speed_gbps"], 25.0);
}

#[test]
fn a_switch_port_set_narrower_than_its_adapter_is_configuration() {
    let fabric = start();
    fabric.allow_one_lane_at_switch(NIC.0, LEAF_PORT.1).unwrap();
    let record = investigate(&fabric, &[], &[]);
    assert_signature(&record, "configuration");
    assert_eq!(record["links"][0]["far"]["width"], 1);
}

#[test]
fn old_totals_on_a_healthy_link_are_no_fault_and_data_counts_in_words() {
    let fabric = start();
    let totals =
        [("SymbolErrorCounter", 52_000), ("PortRcvErrors", 700), ("PortXmitDiscards", 9000)];
    for (counter, total) in totals.into_iter().chain([("PortXmitWait", 3_000_000_000)]) {
        fabric.set(&[set(NIC, counter, total), set(LEAF_PORT, counter, total)]).unwrap();
    }
    let record = investigate(&fabric, &[], LONG_WINDOW);
    assert_signature(&record, "no-fault-found");
    assert_eq!(record["hypotheses"]["configuration"]["status"], "ruled-out");
    let at_leaf = |metric: &str| {
        let mut counters = list(&record["rounds"][0]["counters"]).iter();
        counters.find(|row| row["device"] == "leaf1" && row["metric"] == metric).unwrap()
    };
    assert_eq!(at_leaf("phy.symbol_errors")["before"], 52_000);
    // The queries are themselves a little traffic.
    let bytes = at_leaf("tx.bytes")["delta"].as_u64().unwrap();
    assert!(bytes.abs_diff(BUSY_WORDS * 4) < 1_000_000, "{bytes}");
}

#[test]
fn a_saturated_counter_is_not_clean() {
    let fabric = start();
    let stuck = [("SymbolErrorCounter", u16::MAX.into()), ("PortXmitWait", u32::MAX.into())];
    fabric.set(&stuck.map(|(counter, limit)| set(LEAF_PORT, counter, limit))).unwrap();
    let record = investigate(&fabric, &[], LONG_WINDOW);
    assert_signature(&record, "inconclusive");
    for hypothesis in ["signal-integrity", "congestion"] {
        let judgement = &record["hypotheses"][hypothesis];
        assert_eq!(judgement["status"], "undecided");
        assert!(judgement["evidence"].as_str().unwrap().contains("stuck"), "{judgement}");
    }
    assert_eq!(gap(&record, "saturated")["device"], "leaf1");
}

#[test]
fn a_port_in_init_means_no_subnet_manager() {
    let fabric = Fabric::start(&Plan { subnet_manager: false, ..Plan::default() }).unwrap();
    let record = investigate(&fabric, &[], &[]);
    assert_signature(&record, "configuration");
    assert_eq!(record["verdict"]["rule"], "no-subnet-manager");
    assert_eq!(record["verdict"]["location"]["far"], json!({"device": "leaf1", "port": "3"}));
    assert_eq!(gap(&record, "out-of-reach")["commands"], json!(["perfquery -C mlx5_0 -P 1 LID 3"]));
}

#[test]
fn a_link_that_is_down_leaves_its_far_end_a_gap_that_names_the_command() {
    let fabric = start();
    fabric.unplug(NIC.0, NIC.1).unwrap();
    let record = investigate(&fabric, &[], &[]);
    assert_eq!(record["verdict"]["rule"], "link-down", "{:#}", record["verdict"]);
    let command = "smpquery -C mlx5_0 -P 1 -D nodeinfo 0,1";
    assert_eq!(gap(&record, "out-of-reach")["commands"], json!([command]));
}

#[test]
fn with_a_peer_a_fault_on_a_middle_hop_is_located_there() {
    let errors = [set(("leaf2", 7), "SymbolErrorCounter", 40_000)];
    let record = investigate(&start(), &errors, &["--peer", "gpu02"]);
    assert_signature(&record, "signal-integrity");
    assert_located(&record, ["spine", "2"], ["leaf2", "7"]);
    assert!(gap(&record, "unread-path")["why"].as_str().unwrap().contains("adaptive routing"));
}

#[test]
fn following_credit_stalls_leads_from_a_victim_to_the_adapter_that_holds_them() {
    let stalled = [NIC, ("leaf1", 7), ("spine", 2), ("leaf2", 3)];
    let stalls = stalled.map(|port| set(port, "PortXmitWait", 4_000_000_000));
    let record = investigate(&start(), &stalls, &["--follow"]);
    assert_signature(&record, "congestion");
    assert_located(&record, ["leaf2", "3"], ["leaf2", "3"]);
    let round = &record["rounds"][0];
    let own = list(&round["findings"]).iter().find(|it| it["link"]["device"] == "gpu01").unwrap();
    assert_eq!(own["severity"], "warning");
    assert_eq!(own["victim_of"], json!({"device": "leaf2", "port": "3"}));
    let branches = list(&round["congestion_trees"][0]["branches"]).iter();
    let held: Vec<&Value> = branches.map(|branch| &branch["port"]["device"]).collect();
    assert_eq!(held, ["spine", "leaf1", "gpu01"]);
}

#[test]
fn following_a_healthy_fabric_reads_each_cable_once_and_finds_no_fault() {
    let record = investigate(&start(), &[], &[LONG_WINDOW, &["--follow"]].concat());
    assert_signature(&record, "no-fault-found");
    let followed = list(&record["links"]).iter().filter(|link| link["part"] == "path");
    let name = |end: &Value| format!("{} {}", end["device"], end["port"]).replace('"', "");
    let near_ends: Vec<String> = followed.map(|link| name(&link["near"])).collect();
    assert_eq!(near_ends, ["leaf1 4", "leaf1 7", "spine 2", "leaf2 3", "leaf2 4"]);
}

#[test]
fn switches_of_one_hostile_description_are_told_apart_and_never_named_in_a_command() {
    let description = "gpu02;$(touch ran) -R";
    let plan = Plan { switch_description: Some(description), ..Plan::default() };
    let fabric = Fabric::start(&plan).unwrap();
    let record = investigate(&fabric, &[], &["--peer", "gpu02"]);
    assert_eq!(record["hypotheses"]["configuration"]["status"], "ruled-out");
    let subjects = list(&record["links"]).iter().filter(|link| link["part"] == "subject");
    let far_ends: Vec<&Value> = subjects.map(|link| &link["far"]).collect();
    assert!(far_ends.len() == 4 && far_ends.iter().all(|far| far["read"] == true), "{far_ends:#?}");
    let switches: std::collections::BTreeSet<&str> =
        far_ends.iter().map(|far| far["device"].as_str().unwrap()).collect();
    assert!(switches.len() == 3 && switches.iter().all(|name| name.starts_with(description)));
    assert!(fabric.log().unwrap().iter().all(|(_, command)| !command.contains("touch")));
}

#[test]
fn a_sweep_finds_errors_that_only_the_switchs_end_counts() {
    let fabric = start();
    fabric.set_between_snapshots(&[set(LEAF_PORT, "SymbolErrorCounter", 900)]).unwrap();
    let config = fabric.ssh_config();
    let words = ["sweep", "--hosts", "gpu01,gpu02", "--window", "3s", "--format", "json"];
    let record =
        Desk::new().run(&[&words[..], &["--ssh-config", config.to_str().unwrap()]].concat()).json();
    let (verdict, location) = (&record["verdict"], &record["verdict"]["location"]);
    let found = [&verdict["signature"], &location["device"], &location["port"]];
    assert_eq!(found, ["signal-integrity", "gpu01", "mlx5_0"], "{verdict:#}");
}
