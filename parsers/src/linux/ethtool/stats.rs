//! `ethtool -S`: a driver's counters. Most of its thousands of lines are per queue, and unused.

use std::borrow::Cow;
use std::collections::HashMap;

use super::stats_names::{BNXT_PORT, BY_LANE, BY_PRIORITY, Names, PORT, PORT_32_BIT};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading, counter, number, unmapped};

const NAME: &str = "ethtool-stats";
const HEADING: &str = "NIC statistics:";
const BNXT_MARKS: [&str; 3] = ["rx_total_frames", "rx_fcs_err_frames", "rx_stat_discard"];

pub(in crate::linux) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| super::asked_with(command, &["-S", "--statistics"]),
    recognises: |text| {
        text.contains(HEADING) || counts(text).any(|(name, _)| is_a_drivers_own(name))
    },
    parse,
};

fn is_a_drivers_own(name: &str) -> bool {
    const STARTS: [&str; 6] =
        ["rx_prio", "tx_prio", "outbound_pci_", "frames_rx_", "pfc_pri", "HwIf"];
    name.ends_with("_phy")
        || STARTS.iter().any(|start| name.starts_with(start))
        || BNXT_MARKS.contains(&name)
}

fn counts(text: &str) -> impl Iterator<Item = (&str, u64)> {
    // bnxt_en starts a ring's rows with `[3]:`.
    let rows = text.lines().filter_map(|line| line.rsplit_once(':'));
    rows.filter_map(|(name, value)| Some((name.trim(), number::count(value.trim())?)))
}

struct Counters<'a>(HashMap<&'a str, u64>);

impl Counters<'_> {
    /// Takes the counters out, so that the unmapped ones are left.
    fn total(&mut self, sum: &str) -> Option<u64> {
        let mut parts = sum.split('+').map(|name| self.0.remove(name));
        let first = parts.next()??;
        parts.flatten().try_fold(first, u64::checked_add)
    }

    /// mlx5's bytes of every kind, both ways. A filter may have left too few rows to add up.
    fn of_this_function(&self) -> Option<u64> {
        let row = |way, kind| self.0.get(format!("{way}_vport_{kind}_bytes").as_str()).copied();
        let rows = ["rx", "tx"].into_iter().flat_map(|way| {
            let others =
                ["multicast", "broadcast", "rdma_multicast"].map(|it| row(way, it).or(Some(0)));
            [row(way, "unicast"), row(way, "rdma_unicast")].into_iter().chain(others)
        });
        number::sum(rows)
    }

    fn find(&mut self, table: Names, index: u16) -> impl Iterator<Item = (Metric, u64)> {
        let index = index.to_string();
        table.iter().filter_map(move |(metric, names)| {
            Some((*metric, names.iter().find_map(|name| self.total(&name.replace('#', &index)))?))
        })
    }
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let headings = text.matches(HEADING).count();
    let mut counters = Counters(HashMap::new());
    let mut repeated = false;
    for (name, count) in counts(text) {
        repeated |= counters.0.insert(name, count).is_some() && is_a_drivers_own(name);
    }
    // A driver may repeat a name within one report. In a fragment it means a loop over ports.
    if headings > 1 || headings == 0 && repeated {
        return Err(ParseError::several_reports(NAME));
    }

    let mut sheet = Sheet::default();
    let bnxt = BNXT_MARKS.iter().any(|mark| counters.0.contains_key(mark));
    sheet.put(Metric::FunctionBytes, counters.of_this_function());
    for table in [PORT, if bnxt { BNXT_PORT } else { &[] }] {
        sheet.add(counters.find(table, 0).map(|(metric, count)| Reading::new(metric, count)));
    }
    sheet.add(
        counters.find(PORT_32_BIT, 0).map(|(metric, count)| counter::wrapping_32(metric, count)),
    );
    for n in 0..8 {
        for (table, index) in [(BY_PRIORITY, Index::Priority(n)), (BY_LANE, Index::Lane(n))] {
            sheet.add(
                counters
                    .find(table, n)
                    .map(|(metric, count)| Reading::new(metric, count).at(index)),
            );
        }
    }
    let rest = counters.0.into_iter().map(|(name, count)| (of_any_queue(name), count));
    sheet.add(unmapped::reading(rest));
    Ok(sheet.finish())
}

/// `rx12_wqe_err` as `rx#_wqe_err`, so that a port's queues add up to one counter.
fn of_any_queue(name: &str) -> Cow<'_, str> {
    regex!(r"^(rx_?|tx_?|ch|\[)[0-9]+(?:(\]):|(_))").replace(name, "$1#$2$3")
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{Counting, ParseError, parse};

    #[test]
    fn mlx5_is_read_from_its_port_counters() {
        let text = "NIC statistics:\n rx_bytes: 10\n rx_bytes_phy: 9007199254740993\n\
            rx_symbol_err_phy: 5\n link_down_events_phy: 2\n rx_err_lane_2_phy: 44\n\
            rx_prio3_pause: 8\n tx_prio3_pause_duration: 70\n rx_prio3_discards: 1\n\
            outbound_pci_stalled_wr: 90\n outbound_pci_stalled_wr_events: 3\n tx_bytes: 20\n";
        let sample = read("ethtool-stats", text);
        sample.has(&[
            "rx.bytes = 9007199254740993",
            "phy.raw_errors[lane 2] = 44",
            "pfc.rx_frames[priority 3] = 8",
            "pfc.tx_pause_us[priority 3] = 70",
            "rx.discards[priority 3] = 1",
            "pcie.stall_events = 3",
        ]);
        sample.lacks(&["tx.bytes", "phy.symbol", "pfc.rx_frames[priority 0"]);
        assert_eq!(sample.counting("link.down_count"), Counting::Wraps { bits: 32 });
    }

    #[test]
    fn bnxt_counts_the_port_under_plain_names() {
        let text = "NIC statistics:\n [0]: rx_discards: 9\n rx_total_frames: 4\n rx_bytes: 600\n\
            rx_bits: 4800\n rx_pause_frames: 1\n rx_pfc_frames: 2\n pfc_pri3_rx_duration_us: 15\n";
        read("ethtool-stats", text)
            .has(&["rx.bytes = 600", "pause.rx_frames = 3", "pfc.rx_pause_us[priority 3] = 15"])
            .lacks(&["phy.received", "rx.discards"]);
    }

    #[test]
    fn ionic_and_cumulus_have_names_of_their_own() {
        read("ethtool-stats", "rx_bytes: 1\nframes_rx_ok: 5\noctets_rx_ok: 700\n")
            .has(&["rx.bytes = 700"]);
        read("ethtool-stats", "HwIfInUcastPkts: 5\nHwIfInMcastPkts: 2\nHwIfOutPfc3Pkt: 6\n")
            .has(&["rx.packets = 7", "pfc.tx_frames[priority 3] = 6"]);
    }

    #[test]
    fn a_fragment_is_read_but_a_loop_over_ports_is_refused() {
        read_from("ethtool-stats", "ethtool -S a | grep storm", "tx_pause_storm_error_events: 2")
            .has(&["pause.storms = 2"]);
        let looped = parse("rx_crc_errors_phy: 0\nrx_crc_errors_phy: 900\n", None);
        assert!(matches!(looped, Err(ParseError::Damaged { .. })));
    }
}
