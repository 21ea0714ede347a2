//! The PCIe tree, in sysfs and in `lspci`. Each rail has a switch with its NIC, a GPU and a disk.

use super::{GpuView, gpus};
use crate::render::files::{Node, Tree};
use crate::render::{Answer, Call};
use crate::scenario::{Absence, DataDirect};

/// GT/s and lanes.
type Link = (f64, u32);

/// Whether ACS redirects requests, and completions.
type Redirects = (bool, bool);

struct Function {
    /// The bridges above it from the root down, then its own address.
    path: Vec<String>,
    what: &'static str,
    best: Link,
    running: Link,
    /// For a bridge that has ACS.
    redirects: Option<Redirects>,
    errors: u64,
}

const NIC: &str = "Ethernet controller: Mellanox Technologies MT2910 Family [ConnectX-7]";
const BRIDGE: &str = "PCI bridge: Broadcom / LSI PEX890xx PCIe Gen 5 Switch (rev b0)";

fn functions(view: &GpuView) -> Vec<Function> {
    let (link, pcie) = (view.rail.link, &view.rail.physics.nic.pcie);
    let [root, up] = [link.beside(-3, 1), link.beside(-2, 0)];
    let best = (pcie.max_gts, 16);
    let is_a_guest = view.machine.hypervisor.is_some();
    let function = |path: &[&String], what, best, running, redirects: Option<bool>| Function {
        path: path.iter().map(|&address| address.clone()).collect(),
        what,
        best,
        running,
        redirects: redirects.map(|on| (on, on)),
        errors: view.gpu.old_errors,
    };
    let uplink = (best.0, pcie.uplink_width.unwrap_or(best.1));
    let (between, elsewhere) =
        (view.gpu.acs || is_a_guest, view.machine.acs_elsewhere || is_a_guest);
    let mut all = vec![
        function(
            &[&root],
            "PCI bridge: Intel Corporation Device 352a",
            best,
            uplink,
            Some(elsewhere),
        ),
        function(&[&root, &up], BRIDGE, best, uplink, None),
    ];
    let (generation, lanes) = view.pcie();
    let gts = |generation: u32| if generation < 3 { 2.5 } else { f64::from(1_u32 << generation) };
    let gpu_best = (gts(view.machine.model.design().pcie_generation), 16);
    let disk = "Non-Volatile memory controller: Lab Storage Device 0001";
    for (slot, address, what, own, running, redirects) in [
        (0, link.pci.clone(), NIC, (pcie.max_gts, pcie.max_width), pcie.running(), between),
        (
            1,
            view.address(),
            "3D controller: NVIDIA Corporation Device 2330",
            gpu_best,
            (gts(generation), lanes),
            between,
        ),
        (2, link.beside(2, 0), disk, (8.0, 4), (8.0, 4), elsewhere),
    ] {
        let down = link.beside(-1, slot);
        let slot_best = (best.0.max(own.0), best.1);
        all.push(function(&[&root, &up, &down], BRIDGE, slot_best, running, Some(redirects)));
        all.push(function(&[&root, &up, &down, &address], what, own, running, None));
    }
    if let Some(setting) = view.machine.data_direct {
        as_on_grace(&mut all, view, setting);
    }
    if view.rail.physics.nic.absent.is_some_and(Absence::is_off_the_bus) {
        all.retain(|function| function.address() != link.pci);
    }
    all
}

/// Moves the GPU to a root port of its own: a switch, with the DMA function and a second switch.
fn as_on_grace(all: &mut Vec<Function>, view: &GpuView, setting: DataDirect) {
    let link = view.rail.link;
    let [root, up, to_dma, to_gpu, dma, inner, slot] =
        [(3, 1), (4, 0), (5, 0), (5, 1), (6, 0), (7, 0), (8, 0)]
            .map(|(bus, it)| link.beside(bus, it));
    let Some(gpu) = all.iter_mut().find(|it| it.address() == view.address()) else { return };
    let above_gpu = [&root, &up, &to_gpu, &inner, &slot].map(String::clone);
    gpu.path = [&above_gpu[..], &[view.address()]].concat();
    let (best, running, errors) = (gpu.best, gpu.running, gpu.errors);
    let (isolated, is_default) = (Some((true, true)), setting == DataDirect::KernelDefault);
    let above_dma = [root, up, to_dma, dma];
    for (path, what, redirects) in [
        (&above_gpu[..1], BRIDGE, isolated),
        (&above_gpu[..2], BRIDGE, None),
        (&above_gpu[..3], BRIDGE, Some((true, is_default))),
        (&above_gpu[..4], BRIDGE, None),
        (&above_gpu[..], BRIDGE, isolated),
        (&above_dma[..3], BRIDGE, Some((is_default, true))),
        (&above_dma[..], "DMA controller: Mellanox Technologies Device 2100", None),
    ] {
        all.push(Function { path: path.to_vec(), what, best, running, redirects, errors });
    }
}

