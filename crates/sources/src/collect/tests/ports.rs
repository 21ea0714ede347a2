//! Which of a host's ports an investigation is about.

use diagnose::topology::LinkRole::{Control, Subject};

use super::rig::{Nic, Outcome, Script, about, nic, prints};

fn investigate(nics: &[Nic], devices: &[&str]) -> Outcome {
    Script::default().host("gpu1", nics).investigate(about(devices))
}

#[test]
fn a_nic_answers_to_each_of_its_names_and_the_others_become_controls() {
    for name in ["mlx5_1", "rail1", "0000:3b:00.0", "3B:00.0"] {
        let outcome = investigate(&[nic(0), nic(1)], &[name]);
        assert_eq!(outcome.links(Subject), ["gpu1 mlx5_1"], "{name}");
        assert_eq!(outcome.links(Control), ["gpu1 mlx5_0"], "{name}");
    }
}

#[test]
fn each_member_of_a_bond_is_a_link_even_when_it_has_no_rdma_device() {
    let members = [
        Nic { rdma: "mlx5_bond_0", bond: Some("bond0"), ..nic(0) },
        Nic { rdma: "", pci: "0000:18:00.1", bond: Some("bond0"), ..nic(1) },
    ];
    for devices in [&[][..], &["bond0"], &["mlx5_bond_0"]] {
        let outcome = investigate(&members, devices);
        assert_eq!(outcome.links(Subject), ["gpu1 rail0", "gpu1 rail1"], "{devices:?}");
        assert_eq!(outcome.sent("ethtool -S"), ["ethtool -S rail0", "ethtool -S rail1"]);
    }
}

#[test]
fn a_virtual_function_stands_for_its_parents_link_unless_it_is_all_there_is() {
    let nics = [nic(0), Nic { is_virtual: true, ..nic(1) }];
    assert_eq!(investigate(&nics, &[]).left_out(), ["mlx5_1: virtual function"]);
    assert_eq!(investigate(&nics, &["mlx5_1"]).links(Subject), ["gpu1 mlx5_0"]);
    assert_eq!(investigate(&nics[1..], &[]).links(Subject), ["gpu1 mlx5_1"]);
}

#[test]
fn a_slower_adapter_with_the_default_route_is_management_but_a_slow_rail_is_not() {
    let script = |board: &str| {
        let port = "/sys/class/infiniband/mlx5_1/ports/1";
        let slow = format!("{port}/rate:200 Gb/sec (4X)\n{port}/state:4: ACTIVE\n");
        let nics = [nic(0), Nic { gbps: if board == "same" { 400 } else { 200 }, ..nic(1) }];
        Script::default()
            .host("gpu1", &nics)
            .on("gpu1", "mlx5_1/ports/1/counters", prints(slow))
            .on("gpu1", "ip route", prints("default via 192.0.2.1 dev rail1\n"))
    };
    assert_eq!(
        script("other").investigate(about(&[])).left_out(),
        ["mlx5_1: management or storage"]
    );
    assert_eq!(script("same").investigate(about(&[])).links(Subject).len(), 2);
}

#[test]
fn a_down_twin_of_a_live_rail_is_unused_only_with_no_cable_and_no_old_traffic() {
    let host = || Script::default().host("gpu1", &[nic(0), Nic { state: "1: DOWN", ..nic(1) }]);
    assert_eq!(host().investigate(about(&[])).links(Subject), ["gpu1 mlx5_0", "gpu1 mlx5_1"]);
    let empty_cage = "Settings for rail1:\n\tLink detected: no (No cable)\n";
    let script = || host().on("gpu1", "ethtool rail1", prints(empty_cage));
    assert_eq!(script().investigate(about(&[])).left_out(), ["mlx5_1: unused"]);
    let traffic = "/sys/class/infiniband/mlx5_1/ports/1/counters/port_rcv_data:9000000000\n";
    let used = script().on("gpu1", "mlx5_1/ports/1/counters", prints(traffic));
    assert_eq!(used.investigate(about(&[])).links(Subject), ["gpu1 mlx5_0", "gpu1 mlx5_1"]);
}

#[test]
fn each_port_of_a_two_port_adapter_keeps_its_own_counters() {
    let port = |rdma, netdev| Nic { rdma, netdev, layer: "InfiniBand", ..nic(0) };
    let outcome = investigate(&[port("mlx4_0/1", "ib0"), port("mlx4_0/2", "ib1")], &[]);
    assert_eq!(outcome.links(Subject), ["gpu1 mlx4_0/1", "gpu1 mlx4_0/2"]);
    for port in ["mlx4_0/1", "mlx4_0/2"] {
        assert!(outcome.found.counters.iter().any(|row| row.place.port == port), "{port}");
    }
    assert_eq!(outcome.sent("nodeinfo 0,2"), ["smpquery -C mlx4_0 -P 2 -D nodeinfo 0,2"]);
}
