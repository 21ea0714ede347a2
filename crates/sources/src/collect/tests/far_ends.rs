//! Where an Ethernet link's far end comes from.

use diagnose::topology::LinkRole::{Control, Subject};
use evidence::{GapKind, Question};

use super::rig::{Answer, Script, about, nic, prints};

fn host() -> Script {
    Script::default().host("gpu1", &[nic(0), nic(1)])
}

fn announces(neighbours: &[(&str, &str, &str)]) -> Answer {
    let entry = |(netdev, switch, port): &(&str, &str, &str)| {
        ["via=LLDP".to_owned(), format!("chassis.name={switch}"), format!("port.ifname={port}")]
            .map(|field| format!("lldp.{netdev}.{field}\n"))
    };
    prints(neighbours.iter().flat_map(entry).collect::<String>())
}

fn with_switch(port: Option<&str>, question: Question) -> Question {
    Question { switch: Some("leaf1".to_owned()), switch_port: port.map(str::to_owned), ..question }
}

#[test]
fn only_the_switches_of_links_under_suspicion_are_logged_in_to() {
    let outcome = host()
        .on("gpu1", "lldpctl", announces(&[("rail0", "leaf1", "swp1"), ("rail1", "leaf2", "swp1")]))
        .switch("leaf1", &[("swp1", "")])
        .investigate(about(&["mlx5_0"]));
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf1 swp1"]);
    assert_eq!(outcome.logins(), ["gpu1", "leaf1"]);
}

#[test]
fn a_host_without_lldp_is_found_in_the_switchs_own_table() {
    let ports = [("swp1", "gpu1 rail1"), ("swp2", "gpu9 rail0"), ("swp3", "gpu1.example rail0")];
    let outcome = host().switch("leaf1", &ports).investigate(with_switch(None, about(&[])));
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf1 swp3", "gpu1 mlx5_1 - leaf1 swp1"]);
}

#[test]
fn a_named_switch_port_goes_to_the_one_nic_in_question_over_what_lldp_says() {
    let outcome = host()
        .on("gpu1", "lldpctl", announces(&[("rail1", "leaf2", "swp9")]))
        .switch("leaf1", &[("swp5", "")])
        .investigate(with_switch(Some("swp5"), about(&["mlx5_1"])));
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_1 - leaf1 swp5"]);
    assert_eq!(outcome.logins(), ["gpu1", "leaf1"]);
}

#[test]
fn among_several_nics_a_named_switch_port_goes_to_the_one_it_sees_or_stands_alone() {
    let investigate = |port| {
        let script = host().switch("leaf1", &[("swp5", "gpu1 rail1"), ("swp6", "")]);
        script.investigate(with_switch(Some(port), about(&[]))).links(Subject)
    };
    assert_eq!(investigate("swp5"), ["gpu1 mlx5_0", "gpu1 mlx5_1 - leaf1 swp5"]);
    assert_eq!(investigate("swp6"), ["gpu1 mlx5_0", "gpu1 mlx5_1 - leaf1 swp5", "leaf1 swp6"]);
}

#[test]
fn a_port_number_that_another_switch_shares_does_not_claim_that_switchs_link() {
    let outcome = host()
        .on("gpu1", "lldpctl", announces(&[("rail0", "leaf2", "swp5")]))
        .switch("leaf1", &[("swp5", "gpu9 rail0")])
        .switch("leaf2", &[("swp5", "gpu1 rail0")])
        .investigate(with_switch(Some("swp5"), about(&[])));
    assert_eq!(outcome.links(Subject)[0], "gpu1 mlx5_0 - leaf2 swp5");
}

#[test]
fn a_port_that_the_switch_does_not_list_is_a_gap_and_is_not_asked_for() {
    let script = host().switch("leaf1", &[("swp5", "")]);
    let outcome = script.investigate(with_switch(Some("swp77"), about(&["mlx5_0"])));
    assert_eq!(outcome.gap(GapKind::UnknownPort, "leaf1").ports, ["swp77"]);
    assert_eq!(outcome.sent("swp77"), [""; 0]);
}

#[test]
fn from_the_switch_side_the_neighbour_switch_is_the_far_end() {
    let outcome = Script::default()
        .switch("leaf1", &[("swp33", "spine1 swp2")])
        .switch("spine1", &[("swp2", "leaf1 swp33")])
        .investigate(with_switch(Some("swp33"), Question::default()));
    assert_eq!(outcome.links(Subject), ["leaf1 swp33 - spine1 swp2"]);
    assert!(outcome.found.links[0].far.as_ref().unwrap().read);
}

#[test]
fn on_ethernet_a_peer_adds_its_own_link_and_the_path_between_is_a_gap() {
    let question = Question { peer: Some("gpu2".to_owned()), ..about(&["rail1"]) };
    let outcome = host().host("gpu2", &[nic(0), nic(1)]).investigate(question);
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_1", "gpu2 mlx5_1"]);
    assert_eq!(outcome.links(Control), ["gpu1 mlx5_0", "gpu2 mlx5_0"]);
    outcome.gap(GapKind::UnreadPath, "no leaf that was read names an uplink");
}

#[test]
fn an_nvlink_switch_is_asked_for_its_port_and_for_its_racks_health() {
    let link = r#"{"state": "up", "logical-state": "Active", "speed": "400G"}"#;
    let outcome = Script::default()
        .on("leaf1", "nv show system -o json", prints(r#"{"product-name": "nvos"}"#))
        .on("leaf1", "acp7 link -o json", prints(link))
        .on("leaf1", "acp7 link counters", prints(r#"{"in-symbol-errors": 0}"#))
        .investigate(with_switch(Some("acp7"), Question::default()));
    assert_eq!(outcome.sent("acp7 link counters").len(), 2);
    for once in ["--view link-diagnostics", "sdn partition", "cluster apps", "system health"] {
        assert_eq!(outcome.sent(once).len(), 1, "{once}");
    }
    assert!(!outcome.has_gap(GapKind::UnknownPlatform));
}