impl Function {
    fn address(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

pub(super) fn add(call: &Call, tree: &mut Tree) {
    const DEVICES: &str = "/sys/bus/pci/devices";
    for function in gpus(call).iter().flat_map(functions) {
        let complex = function.path[0].rsplit_once(':').map_or("", |(bus, _)| bus);
        let target = format!("../../../devices/pci{complex}/{}", function.path.join("/"));
        tree.add(DEVICES, function.address(), Node::Symlink(target));
        let folder = &format!("{DEVICES}/{}", function.address());
        // A NIC's own files come with its port.
        if function.what == NIC || !tree.wants(folder) {
            continue;
        }
        for (kind, (gts, width)) in [("current", function.running), ("max", function.best)] {
            tree.file(folder, &format!("{kind}_link_speed"), format_args!("{gts:.1} GT/s PCIe"));
            tree.file(folder, &format!("{kind}_link_width"), width);
        }
        let errors = function.errors;
        tree.file(
            folder,
            "aer_dev_correctable",
            format_args!("RxErr {errors}\nTOTAL_ERR_COR {errors}"),
        );
        tree.file(folder, "aer_dev_nonfatal", "CmpltTO 0\nTOTAL_ERR_NONFATAL 0");
        tree.file(folder, "aer_dev_fatal", "CmpltTO 0\nTOTAL_ERR_FATAL 0");
    }
}

pub(in crate::render) fn lspci(call: &Call, args: &[&str]) -> Answer {
    let wanted = match args {
        ["-D", "-vv"] => None,
        ["-D", "-vv", "-s", address] => Some(*address),
        _ => return Answer::failure(1, "lspci: the lab does not simulate these options"),
    };
    let all: Vec<Function> = gpus(call).iter().flat_map(functions).collect();
    let listed = all.iter().filter(|it| wanted.is_none_or(|address| address == it.address()));
    Answer::lines(listed.flat_map(|function| describe(function, &all, call.root)))
}

fn describe(function: &Function, all: &[Function], root: bool) -> Vec<String> {
    let bus = |function: &Function| function.address().split(':').nth(1).unwrap_or("00").to_owned();
    let mut lines = vec![format!("{} {}", function.address(), function.what)];
    let below = all
        .iter()
        .filter(|it| it.path.len() > function.path.len() && it.path.starts_with(&function.path));
    let buses: Vec<String> = below.map(bus).collect();
    if let Some((first, last)) = buses.first().zip(buses.iter().max()) {
        let own = bus(function);
        lines.push(format!(
            "\tBus: primary={own}, secondary={first}, subordinate={last}, sec-latency=0"
        ));
    }
    if root {
        let kind = match function.path.len() {
            _ if !function.what.starts_with("PCI bridge") => "Endpoint",
            1 => "Root Port",
            depth => ["Upstream Port", "Downstream Port"][depth % 2],
        };
        let (Function { best, running, .. }, mark) =
            (function, |is_less| if is_less { " (downgraded)" } else { "" });
        lines.extend([
            format!("\tCapabilities: [68] Express (v2) {kind}, MSI 00"),
            format!(
                "\t\tLnkCap:\tPort #0, Speed {}GT/s, Width x{}, ASPM not supported",
                best.0, best.1
            ),
            format!(
                "\t\tLnkSta:\tSpeed {}GT/s{}, Width x{}{}",
                running.0,
                mark(running.0 < best.0),
                running.1,
                mark(running.1 < best.1)
            ),
        ]);
        let flags = |(requests, completions): Redirects| {
            let [on, requests, completions] = [requests || completions, requests, completions]
                .map(|on| if on { '+' } else { '-' });
            format!(
                "SrcValid{on} TransBlk- ReqRedir{requests} CmpltRedir{completions} UpstreamFwd{on} EgressCtrl- DirectTrans-"
            )
        };
        if let Some(redirects) = function.redirects {
            lines.push(format!("\t\tACSCap:\t{}", flags((true, true))));
            lines.push(format!("\t\tACSCtl:\t{}", flags(redirects)));
        }
    } else {
        lines.push("\tCapabilities: <access denied>".to_owned());
    }
    lines.push(String::new());
    lines
}
