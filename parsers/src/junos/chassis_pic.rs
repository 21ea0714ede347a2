//! `show chassis pic`: the maker and part number of each cage's module.

use super::reply::{self, Node};
use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::capture;
use crate::switch::{Outcome, module, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "junos-chassis-pic",
    ["show chassis pic"],
    |text| reply::has(text, "pic-detail") || text.contains("PIC port information:"),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = Node::parse(FORMAT.name, text)? else {
        read_text(text, sheet);
        return Ok(());
    };
    for pic in reply.find("pic-detail") {
        let slots = [pic.text("slot"), pic.text("pic-slot")];
        for port in pic.find("port") {
            let keys = ["port-number", "cable-type", "sfp-vendor-name", "sfp-vendor-pno"];
            put_module(sheet, slots, keys.map(|key| port.text(key)));
            let firmware = reported(port.text("sfp-vendor-fw-ver"));
            sheet.put(Metric::OpticFirmware, firmware.filter(|version| *version != "0.0"));
        }
    }
    Ok(())
}

/// Unverified against a capture: port, cable type, fibre type, maker, part number.
fn read_text(text: &str, sheet: &mut Sheet) {
    let slots = [regex!(r"FPC slot ([0-9]+)"), regex!(r"PIC slot ([0-9]+)")]
        .map(|slot| capture(text, slot));
    let row = regex!(r"(?m)^[ \t]*([0-9]+) +(.+?) +(?:SM|MM|n/a) +(.+?)  +([!-~]+)");
    for found in row.captures_iter(text) {
        put_module(sheet, slots, found.extract().1);
    }
}

/// The output has only numbers, so a cage takes the name of its port when not broken out.
fn put_module(sheet: &mut Sheet, [fpc, pic]: [&str; 2], [cage, media, maker, part]: [&str; 4]) {
    let prefixes = [("GIGE", "ge"), ("10GBASE", "xe")];
    let prefix =
        prefixes.iter().find(|(kind, _)| media.starts_with(kind)).map_or("et", |known| known.1);
    sheet.on(format!("{prefix}-{fpc}/{pic}/{cage}"));
    sheet.put(Metric::OpticPresent, Some(true));
    sheet.put(Metric::OpticVendor, reported(maker));
    sheet.put(Metric::OpticPartNumber, reported(part));
    sheet.put(Metric::OpticCableType, module::cable_type(media));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_cage_is_named_as_its_port() {
        let wanted = [
            "et-0/1/12 optic.vendor = EXAMPLE OPTICS",
            "et-0/1/12 optic.part_number = EX-400-DR4",
            "et-0/1/12 optic.cable_type = optical",
        ];
        let xml = "<fpc-information><fpc><pic-detail><slot>0</slot><pic-slot>1</pic-slot><port-information>
<port><port-number>12</port-number><cable-type>400GBASE DR4</cable-type>
<sfp-vendor-name>EXAMPLE OPTICS  </sfp-vendor-name><sfp-vendor-pno>EX-400-DR4</sfp-vendor-pno></port>
</port-information></pic-detail></fpc></fpc-information>";
        read("junos-chassis-pic", xml).has(&wanted);
        let text = "FPC slot 0, PIC slot 1 information:\nPIC port information:
  12   400GBASE DR4      SM    EXAMPLE OPTICS     EX-400-DR4        1311 nm  1.2\n";
        read("junos-chassis-pic", text).has(&wanted);
    }
}
