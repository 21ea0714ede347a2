//! `ethtool`: its arguments, the link settings, the driver and FEC.

mod module;
mod stats;

use super::by_netdev;
use super::card::Mode;
use crate::model::{Count, Since};
use crate::render::units::joined;
use crate::render::{Answer, Call, Effect, PortView};
use crate::scenario::{Down, Driver, EventKind, Fec};

const UNSUPPORTED: &str = "netlink error: Operation not supported";

pub(super) fn run(call: &Call, args: &[&str]) -> Answer {
    let no_device =
        "netlink error: no device matches name (offset 24)\nnetlink error: No such device";
    let (netdev, print, status, missing): (_, fn(&PortView) -> Answer, _, _) = match *args {
        [netdev] if !netdev.starts_with('-') => (netdev, settings, 75, no_device),
        ["-i" | "--driver", netdev] => {
            (netdev, driver, 71, "Cannot get driver information: No such device")
        }
        ["-S" | "--statistics", netdev] => {
            (netdev, stats::print, 96, "Cannot get stats strings information: No such device")
        }
        ["-m" | "--module-info" | "--dump-module-eeprom", netdev] => {
            (netdev, module::print, 1, no_device)
        }
        ["--show-fec", netdev] => (netdev, |port| fec(port, false), 1, no_device),
        ["-I" | "--include-statistics", "--show-fec", netdev] => {
            (netdev, |port| fec(port, true), 1, no_device)
        }
        ["-s" | "-r" | "-t" | "-A" | "--set-fec" | "--reset", netdev, ..] => {
            (netdev, bounce, 1, no_device)
        }
        _ => {
            return Answer::failure(
                1,
                "ethtool: bad command line argument(s)\nFor more information run ethtool -h",
            );
        }
    };
    by_netdev(call, netdev).map_or_else(|| Answer::failure(status, missing), |port| print(&port))
}

fn bounce(port: &PortView) -> Answer {
    port.call.change(
        Effect::Event(EventKind::Flap, Some(port.link.id)),
        "netlink error: Operation not permitted",
    )
}

fn mode_names(modes: &[Mode]) -> String {
    let names = modes.iter().rev().flat_map(|&(gbps, lanes, _)| {
        let media: &[&str] = if gbps == 1 { &["KX"] } else { &["KR", "SR", "CR"] };
        let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
        media.iter().map(move |medium| format!("{gbps}000base{medium}{lanes}/Full"))
    });
    joined(names, "\n\t                        ")
}

/// mlx5 turns the firmware's opcode into a reason (Linux `en_ethtool.c`), and has none for some.
/// That the other drivers give no reason is unverified.
fn down_reason(down: Down) -> Option<&'static str> {
    Some(match down {
        Down::Disabled | Down::NoSignal => return None,
        Down::Negotiation => "Autoneg, No partner detected",
        Down::Training => "Link training failure, KR frame lock not acquired",
        Down::RemoteFault => "Link training failure, Remote side is not ready yet",
        Down::FecMismatch => "Logical mismatch, PCS did not acquire block lock",
        Down::BadSignal => "Bad signal integrity",
        Down::Unplugged => "No cable",
        Down::UnsupportedModule => "Cable issue, Unsupported cable",
        Down::TooHot => "Overheat",
        Down::PowerBudget => "Power budget exceeded",
    })
}

fn settings(port: &PortView) -> Answer {
    let physics = port.physics;
    let (yes, on) = if physics.nic.autoneg { ("Yes", "on") } else { ("No", "off") };
    let running = if port.is_up() {
        format!("Speed: {}000Mb/s\n\tLanes: {}\n\tDuplex: Full", physics.speed_gbps, physics.width)
    } else {
        "Speed: Unknown!\n\tDuplex: Unknown! (255)".to_owned()
    };
    let (ports, connector) = match (port.has_module(), physics.is_copper()) {
        (false, _) => ("", "Other"),
        (true, true) => ("Backplane", "Direct Attach Copper"),
        (true, false) => ("FIBRE", "FIBRE"),
    };
    let detected = match port.down() {
        None => "yes".to_owned(),
        Some(down) => down_reason(down)
            .filter(|_| physics.nic.driver == Driver::Mlx5)
            .map_or_else(|| "no".to_owned(), |reason| format!("no ({reason})")),
    };
    // Reading the wake-on-LAN settings needs root; the rest is printed all the same.
    let (wake, stderr) = if port.call.root {
        ("\tSupports Wake-on: d\n\tWake-on: d\n", "")
    } else {
        ("", "netlink error: Operation not permitted\n")
    };
    let stdout = format!(
        "Settings for {}:\n\tSupported ports: [ {ports} ]\n\tSupported link modes:   {}\n\
         \tSupported pause frame use: Symmetric\n\tSupports auto-negotiation: Yes\n\
         \tSupported FEC modes: None\t RS\t BASER\n\tAdvertised link modes:  {}\n\
         \tAdvertised pause frame use: No\n\tAdvertised auto-negotiation: {yes}\n\
         \tAdvertised FEC modes: Not reported\n\t{running}\n\tAuto-negotiation: {on}\n\
         \tPort: {connector}\n\tPHYAD: 0\n\tTransceiver: internal\n{wake}\tLink detected: {detected}\n",
        port.link.netdev,
        mode_names(&port.card_modes()),
        mode_names(&port.enabled_modes()),
    );
    Answer { stderr: stderr.into(), ..Answer::success(stdout) }
}

fn driver(port: &PortView) -> Answer {
    let firmware = port.firmware();
    let (version, firmware) = match port.physics.nic.driver {
        Driver::Mlx5 => ("24.10-1.1.4", format!("{firmware} ({})", port.board_id())),
        Driver::BnxtEn => ("6.1.0", format!("{firmware}/pkg {firmware}")),
        Driver::Ionic => ("6.1.0", firmware.to_owned()),
    };
    Answer::success(format!(
        "driver: {}\nversion: {version}\nfirmware-version: {firmware}\nexpansion-rom-version: \n\
         bus-info: {}\nsupports-statistics: yes\nsupports-test: yes\nsupports-eeprom-access: no\n\
         supports-register-dump: no\nsupports-priv-flags: yes\n",
        port.driver(),
        port.link.pci
    ))
}

fn fec(port: &PortView, with_counts: bool) -> Answer {
    if port.is_virtual() {
        return Answer::failure(1, UNSUPPORTED);
    }
    let mode = match port.physics.fec {
        Fec::None => "Off",
        Fec::Firecode => "BaseR",
        Fec::Rs272 => "LLRS",
        Fec::Rs528 | Fec::Rs544 => "RS",
    };
    let mut lines = vec![format!(
        "FEC parameters for {}:\nSupported/Configured FEC encodings: {}\nActive FEC encoding: {}",
        port.link.netdev,
        if port.physics.nic.fec.is_some() { mode } else { "Auto" },
        if port.is_up() { mode } else { "None" },
    )];
    let driver = port.physics.nic.driver;
    if with_counts && driver != Driver::Ionic && port.is_up() && port.physics.fec != Fec::None {
        let rx = port.totals(Since::Clear).rx;
        lines.push(format!(
            "Statistics:\n  corrected_blocks: {}\n  uncorrectable_blocks: {}\n  corrected_bits: {}",
            rx.corrected_codewords(),
            rx[Count::Uncorrectable],
            rx.corrected_bits(),
        ));
    }
    Answer::lines(lines)
}
