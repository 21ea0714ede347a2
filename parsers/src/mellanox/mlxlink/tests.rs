use crate::testing::{read, read_from, tool_error};
use crate::{Counting, ParseError, parse};

const ETHERNET: &str = r#"{"result": {"output": {
  "Histogram of FEC Errors": {"Bin 10": {"values": ["[10]", "4"]}, "Header": {"values": ["Range", "Occurrences"]}},
  "Module Info": {"Cable Type": "Optical Module (separated)", "Vendor Serial Number": "QX71",
    "Vendor Part Number": "OM-200", "Voltage [mV]": "3250 [3000..3600]",
    "Rx Power Current [dBm]": "1.5,-40 [-8.5..6]"},
  "Operational Info": {"State": "Active", "Speed": "200G", "Width": "2x",
    "FEC": "Standard_RS-FEC - (544,514)", "Auto Negotiation": "FORCE - 200G_2X"},
  "Physical Counters and BER Info": {"Effective Physical BER": "15E-255", "Link Down Counter": "6",
    "Raw Physical BER": "2E-9", "Raw Physical BER Per Lane": {"values": ["1E-9", "3E-9"]},
    "Raw Physical Errors Per Lane": {"values": ["120", "340"]}, "Time Since Last Clear [Min]": "10.1"},
  "Supported Info": {"Enabled Link Speed (Ext.)": {"mask": "0x1", "values": ["100G_1X", "400G_4X"]},
    "Supported Cable Speed (Ext.)": {"mask": "0x1", "values": ["200G_2X"]}}
}}, "status": {"code": 1, "message": "one section failed"}}"#;

fn down(state: &str, opcode: u32) -> String {
    format!(
        "Operational Info\n---\nState : {state}\nSpeed : IB-EDR\nWidth : 4x\nFEC : No FEC\n\
         Enabled Link Speed : 0x00000060 (HDR,EDR)\nStatus Opcode : {opcode}\nLink Down Counter : N/A\n"
    )
}

#[test]
fn json_gives_its_good_sections_beside_a_failed_one() {
    let sample = read("mlxlink", ETHERNET);
    sample.has(&[
        "link.up = true",
        "link.layer = ethernet",
        "link.speed_gbps = 200",
        "link.enabled_speed_gbps = 400",
        "link.cable_speed_gbps = 200",
        "link.autoneg = false",
        "link.retry = false",
        "counters.age_s = 606",
        "phy.effective_ber = 0",
        "phy.raw_ber = 2e-9",
        "phy.raw_ber[lane 1] = 3e-9",
        "phy.raw_errors[lane 1] = 340",
        "fec.histogram[bin 10] = 4",
        "optic.serial = QX71",
        "optic.voltage_v = 3.25",
        "optic.rx_power_dbm[lane 1] = -40",
        "optic.rx_power_dbm.low_alarm = -8.5",
    ]);
    assert_eq!(sample.counting("link.down_count"), Counting::Wraps { bits: 32 });
}

#[test]
fn infiniband_speeds_are_lane_rates_at_the_active_width() {
    let text = "Operational Info\n----\nState : \x1b[32mActive\n\x1b[0mSpeed : IB-HDR\nWidth : 2x\n\
        FEC : RS-FEC - (544,514) + PLR\nEnabled Link Speed : 0x000000c0 (NDR,HDR)\n\
        Link Down Counter : 255\nBin 1 : [1:2]   \t90\n";
    let sample = read("mlxlink", text);
    sample.has(&["link.speed_gbps = 100", "link.enabled_speed_gbps = 200", "link.retry = true"]);
    sample.has(&["fec.histogram[bin 1] = 90"]);
    assert_eq!(sample.counting("link.down_count"), Counting::Saturates { at: 255 });
}

#[test]
fn a_down_link_has_no_speed_and_no_counters() {
    read("mlxlink", &down("Polling", 2))
        .has(&["link.up = false", "link.admin_up = true", "link.layer = infiniband"])
        .lacks(&["link.speed", "link.enabled", "link.width", "link.fec", "link.down_count"]);
}

#[test]
fn a_port_that_the_firmware_disabled_was_not_shut_down() {
    read("mlxlink", &down("Disable", 1)).has(&["link.admin_up = false"]);
    read("mlxlink", &down("Disable", 1024)).has(&["optic.present = false"]).lacks(&["link.admin"]);
    read("mlxlink", &down("Disable", 1030)).lacks(&["link.admin", "optic.present"]);
}

#[test]
fn copper_has_no_gauges_and_the_adapters_firmware_is_not_the_modules() {
    let text = "Module Info\n---\nCable Type : Passive copper cable\nTemperature [C] : 0 [0..0]\n\
        Rx Power Current [dBm]: 0,0 [0..0]\n\nDevice Info\n---\nFW Version : 28.1.1\n";
    read("mlxlink", text).has(&["optic.cable_type = copper"]).lacks(&[
        "optic.temp",
        "optic.rx",
        "optic.firmware",
    ]);
}

#[test]
fn the_worst_pcie_link_is_given() {
    let text = "Link Speed Active (Enabled) : 32G-Gen 5 (32G-Gen 5)\n\
        Link Width Active (Enabled) : 16X (16X)\nTX Errors : 3\n\
        Link Speed Active (Enabled) : 32G PAM-4 Gen6 (32G PAM-4 Gen6)\n\
        Link Width Active (Enabled) : 4X (16X)\nTX Errors : 4\n";
    read("mlxlink", text)
        .has(&[
            "pcie.speed_gts = 64",
            "pcie.width = 4",
            "pcie.max_width = 16",
            "pcie.tx_errors = 7",
        ])
        .lacks(&["link.", "tx."]);
}

#[test]
fn a_fragment_is_read_with_its_command() {
    read_from("mlxlink", "sudo mstlink -d mlx5_0 | grep Speed", "Speed : 100GbE\n")
        .has(&["link.speed_gbps = 100"]);
}

#[test]
fn failures_are_quoted() {
    let command = "mlxlink -d 0000:5e:00.0 --json";
    assert!(
        tool_error(command, "\x1b[31m\n-E- Semaphore is locked\n\x1b[0m").contains("Semaphore")
    );
    let json =
        r#"{"result": {"output": "N/A"}, "status": {"code": 1, "message": "No such port\n"}}"#;
    assert_eq!(tool_error(command, json), "No such port");
}

#[test]
fn half_a_report_and_two_reports_are_refused() {
    for text in [&ETHERNET[..600], &down("Active", 0).repeat(2)] {
        assert!(matches!(parse(text, None), Err(ParseError::Damaged { format: "mlxlink", .. })));
    }
}
