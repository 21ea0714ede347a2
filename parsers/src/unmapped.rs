//! Counters that no metric stands for, but whose names tell of trouble.

use std::collections::BTreeMap;

use crate::{Metric, Reading, number, spelling};

fn tells_of_trouble(name: &str) -> bool {
    let trouble = regex!(
        r"err(or|s?([^a-z]|$))|disc(ard|s?([^a-z]|$))|dro?p|fail|bad|lost|corrupt|exceed|excd|timeout|rnr|overrun|underrun|overflow|jabber|fragment|runt|undersize|out_of_range|stuck|high_temp|symbol"
    );
    // Bytes repeat a count of packets, and what FEC corrected is no loss.
    let other = regex!(r"byte|octet|rate|(^|[^n])correct|codeword_errors_s|err_lane|time$");
    let name = name.to_ascii_lowercase();
    trouble.is_match(&name) && !other.is_match(&name)
}

/// One reading for all of a port's such counters. Those of one name are added up.
pub(crate) fn reading<N: AsRef<str>>(
    counts: impl IntoIterator<Item = (N, u64)>,
) -> Option<Reading> {
    let mut totals: BTreeMap<String, u64> = BTreeMap::new();
    for (name, count) in counts {
        let name = spelling::shortened(name.as_ref());
        if tells_of_trouble(name) {
            let total = totals.entry(name.replace([':', ';'], " ")).or_default();
            *total = total.saturating_add(count);
        }
    }
    let listed: Vec<String> = totals.iter().map(|(name, n)| format!("{name}: {n}")).collect();
    (!listed.is_empty()).then(|| Reading::new(Metric::CountersUnmapped, listed.join("; ")))
}

/// The counters in the text of `counters.unmapped` or `nvlink.other` that tell of trouble.
pub fn unmapped_counts(listed: &str) -> impl Iterator<Item = (&str, u64)> {
    let fields = listed.split(';').filter_map(crate::text::field);
    fields
        .filter(|(name, _)| tells_of_trouble(name))
        .filter_map(|(name, count)| Some((name, number::count(count)?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{read, read_from};

    #[test]
    fn names_are_told_by_whole_words() {
        for name in ["rx_stat_err", "eth_outdisc", "QP1Dropped", "RX_DRP", "uncorrectable_errors"] {
            assert!(tells_of_trouble(name), "{name}");
        }
        for name in ["interruptCount", "eth_deferred", "neighborDiscoveryTime", "corrected_errors"]
        {
            assert!(!tells_of_trouble(name), "{name}");
        }
    }

    #[test]
    fn each_tool_keeps_the_counters_that_no_metric_stands_for() {
        let stats = "NIC statistics:\n rx_crc_errors_phy: 1\n rx_jabbers_phy: 7\n rx_csum_none: 9\n\
            rx0_wqe_err: 2\n rx11_wqe_err: 3\n [4]: tx_discards: 6\n";
        read("ethtool-stats", stats)
            .has(&["counters.unmapped = [#] tx_discards: 6; rx#_wqe_err: 5; rx_jabbers_phy: 7"]);
        read("rdma-statistic", "link mlx5_0/1 packet_seq_err 1 req_cqe_error 4 rx_dct_connect 2")
            .has(&["mlx5_0 counters.unmapped = req_cqe_error: 4"]);
        let files = "/sys/class/infiniband/mlx5_0/ports/1/link_layer:Ethernet\n\
            /sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_errors:3\n\
            /sys/class/infiniband/mlx5_0/ports/1/hw_counters/rnr_nak_retry_err:8\n";
        read("sysfs", files)
            .has(&["mlx5_0 counters.unmapped = port_rcv_errors: 3; rnr_nak_retry_err: 8"]);
        let fabric = "# Port counters: Lid 7 port 1\nVL15Dropped:....1\nQP1Dropped:.....5\n";
        read("perfquery", fabric).has(&["Lid 7 port 1 counters.unmapped = QP1Dropped: 5"]);
        let sonic = "{'SAI_PORT_STAT_IF_IN_ERRORS': '1', 'SAI_PORT_STAT_ETHER_STATS_JABBERS': '2'}";
        read("sonic-counters-db", sonic).has(&["counters.unmapped = ETHER_STATS_JABBERS: 2"]);
        let junos = "<physical-interface><name>et-0/0/1</name><oper-status>up</oper-status>\
            <output-error-list><output-drops>1</output-drops><mtu-errors>4</mtu-errors>\
            </output-error-list></physical-interface>";
        read("junos-interfaces", junos).has(&["et-0/0/1 counters.unmapped = mtu-errors: 4"]);
        let eos = "Port FCS Align Symbol Rx Runts Giants Tx\nEt1 1 2 3 4 5 6 7\n";
        read_from("eos-errors", "show interfaces counters errors", eos)
            .has(&["Et1 counters.unmapped = Runts: 5; Symbol: 3"]);
        let nxos = r#"{"TABLE_interface": {"ROW_interface": {"interface": "Ethernet1/1", "eth_fcs_err": 1, "eth_align_err": "9"}}}"#;
        read("nxos-errors", nxos).has(&["Ethernet1/1 counters.unmapped = eth_align_err: 9"]);
        let nvue = r#"{"in-pkts": 5, "in-drops": 1, "errors": {"in-length-errors": 3}}"#;
        read("nvue-counters", nvue).has(&["counters.unmapped = errors in-length-errors: 3"]);
    }
}
