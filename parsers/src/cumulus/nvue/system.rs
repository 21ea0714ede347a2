//! `nv show system`. NVOS has the command too, so only a switch that names Cumulus Linux is read.

use super::tree::Tree;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, spelling};

const NAME: &str = "nvue-system";
const PRODUCT: &str = "Cumulus Linux";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| matches!(super::shown(command)[..], ["system"] | ["system", "version"]),
    recognises: |text| {
        text.contains(PRODUCT)
            && super::has_key(text, &["product-name", "build"])
            && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

fn read(tree: &Tree, sheet: &mut Sheet) {
    // Older releases have no product name, and give it with the release as `build`.
    let build = tree.get(&["build"]).strip_prefix(PRODUCT);
    if build.is_some() || tree.get(&["product-name"]) == PRODUCT {
        sheet.put(Metric::DeviceOsVersion, spelling::reported(tree.get(&["product-release"])));
        sheet.put(Metric::DeviceOsVersion, build.and_then(spelling::reported));
        sheet.put(Metric::DeviceModel, spelling::reported(tree.get(&["platform"])));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    #[test]
    fn both_layouts_give_the_release() {
        let json = r#"{"platform":"x86_64-sn5600","product-name":"Cumulus Linux","version":{"product-release":"5.16.0"}}"#;
        read("nvue-system", json)
            .has(&["device.os_version = 5.16.0", "device.model = x86_64-sn5600"]);
        let text =
            "          operational\n--------  -------------------\nbuild     Cumulus Linux 5.6.0\n";
        read("nvue-system", text).has(&["device.os_version = 5.6.0"]);
    }

    #[test]
    fn another_product_is_not_taken_for_cumulus() {
        let json =
            r#"{"product-name":"nvos","platform":"x86_64-qm9700","product-release":"25.02"}"#;
        assert_eq!(parse(json, Some("nv show system -o json")), Err(ParseError::Unrecognised));
    }
}
