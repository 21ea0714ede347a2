//! The vendors' many spellings of a state, speed or address, each brought to one.

use crate::number;

/// The trimmed text, unless it is a way of saying that nothing was reported.
pub(crate) fn reported(text: &str) -> Option<&str> {
    const NOTHING: [&str; 7] = ["", "n/a", "na", "unknown", "unknown!", "not reported", "null"];
    let text = text.trim();
    let nothing = NOTHING.iter().any(|word| text.eq_ignore_ascii_case(word));
    (!nothing && !text.bytes().all(|byte| byte == b'-')).then_some(text)
}

/// A name that is copied for each row below it. No real one is so long as to be cut.
pub(crate) fn shortened(name: &str) -> &str {
    name.get(..name.floor_char_boundary(255)).unwrap_or_default()
}

/// Yes or no, from the first word: `on`, `enabled`, `up`, `True` and their opposites.
pub(crate) fn flag(text: &str) -> Option<bool> {
    let word = text.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next()?;
    match word.to_ascii_lowercase().as_str() {
        "on" | "yes" | "true" | "up" | "enable" | "enabled" => Some(true),
        "off" | "no" | "false" | "down" | "disable" | "disabled" => Some(false),
        _ => None,
    }
}

/// A speed with its unit, in Gb/s: `400G`, `100GbE`, `25000Mb/s`, `2.5 Gb/sec`, `1.6T`.
pub(crate) fn speed_gbps(text: &str) -> Option<f64> {
    let found = regex!(r"^\s*[0-9]{1,9}(?:\.[0-9]+)?\s*[MGTmgt]").find(text)?.as_str();
    let (figure, unit) = found.split_at(found.len() - 1);
    let figure = number::decimal(figure).filter(|figure| *figure > 0.0)?;
    Some(match unit {
        "M" | "m" => figure / 1000.0,
        "T" | "t" => figure * 1000.0,
        _ => figure,
    })
}

/// The nominal Gb/s of one lane of an InfiniBand generation, such as `HDR`.
pub(crate) fn infiniband_lane_gbps(generation: &str) -> Option<f64> {
    Some(match generation {
        "SDR" => 2.5,
        "DDR" => 5.0,
        "QDR" | "FDR10" => 10.0,
        "FDR" => 14.0,
        "EDR" => 25.0,
        "HDR" => 50.0,
        "NDR" => 100.0,
        "XDR" => 200.0,
        _ => return None,
    })
}

/// A value of `link.fec`. The code's length, where printed, decides: its names vary too much.
pub(crate) fn fec(text: &str) -> Option<&'static str> {
    let text = text.trim().to_ascii_lowercase();
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    if has(&["544"]) {
        Some("rs544")
    } else if has(&["528"]) {
        Some("rs528")
    } else if has(&["272", "271"]) {
        Some("rs272")
    } else if has(&["firecode", "fire-code", "fire code", "baser", "base-r"]) || text == "fc" {
        Some("firecode")
    } else if regex!(r"(^|[^a-z])(ll)?rs([^a-z]|fec|$)|reed.solomon").is_match(&text) {
        Some("rs")
    } else {
        regex!(r"^(none|off|no.fec|disabled)\b").is_match(&text).then_some("none")
    }
}

/// A value of `link.layer`.
pub(crate) fn layer(text: &str) -> Option<&'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "ethernet" | "eth" => Some("ethernet"),
        "infiniband" | "ib" => Some("infiniband"),
        _ => None,
    }
}

/// A value of `ib.state`, from `Active`, `4: ACTIVE`, `PORT_INIT (2)` or `Initializing`.
pub(crate) fn infiniband_state(text: &str) -> Option<&'static str> {
    let text = text.to_ascii_lowercase();
    ["down", "init", "armed", "active"].into_iter().find(|state| text.contains(state))
}

