//! `ibstat`: each adapter's identity and its ports' state.

use super::adapter::Adapter;
use super::link;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{headed_or_whole, value};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number, spelling};

pub(super) const FORMAT: Format = switch_format!("ibstat", ["ibstat"], recognises, read);

fn recognises(text: &str) -> bool {
    (text.contains("CA '") || text.contains("CA: '"))
        && (text.contains("CA type:") || text.contains("Physical state:"))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    for (name, block) in headed_or_whole(text, regex!(r"(?m)^[ \t]*CA:? '([^'\n]+)'")) {
        let ports = headed_or_whole(block, regex!(r"(?m)^[ \t]*Port ([0-9]+):"));
        let adapter = Adapter {
            name,
            port_count: number::count(value(block, "Number of ports")),
            model: value(block, "CA type"),
            firmware: value(block, "Firmware version"),
        };
        let once = ["State:", "Physical state:", "Rate:"];
        adapter.expect_ports_apart(FORMAT.name, block, &ports, &once)?;
        for (number, port) in ports {
            adapter.open_port(sheet, number);
            read_port(port, sheet);
        }
    }
    Ok(())
}

fn read_port(port: &str, sheet: &mut Sheet) {
    if link::put_state(sheet, value(port, "State"), value(port, "Physical state")) {
        let rate = number::decimal(value(port, "Rate"));
        sheet.put(Metric::LinkSpeedGbps, rate.filter(|rate| *rate > 0.0));
    }
    sheet.put(Metric::LinkLayer, spelling::layer(value(port, "Link layer")));
    sheet.put(Metric::IbLid, link::lid(value(port, "Base lid")));
    sheet.put(Metric::PortGuid, spelling::guid(value(port, "Port GUID")));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const ADAPTERS: &str = "\
CA 'mlx5_10'
\tCA type: MT4131
\tNumber of ports: 1
\tFirmware version: 40.44.1000
\tPort 1:
\t\tState: Initializing
\t\tPhysical state: LinkUp
\t\tRate: 800
\t\tBase lid: 65535
\t\tPort GUID: 0x0002C90300AA0010
\t\tLink layer: InfiniBand
CA 'mlx4_0'
    Number of ports: 2
    Port 1:
        State: Active
        Rate: 56
        Base lid: 31
    Port 2:
        State: Down
        Physical state: Disabled
        Rate: 10
        Port GUID: 0x0000000000000000
ibpanic: [88] main: stat of IB device 'mlx5_3' failed: No such file or directory
";

    #[test]
    fn a_port_that_waits_for_a_subnet_manager_is_up_with_no_lid() {
        read("ibstat", ADAPTERS)
            .has(&["mlx5_10 ib.state = init", "mlx5_10 link.up = true"])
            .has(&["mlx5_10 link.speed_gbps = 800", "mlx5_10 port.rdma_device = true"])
            .has(&["mlx5_10 port.guid = 0x0002c90300aa0010", "mlx5_10 device.model = MT4131"])
            .lacks(&["mlx5_10 ib.lid", "mlx5_3"]);
    }

    #[test]
    fn a_down_port_has_no_speed_and_several_ports_are_numbered() {
        read("ibstat", ADAPTERS)
            .has(&["mlx4_0/1 ib.lid = 31", "mlx4_0/2 link.admin_up = false"])
            .lacks(&["mlx4_0/2 link.speed_gbps", "mlx4_0/2 port.guid"]);
    }

    #[test]
    fn filtered_lines_are_read_only_if_they_are_one_ports() {
        read_from(
            "ibstat",
            "ibstat mlx5_0 | grep -i state",
            "State: Down\nPhysical state: Polling",
        )
        .has(&["link.up = false", "link.admin_up = true", "link.down_reason = polling"]);
        let several = parse("State: Active\nState: Down\n", Some("ibstat | grep State"));
        assert!(matches!(several, Err(ParseError::Damaged { .. })));
    }
}
