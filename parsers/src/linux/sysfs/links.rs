//! `ls -ld` of sysfs links: which PCI function, driver and bond each device has.

use std::collections::HashMap;

use super::path::{self, Owner};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "sysfs-links",
    asked_by: |command| text::runs(command, "ls") && command.contains("/sys/"),
    recognises: |text| {
        text::contains_any(text, &["/infiniband/", "/net/"])
            && text.lines().any(|line| Listed::read(line).is_some())
    },
    parse: |text| Ok(parse(text)),
};

struct Listed<'a> {
    path: &'a str,
    /// Empty unless it is a symbolic link.
    target: &'a str,
}

impl<'a> Listed<'a> {
    /// The name is found from the right, because the date's columns vary with the locale.
    fn read(line: &'a str) -> Option<Self> {
        if !regex!(r"^[ \t]*[ld-][rwxst-]{9}").is_match(line) {
            return None;
        }
        let (left, target) = line.split_once(" -> ").unwrap_or((line, ""));
        let unquoted = |name: &'a str| name.trim().trim_matches(['\'', '"']).trim_end_matches('/');
        let (name, target) = (unquoted(left.split_whitespace().last()?), unquoted(target));
        // `ls -l /sys/class/net` prints bare names, whose targets are whole paths.
        let path = if name.contains('/') { name } else { target };
        (path::locate(path).0 != Owner::Unnamed).then_some(Self { path, target })
    }

    fn pci_address(&self) -> Option<String> {
        self.target.rsplit('/').find_map(spelling::pci_address)
    }

    fn target_name(&self) -> &'a str {
        self.target.rsplit('/').next().unwrap_or_default()
    }
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let mut addresses = HashMap::new();
    let mut netdevs = Vec::new();
    for listed in text.lines().filter_map(Listed::read) {
        let (owner, below) = path::locate(listed.path);
        owner.enter(&mut sheet);
        match below[..] {
            [] | ["device"] => {
                sheet.put(Metric::PortPciAddress, listed.pci_address());
                if let (Owner::Rdma(device), Some(address)) = (&owner, listed.pci_address()) {
                    addresses.insert(*device, address);
                }
            }
            [.., "driver"] => {
                sheet.put(Metric::DeviceDriver, spelling::reported(listed.target_name()));
            }
            [.., "physfn"] => {
                sheet.put(Metric::PortVirtual, Some(true));
                sheet.put(Metric::PortPhysicalFunction, listed.pci_address());
            }
            ["master"] => sheet.put(Metric::LagParent, spelling::lag_master(listed.target_name())),
            _ => {}
        }
        if let Some((parent, _)) = listed.path.split_once("/device/net/")
            && let (Owner::Rdma(device), Owner::Netdev(netdev)) = (path::locate(parent).0, owner)
        {
            netdevs.push((device, netdev));
        }
    }
    for (device, netdev) in netdevs {
        Owner::Rdma(device).enter(&mut sheet);
        sheet.add([match addresses.get(device) {
            Some(address) => Reading::new(Metric::PortPciAddress, address.as_str()).on(netdev),
            None => Reading::new(Metric::RdmaNetdev, netdev),
        }]);
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn links_give_addresses_drivers_and_bonds_in_any_date_style() {
        let text = "ls: cannot access '/sys/class/net/*/master': No such file or directory\n\
lrwxrwxrwx 1 root root 0 Mar  3 09:15 /sys/class/infiniband/mlx5_0/device -> ../../../0000:5d:02.0/0000:5e:00.0
lrwxrwxrwx. 1 root root 0 2026-03-03 09:15 /sys/class/infiniband/mlx5_0/device/driver -> ../../bus/pci/drivers/mlx5_core
drwxr-xr-x 5 root root 0 3. Mär 2025 /sys/class/infiniband/mlx5_0/device/net/rail0
lrwxrwxrwx 1 root root 0 Mar  3 09:15 /sys/class/infiniband/mlx5_4/device/physfn -> ../0000:5e:00.0
lrwxrwxrwx 1 root root 0 Mar  3 09:15 /sys/class/net/rail0/master -> ../../virtual/net/bond0
lrwxrwxrwx 1 root root 0 Mar  3 09:15 /sys/class/net/rail1/master -> ../../virtual/net/ovs-system
lrwxrwxrwx 1 root root 0 Mar  3 09:15 /sys/class/net/eth0/device -> ../../../virtio1\n";
        read("sysfs-links", text)
            .has(&[
                "mlx5_0 port.pci_address = 0000:5e:00.0",
                "rail0 port.pci_address = 0000:5e:00.0",
            ])
            .has(&["mlx5_0 device.driver = mlx5_core", "mlx5_0 port.rdma_device = true"])
            .has(&["mlx5_4 port.virtual = true", "rail0 lag.parent = bond0"])
            .has(&["mlx5_4 port.physical_function = 0000:5e:00.0"])
            .lacks(&["mlx5_4 port.pci", "mlx5_0 rdma.netdev", "rail1", "eth0", "*"]);
    }

    #[test]
    fn without_an_address_the_netdev_is_tied_by_name() {
        let text = "drwxr-xr-x 3 root root 60 Mar 3 09:15 /sys/class/infiniband/mlx5_0/device\n\
            drwxr-xr-x 3 root root 60 Mar 3 09:15 /sys/class/infiniband/mlx5_0/device/net/rail0\n";
        read("sysfs-links", text).has(&["mlx5_0 rdma.netdev = rail0"]).lacks(&["mlx5_0 port.pci"]);
    }
}
