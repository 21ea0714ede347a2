//! Finds each NIC's GID, address and CPUs, and leaves out the hosts that cannot or must not take part.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use diagnose::HostToTest;
use evidence::{Ending, Gap, GapKind, Output, SafeName, TestedNic, TrafficSettings};
use fabric_doctor_parsers::regex;
use runbooks::Runbooks;

use super::perftest::{Build, End, FIRST_TCP_PORT};
use super::{Candidate, READ_DEADLINE, Traffic, for_port};
use crate::collect::{Fleet, ask};

/// A port is watched for so long, and is busy above this share of its speed. Both are this tool's own.
const WATCHED_FOR: Duration = Duration::from_secs(2);
const BUSY_SHARE: f64 = 0.001;
const BUSY_GPU_PERCENT: f64 = 5.0;

/// A gap's phrases, and the one figure in them.
type Refusal = (&'static str, String);

fn stdout(output: Option<&Option<Output>>) -> &str {
    output.and_then(Option::as_ref).map_or("", |it| &it.stdout)
}

impl Traffic<'_> {
    pub(super) fn enlist(&mut self, mut candidates: Vec<Candidate>, fleet: &mut dyn Fleet) {
        let nics = candidates.iter().filter(|it| !it.host.is_baseline).flat_map(|it| &it.host.nics);
        let in_question: BTreeSet<String> = nics.map(|(nic, _)| nic.rdma.clone()).collect();
        for host in candidates.iter_mut().map(|it| &mut it.host) {
            // A baseline whose NICs have other names offers them all.
            let is_alike = host.nics.iter().any(|(nic, _)| in_question.contains(&nic.rdma));
            host.nics.retain(|(nic, _)| {
                SafeName::new(&nic.rdma).is_ok() && (!is_alike || in_question.contains(&nic.rdma))
            });
        }
        candidates.retain(|it| !it.host.nics.is_empty());
        self.hosts = candidates.iter().map(|it| it.way.clone()).collect();
        let outputs = ask(fleet, &self.hosts, READ_DEADLINE, |at| {
            let (host, commands) = (&candidates[at].host, Runbooks::traffic());
            let of_nics = host.nics.iter().flat_map(|(nic, _)| {
                [&commands.settings, &commands.gids].map(|it| for_port(it, &nic.rdma, &[]))
            });
            let of_gpus = [commands.gpu_processes.with(&[])];
            [&commands.help, &commands.addresses]
                .map(|it| it.with(&[]))
                .into_iter()
                .chain(of_nics)
                .chain(of_gpus)
                .collect()
        });
        for (at, (candidate, outputs)) in candidates.iter().zip(&outputs).enumerate() {
            match ready(at, &candidate.host, outputs, self.test.settings) {
                Ok(nics) => {
                    let (nics, ends): (Vec<_>, Vec<End>) = nics.into_iter().unzip();
                    self.unbound.extend(
                        ends.iter().any(|it| !it.build.binds).then(|| candidate.host.name.clone()),
                    );
                    self.test.nics.extend(nics);
                    self.ends.extend(ends);
                }
                Err(refusal) => self.leave_out(at, &refusal),
            }
        }
    }

    /// A cpuset, or the lack of taskset, leaves a NIC's processes unbound.
    pub(super) fn pin(&mut self, fleet: &mut dyn Fleet) {
        let mut lists = vec![BTreeSet::new(); self.hosts.len()];
        for (nic, end) in self.test.nics.iter().zip(&self.ends) {
            lists[end.host].extend(nic.cpus.clone());
        }
        let probe = |cpus| Runbooks::traffic().pinned.with(&[("cpus", cpus), ("command", &"true")]);
        let outputs = ask(fleet, &self.hosts, READ_DEADLINE, |at| {
            lists[at].iter().map(|it| probe(it)).collect()
        });
        for (nic, end) in self.test.nics.iter_mut().zip(&self.ends) {
            let mut tried = lists[end.host].iter().zip(&outputs[end.host]);
            let output = tried
                .find(|(cpus, _)| Some(*cpus) == nic.cpus.as_ref())
                .and_then(|(_, it)| it.as_ref());
            nic.cpus.take_if(|_| output.is_none_or(|it| it.exit_status != Some(0)));
        }
    }

    pub(super) fn refuse_the_busy(&mut self, fleet: &mut dyn Fleet) {
        let all: Vec<usize> = (0..self.ends.len()).collect();
        let before = self.read_counters(&all, fleet);
        fleet.wait(if all.is_empty() { Duration::ZERO } else { WATCHED_FOR });
        let after = self.read_counters(&all, fleet);
        let refusal = |at: usize| {
            let nic = &self.test.nics[at];
            let most = nic.speed.0 * 1e9 / 8.0 * WATCHED_FOR.as_secs_f64() * BUSY_SHARE;
            let refusal = match after[at].since(&before[at]).bytes {
                None => ("untestable", format!("the traffic counters of {}", nic.rdma)),
                Some(bytes) if bytes.as_f64() > most => {
                    ("busy", format!("{} carries traffic", nic.rdma))
                }
                Some(_) => return None,
            };
            Some((self.ends[at].host, refusal))
        };
        let refused: BTreeMap<usize, Refusal> = all.into_iter().rev().filter_map(refusal).collect();
        for (host, refusal) in &refused {
            self.leave_out(*host, refusal);
        }
        let nics =
            std::mem::take(&mut self.test.nics).into_iter().zip(std::mem::take(&mut self.ends));
        (self.test.nics, self.ends) =
            nics.filter(|(_, end)| !refused.contains_key(&end.host)).unzip();
    }

    /// NICs are matched by name. Those whose name no other host has are matched in their order.
    pub(super) fn name_the_rails(&mut self) {
        let mut holders: BTreeMap<String, usize> = BTreeMap::new();
        for nic in &self.test.nics {
            *holders.entry(nic.rdma.clone()).or_default() += 1;
        }
        for of_a_host in self.test.nics.chunk_by_mut(|a, b| a.link.device == b.link.device) {
            for (number, nic) in (1..).zip(of_a_host.iter_mut().filter(|it| holders[&it.rdma] == 1))
            {
                nic.rail = format!("rail {number}");
            }
        }
    }

    fn leave_out(&mut self, host: usize, (key, figure): &Refusal) {
        let kind = if *key == "no-perftest" { GapKind::ToolMissing } else { GapKind::OutOfReach };
        let name = &self.hosts[host].device;
        self.unbound.retain(|it| it != name);
        self.test.left_out.push(Gap::worded(kind, name, key, &[("figure", figure)], self.runbooks));
    }
}

