//! `show version`.

use crate::Metric;
use crate::format::Format;
use crate::spelling::reported;
use crate::switch::blocks::value;
use crate::switch::switch_format;

pub(super) const FORMAT: Format = switch_format!(
    "sonic-version",
    ["show version"],
    |text| text.contains("SONiC Software Version:"),
    |text, sheet| {
        sheet.put(Metric::DeviceOsVersion, reported(value(text, "SONiC Software Version")));
        sheet.put(Metric::DeviceModel, reported(value(text, "HwSKU")));
        Ok(())
    }
);

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_refused_sudo_after_the_header_does_no_harm() {
        let text = "\nSONiC Software Version: SONiC.lab.7-abc\nHwSKU: ACS-SN5600\nsudo: a password is required\n";
        read("sonic-version", text)
            .has(&["device.os_version = SONiC.lab.7-abc", "device.model = ACS-SN5600"]);
    }
}
