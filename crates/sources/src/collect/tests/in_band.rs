//! InfiniBand cases that the simulator cannot make.

use diagnose::topology::LinkRole::Subject;
use evidence::{Cable, GapKind, Question};

use super::rig::{Answer, Nic, Outcome, Script, about, nic, prints};

const NO_UMAD: Answer =
    Answer::Fails(255, "ibwarn: [70] mad_rpc_open_port: can't open UMAD port (mlx5_0:1)\n");
const WIDE: &str = "# Port extended counters: Lid 5 port 9 (CapMask: 0x5A00 CapMask2: 0x0000002)
PortRcvData:....800\nPortRcvErrors:....70000\nPortXmitWait:....12\n";
const PORT: &str = "# Port info: DR path slid 65535; dlid 65535; 0,1 port 9
LinkState:....Active\nPhysLinkState:....LinkUp\nPartEnforceInb:....0\n";
const TRACE: &str = r#"From ca {0xa1} portnum 1 lid 40-40 "gpu1 mlx5_0"
[1] -> switch port {0xb1}[9] lid 5-5 "leaf"
[33] -> switch port {0xb2}[4] lid 6-6 "other"
[8] -> ca port {0xa2}[1] lid 41-41 "gpu2 mlx5_2"
To ca {0xa2} portnum 1 lid 41-41 "gpu2 mlx5_2"
"#;

fn rail(number: usize, lid: u16) -> Nic {
    Nic { layer: "InfiniBand", lid, ..nic(number) }
}

fn node_info(port: &str) -> Answer {
    let heading = "# Node info: DR path slid 65535; dlid 65535; 0,1";
    prints(format!("{heading}\nNodeType:....Switch\nGuid:....0xb1\nLocalPort:....{port}\n"))
}

fn own_port(lid: &str) -> Answer {
    prints(format!("{}Lid:....{lid}\n", PORT.replace("port 9", "port 0")))
}

/// Adds a host that is cabled to this port of the switch `leaf`.
fn on_leaf(script: Script, host: &str, rails: &[Nic], port: &str) -> Script {
    script
        .host(host, rails)
        .on(host, "nodeinfo", node_info(port))
        .on(host, "nodedesc", prints("Node Description:.......leaf\n"))
        .on(host, "portinfo 0,1", prints(PORT))
        .on(host, "portinfo 0,1 0", own_port("5"))
        .on(host, " -x ", prints(WIDE))
}

fn fabric() -> Script {
    on_leaf(Script::default(), "gpu1", &[rail(0, 40)], "9")
}

fn to_peer(script: Script) -> Outcome {
    script.investigate(Question { peer: Some("gpu2".to_owned()), ..about(&[]) })
}

#[test]
fn whole_extended_counters_and_sysfs_need_no_fallback_no_sudo_and_no_login() {
    let mut script = fabric();
    let [host, nic, switch, switch_port] = ["gpu1", "mlx5_0", "ib-leaf", "1/9"].map(str::to_owned);
    let expect = evidence::Expected::default();
    script.inventory.cable.push(Cable {
        host,
        nic,
        switch,
        switch_port,
        expect,
        ..Cable::default()
    });
    let outcome = script.investigate(about(&[]));
    let (wide, tick) = ("perfquery -C mlx5_0 -P 1 -x 5 9", "perfquery -C mlx5_0 -P 1 -c 5 9");
    assert_eq!(outcome.sent("perfquery"), [wide, tick, wide]);
    assert_eq!(outcome.sent("sudo -n smpquery"), [""; 0]);
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf 9"]);
    assert_eq!(outcome.logins(), ["gpu1"]);
    assert!(outcome.found.findings.iter().all(|finding| !finding.is_fault()));
}

#[test]
fn a_count_of_waits_that_is_stuck_or_filling_up_is_read_in_64_bits() {
    let waits = |narrow: u64, wide: u64| {
        let port = "/sys/class/infiniband/mlx5_0/ports/1/counters";
        let sysfs = format!("{port}/port_rcv_errors:0\n{port}/port_xmit_wait:{narrow}\n");
        let own = WIDE.replace("....12", &format!("....{wide}"));
        let script = fabric().on("gpu1", port, prints(sysfs));
        let outcome = script.on("gpu1", "-P 1 -x", prints(own)).investigate(about(&[]));
        let mut rows = outcome.found.counters.iter().filter(|row| row.place.port == "mlx5_0");
        let row = rows.find(|row| row.counter.metric.name() == "ib.xmit_wait").unwrap();
        (row.counter.source.clone(), row.counter.delta.is_some())
    };
    let (stuck, counted) = (u64::from(u32::MAX), ("perfquery".to_owned(), true));
    assert_eq!(waits(stuck, 1 << 40), counted);
    assert_eq!(waits(2_500_000_000, 2_500_000_000), counted);
    assert_eq!(waits(9, 9), ("sysfs".to_owned(), true));
    // An adapter with no wide count prints 0, or its narrow one.
    assert_eq!([0, stuck].map(|wide| waits(stuck, wide).1), [false; 2]);
}

