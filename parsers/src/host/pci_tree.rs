//! Where the links in `/sys/bus/pci/devices` lead: each path names every bridge above a function.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, spelling, text};

pub(super) const FORMAT: Format = Format {
    name: "pci-tree",
    asked_by: |command| {
        text::runs(command, "readlink")
            || text::runs(command, "realpath")
            || text::runs(command, "ls") && command.contains("/bus/pci/devices")
    },
    recognises: |text| {
        !text::contains_any(text, &["/infiniband/", "/net/"]) && paths(text).next().is_some()
    },
    parse: |text| Ok(parse(text)),
};

/// Each path from its root complex on. A virtual machine's may start below a VMBus device.
fn paths(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let path = regex!(
        r"(?m)(?:^[ \t]*|-> )(?:/sys|[./]*\.)/devices/(?:\S*/)?(pci[0-9a-f]{4,8}:[0-9a-f]{2})((?:/[0-9a-f:]+\.[0-7])+)/?[ \t]*$"
    );
    path.captures_iter(text).map(|found| found.extract().1.into())
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for (root, functions) in paths(text) {
        let mut parent = None;
        for address in functions.split('/').filter_map(spelling::pci_address) {
            sheet.on(&address);
            sheet.put(Metric::PcieRootComplex, Some(root));
            sheet.put(Metric::PcieParent, parent.replace(address));
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn every_function_on_a_path_gets_its_parent() {
        let target = "../../../devices/pci0000:40/0000:40:01.0/0000:41:00.0/0000:42:03.0";
        let listed = format!(
            "lrwxrwxrwx 1 root root 0 Mar 3 09:15 /sys/bus/pci/devices/0000:42:03.0 -> {target}\n"
        );
        for sample in [
            read("pci-tree", target),
            read_from("pci-tree", "ls -ld /sys/bus/pci/devices/*", &listed),
        ] {
            sample
                .has(&[
                    "0000:42:03.0 pcie.parent = 0000:41:00.0",
                    "0000:41:00.0 pcie.parent = 0000:40:01.0",
                ])
                .has(&["0000:42:03.0 pcie.root_complex = pci0000:40"])
                .lacks(&["0000:40:01.0 pcie.parent"]);
        }
    }
}
