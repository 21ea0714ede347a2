//! `ibdev2netdev`: the netdev of each RDMA port.

use crate::format::Format;
use crate::rdma_port::RdmaNames;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, spelling, text};

pub(super) const FORMAT: Format = Format {
    name: "ibdev2netdev",
    asked_by: |command| text::runs(command, "ibdev2netdev"),
    recognises: |text| text.contains("==>") && text.lines().any(|line| row(line).is_some()),
    parse: |text| Ok(parse(text)),
};

struct Row<'a> {
    pci_address: Option<String>,
    device: &'a str,
    port: u16,
    netdev: &'a str,
    state: &'a str,
}

/// With `-v` the row opens with the PCI address, and the adapter's details follow its name.
fn row(line: &str) -> Option<Row<'_>> {
    let (left, right) = line.split_once("==>")?;
    let mut words = left.split_whitespace();
    let first = words.next()?;
    let pci_address = spelling::pci_address(first);
    let (netdev, state) = right.split_once('(')?;
    Some(Row {
        device: if pci_address.is_some() { words.next()? } else { first },
        pci_address,
        port: number::index(text::word_after(left.rsplit(" fw ").next()?, "port"))?,
        netdev: netdev.split_whitespace().next()?,
        state,
    })
}

fn parse(text: &str) -> Vec<Reading> {
    let rows: Vec<Row> = text.lines().filter_map(row).collect();
    let names = RdmaNames::of(rows.iter().map(|row| (row.device, row.port)));
    let mut sheet = Sheet::default();
    for row in rows {
        names.enter(&mut sheet, row.device, row.port);
        sheet.put(Metric::PortPciAddress, row.pci_address);
        sheet.put(Metric::RdmaNetdev, Some(row.netdev));
        // The state is the netdev's, and IPoIB is often left down on a healthy port.
        if !row.netdev.starts_with("ib") {
            sheet.put(Metric::LinkUp, spelling::flag(row.state));
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn ipoib_being_down_says_nothing_about_the_link() {
        let text = "mlx5_0 port 1 ==> ibp9s0 (Down)\nmlx5_1  port  1  ==>  rail1  (Down)\n";
        read("ibdev2netdev", text)
            .has(&["mlx5_0 rdma.netdev = ibp9s0", "mlx5_0 port.rdma_device = true"])
            .has(&["mlx5_1 link.up = false"])
            .lacks(&["mlx5_0 link.up"]);
    }

    #[test]
    fn the_verbose_form_gives_the_address() {
        let text = "0000:5E:00.0 mlx5_2 (MT4129 - MCX7) Dual port 400GbE fw 28.40.1000 port 1 (ACTIVE) ==> rail2 (Up)";
        read("ibdev2netdev", text)
            .has(&["mlx5_2 port.pci_address = 0000:5e:00.0", "mlx5_2 link.up = true"]);
    }
}