#[test]
fn the_device_that_manages_an_xdr_ports_planes_is_no_link() {
    for planes in [["smi0/1", "smi0/2"], ["sm/1", "sm/2"]] {
        let plane = |rdma| Nic { rdma, gbps: 200, ..rail(0, 40) };
        let nics = [Nic { gbps: 800, ..rail(0, 40) }, plane(planes[0]), plane(planes[1])];
        let report =
            prints("Operational Info\n----------------\nState : Active\nFEC : RS(544,514)\n");
        let script = on_leaf(Script::default(), "gpu1", &nics, "9").on("gpu1", "mlxlink", report);
        let outcome = script.investigate(about(&[]));
        assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf 9"]);
        assert_eq!(outcome.left_out(), planes.map(|it| format!("{it}: subnet management only")));
        assert_eq!(outcome.sent("-C sm"), [""; 0]);
        assert!(outcome.found.links[0].near.fec.is_some(), "mlxlink went to the wrong device");
    }
}

#[test]
fn a_refused_umad_device_is_tried_with_sudo() {
    let script = fabric().on("gpu1", "nodeinfo", NO_UMAD);
    let elevated = "sudo -n smpquery -C mlx5_0 -P 1 -D -- nodeinfo";
    let outcome = script.on("gpu1", elevated, node_info("9")).investigate(about(&[]));
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf 9"]);
}

#[test]
fn with_no_tools_or_no_access_the_gap_names_the_command_and_not_lldp() {
    let no_module = "ibwarn: [70] get_abi_version: is ib_umad module loaded?\n\
        ibwarn: [70] mad_rpc_open_port: can't open UMAD port (mlx5_0:1)\n";
    for (answer, kind, advice, sudo_tries) in [
        (
            Answer::Fails(127, "sh: smpquery: not found"),
            GapKind::ToolMissing,
            "infiniband-diags",
            0,
        ),
        (NO_UMAD, GapKind::NotPermitted, "/dev/infiniband/umad", 1),
        (Answer::Fails(255, no_module), GapKind::NotPermitted, "ib_umad", 0),
    ] {
        let outcome = fabric()
            .on("gpu1", "smpquery", answer)
            .on("gpu1", "sudo", Answer::Fails(1, "sudo: a password is required"))
            .investigate(about(&[]));
        assert!(outcome.gap(kind, " nodeinfo 0,1").how.contains(advice));
        assert_eq!(outcome.sent("sudo -n smpquery").len(), sudo_tries);
        assert!(!format!("{:?}", outcome.found.gaps).to_lowercase().contains("lldp"));
    }
}

#[test]
fn a_port_number_or_lid_out_of_range_reaches_no_command() {
    for port in ["255", "0", "300"] {
        let outcome = fabric().on("gpu1", "nodeinfo", node_info(port)).investigate(about(&[]));
        assert_eq!(outcome.sent("perfquery"), [""; 0]);
        assert!(outcome.has_gap(GapKind::UnknownFarEnd));
    }
    let outcome = fabric().on("gpu1", "portinfo 0,1 0", own_port("49152")).investigate(about(&[]));
    assert_eq!(outcome.sent("perfquery"), [""; 0]);
    outcome.gap(GapKind::OutOfReach, "perfquery");
}

#[test]
fn partitions_are_compared_only_where_the_switch_enforces_them() {
    let keys = |keys: &str| prints(format!("   0: {keys}\n8 pkeys capacity for this port\n"));
    let verdict = |enforced: &str, at_switch: &str| {
        let port = PORT.replace("Inb:....0", &format!("Inb:....{enforced}"));
        let script = fabric()
            .on("gpu1", "portinfo 0,1 9", prints(port))
            .on("gpu1", "pkeys 0 1", keys("0x7fff 0x8012"))
            .on("gpu1", "pkeys 0,1 9", keys(at_switch));
        script.investigate(about(&[])).found.verdict.rule
    };
    assert_eq!(verdict("1", "0x8034"), Some(runbooks::RuleId::VlanMismatch));
    assert_eq!(verdict("1", "0x8012 0x7fff"), None);
    assert_eq!(verdict("0", "0x8034"), None);
}

#[test]
fn rails_pair_by_position_and_a_peer_with_no_tools_is_read_along_the_path() {
    let outcome =
        to_peer(fabric().host("gpu2", &[rail(2, 41)]).on("gpu1", "ibtracert", prints(TRACE)));
    assert_eq!(outcome.sent("ibtracert"), ["ibtracert -C mlx5_0 -P 1 40 41"]);
    assert_eq!(
        outcome.links(Subject),
        ["gpu1 mlx5_0 - leaf 9", "gpu2 mlx5_2 - other 8", "leaf 33 - other 4"]
    );
    assert_eq!(outcome.sent("portinfo 0,1,33 8").len(), 2);
    assert!(!outcome.has_gap(GapKind::UnknownFarEnd));
}

#[test]
fn a_path_that_cannot_be_traced_or_paired_is_a_gap() {
    let outcome = to_peer(fabric().host("gpu2", &[rail(0, 41)]));
    outcome.gap(GapKind::ToolMissing, "ibtracert -C mlx5_0 -P 1 40 41");
    outcome.gap(GapKind::UnreadPath, "no whole route");
    let outcome = to_peer(fabric().host("gpu2", &[rail(1, 41), rail(2, 42)]));
    outcome.gap(GapKind::UnreadPath, "same rail");
}

#[test]
fn two_hosts_clocks_on_one_switch_are_no_reboot() {
    let outcome = to_peer(on_leaf(fabric(), "gpu2", &[rail(0, 41)], "10"));
    assert_eq!(outcome.links(Subject), ["gpu1 mlx5_0 - leaf 9", "gpu2 mlx5_0 - leaf 10"]);
    assert!(!outcome.has_gap(GapKind::Reset));
}
