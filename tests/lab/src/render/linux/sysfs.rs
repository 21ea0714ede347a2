//! The host's `/sys`: RDMA devices, netdevs and PCI devices.

use super::{bonds, rdma_counters, rdma_ports};
use crate::model::{Count, Since};
use crate::render::files::{Node, Tree};
use crate::render::{Call, PortView};
use crate::scenario::{Down, Driver};

pub(super) fn add(call: &Call, tree: &mut Tree) {
    for (name, port) in rdma_ports(call) {
        rdma_device(tree, &format!("/sys/class/infiniband/{name}"), &port);
    }
    for port in call.ports() {
        if port.has_netdev() {
            netdev(tree, &format!("/sys/class/net/{}", port.link.netdev), &port);
        }
        pci_device(tree, &format!("/sys/bus/pci/devices/{}", port.link.pci), &port);
    }
    let cards = call.ports().filter_map(|it| Some(it.link.pci.strip_suffix(".0")?.to_owned()));
    for (slot, card) in (1..).zip(cards) {
        tree.file(&format!("/sys/bus/pci/slots/{slot}"), "address", card);
    }
    for (bond, first) in bonds(call) {
        let folder = format!("/sys/class/net/{bond}");
        tree.file(&folder, "address", first.address());
        tree.file(&folder, "mtu", first.physics.nic.mtu);
        tree.file(&folder, "flags", "0x1403");
        tree.file(&folder, "operstate", if first.rdma_is_up() { "up" } else { "down" });
        tree.file(&folder, "carrier_down_count", 1);
    }
    for (name, text) in [("address", "00:00:00:00:00:00"), ("mtu", "65536"), ("flags", "0x9")] {
        tree.file("/sys/class/net/lo", name, text);
    }
}

fn rdma_device(tree: &mut Tree, folder: &str, port: &PortView) {
    if !tree.wants(folder) {
        return;
    }
    let nic = &port.physics.nic;
    device_link(tree, folder, port);
    tree.file(folder, "device/numa_node", u8::from(port.link.pci.as_str() >= "0000:80"));
    tree.file(folder, "fw_ver", port.firmware());
    tree.file(folder, "node_guid", port.guid());
    if nic.driver == Driver::Mlx5 {
        tree.file(folder, "board_id", port.board_id());
        tree.file(folder, "hca_type", if port.is_virtual() { "MT4126" } else { "MT4129" });
        // DSCP 26 with ECT(0) is 106.
        let class = u32::from(nic.roce_priority) * 32 + if nic.roce_priority > 0 { 10 } else { 2 };
        tree.file(folder, "tc/1/traffic_class", format_args!("Global tclass={class}"));
    }
    let ports = format!("{folder}/ports");
    rdma_port(tree, &format!("{ports}/1"), port);
    if port.has_netdev() && !nic.infiniband {
        let netdev = nic.bond.as_ref().unwrap_or(&port.link.netdev);
        tree.file(&ports, "1/gid_attrs/ndevs/0", netdev);
        let [a, b, c, d] = port.ipv4().octets();
        let gid = format_args!("0000:0000:0000:0000:0000:ffff:{a:02x}{b:02x}:{c:02x}{d:02x}");
        for index in [nic.gid_index - 1, nic.gid_index] {
            tree.file(&ports, &format!("1/gids/{index}"), gid);
        }
        for index in [1, nic.gid_index] {
            tree.file(&ports, &format!("1/gid_attrs/types/{}", index - 1), "IB/RoCE v1");
            tree.file(&ports, &format!("1/gid_attrs/types/{index}"), "RoCE v2");
        }
    }
    let standard = format!("{ports}/1/counters");
    if tree.wants(&standard) && nic.driver == Driver::Mlx5 {
        for (name, count) in rdma_counters::standard(port) {
            tree.file(&standard, name, count);
        }
    }
    let own = if nic.switchdev { folder.to_owned() } else { format!("{ports}/1") };
    hw_counters(tree, &own, || rdma_counters::hardware(port));
    if nic.switchdev {
        let function = port.call.slots().filter(|it| it.link.parent == Some(port.link.id)).last();
        hw_counters(tree, &format!("{ports}/1"), || rdma_counters::of_vport(None, port));
        rdma_port(tree, &format!("{ports}/2"), port);
        hw_counters(tree, &format!("{ports}/2"), || {
            rdma_counters::of_vport(function.as_ref(), port)
        });
    }
}

fn hw_counters<N: AsRef<str>>(tree: &mut Tree, owner: &str, rows: impl Fn() -> Vec<(N, u64)>) {
    let folder = format!("{owner}/hw_counters");
    if tree.wants(&folder) {
        tree.file(&folder, "lifespan", 10);
        for (name, count) in rows() {
            tree.file(&folder, name.as_ref(), count);
        }
    }
}

