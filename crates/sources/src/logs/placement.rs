//! Where each rank runs: its host, GPU and NICs, and whose each address is.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::rc::Rc;

use basics::Gbps;
use evidence::job::{Gpu, Rank};
use evidence::{self, SafeName};
use fabric_doctor_parsers::nccl::{Channel, Message, device_named};

use super::bounded::Bounded;

/// A host's or a NIC's name, kept once and safe to put in a command.
pub(super) type Name = Rc<str>;

pub(super) const MOST_HOSTS: usize = 16_384;
pub(super) const MOST_RANKS: usize = 131_072;
const MOST_NICS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RankProcess {
    pub host: Name,
    pub pid: u32,
}

/// A rank in a communicator of a given size. The largest one's numbering is the job's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct RankInGroup {
    pub rank: u32,
    pub of: u32,
}

/// What is known of one process's use of one CUDA device.
#[derive(Default)]
struct CudaDevice {
    seat: Option<RankInGroup>,
    gpu: Option<Gpu>,
    /// By NCCL's numbers.
    nics: BTreeSet<u32>,
}

/// A rank that nccl-tests or Inspector lists.
struct Listed {
    pid: u32,
    pci_address: Option<String>,
}

/// One end of an RDMA connection.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ConnectionEnd {
    pub host: Name,
    pub nic: Option<Name>,
}

#[derive(Default)]
pub(super) struct RankMap {
    hosts: Bounded<Name, (), MOST_HOSTS>,
    nic_names: Bounded<Name, (), 4096>,
    devices: Bounded<(RankProcess, u32), CudaDevice, MOST_RANKS>,
    listed: Bounded<(u32, Name), Listed, MOST_RANKS>,
    /// `NCCL_IB_HCA` can differ between ranks, so each process numbers the NICs for itself.
    nics: Bounded<RankProcess, Bounded<u32, Vec<Name>, MOST_NICS>, MOST_RANKS>,
    speeds: Bounded<(Name, Name), Gbps, MOST_RANKS>,
    /// `None` for an address that several hosts have, such as a container bridge's.
    owners: Bounded<IpAddr, Option<ConnectionEnd>, MOST_RANKS>,
    world_size: Option<u32>,
}

fn intern<const LIMIT: usize>(known: &mut Bounded<Name, (), LIMIT>, name: &str) -> Option<Name> {
    if let Some((kept, ())) = known.get_key_value(name) {
        return Some(kept.clone());
    }
    let name = Name::from(SafeName::new(name).ok()?.as_str());
    known.entry(name.clone())?;
    Some(name)
}

impl RankMap {
    pub fn process(&mut self, host: &str, pid: u32) -> Option<RankProcess> {
        Some(RankProcess { host: intern(&mut self.hosts, host)?, pid })
    }

    pub fn nic(&mut self, name: &str) -> Option<Name> {
        intern(&mut self.nic_names, name)
    }

    pub fn note(
        &mut self,
        process: &RankProcess,
        cuda_device: u32,
        message: &Message,
    ) -> Option<()> {
        match *message {
            Message::Init { rank, ranks, device, gpu_index, ref pci_address } => {
                self.world_size = self.world_size.max(Some(ranks));
                let device = self.devices.entry((process.clone(), device))?;
                if device.seat.is_none_or(|seat| seat.of < ranks) {
                    device.seat = Some(RankInGroup { rank, of: ranks });
                    device.gpu = Some(Gpu { pci_address: pci_address.clone(), index: gpu_index });
                }
            }
            Message::Channel(Channel { network, nic, relayed: false, .. })
                if network != "Socket" =>
            {
                let used = &mut self.devices.entry((process.clone(), cuda_device))?.nics;
                (used.len() < MOST_NICS).then(|| used.insert(nic));
            }
            Message::Address(address) => self.claim(address.parse().ok()?, process, None),
            Message::Nics { ref names, address } => {
                for &(number, name) in names {
                    self.number_nic(process, number, name);
                }
                self.claim(address?.parse().ok()?, process, None);
            }
            Message::Nic { number, name, speed_mbps } => {
                let ports = self.number_nic(process, number, name)?;
                let speed = Gbps(speed_mbps? as f64 / 1000.0 / ports.len() as f64);
                for port in ports {
                    self.speeds.entry_or((process.host.clone(), port), || speed);
                }
            }
            Message::Gid { nic, gid } => {
                let name = self.nics_numbered(process, nic).first().cloned();
                self.claim(gid, process, name);
            }
            Message::Completion(completion) => {
                let name = completion.nic.and_then(|name| self.nic(name));
                self.claim(completion.local_gid?, process, name);
            }
            _ => {}
        }
        Some(())
    }

