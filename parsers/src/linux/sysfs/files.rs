//! The contents of sysfs files, as `grep -H .` lists them: `path:value`.

use std::collections::BTreeMap;

use super::path::{self, Owner};
use super::{pci, rdma};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, counter, number, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "sysfs",
    asked_by: |command| {
        text::contains_any(command, &["/sys/", "counters/", "aer_dev_"])
            && !text::runs(command, "ls")
            || text::arguments(command, "grep").is_some_and(|words| words.contains(&"."))
    },
    recognises: |text| {
        text::contains_any(text, &["TOTAL_ERR_", "Global tclass="])
            || text.contains("/sys/") && text.lines().any(is_listed_file)
    },
    parse: |text| Ok(parse(text)),
};

/// One line of one file.
pub(super) struct Entry<'a> {
    /// The path below the device's folder. Empty where the file was printed without its name.
    pub path: Vec<&'a str>,
    pub value: &'a str,
}

impl<'a> Entry<'a> {
    /// The value of the first file whose path ends so, or `""`.
    pub fn find(entries: &[Self], ending: &[&str]) -> &'a str {
        entries.iter().find(|entry| entry.path.ends_with(ending)).map_or("", |entry| entry.value)
    }
}

/// Folders may hold colons (a PCI address), and so may values (a MAC address); file names do not.
fn split(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let word = line.split([' ', '\t']).next()?;
    // A folder may be a PCI address, so the path ends at the last name that has a colon.
    let colon = word.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]).find_map(|start| {
        let name = word.get(start..)?.split('/').next()?;
        Some(start + name.find(':').filter(|length| *length > 0)?)
    })?;
    Some((line.get(..colon)?, line.get(colon + 1..)?.trim()))
}

fn is_listed_file(line: &str) -> bool {
    line.trim_start().starts_with('/')
        && split(line).is_some_and(|(path, _)| path::locate(path).0 != Owner::Unnamed)
}

fn parse(text: &str) -> Vec<Reading> {
    let mut devices: BTreeMap<Owner, Vec<Entry>> = BTreeMap::new();
    for line in text.lines() {
        let (path, value) = split(line).unwrap_or(("", line.trim()));
        let (owner, path) = path::locate(path);
        devices.entry(owner).or_default().push(Entry { path, value });
    }
    let mut sheet = Sheet::default();
    for (owner, entries) in devices {
        owner.enter(&mut sheet);
        pci::read(&entries, &mut sheet);
        match owner {
            Owner::Rdma(device) => rdma::read_device(device, entries, &mut sheet),
            Owner::Netdev(name) => read_netdev(name, &entries, &mut sheet),
            Owner::Unnamed => {
                rdma::read_port(&entries, &mut sheet);
                read_modules(&entries, &mut sheet);
                pci::read_slots(&entries, &mut sheet);
            }
            Owner::Pci(_) => {}
        }
    }
    sheet.finish()
}

/// A module that is not loaded has no folder, so the driver's own shows that the listing worked.
fn read_modules(entries: &[Entry], sheet: &mut Sheet) {
    let is_live = |module| Entry::find(entries, &["module", module, "initstate"]) == "live";
    let is_loaded = is_live("nvidia_peermem") || is_live("nv_peer_mem");
    sheet.put(Metric::HostPeerMemory, (is_loaded || is_live("nvidia")).then_some(is_loaded));
}

