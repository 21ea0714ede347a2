//! `nv show interface PORT link`, its `counters`, and `--view link-diagnostics`.

use crate::cumulus::nvue::{Tree, has_key, read, shown};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, json, number, spelling};

pub(super) const LINK: Format = Format {
    name: "nvos-link",
    // Cumulus answers the same commands, for ports of other names.
    asked_by: |command| matches!(shown(command)[..], ["interface", port, ..] if is_its_name(port)),
    recognises: is_of_a_port,
    parse: |text| read(LINK.name, text, read_ports),
};

pub(super) const DIAGNOSTICS: Format = Format {
    name: "nvos-diagnostics",
    asked_by: |command| command.contains("--view link-diagnostics"),
    recognises: |text| {
        regex!(r"(?m)^\s*Interface +Code +Status\s*$").is_match(text)
            || json::has_keys(text, &["diagnostics", "link", "status"]) && !has_key(text, &["mtu"])
    },
    parse: |text| {
        if json::is_json(text) {
            return read(DIAGNOSTICS.name, text, read_diagnostics);
        }
        let rows = regex!(r"(?m)^\s*([a-z]+[0-9]\w*) +([0-9]+) +(\S.*?)\s*$").captures_iter(text);
        Ok(rows.flat_map(|row| status(row.extract().1)).collect())
    },
};

/// They are InfiniBand's counters under new names.
const COUNTERS: [(&str, Metric); 17] = [
    ("in-bytes", Metric::RxBytes),
    ("out-bytes", Metric::TxBytes),
    ("in-pkts", Metric::RxPackets),
    ("out-pkts", Metric::TxPackets),
    ("in-errors", Metric::RxErrors),
    ("out-errors", Metric::TxErrors),
    ("in-drops", Metric::RxDiscards),
    ("out-drops", Metric::TxDiscards),
    ("in-symbol-errors", Metric::PhySymbolErrors),
    ("out-wait", Metric::IbXmitWait),
    ("link-error-recovery", Metric::LinkRecoveryCount),
    ("link-downed", Metric::LinkDownCount),
    ("port-rcv-remote-physical-errors", Metric::IbRemoteErrors),
    ("port-rcv-switch-relay-errors", Metric::IbRelayErrors),
    ("local-link-integrity-errors", Metric::IbIntegrityErrors),
    ("buffer-overrun-errors", Metric::IbBufferOverruns),
    ("rcv-icrc-errors", Metric::RdmaIcrcErrors),
];

pub(crate) fn is_of_a_port(text: &str) -> bool {
    has_key(text, &["in-symbol-errors", "link-downed", "out-wait", "logical-state", "ib-speed"])
}

fn is_its_name(port: &str) -> bool {
    regex!(r"^(acp|sw|fnm)[0-9]").is_match(port)
}

fn read_ports(tree: &Tree, sheet: &mut Sheet) {
    let mut ports = tree.branches();
    ports.retain(|(name, _)| is_its_name(name));
    if ports.is_empty() {
        read_port(tree, sheet);
    }
    for (name, port) in ports {
        sheet.on(name);
        read_port(&port, sheet);
    }
}

fn read_port(port: &Tree, sheet: &mut Sheet) {
    for (key, metric) in COUNTERS {
        // Text rounds bytes, as in `108.00 KB`, and those give no reading.
        sheet.put(metric, port.get(&[key]).parse::<u64>().ok());
    }
    let is = |state: &str| {
        port.get(&["state"]) == state
            || port.leaves.iter().any(|it| it.ends_with(&["state", state]))
    };
    let up = (is("up") || is("down")).then(|| is("up"));
    sheet.put(Metric::LinkUp, up);
    let physical = spelling::reported(port.get(&["physical-state"]));
    sheet.put(Metric::LinkAdminUp, physical.map(|it| !it.eq_ignore_ascii_case("disabled")));
    if up == Some(true) {
        sheet.put(
            Metric::LinkSpeedGbps,
            port.get(&["speed"]).strip_suffix('G').and_then(number::decimal),
        );
        sheet.put(
            Metric::LinkWidth,
            port.get(&["lanes"]).strip_suffix('X').and_then(number::decimal),
        );
    }
}

fn read_diagnostics(tree: &Tree, sheet: &mut Sheet) {
    for (port, own) in tree.branches() {
        for (code, entry) in own.under(&["link", "diagnostics"]).branches() {
            sheet.add(status([port, code, entry.get(&["status"])]));
        }
    }
}

/// The codes are mlxlink's. A front port that is unplugged or closed is not in use.
fn status([port, code, words]: [&str; 3]) -> Vec<Reading> {
    let is_spare = !port.starts_with("acp") && ["1", "1024"].contains(&code);
    let Some(code) = number::count(code).filter(|_| !is_spare) else { return Vec::new() };
    let readings = [
        Reading::new(Metric::PhyStatusOpcode, code),
        Reading::new(Metric::PhyRecommendation, words),
    ];
    readings.map(|reading| reading.on(port)).into()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_ports_state_and_counters_are_read_and_rounded_bytes_are_not() {
        let json = r#"{"state": {"up": {}}, "speed": "400G", "lanes": "2X", "logical-state": "Active", "physical-state": "LinkUp",
            "counters": {"in-pkts": 70, "in-symbol-errors": 4, "link-downed": 2}}"#;
        read("nvos-link", json)
            .has(&["link.up = true", "link.speed_gbps = 400", "link.width = 2"])
            .has(&["phy.symbol_errors = 4", "link.down_count = 2"]);
        let text = "                  operational\n----------------  -----------\nin-bytes          31.00 KB\nin-pkts           70\nin-symbol-errors  4\n";
        read("nvos-link", text)
            .has(&["rx.packets = 70", "phy.symbol_errors = 4"])
            .lacks(&["rx.bytes"]);
    }

    #[test]
    fn an_unplugged_front_port_has_no_status() {
        let text = "Interface  Code  Status\n---------  ----  ------\nacp7       15    Bad signal integrity\nsw3p1s1    1024  Cable is unplugged\n";
        let json = r#"{"acp7": {"link": {"diagnostics": {"15": {"status": "Bad signal integrity"}}}},
            "sw3p1s1": {"link": {"diagnostics": {"1024": {"status": "Cable is unplugged"}}}}}"#;
        for output in [text, json] {
            read("nvos-diagnostics", output)
                .has(&["acp7 phy.status_opcode = 15"])
                .lacks(&["sw3p1s1"]);
        }
    }
}
