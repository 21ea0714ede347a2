//! `l1-show`: a port's state and module, with two or three fields to a line.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, optic, spelling, text};

pub(super) const FORMAT: Format = Format {
    name: "cumulus-l1-show",
    asked_by: |command| text::runs(command, "l1-show"),
    recognises: |text| {
        text.contains("Configured State") && text::contains_any(text, &["Module Info", "Kernel:"])
    },
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for port in text::blocks_opening_with(text, |line| line.starts_with("Port:")) {
        if let Some(name) = spelling::reported(text::value_of(&port, "Port")) {
            sheet.on(name);
        }
        read_link(&port, &mut sheet);
        sheet.add(module(&port));
    }
    sheet.finish()
}

/// The word after `key` on the first line that starts so.
fn word<'a>(lines: &[&'a str], start: &str, key: &str) -> &'a str {
    lines.iter().find(|line| line.starts_with(start)).map_or("", |line| text::word_after(line, key))
}

fn read_link(port: &[&str], sheet: &mut Sheet) {
    // Speed, auto-negotiation and FEC are printed first as configured, then as they are.
    let now: Vec<&str> =
        port.iter().copied().skip_while(|line| !line.starts_with("Operational State")).collect();
    let up = spelling::flag(word(port, "Link Status:", "Hardware:"));
    sheet.put(Metric::LinkUp, up);
    sheet.put(Metric::LinkAdminUp, spelling::flag(word(port, "Admin:", "Admin")));
    sheet.put(Metric::LinkMtu, number::decimal(word(port, "Admin:", "MTU:")));
    sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(word(port, "Speed:", "Hardware:")));
    sheet.put(Metric::LinkAutoneg, spelling::flag(word(&now, "Autoneg:", "Autoneg:")));
    sheet.put(
        Metric::LinkFec,
        spelling::fec(word(&now, "Autoneg:", "FEC:")).filter(|_| up != Some(false)),
    );
    let advice = spelling::reported(text::value_of(port, "Troubleshooting Info"));
    sheet.put(Metric::PhyRecommendation, advice.map(|advice| advice.trim_end_matches('.')));
    if let Some((name, peer_port)) = text::value_of(port, "LLDP Neighbor").rsplit_once(',') {
        sheet.put(Metric::PeerName, given(name));
        sheet.put(Metric::PeerPort, given(peer_port));
    }
}

fn given(value: &str) -> Option<&str> {
    spelling::reported(value).filter(|value| *value != "None")
}

fn module(port: &[&str]) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    if let Some((vendor, part)) = text::value_of(port, "Vendor Name").split_once("PN:") {
        sheet.put(Metric::OpticVendor, given(vendor));
        sheet.put(Metric::OpticPartNumber, given(part));
    }
    sheet.put(Metric::OpticCableType, optic::cable_type(text::value_of(port, "Cable Type")));
    for (key, metric) in
        [("RX Power (mW)", Metric::OpticRxPowerDbm), ("TX Power (mW)", Metric::OpticTxPowerDbm)]
    {
        let lanes = text::value_of(port, key).trim_start_matches('[').split(',');
        for (lane, milliwatts) in (0..=u16::MAX).zip(lanes) {
            sheet.put_at(
                metric,
                Index::Lane(lane),
                number::decimal(milliwatts).map(optic::milliwatts_to_dbm),
            );
        }
    }
    optic::measured_only(sheet.finish())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_operational_state_is_read_and_not_the_configured_one() {
        let text = "Port:  swp5
  Module Info
      Vendor Name: Acme Optics      PN: OM-100
  Configured State
      Admin: Admin Up     Speed: 100G     MTU: 9000
      Autoneg: On                         FEC: RS
  Operational State
      Link Status: Kernel: Up             Hardware: Up
      Speed: Kernel: 40G                  Hardware: 40G
      Autoneg: Off                        FEC: Off
      RX Power (mW): [1.0, 0.0]
      Topo File Neighbor: planned, swp1
      LLDP Neighbor:      None, None
";
        read("cumulus-l1-show", text)
            .has(&[
                "swp5 link.speed_gbps = 40",
                "swp5 link.fec = none",
                "swp5 link.autoneg = false",
            ])
            .has(&[
                "swp5 link.admin_up = true",
                "swp5 link.mtu = 9000",
                "swp5 optic.vendor = Acme Optics",
            ])
            .has(&["swp5 optic.rx_power_dbm[lane 0] = 0", "swp5 optic.rx_power_dbm[lane 1] = -40"])
            .lacks(&["swp5 peer"]);
    }
}
