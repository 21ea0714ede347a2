//! `ibv_devinfo`: each adapter's identity and its ports' state and RDMA MTU.

use super::adapter::Adapter;
use super::link;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{headed_or_whole, value};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number, spelling};

pub(super) const FORMAT: Format =
    switch_format!("ibv-devinfo", ["ibv_devinfo"], |text| text.contains("hca_id:"), read);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    for (name, block) in headed_or_whole(text, regex!(r"(?m)^[ \t]*hca_id:[ \t]*([!-~]+)")) {
        let adapter = Adapter {
            name,
            port_count: number::count(value(block, "phys_port_cnt")),
            model: value(block, "board_id"),
            firmware: value(block, "fw_ver"),
        };
        let ports = headed_or_whole(block, regex!(r"(?m)^[ \t]*port:[ \t]*([0-9]+)"));
        let once = ["PORT_DOWN", "PORT_ACTIVE", "active_mtu:"];
        adapter.expect_ports_apart(FORMAT.name, block, &ports, &once)?;
        // No port GUID is printed. An adapter with one port is known by its node's.
        let guid =
            spelling::guid(value(block, "node_guid")).filter(|_| adapter.port_count == Some(1));
        for (number, port) in ports {
            adapter.open_port(sheet, number);
            sheet.put(Metric::PortGuid, guid.as_deref());
            read_port(port, sheet);
        }
    }
    Ok(())
}

fn read_port(port: &str, sheet: &mut Sheet) {
    if link::put_state(sheet, value(port, "state"), value(port, "phys_state")) {
        let lane = link::lane_gbps(value(port, "active_speed"));
        link::put_rate(sheet, value(port, "active_width"), lane);
    }
    // `transport` says InfiniBand for RoCE too.
    sheet.put(Metric::LinkLayer, spelling::layer(value(port, "link_layer")));
    sheet.put(Metric::RdmaMtu, number::count(value(port, "active_mtu")));
    sheet.put(Metric::IbLid, link::lid(value(port, "port_lid")));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn roce_is_told_by_its_link_layer_and_the_active_mtu_is_taken() {
        let text = "hca_id:\tmlx5_4\n\ttransport:\t\tInfiniBand (0)\n\tfw_ver:\t\t28.41.1000
\tnode_guid:\t\t0002:c903:00aa:0004\n\tboard_id:\t\tMT_0000000900\n\tphys_port_cnt:\t1
\t\tport:\t1\n\t\t\tstate:\t\tPORT_ACTIVE (4)\n\t\t\tmax_mtu:\t4096 (5)
\t\t\tactive_mtu:\t2048 (4)\n\t\t\tport_lid:\t0\n\t\t\tlink_layer:\tEthernet
\t\t\tactive_width:\t4X (2)\n\t\t\tactive_speed:\t100.0 Gbps (128)\n\t\t\tphys_state:\tLINK_UP (5)\n";
        read("ibv-devinfo", text)
            .has(&["mlx5_4 link.layer = ethernet", "mlx5_4 rdma.mtu = 2048"])
            .has(&["mlx5_4 link.speed_gbps = 400", "mlx5_4 device.model = MT_0000000900"])
            .has(&["mlx5_4 port.rdma_device = true", "mlx5_4 port.guid = 0x0002c90300aa0004"])
            .lacks(&["mlx5_4 ib.lid"]);
    }

    #[test]
    fn a_filtered_line_is_read_with_its_command() {
        read_from("ibv-devinfo", "ibv_devinfo -d mlx5_1 | grep active", "  active_mtu: 1024 (3)\n")
            .has(&["rdma.mtu = 1024"]);
    }

    #[test]
    fn a_width_that_no_link_has_gives_no_speed() {
        let port =
            "hca_id: mlx5_0\nport: 1\nstate: PORT_ACTIVE (4)\nactive_speed: 50.0 Gbps (64)\n";
        read("ibv-devinfo", &format!("{port}active_width: 12X (8)\n"))
            .has(&["mlx5_0 link.speed_gbps = 600"]);
        read("ibv-devinfo", &format!("{port}active_width: 1e308\n"))
            .lacks(&["mlx5_0 link.speed_gbps", "mlx5_0 link.width"]);
    }
}