fn ready(
    at: usize,
    host: &HostToTest,
    outputs: &[Option<Output>],
    settings: TrafficSettings,
) -> Result<Vec<(TestedNic, End)>, Refusal> {
    let text = |position: usize| stdout(outputs.get(position));
    let listed = outputs
        .get(2 + 2 * host.nics.len())
        .and_then(Option::as_ref)
        .filter(|it| it.ending == Ending::Finished);
    let listed = listed.ok_or_else(|| ("untestable", "whether it is idle".to_owned()))?;
    if host.gpu_use > Some(BUSY_GPU_PERCENT)
        || regex!(r"(?m)^\s*[0-9]+\s*$").is_match(&listed.stdout)
    {
        return Err(("busy", "a GPU is in use".to_owned()));
    }
    let has_peer_memory = regex!(r"peer_?mem/initstate:live").is_match(text(2));
    let build = Build::of(text(0), has_peer_memory).ok_or_else(|| {
        let said = outputs.first().and_then(Option::as_ref).and_then(|it| it.stderr.lines().next());
        ("no-perftest", said.unwrap_or("no answer").chars().take(160).collect())
    })?;
    let listed = regex!(r"(?m)^[0-9]+: (\S+)\s+inet ([0-9.]+)").captures_iter(text(1));
    let addresses: Vec<(&str, Ipv4Addr)> = listed
        .map(|it| it.extract().1)
        .filter_map(|[netdev, it]| Some((netdev, it.parse().ok()?)))
        .collect();
    let address_of =
        |netdev: &Option<String>| addresses.iter().find(|it| Some(it.0) == netdev.as_deref());
    let prepared = |(position, (nic, netdev)): (usize, &(TestedNic, Option<String>))| {
        let (facts, gids) = (text(2 + 2 * position), text(3 + 2 * position));
        let gid = roce_gid(facts, gids, settings.gid_index).filter(|_| !nic.is_infiniband);
        let fallback = || {
            address_of(netdev).or(address_of(&host.management)).or(addresses.first()).map(|it| it.1)
        };
        let address = gid.and_then(|(_, address)| address).or_else(fallback);
        let address =
            address.ok_or_else(|| ("untestable", format!("an IPv4 address for {}", nic.rdma)))?;
        let nic = TestedNic {
            gpu: nic.gpu.clone().filter(|_| build.has_cuda && !settings.host_memory),
            gid_index: gid.map(|(index, _)| index),
            traffic_class: settings
                .traffic_class
                .filter(|_| !nic.is_infiniband)
                .or(nic.traffic_class),
            cpus: cpus(facts, settings.numa_node),
            ..nic.clone()
        };
        Ok((nic, End { host: at, address, tcp_port: FIRST_TCP_PORT + position, build }))
    };
    host.nics.iter().enumerate().map(prepared).collect()
}

