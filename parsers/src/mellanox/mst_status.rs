//! `mst status`: which PCI function, and with `-v` which RDMA device, each MST device is.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, rdma_port, spelling, text};

const FOLDER: &str = "/dev/mst/";

pub(super) const FORMAT: Format = Format {
    name: "mst-status",
    asked_by: |command| {
        text::arguments(command, "mst").is_some_and(|words| words.contains(&"status"))
    },
    recognises: |text| {
        text.contains("MST modules:") || text.contains("(rev:") && text.contains(" net-")
    },
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let mut device = None;
    for line in text.lines() {
        let words = || line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
        // Without `-v` the address is on the line below its device.
        device = words().find_map(|word| word.strip_prefix(FOLDER)).or(device);
        let mut from_address = words().skip_while(|word| spelling::pci_address(word).is_none());
        let Some(address) = from_address.next().and_then(spelling::pci_address) else { continue };
        // The functions of a bond share one RDMA device, which so names none of them.
        match from_address.next().filter(|name| name.starts_with(['m', 'r', 'i'])) {
            Some(rdma) if !rdma.contains("bond") => {
                rdma_port::enter_device(&mut sheet, rdma);
                sheet.put(Metric::PortPciAddress, Some(address));
                let netdev = from_address.next().and_then(|word| word.strip_prefix("net-"));
                let netdev = netdev.and_then(|names| names.split(',').next());
                sheet.put(Metric::RdmaNetdev, netdev.filter(|name| !name.is_empty()));
            }
            _ => sheet.on(address),
        }
        sheet.put(Metric::PortAlias, device.take());
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_verbose_form_joins_all_four_names() {
        let text = "MST modules:\nDEVICE_TYPE MST PCI RDMA NET NUMA\n\
            ConnectX7(rev:0) /dev/mst/mt4129_pciconf2.1 9a:00.1 mlx5_5 net-rail5 1\n";
        read("mst-status", text).has(&[
            "mlx5_5 port.alias = mt4129_pciconf2.1",
            "mlx5_5 port.pci_address = 0000:9a:00.1",
            "mlx5_5 rdma.netdev = rail5",
        ]);
    }

    #[test]
    fn the_plain_form_gives_the_address() {
        let text = "MST modules:\n/dev/mst/mt4129_pciconf2 - PCI configuration cycles access.\n\
            domain:bus:dev.fn=0000:9a:00.0 addr.reg=88 data.reg=92\n";
        read("mst-status", text).has(&["0000:9a:00.0 port.alias = mt4129_pciconf2"]);
    }
}
