//! Which command is sent after which answer.

use evidence::{GapKind, Question};
use runbooks::program_of;

use super::rig::{Answer, Script, about, nic, prints};

const PHY: &str = "Operational Info\n----------------\nState : Active\nSpeed : 400G\n";
const NO_PASSWORD: Answer = Answer::Fails(1, "sudo: a password is required");

fn host() -> Script {
    Script::default().host("gpu1", &[nic(0)])
}

#[test]
fn fallbacks_go_in_order_and_the_second_snapshot_repeats_only_the_one_that_worked() {
    let outcome = host()
        .on("gpu1", "id -u", prints("0\n"))
        .on("gpu1", "mstlink", prints(PHY))
        .on("gpu1", "--show_histogram --json", Answer::Fails(1, "-E- not supported"))
        .on("gpu1", "mlxlink", Answer::Fails(127, "sh: mlxlink: not found"))
        .investigate(about(&[]));
    let (with_histogram, plain) =
        ("-m -c --rx_fec_histogram --show_histogram --json", "-m -c --json");
    let expected =
        [("mlx", with_histogram), ("mst", with_histogram), ("mst", plain), ("mst", plain)];
    assert_eq!(
        outcome.sent("link -d"),
        expected.map(|(tool, flags)| format!("{tool}link -d 0000:18:00.0 {flags}"))
    );
    assert_eq!(outcome.sent("ethtool -m"), [""; 0], "the module was read with the rest");
}

#[test]
fn sudo_follows_a_refusal_and_nothing_else() {
    let outcome = host()
        .on("gpu1", "lldpctl", Answer::Fails(1, "unable to connect to socket: Permission denied"))
        .on("gpu1", "sudo -n lldpctl", prints(""))
        .on("gpu1", "mlnx_qos", Answer::Fails(1, "Netlink error: Bad value"))
        .investigate(about(&[]));
    assert_eq!(outcome.sent("lldp"), ["lldpctl -f keyvalue", "sudo -n lldpctl -f keyvalue"]);
    assert_eq!(outcome.sent("mlnx_qos"), ["mlnx_qos -i rail0"]);
    outcome.gap(GapKind::Unreadable, "Bad value");
}

#[test]
fn a_refused_sudo_is_the_gap_and_is_not_tried_with_other_flags() {
    let outcome = host()
        .on("gpu1", "mlxlink", Answer::Fails(1, "-E- Permission denied"))
        .on("gpu1", "sudo", NO_PASSWORD)
        .investigate(about(&[]));
    assert_eq!(outcome.sent("sudo -n mlxlink").len(), 1);
    outcome.gap(GapKind::NotPermitted, "a password is required");
}

#[test]
fn a_tool_that_only_the_logins_path_has_is_found_after_sudo_misses_it() {
    let outcome = host()
        .on("gpu1", "mlxlink", prints(PHY))
        .on("gpu1", "sudo", Answer::Fails(1, "sudo: mlxlink: command not found"))
        .investigate(about(&[]));
    let elevated = outcome.sent("mlxlink").into_iter().map(|line| line.starts_with("sudo"));
    assert_eq!(elevated.collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn a_busy_semaphore_earns_one_more_try() {
    let busy = Answer::Fails(1, "-E- Semaphore is locked");
    let outcome = host().on("gpu1", "mlxlink", busy).investigate(about(&[]));
    assert_eq!(outcome.sent("mlxlink -d 0000:18:00.0 -m -c --json").len(), 2);
}

#[test]
fn a_hang_ends_the_fallbacks_and_two_spare_the_tool_later_reads() {
    let outcome = Script::default()
        .host("gpu1", &[nic(0), nic(1)])
        .on("gpu1", "mlxlink", Answer::Hangs)
        .on("gpu1", "ethtool", Answer::Hangs)
        .investigate(about(&[]));
    assert_eq!(outcome.sent("link -d").len(), 2, "one for each NIC");
    assert_eq!(outcome.sent("ethtool -S"), [""; 0]);
    assert_eq!(outcome.gap(GapKind::TimedOut, "ethtool -S rail0").ports, ["mlx5_0", "mlx5_1"]);
}

#[test]
fn an_unsafe_netdev_name_is_a_gap_and_never_sent() {
    let hostile = super::rig::Nic { netdev: "a;reboot", ..nic(0) };
    let outcome = Script::default().host("gpu1", &[hostile]).investigate(about(&[]));
    assert_eq!(outcome.sent("reboot"), [""; 0]);
    outcome.gap(GapKind::UnsafeName, "a;reboot");
}

#[test]
fn a_gap_names_the_tool_and_not_its_wrappers() {
    assert_eq!(program_of("sudo -n env MODE=default show interfaces"), "show");
}

#[test]
fn what_an_os_does_not_offer_is_a_gap_for_the_ports_that_were_read() {
    let status = r#"{"TABLE_interface": {"ROW_interface":
        {"interface": "Ethernet1/1", "state": "up", "admin_state": "up", "eth_mtu": "9216"}}}"#;
    let question = Question {
        switch: Some("leaf1".to_owned()),
        switch_port: Some("Ethernet1/1".to_owned()),
        ..Question::default()
    };
    let nxos = || Script::default().on("leaf1", "show version", prints("NX-OS"));
    let read = nxos().on("leaf1", "show interface Ethernet1/1 |", prints(status));
    let outcome = read.investigate(question.clone());
    assert_eq!(outcome.gap(GapKind::NotOffered, "FEC").ports, ["Ethernet1/1"]);
    assert!(!nxos().investigate(question).has_gap(GapKind::NotOffered));
}
