//! The content of each mlxlink section.

use super::Build;
use super::layout::{Field, Section};
use crate::model::{Count, DARK_DBM, Since};
use crate::render::PortView;
use crate::render::linux::card::Mode;
use crate::render::linux::in_band::generation;
use crate::render::units::{Channel, ber, wrap32};
use crate::scenario::{Down, Fec, Limits, Module, Version};

/// The sections that every query of a network port starts with.
pub(super) fn status(port: &PortView, build: Build) -> Vec<Section> {
    let (physics, supported) = (port.physics, Section::new("Supported Info"));
    let supported = if physics.nic.infiniband {
        let up_to = |gbps: u32| {
            let (name, _, bit) = generation(gbps as usize / physics.cable_lanes);
            Field::Speeds(bit | 1, vec![name.to_owned(), "SDR".to_owned()])
        };
        let enabled = supported.field("Enabled Link Speed", up_to(physics.nic.card_gbps));
        enabled.field("Supported Cable Speed", up_to(physics.cable_gbps))
    } else {
        let enabled = supported.field("Enabled Link Speed (Ext.)", speeds(&port.enabled_modes()));
        enabled.field("Supported Cable Speed (Ext.)", speeds(&port.cable_modes()))
    };
    let mut sections = vec![operational(port), supported, troubleshooting(port)];
    if build.version >= Version(4, 18) {
        let tool = Section::new("Tool Information")
            .text("Firmware Version", port.firmware())
            .text("amBER Version", "4.0");
        sections.push(if build.open {
            tool.text("MSTFLINT Version", format!("mstflint {}.0", build.version))
        } else {
            tool.text("MFT Version", format!("{}.0-145", build.version))
        });
    }
    sections
}

fn operational(port: &PortView) -> Section {
    let physics = port.physics;
    let live = |text: &str| if port.is_up() { text.to_owned() } else { "N/A".to_owned() };
    let state = match port.down() {
        None => "Active",
        Some(Down::Disabled | Down::Unplugged) => "Disable",
        Some(_) => "Polling",
    };
    let fec = match physics.fec {
        Fec::None => "No FEC",
        Fec::Firecode => "Firecode FEC",
        Fec::Rs528 => "Standard RS-FEC - RS(528,514)",
        Fec::Rs544 => "Standard_RS-FEC - (544,514)",
        Fec::Rs272 => "Ethernet_Consortium_LL_50G_RS_FEC - (272,257+1)",
    };
    let (speed, physical) = if physics.nic.infiniband {
        let name = generation(physics.speed_gbps as usize / physics.width).0;
        (format!("IB-{name}"), if port.is_up() { "LinkUp" } else { "Polling" })
    } else {
        (format!("{}G", physics.speed_gbps), "ETH_AN_FSM_ENABLE")
    };
    Section::new("Operational Info")
        .text("State", state)
        .text("Physical state", physical)
        .text("Speed", live(&speed))
        .text("Width", live(&format!("{}x", physics.width)))
        .text("FEC", live(fec))
        .text("Loopback Mode", "No Loopback")
        .text(
            "Auto Negotiation",
            if physics.nic.autoneg { "ON".to_owned() } else { format!("FORCE - {speed}") },
        )
}

fn speeds(modes: &[Mode]) -> Field {
    let name = |&(gbps, lanes, _): &Mode| {
        if gbps < 50 { format!("{gbps}G") } else { format!("{gbps}G_{lanes}X") }
    };
    Field::Speeds(modes.iter().map(|mode| 1 << mode.2).sum(), modes.iter().map(name).collect())
}

/// The opcodes are those of the PDDR register. The wording is unverified, but for 0, 2 and 1024.
fn troubleshooting(port: &PortView) -> Section {
    let (opcode, advice) =
        match port.down().or(port.physics.nic.bad_signal.then_some(Down::BadSignal)) {
            None => (0, "No issue was observed"),
            Some(Down::Disabled) => (1, "Port is closed by command"),
            Some(Down::Negotiation) => (2, "Negotiation failure"),
            Some(Down::Training) => (5, "Link training failure"),
            Some(Down::FecMismatch) => (9, "Logical mismatch between link partners"),
            Some(Down::RemoteFault) => (14, "Remote faults detected"),
            Some(Down::BadSignal) => (15, "Bad signal integrity"),
            Some(Down::NoSignal) => (57, "Signal not detected"),
            Some(Down::Unplugged) => (1024, "The cable is unplugged."),
            Some(Down::UnsupportedModule) => (1029, "Unsupported cable"),
            Some(Down::TooHot) => (1030, "Module temperature shutdown"),
            Some(Down::PowerBudget) => (1032, "Power budget exceeded"),
        };
    let group = match opcode {
        0 => "N/A",
        1..1024 => "PHY FW",
        _ => "MNG FW",
    };
    Section::new("Troubleshooting Info")
        .text("Status Opcode", opcode.to_string())
        .text("Group Opcode", group)
        .text("Recommendation", advice)
}

