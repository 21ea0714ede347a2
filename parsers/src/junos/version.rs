//! `show version`.

use super::reply::{self, Node};
use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::value;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "junos-version",
    ["show version"],
    |text| reply::has(text, "software-information")
        || (text.contains("Junos: ") && text.contains("Model: ")),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if let Some(reply) = Node::parse(FORMAT.name, text)? {
        for software in reply.find("software-information") {
            sheet.put(Metric::DeviceOsVersion, reported(software.text("junos-version")));
            sheet.put(Metric::DeviceModel, reported(software.text("product-model")));
        }
    } else if let Some(release) = reported(value(text, "Junos")) {
        sheet.put(Metric::DeviceOsVersion, Some(release));
        sheet.put(Metric::DeviceModel, reported(value(text, "Model")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_release_is_kept_whole() {
        let wanted = ["device.model = qfx5240-64od", "device.os_version = 23.4X100-D40.7-EVO"];
        read("junos-version", "fpc0:\n-----\nModel: qfx5240-64od\nJunos: 23.4X100-D40.7-EVO\n")
            .has(&wanted);
        let xml = "<rpc-reply><software-information><product-model>qfx5240-64od</product-model>
            <junos-version>23.4X100-D40.7-EVO</junos-version></software-information></rpc-reply>";
        read("junos-version", xml).has(&wanted);
    }
}
