//! `ethtool -i`: driver, firmware and PCI address.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "ethtool-info",
    asked_by: |command| super::asked_with(command, &["-i", "--driver"]),
    recognises: |text| {
        text.contains("driver:") && text::contains_any(text, &["bus-info:", "firmware-version:"])
    },
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for (key, value) in text::fields(text) {
        match key {
            "driver" => sheet.put(Metric::DeviceDriver, spelling::reported(value)),
            // mlx5 adds the board's id in brackets; other tools print the version alone.
            "firmware-version" => {
                sheet.put(
                    Metric::DeviceFirmware,
                    value.split('(').next().and_then(spelling::reported),
                );
            }
            "bus-info" => sheet.put(Metric::PortPciAddress, spelling::pci_address(value)),
            _ => {}
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn firmware_is_given_without_the_board_id() {
        let text =
            "driver: mlx5_core\nfirmware-version: 28.40.1000 (MT_01)\nbus-info: 0000:5E:00.1\n";
        read("ethtool-info", text).has(&[
            "device.driver = mlx5_core",
            "device.firmware = 28.40.1000",
            "port.pci_address = 0000:5e:00.1",
        ]);
    }

    #[test]
    fn a_software_interface_has_no_address() {
        read("ethtool-info", "driver: veth\nfirmware-version: \nbus-info: N/A\n")
            .lacks(&["device.firmware", "port."]);
    }
}
