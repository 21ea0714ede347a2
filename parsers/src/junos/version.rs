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
        || (text.contains("Model: ") && (text.contains("Junos: ") || of_a_package(text).is_some())),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if let Some(reply) = Node::parse(FORMAT.name, text)? {
        for software in reply.find("software-information") {
            let release = reported(software.text("junos-version")).or_else(|| of_a_package(text));
            sheet.put(Metric::DeviceOsVersion, release);
            sheet.put(Metric::DeviceModel, reported(software.text("product-model")));
        }
    } else if let Some(release) = reported(value(text, "Junos")).or_else(|| of_a_package(text)) {
        sheet.put(Metric::DeviceOsVersion, Some(release));
        sheet.put(Metric::DeviceModel, reported(value(text, "Model")));
    }
    Ok(())
}

/// Old releases and the NFX name theirs only beside a package. Other packages have a build's date.
fn of_a_package(text: &str) -> Option<&str> {
    let package = regex!(r"JUNOS [^\[\n]*\[([0-9]{1,2}\.[0-9][A-Z][0-9A-Z.-]*)\]");
    Some(package.captures(text)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn without_a_junos_line_a_package_names_the_release() {
        read(
            "junos-version",
            "fpc0:\nModel: ex4300-48t\nJUNOS EX  Software Suite [13.2X50-D19.2]\n",
        )
        .has(&["device.model = ex4300-48t", "device.os_version = 13.2X50-D19.2"]);
        let nfx = "Model: nfx350_s1\nJUNOS OS libs [20210301.4f1a_builder_stable_11]
JUNOS na telemetry [20.4R2.7]\n";
        read("junos-version", nfx).has(&["device.os_version = 20.4R2.7"]);
    }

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
