//! `rdma link`: each RDMA port's state and netdev.

use super::rdma_rows::{self, Row};
use super::rdma_state::PortState;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, number, spelling};

const NAME: &str = "rdma-link";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| super::asks_for(command, "rdma", "link"),
    recognises: |text| text.contains("physical_state") && rdma_rows::has_row(text),
    parse: |text| rdma_rows::read(NAME, text, read_row),
};

fn read_row(row: &Row, sheet: &mut Sheet) {
    let lid = number::count(row.get("lid"));
    let netdev = spelling::reported(row.get("netdev"));
    // The kernel gives a LID for InfiniBand ports alone.
    let layer = lid.map(|_| "infiniband").or(netdev.map(|_| "ethernet"));
    PortState { layer, logical: row.get("state"), physical: row.get("physical_state") }
        .write(sheet);
    sheet.put(Metric::IbLid, lid);
    sheet.put(Metric::RdmaNetdev, netdev);
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn disabled_means_shut_down_on_infiniband_alone() {
        let text = "link mlx5_0/1 state DOWN physical_state DISABLED netdev rail0 \n\
            link mlx5_1/1 subnet_prefix fe80:0000:0000:0000 lid 9 sm_lid 1 lmc 0 state DOWN physical_state DISABLED\n";
        read("rdma-link", text)
            .has(&[
                "mlx5_0 link.up = false",
                "mlx5_0 link.layer = ethernet",
                "mlx5_0 rdma.netdev = rail0",
            ])
            .has(&["mlx5_1 link.admin_up = false", "mlx5_1 ib.state = down", "mlx5_1 ib.lid = 9"])
            .lacks(&["mlx5_0 link.admin_up", "mlx5_0 ib."]);
    }

    #[test]
    fn an_adapter_with_two_ports_numbers_both() {
        let text = r#"[{"ifname":"mlx4_0","port":1,"state":"INIT","physical_state":"LINK_UP"},
            {"ifname":"mlx4_0","port":2,"state":"DOWN","physical_state":"POLLING"}]"#;
        read("rdma-link", text).has(&[
            "mlx4_0 port.rdma_device = true",
            "mlx4_0/1 ib.state = init",
            "mlx4_0/1 link.up = true",
            "mlx4_0/2 link.up = false",
        ]);
    }
}