fn rdma_port(tree: &mut Tree, folder: &str, port: &PortView) {
    let up = port.rdma_is_up();
    let physical = match port.down() {
        _ if up => "5: LinkUp",
        Some(why) if port.physics.nic.infiniband && why != Down::Disabled => "2: Polling",
        _ => "3: Disabled",
    };
    tree.file(folder, "state", if up { "4: ACTIVE" } else { "1: DOWN" });
    tree.file(folder, "phys_state", physical);
    tree.file(folder, "rate", rate(port));
    let infiniband = port.physics.nic.infiniband;
    tree.file(folder, "link_layer", port.link_layer());
    tree.file(folder, "lid", format_args!("{:#x}", if infiniband && up { port.lid() } else { 0 }));
}

/// RoCE borrows InfiniBand's names, and a port that is down still shows a rate.
fn rate(port: &PortView) -> String {
    let (gbps, width) =
        if port.is_up() { (port.physics.speed_gbps, port.physics.width) } else { (40, 4) };
    let name = match gbps as usize / width {
        ..=10 => "QDR",
        11..=25 => "EDR",
        26..=50 => "HDR",
        51..=100 => "NDR",
        _ => "XDR",
    };
    format!("{gbps} Gb/sec ({width}X {name})")
}

fn netdev(tree: &mut Tree, folder: &str, port: &PortView) {
    if !tree.wants(folder) {
        return;
    }
    let nic = &port.physics.nic;
    device_link(tree, folder, port);
    let flags = 0x1002 + u32::from(port.is_admin_up()) + if nic.bond.is_some() { 0x800 } else { 0 };
    tree.file(folder, "address", port.address());
    tree.file(folder, "mtu", nic.mtu);
    tree.file(folder, "flags", format_args!("{flags:#x}"));
    tree.file(folder, "operstate", if port.is_up() { "up" } else { "down" });
    if tree.wants(&format!("{folder}/carrier_down_count")) {
        tree.file(folder, "carrier_down_count", port.carrier_downs());
    }
    if let Some(bond) = &nic.bond {
        tree.add(folder, "master", Node::Symlink(format!("../../../../../virtual/net/{bond}")));
    }
    if nic.driver == Driver::Mlx5 && !port.is_virtual() && tree.wants(&format!("{folder}/ecn")) {
        for priority in 0..8 {
            tree.file(folder, &format!("ecn/roce_rp/enable/{priority}"), u8::from(nic.qos.ecn));
            tree.file(folder, &format!("ecn/roce_np/enable/{priority}"), 1);
        }
    }
}

fn device_link(tree: &mut Tree, folder: &str, port: &PortView) {
    tree.add(folder, "device", Node::Symlink(format!("../../../{}", port.link.pci)));
    pci_device(tree, &format!("{folder}/device"), port);
}

fn pci_device(tree: &mut Tree, folder: &str, port: &PortView) {
    if !tree.wants(folder) {
        return;
    }
    tree.add(
        folder,
        "driver",
        Node::Symlink(format!("../../../../bus/pci/drivers/{}", port.driver())),
    );
    if port.has_netdev() {
        tree.add(folder, &format!("net/{}", port.link.netdev), Node::Folder);
    }
    let pcie = &port.physics.nic.pcie;
    let (gts, width) = pcie.running();
    tree.file(folder, "max_link_speed", format_args!("{:.1} GT/s PCIe", pcie.max_gts));
    tree.file(folder, "max_link_width", pcie.max_width);
    if let Some(parent) = port.parent() {
        if parent.is_seen() {
            tree.add(folder, "physfn", Node::Symlink(format!("../{}", parent.link.pci)));
        }
        tree.file(folder, "current_link_speed", "Unknown");
        tree.file(folder, "current_link_width", 0);
        return;
    }
    tree.file(folder, "current_link_speed", format_args!("{gts:.1} GT/s PCIe"));
    tree.file(folder, "current_link_width", width);
    if tree.wants(&format!("{folder}/aer_dev_correctable")) {
        let errors = port.totals(Since::Boot).rx[Count::PcieErrors];
        let text = format!(
            "RxErr {errors}\nBadTLP 0\nBadDLLP 0\nRollover 0\nTimeout 0\nNonFatalErr 0\n\
             CorrIntErr 0\nHeaderOF 0\nTOTAL_ERR_COR {errors}"
        );
        tree.file(folder, "aer_dev_correctable", text);
    }
    let rows = "Undefined 0\nDLP 0\nSDES 0\nTLP 0\nFCP 0\nCmpltTO 0\nCmpltAbrt 0\nUnxCmplt 0\nRxOF 0\n\
                MalfTLP 0\nECRC 0\nUnsupReq 0\nACSViol 0\nUncorrIntErr 0";
    tree.file(folder, "aer_dev_nonfatal", format_args!("{rows}\nTOTAL_ERR_NONFATAL 0"));
    tree.file(folder, "aer_dev_fatal", format_args!("{rows}\nTOTAL_ERR_FATAL 0"));
}
