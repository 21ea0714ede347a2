//! `rdma statistic show`: the driver's counters of each RDMA port.

use super::rdma_counters::{driver_counter, switchdev};
use super::rdma_rows::{self, Row};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{number, unmapped};

const NAME: &str = "rdma-statistic";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| super::asks_for(command, "rdma", "statistic"),
    recognises: |text| {
        let mut words = text.split([' ', '"']);
        rdma_rows::has_row(text) && words.any(|word| driver_counter(word, 0).is_some())
    },
    parse: |text| rdma_rows::read(NAME, text, read_row),
};

fn read_row(row: &Row, sheet: &mut Sheet) {
    let counts =
        || row.pairs.iter().filter_map(|(name, count)| Some((name, number::count(count)?)));
    sheet.add(counts().filter_map(|(name, count)| driver_counter(name, count)));
    sheet.add(switchdev(counts()));
    sheet.add(unmapped::reading(counts().filter(|(name, _)| driver_counter(name, 0).is_none())));
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::read;

    #[test]
    fn text_is_read_on_one_line_or_many() {
        let text = "link mlx5_0/1 roce_adp_retrans 4 roce_adp_retrans_to 9 np_cnp_sent 12\n\
            link mlx5_1/1\n    out_of_sequence 3\n";
        let sample = read("rdma-statistic", text);
        sample.has(&["mlx5_0 rdma.adaptive_retrans = 4", "mlx5_1 rdma.out_of_sequence = 3"]);
        assert_eq!(sample.counting("mlx5_1 rdma.out_of_sequence"), Counting::Wraps { bits: 32 });
        assert_eq!(sample.counting("mlx5_0 rdma.cnp_sent"), Counting::Wide);
    }

    #[test]
    fn json_is_read_with_other_drivers_names() {
        read("rdma-statistic", r#"[{"ifname":"ionic_0","port":1,"rx_rdma_ecn_pkts":7}]"#)
            .has(&["ionic_0 rdma.ecn_received = 7", "ionic_0 port.rdma_device = true"]);
    }
}