    pub fn list(&mut self, process: &RankProcess, seat: RankInGroup, pci_address: Option<String>) {
        self.world_size = self.world_size.max(Some(seat.of));
        self.listed.entry_or((seat.rank, process.host.clone()), || Listed {
            pid: process.pid,
            pci_address,
        });
    }

    fn number_nic(&mut self, process: &RankProcess, number: u32, name: &str) -> Option<Vec<Name>> {
        let ports: Vec<Name> = name
            .split('+')
            .take(8)
            .map(|port| self.nic(device_named(port)))
            .collect::<Option<_>>()?;
        self.nics.entry(process.clone())?.entry_or(number, || ports).cloned()
    }

    fn nics_numbered(&self, process: &RankProcess, number: u32) -> &[Name] {
        self.nics.get(process).and_then(|nics| nics.get(&number)).map_or(&[], Vec::as_slice)
    }

    fn claim(&mut self, address: IpAddr, process: &RankProcess, nic: Option<Name>) {
        let host = &process.host;
        match self
            .owners
            .entry_or(address, || Some(ConnectionEnd { host: host.clone(), nic: None }))
        {
            Some(Some(owner)) if owner.host == *host => owner.nic = owner.nic.take().or(nic),
            Some(owner) => *owner = None,
            None => {}
        }
    }

    /// The far end that an error names. Its GID gives the NIC; its address, only the host.
    pub fn resolve(&self, peer: Option<&str>, gid: Option<IpAddr>) -> Option<ConnectionEnd> {
        let owner = |address: IpAddr| self.owners.get(&address)?.clone();
        gid.and_then(owner).or_else(|| {
            let peer = peer?;
            let known = match peer.parse() {
                Ok(address) => owner(address).map(|end| end.host),
                Err(_) => self.hosts().find(|host| evidence::same_device(host, peer)).cloned(),
            };
            let host = known.or_else(|| Some(SafeName::new(peer).ok()?.as_str().into()))?;
            Some(ConnectionEnd { host, nic: None })
        })
    }

    /// The one NIC that this GPU's channels use, for an error that names none.
    pub fn only_nic(&self, process: &RankProcess, cuda_device: u32) -> Option<Name> {
        let mut nics = self.nics_of(process, self.devices.get(&(process.clone(), cuda_device))?);
        nics.pop_first().filter(|_| nics.is_empty())
    }

    fn nics_of(&self, process: &RankProcess, device: &CudaDevice) -> BTreeSet<Name> {
        device
            .nics
            .iter()
            .flat_map(|number| self.nics_numbered(process, *number))
            .cloned()
            .collect()
    }

