//! Failed transfers, port errors and timeouts, and the hosts that they point to.
//!
//! The host that logs an error first is often a victim, so blame goes to the end that the failed
//! connections have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use basics::{Seconds, counted};
use evidence::job::{LogSuspect, Moment, Onset, SuspectSign};
use fabric_doctor_parsers::nccl::Message;

use super::bounded::Bounded;
use super::lines::quote;
use super::placement::{ConnectionEnd, MOST_HOSTS, Name, RankMap, RankProcess};

/// `IBV_WC_WR_FLUSH_ERR`: the queue was emptied after an earlier error.
const FLUSHED: u32 = 5;
/// `IBV_WC_RETRY_EXC_ERR`
const RETRIES_EXHAUSTED: u32 = 12;
/// The statuses that say that the far end refused or did not answer.
const REMOTE_STATUSES: std::ops::RangeInclusive<u32> = 9..=13;
/// NCCL's default for `NCCL_IB_RETRY_CNT`, and the most that an adapter takes.
const RETRIES: u8 = 7;

/// NCCL's default for `NCCL_IB_TIMEOUT`. With no release known, the longest gives the earliest start.
fn default_ib_timeout(release: Option<(u32, u32)>) -> u8 {
    match release {
        Some((2, ..14)) => 14,
        Some((2, 14..23)) => 18,
        _ => 20,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Transfer {
    status: u32,
    process: RankProcess,
    cuda_device: u32,
    nic: Option<Name>,
    peer: Option<String>,
    remote_gid: Option<IpAddr>,
}

/// One host's part in the failed transfers.
#[derive(Default)]
struct HostFailures<'a> {
    named_by: BTreeSet<Name>,
    names: BTreeSet<Name>,
    failed_locally: bool,
    nics: BTreeMap<Name, usize>,
    line: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Failures {
    transfers: Bounded<Transfer, String, 16_384>,
    /// Apart, so that a flood of them cannot crowd out the errors that caused them.
    flushes: Bounded<Transfer, String, 256>,
    port_errors: Bounded<ConnectionEnd, String, MOST_HOSTS>,
    lost_sockets: Bounded<(String, Name), String, 16_384>,
    pub release: Option<(u32, u32)>,
    ib_timeout: Option<u8>,
    ib_retries: Option<u8>,
    first_exhausted: Option<Moment>,
    first_other: Option<Moment>,
    pub failed_transfers: u64,
}

impl Failures {
    pub fn note(
        &mut self,
        placement: &mut RankMap,
        (process, cuda_device): (&RankProcess, u32),
        message: &Message,
        (line, time): (&str, Option<Moment>),
    ) {
        let mut first = &mut self.first_other;
        match *message {
            Message::IbTimeout(exponent) => return self.ib_timeout = Some(exponent),
            Message::IbRetries(count) => return self.ib_retries = Some(count),
            Message::Completion(failed) => {
                self.failed_transfers += 1;
                let transfer = Transfer {
                    status: failed.status,
                    process: process.clone(),
                    cuda_device,
                    nic: failed.nic.and_then(|name| placement.nic(name)),
                    peer: failed.peer.map(quote),
                    remote_gid: failed.remote_gid,
                };
                match failed.status {
                    FLUSHED => self.flushes.entry_or(transfer, || quote(line)),
                    _ => self.transfers.entry_or(transfer, || quote(line)),
                };
                if failed.status == RETRIES_EXHAUSTED {
                    first = &mut self.first_exhausted;
                }
            }
            // libibverbs' words for IBV_EVENT_PORT_ERR and IBV_EVENT_DEVICE_FATAL.
            Message::PortEvent { nic, event: "port error" | "local catastrophic error" } => {
                let end = ConnectionEnd { host: process.host.clone(), nic: placement.nic(nic) };
                self.port_errors.entry_or(end, || quote(line));
            }
            Message::PeerGone(peer) => {
                self.lost_sockets.entry_or((quote(peer), process.host.clone()), || quote(line));
            }
            _ => return,
        }
        *first = [*first, time].into_iter().flatten().min();
    }

    pub fn onsets(&self) -> impl Iterator<Item = Onset> {
        let exponent = self.ib_timeout.unwrap_or(default_ib_timeout(self.release)).min(31);
        let retries = f64::from(self.ib_retries.unwrap_or(RETRIES).clamp(1, RETRIES));
        let retrying = Seconds(4.096e-6 * 2_f64.powi(exponent.into()) * retries);
        let exhausted = self.first_exhausted.and_then(|time| time.earlier_by(retrying)).map(|at| {
            Onset { at, basis: format!("{retrying} before the first transfer ran out of retries") }
        });
        let other =
            self.first_other.map(|at| Onset { at, basis: "NCCL's first network error".to_owned() });
        exhausted.into_iter().chain(other)
    }

    pub fn port_error_count(&self) -> usize {
        self.port_errors.len()
    }

    pub fn lost_socket_count(&self) -> usize {
        self.lost_sockets.len()
    }

    pub fn suspects(&self, placement: &RankMap) -> Vec<LogSuspect> {
        let ports = self.port_errors.iter().map(|(end, line)| LogSuspect {
            nic: end.nic.as_deref().map(str::to_owned),
            quote: Some(line.clone()),
            ..LogSuspect::new(
                &end.host,
                SuspectSign::PortError,
                "its RDMA device reported that it failed or lost its link".to_owned(),
            )
        });
        ports.chain(self.ends_of_transfers(placement)).chain(self.gone(placement)).collect()
    }

    fn ends_of_transfers(&self, placement: &RankMap) -> Vec<LogSuspect> {
        let transfers = if self.transfers.is_empty() { &*self.flushes } else { &*self.transfers };
        let mut parts: BTreeMap<Name, HostFailures> = BTreeMap::new();
        for (transfer, line) in transfers {
            let nic = transfer
                .nic
                .clone()
                .or_else(|| placement.only_nic(&transfer.process, transfer.cuda_device));
            let near = ConnectionEnd { host: transfer.process.host.clone(), nic };
            let is_local =
                transfer.status != FLUSHED && !REMOTE_STATUSES.contains(&transfer.status);
            HostFailures::of(&mut parts, &near, line).failed_locally |= is_local;
            if !is_local
                && let Some(far) = placement.resolve(transfer.peer.as_deref(), transfer.remote_gid)
            {
                HostFailures::of(&mut parts, &far, line).named_by.insert(near.host.clone());
                parts.entry(near.host).or_default().names.insert(far.host);
            }
        }
        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by_cached_key(|(_, part)| {
            Reverse((
                part.failed_locally,
                part.named_by.union(&part.names).count(),
                part.named_by.len(),
            ))
        });
        // Where one host is an end of every failure, the several at the other ends are its victims.
        if let [(_, common), others @ ..] = &parts[..]
            && others.len() > 1
            && others.iter().all(|(host, part)| {
                part.named_by.union(&part.names).count() == 1
                    && (common.named_by.contains(host) || common.names.contains(host))
            })
        {
            parts.truncate(1);
        }
        parts.iter().map(|(host, part)| part.suspect(host)).collect()
    }

    /// When one process dies the rest follow, so only a host that lost no socket itself stands out.
    fn gone(&self, placement: &RankMap) -> Vec<LogSuspect> {
        let complainers: BTreeSet<&Name> = self.lost_sockets.keys().map(|(_, host)| host).collect();
        let mut named: BTreeMap<Name, (usize, &String)> = BTreeMap::new();
        for ((peer, _), line) in self.lost_sockets.iter() {
            if let Some(end) =
                placement.resolve(Some(peer), None).filter(|end| !complainers.contains(&end.host))
            {
                named.entry(end.host).or_insert((0, line)).0 += 1;
            }
        }
        let mut named: Vec<_> = named.into_iter().collect();
        named.sort_by_key(|(_, (count, _))| Reverse(*count));
        let suspect = |(host, (count, line)): (Name, (usize, &String))| LogSuspect {
            quote: Some(line.clone()),
            ..LogSuspect::new(
                &host,
                SuspectSign::PeerGone,
                format!(
                    "{} lost a socket to it, and it logged no such loss",
                    counted(count, "host")
                ),
            )
        };
        named.into_iter().map(suspect).collect()
    }

    pub fn overflow(&self) -> Option<String> {
        self.transfers.overflow("failed connections")
    }
}

impl<'a> HostFailures<'a> {
    fn of<'p>(
        parts: &'p mut BTreeMap<Name, Self>,
        end: &ConnectionEnd,
        line: &'a str,
    ) -> &'p mut Self {
        let part = parts.entry(end.host.clone()).or_default();
        part.line.get_or_insert(line);
        if let Some(nic) = &end.nic {
            *part.nics.entry(nic.clone()).or_default() += 1;
        }
        part
    }

    fn suspect(&self, host: &str) -> LogSuspect {
        let reason = match (self.named_by.len(), self.names.len()) {
            _ if self.failed_locally => "its own NIC failed a transfer".to_owned(),
            (0, 0) => "it logged a failed transfer".to_owned(),
            (0, 1) => {
                "it logged a failed transfer to one host, and may be that host's victim".to_owned()
            }
            (0, names) => format!("its transfers to {} failed", counted(names, "host")),
            (named_by, 0) => format!("transfers to it failed from {}", counted(named_by, "host")),
            (named_by, names) => format!(
                "transfers to it failed from {}, and its own to {}",
                counted(named_by, "host"),
                counted(names, "host")
            ),
        };
        // Errors spread evenly over its NICs single out none of them.
        let total: usize = self.nics.values().sum();
        let nic =
            self.nics.iter().find(|(_, count)| **count * 2 > total).map(|(nic, _)| nic.to_string());
        LogSuspect {
            nic,
            quote: self.line.map(str::to_owned),
            ..LogSuspect::new(host, SuspectSign::FailedTransfers, reason)
        }
    }
}
