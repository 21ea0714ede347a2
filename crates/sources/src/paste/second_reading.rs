//! The commands that would turn one pasted reading into rates.

use std::collections::BTreeMap;

use diagnose::topology::{Device, Port};
use evidence::UNNAMED;
use fabric_doctor_parsers::{Kind, Metric, asks_for, regex};
use runbooks::{Role, Runbooks, When};

use super::catalogue::{self, Asked};

/// Stands in a command for a name that the paste does not give.
const BLANK: &str = "PORT";

/// The commands whose counters were pasted; or, where none were, all that the catalogue reads twice.
pub(super) fn commands(device: &Device<'_>, port: &Port<'_>, runbooks: &Runbooks) -> Vec<String> {
    let counters = port.facts.metrics().filter(|metric| metric.kind() == Kind::Counter);
    let samples = counters.flat_map(|metric| port.facts.samples(metric));
    let pasted: BTreeMap<_, _> = samples.map(|seen| (seen.entry.capture.id, seen.entry)).collect();
    let from_catalogue = || {
        let is_unnamed = port.name().contains(UNNAMED);
        let name = |name: Option<&'_ str>| {
            if is_unnamed { Some(BLANK.to_owned()) } else { name.map(str::to_owned) }
        };
        let [interface, rdma, pci] =
            [&port.interface, &port.rdma, &port.pci].map(|known| name(known.as_deref()));
        let asked = Asked {
            interface: interface.as_deref(),
            rdma: rdma.as_deref(),
            pci: pci.as_deref(),
            layer: port.facts.text(Metric::LinkLayer),
        };
        let host = || runbooks.platforms.values().find(|platform| platform.role == Role::Host);
        let platform = device.platform.or_else(host);
        platform
            .map(|platform| catalogue::commands(platform, When::Twice, asked))
            .unwrap_or_default()
    };
    // The fabric's own tools name a port `NODE/PORT`, which no host's tool would take.
    let is_of_a_scan = |metric| {
        port.facts.samples(metric).iter().any(|it| it.entry.format().starts_with("ibdiagnet"))
    };
    if pasted.is_empty() && port.facts.metrics().any(is_of_a_scan) {
        return Vec::new();
    }
    if pasted.is_empty() {
        return from_catalogue().into_iter().filter(|line| !is_a_side_read(line)).collect();
    }
    let again = pasted.values().filter_map(|entry| {
        let of_its_format =
            || from_catalogue().into_iter().find(|line| asks_for(line, entry.format()));
        safe_to_repeat(&entry.capture.command).or_else(of_its_format)
    });
    again.collect()
}

/// Worth its cost to a live run, but not a person's typing.
fn is_a_side_read(line: &str) -> bool {
    ["/proc/", "/sys/bus/", "/sys/class/net/", "--show-fec"].iter().any(|mark| line.contains(mark))
}

/// A ticket's command is handed back only if it is plainly a read, and without its filters.
fn safe_to_repeat(command: &str) -> Option<String> {
    let command = command.split('|').next()?.trim();
    let reads = regex!(
        r"(?x)^(
            m(lx|st)link (\ (-d|--device|-p|--port|--port_type)[\ =][\w./:-]+ | \ -[mce] | \ --(json|show_\w+|rx_fec_histogram))+
          | ethtool (\ (-S|--statistics|-I|--show-fec))+ \ [\w.-]+
          | perfquery (\ (-[xalGD]|-[CP]\ \w+|[0-9][\w,]*))*
          | (nv\ )?show\ [\w\ /:.-]+
          | (cat|grep(\ -[sHr]+)*\ \.) (\ /sys/[\w./:*{},-]+)+
        )$"
    );
    let sudo = if command.starts_with(['m', 'p']) { "sudo " } else { "" };
    reads.is_match(command).then(|| format!("{sudo}{command}"))
}

#[cfg(test)]
mod tests {
    use super::safe_to_repeat;

    #[test]
    fn only_reads_are_handed_back() {
        assert_eq!(safe_to_repeat("ethtool -S rail0 | grep err").unwrap(), "ethtool -S rail0");
        assert_eq!(
            safe_to_repeat("mlxlink -d mlx5_0 -m -c").unwrap(),
            "sudo mlxlink -d mlx5_0 -m -c"
        );
        for command in ["mlxlink -d mlx5_0 -c -a TG", "perfquery -r 4 1", "ethtool -S $(id)"] {
            assert_eq!(safe_to_repeat(command), None, "{command}");
        }
    }
}