/// The first RoCE v2 entry of an IPv4 address, with that address. Else the last, which is not link-local if any is not.
fn roce_gid(types: &str, gids: &str, asked: Option<u16>) -> Option<(u16, Option<Ipv4Addr>)> {
    let of_v2 = regex!(r"(?m)/types/([0-9]+):RoCE v2$")
        .captures_iter(types)
        .filter_map(|it| it[1].parse().ok());
    let of_v2: BTreeSet<u16> = of_v2.collect();
    let mapped = regex!(r"(?m)/gids/([0-9]+):(\S+)$").captures_iter(gids).filter_map(|found| {
        Some((
            found[1].parse().ok()?,
            found[2].parse::<Ipv6Addr>().ok()?.to_ipv4_mapped().filter(|it| !it.is_link_local())?,
        ))
    });
    let mapped: BTreeMap<u16, Ipv4Addr> = mapped.collect();
    let index =
        asked.or(of_v2.iter().find(|it| mapped.contains_key(it)).or(of_v2.last()).copied())?;
    Some((index, mapped.get(&index).copied()))
}

fn cpus(facts: &str, asked: Option<u16>) -> Option<String> {
    let node =
        asked.or_else(|| regex!(r"(?m)/numa_node:([0-9]+)$").captures(facts)?[1].parse().ok())?;
    let mut lists = regex!(r"(?m)/node([0-9]+)/cpulist:([0-9][0-9,-]*)$").captures_iter(facts);
    Some(lists.find(|it| it[1].parse() == Ok(node))?[2].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gid_is_roce_v2_of_an_ipv4_address_wherever_that_has_moved() {
        let types = "p/types/0:IB/RoCE v1\np/types/1:RoCE v2\np/types/4:IB/RoCE v1\np/types/5:RoCE v2\np/types/11:RoCE v2\n";
        let gids = "p/gids/4:0000:0000:0000:0000:0000:ffff:c000:0207\np/gids/5:0000:0000:0000:0000:0000:ffff:c000:0207\n";
        assert_eq!(roce_gid(types, gids, None), Some((5, Some(Ipv4Addr::new(192, 0, 2, 7)))));
        assert_eq!(roce_gid(types, "", None), Some((11, None)));
        assert_eq!(roce_gid(types, gids, Some(1)), Some((1, None)));
    }

    #[test]
    fn only_a_plain_list_of_the_nics_own_node_binds_it() {
        let facts = |node| {
            format!(
                "d/numa_node:{node}\nn/node0/cpulist:0-7,16-23\nn/node1/cpulist:8-15\nn/node2/cpulist:1; reboot\n"
            )
        };
        assert_eq!(cpus(&facts(1), None).as_deref(), Some("8-15"));
        assert_eq!(cpus(&facts(1), Some(0)).as_deref(), Some("0-7,16-23"));
        assert_eq!([cpus(&facts(-1), None), cpus(&facts(2), None)], [None, None]);
    }
}
