//! `rdma`, `ibdev2netdev` and `ibv_devinfo`.

use super::{rdma_counters, rdma_ports};
use crate::render::units::joined;
use crate::render::{Answer, Call, PortView};
use crate::scenario::Driver;

pub(super) fn run(call: &Call, args: &[&str]) -> Answer {
    let (row, wanted): (fn(&PortView) -> String, _) = match args {
        ["link"] | ["link", "show"] => (link, None),
        ["link", "show", wanted] => (link, Some(*wanted)),
        ["statistic"] | ["statistic", "show"] | ["statistic", "show", "link"] => (statistic, None),
        ["statistic", "show", "link", wanted] => (statistic, Some(*wanted)),
        _ => {
            return Answer::failure(
                1,
                &format!("Unknown parameter '{}'.", args.last().unwrap_or(&"")),
            );
        }
    };
    let chosen =
        rdma_ports(call).filter(|(name, _)| wanted.is_none_or(|it| it == format!("{name}/1")));
    let answer = Answer::lines(chosen.map(|(name, port)| format!("link {name}/1 {} ", row(&port))));
    if wanted.is_some() && answer.stdout.is_empty() {
        Answer::failure(1, "Wrong device name")
    } else {
        answer
    }
}

fn link(port: &PortView) -> String {
    let (state, physical) =
        if port.rdma_is_up() { ("ACTIVE", "LINK_UP") } else { ("DOWN", "DISABLED") };
    format!("state {state} physical_state {physical} netdev {}", port.link.netdev)
}

fn statistic(port: &PortView) -> String {
    joined(rdma_counters::hardware(port).iter().map(|(name, count)| format!("{name} {count}")), " ")
}

pub(super) fn ibdev2netdev(call: &Call, args: &[&str]) -> Answer {
    if !args.is_empty() {
        return Answer::failure(1, "ibdev2netdev <options>");
    }
    Answer::lines(rdma_ports(call).map(|(name, port)| {
        let netdev = port.physics.nic.bond.as_ref().unwrap_or(&port.link.netdev);
        format!("{name} port 1 ==> {netdev} ({})", if port.rdma_is_up() { "Up" } else { "Down" })
    }))
}

pub(super) fn ibv_devinfo(call: &Call, args: &[&str]) -> Answer {
    let wanted = match args {
        [] => None,
        ["-d", name] => Some(*name),
        _ => return Answer::failure(255, "ibv_devinfo: invalid option"),
    };
    let chosen = rdma_ports(call).filter(|(name, _)| wanted.is_none_or(|it| it == *name));
    let answer = Answer::lines(chosen.map(|(name, port)| device_info(name, &port)));
    match wanted {
        Some(name) if answer.stdout.is_empty() => {
            Answer::failure(255, &format!("IB device '{name}' wasn't found"))
        }
        _ => answer,
    }
}

fn device_info(name: &str, port: &PortView) -> String {
    let (vendor, model, board) = match port.physics.nic.driver {
        Driver::Mlx5 => {
            (0x02c9, port.connectx().0, format!("\tboard_id:\t\t\t{}\n", port.board_id()))
        }
        Driver::BnxtEn => (0x14e4, 5984, String::new()),
        Driver::Ionic => (0x1dd8, 4098, String::new()),
    };
    let state = if port.rdma_is_up() { "PORT_ACTIVE (4)" } else { "PORT_DOWN (1)" };
    let (firmware, guid, mtu) = (port.firmware(), port.guid(), port.physics.rdma_mtu);
    let layer = port.link_layer();
    let mtu_code = mtu.max(256).ilog2() - 7;
    format!(
        "hca_id:\t{name}\n\ttransport:\t\t\tInfiniBand (0)\n\tfw_ver:\t\t\t\t{firmware}\n\
         \tnode_guid:\t\t\t{guid}\n\tsys_image_guid:\t\t\t{guid}\n\tvendor_id:\t\t\t{vendor:#06x}\n\
         \tvendor_part_id:\t\t\t{model}\n\thw_ver:\t\t\t\t0x0\n{board}\tphys_port_cnt:\t\t\t1\n\
         \t\tport:\t1\n\t\t\tstate:\t\t\t{state}\n\t\t\tmax_mtu:\t\t4096 (5)\n\
         \t\t\tactive_mtu:\t\t{mtu} ({mtu_code})\n\t\t\tsm_lid:\t\t\t0\n\t\t\tport_lid:\t\t0\n\
         \t\t\tport_lmc:\t\t0x00\n\t\t\tlink_layer:\t\t{layer}\n"
    )
}
