//! `nv show [interface P] router adaptive-routing`. A lone `state` row needs its command.

use super::tree::Tree;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, spelling};

const NAME: &str = "nvue-adaptive-routing";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| super::shown(command).ends_with(&["router", "adaptive-routing"]),
    recognises: |text| {
        super::has_key(text, &["link-utilization-threshold"]) && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

fn read(tree: &Tree, sheet: &mut Sheet) {
    // 5.15 renamed `enable` to `state`.
    for key in ["state", "enable"] {
        sheet.put(Metric::RoutingAdaptive, spelling::flag(tree.at(&[key])));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    #[test]
    fn both_spellings_are_read() {
        read("nvue-adaptive-routing", r#"{"enable": "off", "link-utilization-threshold": 70}"#)
            .has(&["routing.adaptive = false"]);
        let (command, json) =
            ("nv show router adaptive-routing -o json", r#"{"state": "enabled"}"#);
        read_from("nvue-adaptive-routing", command, json).has(&["routing.adaptive = true"]);
        assert_eq!(parse(json, None), Err(ParseError::Unrecognised));
    }
}
