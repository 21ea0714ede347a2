//! A Linux host with RDMA NICs.

mod card;
mod ethtool;
mod functions;
mod in_band;
mod ip;
mod lldp;
mod machine;
mod mlxlink;
mod perftest;
mod qos;
mod rdma;
mod rdma_counters;
mod sampler;
mod sysfs;

use super::files::Tree;
use super::{Call, PortView, Tool};

pub(super) const TOOLS: &[(&str, Tool)] = &[
    ("bash", sampler::bash),
    ("dcb", qos::dcb),
    ("dmesg", machine::kernel_log::dmesg),
    ("ethtool", ethtool::run),
    ("ib_write_bw", perftest::ib_write_bw),
    ("ibdev2netdev", rdma::ibdev2netdev),
    ("ibv_devinfo", rdma::ibv_devinfo),
    ("ip", ip::run),
    ("journalctl", machine::kernel_log::journalctl),
    ("lldpcli", lldp::lldpcli),
    ("lldpctl", lldp::lldpctl),
    ("lspci", machine::pci::lspci),
    ("mlnx_qos", qos::mlnx_qos),
    ("mlxlink", mlxlink::mlxlink),
    ("mstlink", mlxlink::mstlink),
    ("nvidia-smi", machine::nvidia_smi::run),
    ("perfquery", in_band::perfquery),
    ("rdma", rdma::run),
    ("smpquery", in_band::smpquery),
    ("systemd-detect-virt", machine::detect_virt),
    ("nvidia-imex-ctl", machine::rack::imex),
    ("taskset", perftest::taskset),
];

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    let has = |word| argv.contains(&word);
    (has("mlxlink") || has("mstlink")) && has("-c") || has("ethtool") && has("-S")
}

pub(super) fn files(call: &Call, tree: &mut Tree) {
    let release = "PRETTY_NAME=\"Ubuntu 24.04.2 LTS\"\nNAME=\"Ubuntu\"\nVERSION_ID=\"24.04\"\nID=ubuntu\nID_LIKE=debian";
    tree.file("/etc", "os-release", release);
    tree.file("/sys/devices/system/node/node0", "cpulist", "0-55");
    tree.file("/sys/devices/system/node/node1", "cpulist", "56-111");
    sysfs::add(call, tree);
    machine::files(call, tree);
}

fn by_netdev<'a>(call: &Call<'a>, netdev: &str) -> Option<PortView<'a>> {
    netdevs(call).find(|port| port.link.netdev == netdev)
}

fn netdevs<'a>(call: &Call<'a>) -> impl Iterator<Item = PortView<'a>> + use<'a> {
    call.ports().filter(PortView::has_netdev)
}

/// The ports that have an RDMA device, with its name.
fn rdma_ports<'a>(call: &Call<'a>) -> impl Iterator<Item = (&'a str, PortView<'a>)> + use<'a> {
    let ports = call.ports().filter(|port| port.physics.nic.absent.is_none());
    ports.filter_map(|port| Some((port.link.rdma.as_deref()?, port)))
}

fn bond_members<'a>(call: &Call<'a>, bond: &str) -> Vec<PortView<'a>> {
    call.ports().filter(|port| port.physics.nic.bond.as_deref() == Some(bond)).collect()
}

/// Each bond's name, with its first member.
fn bonds<'a>(call: &Call<'a>) -> impl Iterator<Item = (&'a str, PortView<'a>)> + use<'a> {
    rdma_ports(call).filter_map(|(_, port)| Some((port.physics.nic.bond.as_deref()?, port)))
}