/// A MAC address in lower case with colons, from colons, hyphens or Cisco's dots.
pub(crate) fn mac(text: &str) -> Option<String> {
    let digits = hex_digits(text.trim(), 12)?;
    let pairs: Option<Vec<&str>> = (0..12).step_by(2).map(|at| digits.get(at..at + 2)).collect();
    Some(pairs?.join(":"))
}

/// A GUID as `0x` and 16 lower-case digits.
pub(crate) fn guid(text: &str) -> Option<String> {
    hex_digits(text.trim().trim_start_matches("0x"), 16).map(|digits| format!("0x{digits}"))
}

/// All zeros is what an unassigned address reads, so it identifies nothing.
fn hex_digits(text: &str, length: usize) -> Option<String> {
    let digits = text.replace([':', '-', '.'], "").to_ascii_lowercase();
    let valid = digits.len() == length && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    (valid && digits.bytes().any(|byte| byte != b'0')).then_some(digits)
}

/// A PCI address in lower case, with a domain of at least four digits.
pub fn pci_address(text: &str) -> Option<String> {
    if !text.contains(':') {
        return None;
    }
    let address = regex!(r"^(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$");
    let text = text.trim().to_ascii_lowercase();
    let found = address.captures(&text)?;
    let domain = found.get(1).and_then(|domain| number::hex(domain.as_str())).unwrap_or(0);
    Some(format!("{domain:04x}:{}", found.get(2)?.as_str()))
}

/// A Linux interface's master, unless its name shows it to be a bridge or a VRF and so no LAG.
pub(crate) fn lag_master(master: &str) -> Option<&str> {
    const OTHERS: [&str; 8] = ["br", "ovs-", "virbr", "vmbr", "docker", "cni", "vrf", "mgmt"];
    reported(master).filter(|name| !OTHERS.iter().any(|start| name.starts_with(start)))
}

/// True for the device id of one of mlx5's virtual functions (the kernel's `mlx5/core/main.c`),
/// spelt as in `MT4126`.
pub(crate) fn virtual_function(hca_type: &str) -> Option<bool> {
    let id: u32 = hca_type.trim().strip_prefix("MT")?.parse().ok()?;
    [0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3].contains(&id).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speeds_are_in_gigabits() {
        for (text, gbps) in [("400G", 400.0), ("25000Mb/s", 25.0), ("1.6T", 1600.0)] {
            assert_eq!(speed_gbps(text), Some(gbps));
        }
        assert_eq!(speed_gbps("Unknown!"), None);
        assert_eq!(speed_gbps("0G"), None);
        assert_eq!(speed_gbps(&format!("{}T", "9".repeat(308))), None);
    }

    #[test]
    fn fec_goes_by_the_digits() {
        for (text, mode) in [
            ("Interleaved_Standard_RS-FEC - (544,514)", Some("rs544")),
            ("Standard RS-FEC - RS(528,514)", Some("rs528")),
            ("Standard LL RS-FEC - RS(271,257)", Some("rs272")),
            ("Interleaved_Quad_RS-FEC - (546,516)", Some("rs")),
            ("BaseR", Some("firecode")),
            ("No FEC", Some("none")),
            ("auto", None),
            ("N/A", None),
        ] {
            assert_eq!(fec(text), mode, "{text}");
        }
    }

    #[test]
    fn addresses_have_one_form() {
        assert_eq!(mac("0A1B.2C3D.4E5F").as_deref(), Some("0a:1b:2c:3d:4e:5f"));
        assert_eq!(mac("00:00:00:00:00:00"), None);
        assert_eq!(guid("0A1B:2c03:0000:4e5f").as_deref(), Some("0x0a1b2c0300004e5f"));
        assert_eq!(pci_address("3B:00.1").as_deref(), Some("0000:3b:00.1"));
        assert_eq!(pci_address("00000008:3B:00.0").as_deref(), Some("0008:3b:00.0"));
        assert_eq!(pci_address("virtio0"), None);
    }
}
