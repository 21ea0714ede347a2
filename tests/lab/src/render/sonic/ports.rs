//! Each port's state, flaps, lossless priorities and neighbour.

use super::{Align, Named, cells, named, table, usage};
use crate::model::Since;
use crate::render::units::joined;
use crate::render::{Answer, Call, PortView};
use crate::scenario::{Fec, SONIC_LANES_A_CAGE, sonic_alias};

pub(super) fn intfutil(call: &Call, args: &[&str]) -> Answer {
    let all = named(call, false);
    match args {
        ["-c", "status"] => Answer::success(status(&all)),
        ["-c", "fec"] => {
            let rows = all.iter().map(|(name, port)| {
                cells![name, if port.is_up() { fec(port) } else { "N/A" }, fec(port)]
            });
            Answer::success(table(Align::Right, cells!["Interface", "FEC Oper", "FEC Admin"], rows))
        }
        _ => usage("intfutil", args),
    }
}

fn fec(port: &PortView) -> &'static str {
    let nic = &port.physics.nic;
    match port.end().pick(None, nic.port.fec).unwrap_or(port.physics.fec) {
        Fec::None => "none",
        Fec::Firecode => "fc",
        Fec::Rs528 | Fec::Rs544 | Fec::Rs272 => "rs",
    }
}

/// A port that is down still shows the speed and FEC that it is set to.
pub(super) fn status(ports: &[Named]) -> String {
    let row = |(name, port): &Named| {
        let first_lane = port.link.id * SONIC_LANES_A_CAGE;
        let switched = if port.access_vlan().is_some() { "trunk" } else { "routed" };
        cells![
            name,
            joined(first_lane..first_lane + port.physics.width, ","),
            format!("{}G", port.physics.speed_gbps),
            port.ip_mtu(),
            fec(port),
            sonic_alias(port.name()),
            port.lag().map_or(switched.to_owned(), |lag| format!("PortChannel{lag:04}")),
            if port.is_up() { "up" } else { "down" },
            "up",
            "OSFP 8X Pluggable Transceiver",
            "off",
        ]
    };
    let header = "Interface,Lanes,Speed,MTU,FEC,Alias,Vlan,Oper,Admin,Type,Asym PFC";
    table(Align::Right, header.split(',').map(str::to_owned).collect(), ports.iter().map(row))
}

pub(super) fn flaps(ports: &[Named]) -> String {
    let row = |(name, port): &Named| {
        let count = port.transitions(Since::Boot);
        let or_never = |text: String| if count == 0 { "Never".to_owned() } else { text };
        let time = or_never("Tue Mar 03 09:00:01 2026".to_owned());
        let state = if port.is_up() { "Up" } else { "Down" };
        cells![name, or_never(count.to_string()), "Up", state, time, time]
    };
    let header = "Interface,Flap Count,Admin,Oper,Link Down TimeStamp(UTC),Link Up TimeStamp(UTC)";
    table(Align::Left, header.split(',').map(str::to_owned).collect(), ports.iter().map(row))
}

pub(super) fn lossless(ports: &[Named]) -> String {
    let rows = ports.iter().map(|(name, port)| cells![name, joined(&port.own_qos().pfc, ",")]);
    format!("\n{}\n", table(Align::Left, cells!["Interface", "Lossless priorities"], rows))
}

pub(super) fn lldp(ports: &[Named]) -> String {
    let row = |(name, port): &Named| {
        port.neighbour().map(|far| cells![name, far.system, far.port, "R", far.port])
    };
    let rows: Vec<_> = ports.iter().filter_map(row).collect();
    let header =
        cells!["LocalPort", "RemoteDevice", "RemotePortID", "Capability", "RemotePortDescr"];
    format!(
        "Capability codes: (R) Router, (B) Bridge, (O) Other\n{}{}\nTotal entries displayed:  {}\n",
        table(Align::Left, header, rows.clone()),
        "-".repeat(50),
        rows.len()
    )
}
