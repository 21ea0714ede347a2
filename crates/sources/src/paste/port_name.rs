//! Finds the port that a command, a caption or a file's name is about.

use evidence::{SafeName, is_a_switch_port, pci_address};
use fabric_doctor_parsers::regex;
use runbooks::{Pattern, Platform, Runbooks, Template};

use super::shell;

/// The kinds of name that one port of a NIC has, one of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum NameKind {
    Rdma,
    Netdev,
    Pci,
    Mst,
}

/// What a name is by its spelling. Sites rename netdevs and RDMA devices, so None is no verdict.
pub(super) fn kind_of(name: &str) -> Option<NameKind> {
    let is_spelt = |names: fn(&Platform) -> &Option<Pattern>| {
        Runbooks::built_in().platforms.values().flat_map(names).any(|it| it.is_match(name))
    };
    if is_spelt(|platform| &platform.rdma_names) {
        Some(NameKind::Rdma)
    } else if is_spelt(|platform| &platform.netdev_names) {
        Some(NameKind::Netdev)
    } else if regex!(r"^mt[0-9]+_pci(conf|_cr)[0-9]+(\.[0-9])?$").is_match(name) {
        Some(NameKind::Mst)
    } else {
        pci_address(name).map(|_| NameKind::Pci)
    }
}

/// The PCI address inside a name that udev made from it, such as `enp59s0f1np1`.
pub(super) fn address_in(name: &str) -> Option<String> {
    let parts =
        regex!(r"^(?:en|ib|roce)(?:P([0-9]+))?p([0-9]+)s([0-9]+)(?:f([0-7]))?(?:np[0-9])?$")
            .captures(name)?;
    let number =
        |group| parts.get(group).map_or(Some(0), |digits| digits.as_str().parse::<u16>().ok());
    pci_address(&format!("{:04x}:{:02x}:{:02x}.{}", number(1)?, number(2)?, number(3)?, number(4)?))
}

/// The one port that a command asks about. On Cumulus, mlxlink's `-p 17` is `swp17`.
pub(super) fn in_command(command: &str, named: Option<&Template>) -> Option<String> {
    if command.is_empty() {
        return None;
    }
    let words = shell::words(command);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let after = |options: &[&str]| {
        let apart = words.windows(2).find(|pair| options.contains(&pair[0])).map(|pair| pair[1]);
        let joined = |word: &&str| {
            word.split_once('=')
                .filter(|(key, _)| options.contains(key))
                .map(|(_, value)| value.to_owned())
        };
        apart.map(str::to_owned).or_else(|| words.iter().find_map(joined))
    };
    let operand =
        || words.iter().skip(1).find(|word| !word.starts_with('-')).map(|&word| word.to_owned());
    let name = match words.first()?.rsplit('/').next()? {
        "mlxlink" | "mstlink" => {
            of_mlxlink(&after(&["-d", "--device"])?, after(&["-p", "--port"]), named)
        }
        "ethtool" | "l1-show" => operand()?,
        "mlnx_qos" => after(&["-i", "--interface"])?,
        "lspci" => pci_address(&after(&["-s"])?)?,
        "ip" | "dcb" => after(&["dev"])?,
        "nv" => after(&["interface", "transceiver"])
            .filter(|name| name.contains(|c: char| c.is_ascii_digit()))?,
        "sonic-db-cli" | "redis-cli" => after(&["COUNTERS_PORT_NAME_MAP"])
            .or_else(|| Some(regex!(r"\|(Ethernet[0-9]+)").captures(command)?[1].to_owned()))?,
        "show" | "sh" | "sho" => of_a_switch(&words)?,
        _ => in_path(command)?,
    };
    let is_an_address = name.starts_with("Lid ");
    (is_an_address || SafeName::new(&name).is_ok()).then_some(name)
}

fn of_mlxlink(device: &str, port: Option<String>, named: Option<&Template>) -> String {
    let device = device.trim_start_matches("/dev/mst/");
    // MFT names a Spectrum or Quantum switch by a PCI id of five digits, or by its LID.
    let is_a_switch = regex!(r"^mt5[0-9]{4}_").is_match(device);
    let lid = regex!(r"^lid-([0-9]+)$").captures(device).map(|found| found.extract::<1>().1);
    match (port, lid) {
        (Some(port), Some([lid])) => format!("Lid {lid} port {port}"),
        (Some(port), _) if let Some(name) = named.filter(|_| !port.contains('/')) => {
            name.fill(|_| Some(port.clone()))
        }
        (Some(port), _) if is_a_switch || port != "1" => format!("{device}/{port}"),
        _ => device.to_owned(),
    }
}

fn of_a_switch(words: &[&str]) -> Option<String> {
    let line = words.join(" ");
    let typed = regex!(r"(?i) e(?:t|th|thernet)? ?([0-9][0-9/]*)(?: |$)").captures(&line);
    let in_full = typed.map(|found| format!("Ethernet{}", &found[1]));
    in_full
        .or_else(|| words.iter().find(|word| is_a_switch_port(word)).map(|&word| word.to_owned()))
}

/// The device of a sysfs path, if the command's paths name just one.
fn in_path(command: &str) -> Option<String> {
    let path = regex!(r#"/sys/(?:class/(?:infiniband|net)|bus/pci/devices)/([^/\s'"]+)"#);
    let mut names =
        path.captures_iter(command).filter_map(|found| found.get(1)).map(|name| name.as_str());
    let first = names.next()?;
    names.all(|name| name == first).then(|| first.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_names_its_port_in_its_own_way() {
        for (command, port) in [
            ("mlxlink -d /dev/mst/mt4129_pciconf0.1 -p 1 -c", Some("mt4129_pciconf0.1")),
            ("mlxlink --device=mlx5_3 -m|grep dBm", Some("mlx5_3")),
            ("mlxlink -d lid-9 -p 3", Some("Lid 9 port 3")),
            ("ethtool -I --show-fec rail2", Some("rail2")),
            ("ethtool -S rail2|grep -i pause", Some("rail2")),
            ("lspci -vvv -s 9a:00.1", Some("0000:9a:00.1")),
            ("nv show interface swp3s1 counters", Some("swp3s1")),
            ("sh int eth 1/7 counters errors", Some("Ethernet1/7")),
            ("cat /sys/class/infiniband/mlx5_3/ports/1/rate", Some("mlx5_3")),
            ("grep . /sys/class/infiniband/*/ports/1/rate", None),
            ("ethtool -S $IF", None),
            ("nv show interface -o json", None),
        ] {
            assert_eq!(in_command(command, None).as_deref(), port, "{command}");
        }
    }

    #[test]
    fn a_predictable_name_holds_its_address() {
        assert_eq!(address_in("enp154s0f1np1").unwrap(), "0000:9a:00.1");
        assert_eq!(address_in("roceP2p1s0f0").unwrap(), "0002:01:00.0");
        assert_eq!(address_in("ens1f0"), None);
    }
}