/// The limits in brackets are the module's alarms. Copper prints zeros.
pub(super) fn module(port: &PortView) -> Section {
    let (module, copper) = (&port.physics.nic.module, port.physics.is_copper());
    let channels: Vec<Channel> = (0..port.physics.width).map(|lane| port.channel(lane)).collect();
    let ranged = |values: Vec<String>, [low, .., high]: Limits| {
        if copper {
            format!("{} [0..0]", vec!["0"; values.len()].join(","))
        } else {
            format!("{} [{low}..{high}]", values.join(","))
        }
    };
    let lanes = |value: fn(&Channel) -> f64, limits| {
        let shown =
            |value: f64| if value <= DARK_DBM { "-40".to_owned() } else { format!("{value:.3}") };
        ranged(channels.iter().map(value).map(shown).collect(), limits)
    };
    let lost =
        channels.iter().map(|lane| u8::from(copper || lane.light.rx_dbm < -20.0).to_string());
    let (technology, kind) = if copper {
        ("Copper cable, passive, unequalized", "Passive copper cable")
    } else {
        ("1310 nm DFB laser", "Optical Module (separated)")
    };
    let millivolts = |volts: f64| (volts * 1000.0).round();
    let section = Section::new("Module Info")
        .text(
            "Temperature [C]",
            ranged(vec![format!("{:.0}", module.temperature_c)], module.temperature_limits),
        )
        .text(
            "Voltage [mV]",
            ranged(
                vec![format!("{:.1}", millivolts(Module::VOLTS))],
                Module::VOLT_LIMITS.map(millivolts),
            ),
        )
        .text("Bias Current [mA]", lanes(|lane| lane.bias_ma, module.bias_limits))
        .text("Rx Power Current [dBm]", lanes(|lane| lane.light.rx_dbm, module.rx_limits))
        .text("Tx Power Current [dBm]", lanes(|lane| lane.light.tx_dbm, module.tx_limits))
        .text("Identifier", port.form_factor().1)
        .text("Cable Technology", technology)
        .text("Cable Type", kind)
        .text("OUI", "Other")
        .text("Vendor Name", module.vendor.as_str())
        .text("Vendor Part Number", port.module_part())
        .text("Vendor Serial Number", port.module_serial())
        .text("Rev", "A1")
        .text("Wavelength [nm]", if copper { "N/A" } else { "1311" })
        .text("Digital Diagnostic Monitoring", "Yes")
        .text("Module State", "Ready state")
        .field("Tx Fault [per lane]", Field::List(vec!["0".into(); channels.len()]))
        .field("Rx LOS [per lane]", Field::List(lost.collect()));
    if port.has_module() { section } else { section.not_available() }
}

/// Each BER is the average since the last clear.
pub(super) fn counters(port: &PortView, version: Version) -> Section {
    let totals = port.totals(Since::Clear);
    let (rx, width) = (&totals.rx, port.physics.width);
    let (bits, lanes) = (rx[Count::LineBits] as f64, &rx.lanes[..width]);
    let mut section = Section::new("Physical Counters and BER Info")
        .text("Time Since Last Clear [Min]", format!("{:.1}", (totals.age_s / 6.0).floor() / 10.0))
        .text("Effective Physical Errors", rx[Count::EffectiveErrors].to_string())
        .text("Effective Physical BER", ber(rx[Count::EffectiveErrors], bits))
        .field(
            "Raw Physical Errors Per Lane",
            Field::List(lanes.iter().map(u64::to_string).collect()),
        );
    if version >= Version(4, 30) {
        section = section
            .text("Link Down Counter", wrap32(totals.flaps).to_string())
            .text("Link Error Recovery Counter", "0");
    }
    section = section.text("Raw Physical BER", ber(rx.raw_errors(), bits));
    if version >= Version(4, 32) && port.physics.nic.card_gbps > 100 {
        let each = lanes.iter().map(|&errors| ber(errors, bits / width as f64));
        section = section.field("Raw Physical BER Per Lane", Field::List(each.collect()));
    }
    if port.is_up() { section } else { section.not_available() }
}

pub(super) fn histogram(port: &PortView) -> Result<Section, &'static str> {
    if !port.is_up() {
        return Err("FEC Histogram is valid with active link operation only");
    } else if port.physics.bins() == 0 {
        return Err("No histogram info available for the current active FEC");
    }
    let header = Field::Pair("Range".into(), "Occurrences".into());
    let bins = port.totals(Since::Clear).rx.bins.into_iter().take(port.physics.bins()).enumerate();
    Ok(bins.fold(
        Section::new("Histogram of FEC Errors").field("Header", header),
        |section, (bin, count)| {
            section.field(&format!("Bin {bin}"), Field::Pair(format!("[{bin}]"), count.to_string()))
        },
    ))
}

pub(super) fn pcie(port: &PortView, with_counters: bool) -> Vec<Section> {
    let pcie = &port.physics.nic.pcie;
    let (gts, width) = pcie.running();
    let speed = |gts: f64| format!("{gts}G-Gen {}", gts.log2().floor());
    let link = Section::new("PCIe Operational (Enabled) Info")
        .text("Depth, pcie index, node", "0, 0, 0")
        .text("Link Speed Active (Enabled)", format!("{} ({})", speed(gts), speed(pcie.max_gts)))
        .text("Link Width Active (Enabled)", format!("{width}X ({}X)", pcie.max_width));
    let counters = Section::new("Management PCIe Performance Counters Info")
        .text("RX Errors", port.totals(Since::Boot).rx[Count::PcieErrors].to_string())
        .text("TX Errors", "3")
        .text("CRC Error dllp", "0")
        .text("CRC Error tlp", "0");
    [link].into_iter().chain(with_counters.then_some(counters)).collect()
}