    fn devices_on<'a>(
        &'a self,
        host: &'a Name,
    ) -> impl Iterator<Item = (&'a RankProcess, &'a CudaDevice)> {
        let devices = self.devices.range((RankProcess { host: host.clone(), pid: 0 }, 0)..);
        devices
            .map(|((process, _), device)| (process, device))
            .take_while(move |(process, _)| process.host == *host)
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Name> {
        self.hosts.keys()
    }

    pub fn world_size(&self) -> Option<u32> {
        self.world_size
    }

    /// The RDMA devices that NCCL found on a host.
    pub fn nics_found(&self, host: &Name) -> BTreeSet<Name> {
        let tables = self.nics.range(RankProcess { host: host.clone(), pid: 0 }..);
        let tables = tables.take_while(|(process, _)| process.host == *host);
        tables.flat_map(|(_, nics)| nics.values().flatten()).cloned().collect()
    }

    /// How many NICs a host's `ranks` send through, and the fastest one's speed. The channels
    /// decide if every rank logged; otherwise each rank is taken to use one of the NICs found.
    pub fn nics_in_use(&self, host: &Name, ranks: usize) -> Option<(usize, Option<Gbps>)> {
        let used = self.devices_on(host).flat_map(|(process, device)| {
            device.nics.iter().map(|&number| (number, self.nics_numbered(process, number)))
        });
        let (mut named, mut unnamed) = (BTreeSet::new(), BTreeSet::new());
        for (number, ports) in used {
            named.extend(ports.iter().cloned());
            unnamed.extend(ports.is_empty().then_some(number));
        }
        let mut count = named.len().max(unnamed.len());
        if count == 0 || self.devices_on(host).count() < ranks {
            named = self.nics_found(host);
            count = named.len().min(ranks);
        }
        let speeds = named.into_iter().filter_map(|nic| self.speeds.get(&(host.clone(), nic)));
        (count > 0).then(|| (count, speeds.copied().max_by(|a, b| a.0.total_cmp(&b.0))))
    }

    /// By rank and host: a job that was started again may have had one rank on two hosts.
    pub fn ranks(&self) -> BTreeMap<(u32, Name), Rank> {
        let describe = |rank, host: &Name, found: Option<(&RankProcess, &CudaDevice)>| Rank {
            number: rank,
            host: host.to_string(),
            gpu: found.and_then(|(_, device)| device.gpu.clone()),
            nics: found
                .iter()
                .flat_map(|(process, device)| self.nics_of(process, device))
                .map(|nic| nic.to_string())
                .collect(),
            times: None,
        };
        let mut ranks = BTreeMap::new();
        for ((process, _), device) in self.devices.iter() {
            if let Some(seat) = device.seat.filter(|seat| Some(seat.of) == self.world_size) {
                let rank = describe(seat.rank, &process.host, Some((process, device)));
                ranks.insert((seat.rank, process.host.clone()), rank);
            }
        }
        for (key @ (rank, host), listed) in self.listed.iter() {
            ranks.entry(key.clone()).or_insert_with(|| {
                let mut rank = describe(*rank, host, self.device_of(host, listed));
                let listed_gpu =
                    listed.pci_address.clone().map(|pci_address| Gpu { pci_address, index: None });
                rank.gpu = rank.gpu.or(listed_gpu);
                rank
            });
        }
        ranks
    }

    /// By bus id, because device numbers follow `CUDA_VISIBLE_DEVICES`; else a process's only GPU.
    fn device_of<'a>(
        &'a self,
        host: &'a Name,
        listed: &Listed,
    ) -> Option<(&'a RankProcess, &'a CudaDevice)> {
        let by_address = self.devices_on(host).find(|(_, device)| {
            device
                .gpu
                .as_ref()
                .is_some_and(|gpu| Some(&gpu.pci_address) == listed.pci_address.as_ref())
        });
        let mut of_process = self.devices_on(host).filter(|(process, _)| process.pid == listed.pid);
        by_address.or_else(|| of_process.next().filter(|_| of_process.next().is_none()))
    }

    pub fn overflows(&self) -> impl Iterator<Item = String> {
        let ranks = self.devices.overflow("ranks").or(self.listed.overflow("ranks"));
        [self.hosts.overflow("hosts"), ranks, self.owners.overflow("addresses")]
            .into_iter()
            .flatten()
    }
}
