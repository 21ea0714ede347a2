//! Gives each NIC of a scenario its names, its PCI address and its switch port.

use super::fabric::{Device, Kind};
use super::link::Link;
use super::noise::Seed;
use super::physics::Physics;
use crate::scenario::{Absence, Driver, Host, Nic, Pcie, Port, Qos, Role};

const FIRST_SWITCH_PORT: usize = 14;

pub(super) fn links(devices: &[Device], seed: Seed) -> Vec<Link> {
    let is_switch = |device: &Device| matches!(device.kind, Kind::Switch(_));
    let first_switch = devices.iter().find(|device| is_switch(device)).map_or("leaf", Device::name);
    let mut links: Vec<Link> = Vec::new();
    for (host, device) in devices.iter().enumerate() {
        let Kind::Host(settings) = &device.kind else { continue };
        let first = links.len();
        let (mut adapter, mut function) = (0, 0);
        for (position, (nic, parent)) in nics(settings).into_iter().enumerate() {
            let parent = parent.map(|parent| first + parent);
            let (netdev, pci) = if let Some(parent) = parent.and_then(|it| links.get(it)) {
                let bus = &parent.pci[.."0000:18".len()];
                (format!("ens1v{position}"), format!("{bus}:{:02x}.2", position % 32))
            } else {
                let shared = nic.same_adapter && position > 0;
                (adapter, function) =
                    if shared { (adapter, function + 1) } else { (adapter + 1, 0) };
                let bus = 0x18 + 0x0d * (adapter - 1);
                let pci = format!("{:04x}:{:02x}:00.{function}", bus / 256, bus % 256);
                (format!("ens{adapter}f{function}np{function}"), pci)
            };
            let switch_name = nic.port.switch.clone().unwrap_or_else(|| first_switch.to_owned());
            let cabled = matches!(nic.role, Role::Fabric | Role::Management);
            let switch = devices
                .iter()
                .position(|far| cabled && is_switch(far) && far.name() == switch_name);
            let taken = links
                .iter()
                .filter(|link| link.switch == switch && link.switch_name == switch_name);
            let port = format!("swp{}", FIRST_SWITCH_PORT + taken.count());
            let seed = seed.with(links.len());
            links.push(Link {
                id: links.len(),
                host,
                switch,
                rdma: rdma_name(&nic, &links[first..]),
                netdev: nic.netdev.clone().unwrap_or(netdev),
                parent,
                pci,
                switch_name,
                port: nic.port.name.clone().unwrap_or(port),
                seed,
                mended: Physics::new(fed_by_its_gpu(nic.mended(), settings), seed),
                faulty: Physics::new(fed_by_its_gpu(nic, settings), seed),
                past: Default::default(),
            });
        }
    }
    links
}

/// A NIC sends no faster than its GPU hands it the data.
fn fed_by_its_gpu(mut nic: Nic, host: &Host) -> Nic {
    let gpus = host.nics.iter().filter(|it| it.role == Role::Fabric).count();
    nic.load *= nic.gpu.transfer_pace(&host.machine, gpus);
    nic
}

fn rdma_name(nic: &Nic, earlier: &[Link]) -> Option<String> {
    if nic.bond.is_some() && earlier.iter().any(|link| link.faulty.nic.bond == nic.bond) {
        return None;
    }
    if nic.absent.is_some_and(Absence::frees_its_name) {
        return None;
    }
    let prefix = match (nic.driver, &nic.bond) {
        (Driver::Mlx5, None) => "mlx5_",
        (Driver::Mlx5, Some(_)) => "mlx5_bond_",
        (Driver::BnxtEn, _) => "bnxt_re",
        (Driver::Ionic, _) => "ionic_",
    };
    let alike = earlier.iter().filter(|link| {
        let other = &link.faulty.nic;
        link.rdma.is_some()
            && other.driver == nic.driver
            && other.bond.is_some() == nic.bond.is_some()
    });
    Some(nic.rdma.clone().unwrap_or_else(|| format!("{prefix}{}", alike.count())))
}

/// Each virtual function comes with its parent's position.
fn nics(host: &Host) -> Vec<(Nic, Option<usize>)> {
    let mut nics: Vec<Nic> =
        host.nics.iter().flat_map(|nic| vec![nic.clone(); nic.count]).collect();
    if host.extras {
        let lossy = Qos { pfc: Vec::new(), ..Qos::default() };
        let management = Nic {
            role: Role::Management,
            card_gbps: 25,
            mtu: 1500,
            load: 0.002,
            qos: lossy.clone(),
            pcie: Pcie { max_gts: 16.0, max_width: 8, ..Pcie::default() },
            port: Port { switch: Some("mgmt01".into()), qos: lossy, ..Port::default() },
            ..Nic::default()
        };
        let unused = Nic { role: Role::Unused, same_adapter: true, ..management.clone() };
        let virtual_function = nics.first().map(virtual_function_of);
        nics.extend([management, unused].into_iter().chain(virtual_function));
    }
    let for_jobs = nics.iter().enumerate().filter(|(_, nic)| nic.job_on_vf.is_some());
    let for_jobs: Vec<_> = for_jobs
        .map(|(parent, nic)| {
            (Nic { job_on_vf: nic.job_on_vf, ..virtual_function_of(nic) }, Some(parent))
        })
        .collect();
    let with_parent = |nic: Nic| {
        let parent = (nic.role == Role::VirtualFunction).then_some(0);
        (nic, parent)
    };
    nics.into_iter().map(with_parent).chain(for_jobs).collect()
}

fn virtual_function_of(parent: &Nic) -> Nic {
    Nic {
        role: Role::VirtualFunction,
        driver: parent.driver,
        card_gbps: parent.card_gbps,
        absent: parent.absent,
        load: 0.0,
        ..Nic::default()
    }
}