fn read_netdev(name: &str, entries: &[Entry], sheet: &mut Sheet) {
    let get =
        |file| entries.iter().find(|entry| entry.path == [file]).map_or("", |entry| entry.value);
    let carrier = number::count(get("carrier")).map(|carrier| carrier != 0);
    let up = crate::linux::netdev::operating(get("operstate")).or(carrier);
    let admin_up = number::hex(get("flags")).map(|flags| flags & 1 != 0);
    crate::linux::netdev::put_state(sheet, name.starts_with("ib"), up, admin_up);
    if up != Some(false) {
        let mbps = number::decimal(get("speed")).filter(|mbps| *mbps > 0.0);
        sheet.put(Metric::LinkSpeedGbps, mbps.map(|mbps| mbps / 1000.0));
    }
    sheet.put(Metric::PortMac, spelling::mac(get("address")));
    sheet.put(Metric::LinkMtu, number::decimal(get("mtu")));
    for (file, metric) in [
        ("carrier_down_count", Metric::LinkDownCount),
        ("carrier_changes", Metric::LinkTransitions),
    ] {
        sheet.add(number::count(get(file)).map(|count| counter::wrapping_32(metric, count)));
    }
    for entry in entries {
        if let ["ecn", "roce_rp", "enable", priority] = entry.path[..]
            && let Some(priority) = number::index(priority)
        {
            let enabled = number::count(entry.value).map(|value| value != 0);
            sheet.put_at(Metric::EcnEnabled, Index::Priority(priority), enabled);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::{read, read_from, tool_error};

    fn listing(folder: &str, files: &[&str]) -> String {
        files.iter().map(|file| format!("/sys/{folder}/{file}\n")).collect::<Vec<_>>().concat()
    }

    #[test]
    fn an_infiniband_port_has_narrow_counters_and_counts_data_in_words() {
        let text = listing(
            "class/infiniband/mlx5_2",
            &[
                "fw_ver:28.40.1000",
                "board_id:MT_01",
                "node_guid:0a1b:2c03:0000:4e5f",
                "ports/1/state:2: INIT",
                "ports/1/rate:200 Gb/sec (2X NDR)",
                "ports/1/lid:0x1f",
                "ports/1/link_layer:InfiniBand",
                "ports/1/counters/link_downed:255",
                "ports/1/counters/port_rcv_data:25",
                "ports/1/counters/symbol_error:N/A (no PMA)",
                "ports/1/hw_counters/lifespan:10",
                "ports/1/hw_counters/packet_seq_err:6",
            ],
        );
        let sample = read("sysfs", &text);
        sample.has(&[
            "mlx5_2 port.rdma_device = true",
            "mlx5_2 device.model = MT_01",
            "mlx5_2 port.guid = 0x0a1b2c0300004e5f",
            "mlx5_2 ib.state = init",
            "mlx5_2 ib.lid = 31",
            "mlx5_2 link.speed_gbps = 200",
            "mlx5_2 link.width = 2",
            "mlx5_2 rx.bytes = 100",
            "mlx5_2 rdma.seq_errors = 6",
        ]);
        sample.lacks(&["mlx5_2 phy."]);
        assert_eq!(sample.counting("mlx5_2 link.down_count"), Counting::Saturates { at: 255 });
    }

    #[test]
    fn a_down_roce_port_gives_no_speed_and_nothing_of_infiniband() {
        let text = listing(
            "class/infiniband/mlx5_0/ports/2",
            &[
                "state:1: DOWN",
                "phys_state:3: Disabled",
                "rate:40 Gb/sec (4X QDR)",
                "lid:0x0",
                "link_layer:Ethernet",
                "gid_attrs/ndevs/0:rail0",
                "counters/symbol_error:0",
            ],
        );
        read("sysfs", &text)
            .has(&["mlx5_0/2 link.up = false", "mlx5_0/2 rdma.netdev = rail0"])
            .lacks(&[
                "mlx5_0/2 link.speed",
                "mlx5_0/2 link.admin",
                "mlx5_0/2 ib.",
                "mlx5_0/2 phy.",
            ]);
    }

    #[test]
    fn in_switchdev_mode_the_ports_count_for_virtual_functions_and_the_device_for_itself() {
        let files = ["hw_counters/packet_seq_err:2", "ports/1/hw_counters/vport_packet_seq_err:0"];
        let files = [&files[..], &["ports/2/hw_counters/vport_local_ack_timeout_err:9"]].concat();
        read("sysfs", &listing("class/infiniband/mlx5_0", &files))
            .has(&["mlx5_0 rdma.seq_errors = 2", "mlx5_0/1 rdma.seq_errors = 0"])
            .has(&["mlx5_0/2 rdma.ack_timeouts = 9", "mlx5_0/2 port.switchdev = true"])
            .lacks(&["mlx5_0 port.switchdev"]);
    }

    #[test]
    fn a_netdev_is_read_among_complaints() {
        let text = listing(
            "class/net/rail0",
            &[
                "address:0A:00:00:00:00:07",
                "mtu:9000",
                "flags:0x1002",
                "operstate:down",
                "speed:-1",
                "carrier_down_count:4",
                "ecn/roce_rp/enable/3:1",
                "ecn/roce_np/enable/4:1",
            ],
        ) + "grep: /sys/class/infiniband/*/fw_ver: No such file or directory\n";
        read("sysfs", &text)
            .has(&["rail0 port.mac = 0a:00:00:00:00:07", "rail0 link.admin_up = false"])
            .has(&["rail0 link.down_count = 4", "rail0 ecn.enabled[priority 3] = true"])
            .lacks(&["*", "rail0 link.speed", "rail0 ecn.enabled[priority 4"]);
    }

    #[test]
    fn pcie_errors_come_from_the_totals() {
        let text = listing(
            "bus/pci/devices/0000:5e:00.0",
            &[
                "current_link_speed:16.0 GT/s PCIe",
                "max_link_speed:Unknown",
                "current_link_width:8",
                "max_link_width:255",
                "aer_dev_correctable:RxErr 9",
                "aer_dev_correctable:TOTAL_ERR_COR 5",
                "aer_dev_nonfatal:TOTAL_ERR_NONFATAL 2",
                "aer_dev_fatal:TOTAL_ERR_FATAL 1",
            ],
        );
        read("sysfs", &text)
            .has(&["0000:5e:00.0 pcie.speed_gts = 16", "0000:5e:00.0 pcie.width = 8"])
            .has(&[
                "0000:5e:00.0 pcie.correctable_errors = 5",
                "0000:5e:00.0 pcie.uncorrectable_errors = 3",
            ])
            .lacks(&["0000:5e:00.0 pcie.max"]);
        read("sysfs", "BadTLP 1\nTOTAL_ERR_COR 1\n")
            .has(&["pcie.correctable_errors = 1"])
            .lacks(&["pcie.unc"]);
    }

    #[test]
    fn a_slot_names_its_card_unless_it_is_empty() {
        let files = ["slots/4/address:0000:5e:00", "slots/5/address:0000:60"];
        let text =
            listing("bus/pci", &[&files[..], &["devices/0000:18:00.1/label:NIC 1"]].concat());
        read_from("sysfs", "grep -sH . /sys/bus/pci/slots/*/address", &text)
            .has(&["0000:5e:00.0 pcie.slot = 4", "0000:18:00.1 pcie.label = NIC 1"])
            .lacks(&["0000:60"]);
    }

    #[test]
    fn cat_of_one_file_is_named_by_its_command() {
        let command = "cat /sys/class/infiniband/mlx5_1/tc/1/traffic_class";
        read_from("sysfs", command, "Global tclass=106\n").has(&["mlx5_1 qos.traffic_class = 106"]);
        read_from("sysfs", command, "Global tclass=-1\n").lacks(&["mlx5_1 qos"]);
        assert!(
            tool_error(command, "cat: traffic_class: No such file or directory")
                .contains("No such")
        );
    }

    #[test]
    fn a_listing_from_inside_the_folder_names_no_port() {
        read_from("sysfs", "grep . *", "np_cnp_sent:31\n").has(&["rdma.cnp_sent = 31"]);
    }
}
