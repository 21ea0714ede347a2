//! What NCCL's set-up lines show: sockets in place of RDMA, no GPUDirect, or a NIC missing.

use std::collections::{BTreeMap, BTreeSet};

use basics::counted;
use evidence::job::{LogSuspect, Setting, SettingKind, SuspectSign};
use fabric_doctor_parsers::nccl::Message;

use super::bounded::Bounded;
use super::lines::quote;
use super::placement::{MOST_HOSTS, Name, RankMap, RankProcess};

const HOSTS_LISTED: usize = 16;

/// The first line of each kind that one host wrote.
#[derive(Default)]
struct HostLines {
    chose_sockets: Option<String>,
    socket_channel: Option<String>,
    nics: Option<String>,
    /// By CUDA device, a channel without GPUDirect; `None` once any of its channels has it.
    staged: Bounded<(u32, u32), Option<String>, 64>,
}

#[derive(Default)]
pub(super) struct Configuration(Bounded<Name, HostLines, MOST_HOSTS>);

impl Configuration {
    pub fn note(
        &mut self,
        process: &RankProcess,
        cuda_device: u32,
        message: &Message,
        line: &str,
    ) -> Option<()> {
        let host = self.0.entry(process.host.clone())?;
        let first = match message {
            Message::Network("Socket") => &mut host.chose_sockets,
            Message::Channel(channel) if channel.network == "Socket" => &mut host.socket_channel,
            Message::Nics { .. } => &mut host.nics,
            Message::Channel(channel) => {
                // Some GPUs use GPUDirect in one direction only, so one channel with it is enough.
                let staged =
                    host.staged.entry_or((process.pid, cuda_device), || Some(quote(line)))?;
                staged.take_if(|_| channel.gpudirect);
                return Some(());
            }
            _ => return None,
        };
        first.get_or_insert_with(|| quote(line));
        Some(())
    }

    pub fn findings(&self, placement: &RankMap) -> (Vec<Setting>, Vec<LogSuspect>) {
        let quoted =
            |pick: &dyn Fn(&HostLines) -> Option<&String>, reason: &str| -> Vec<LogSuspect> {
                let lines = self.0.iter().filter_map(|(host, lines)| Some((host, pick(lines)?)));
                lines.map(|(host, line)| suspect(host, reason.to_owned(), line)).collect()
            };
        // A job on one host names a network too, and sends nothing over it.
        let spans_hosts = placement.hosts().nth(1).is_some();
        let sockets = quoted(
            &|lines| {
                lines
                    .socket_channel
                    .as_ref()
                    .or(lines.chose_sockets.as_ref().filter(|_| spans_hosts))
            },
            "NCCL uses TCP sockets here, not RDMA",
        );
        let staged = quoted(
            &|lines| lines.staged.values().flatten().next(),
            "a GPU's traffic goes through host memory, without GPUDirect RDMA",
        );
        let mut kinds = [
            (SettingKind::SocketFallback, sockets),
            (SettingKind::NoGpudirect, staged),
            (SettingKind::FewerNics, self.short_of_nics(placement)),
        ];
        // The fewer hosts have it, the more it says about them.
        kinds.sort_by_key(|(_, hosts)| hosts.len());
        let settings = kinds.iter().filter_map(|(kind, hosts)| {
            Some(Setting {
                kind: *kind,
                host_count: hosts.len(),
                hosts: hosts
                    .iter()
                    .take(HOSTS_LISTED)
                    .map(|suspect| suspect.host.clone())
                    .collect(),
                quote: hosts.first()?.quote.clone()?,
            })
        });
        (settings.collect(), kinds.into_iter().flat_map(|(_, hosts)| hosts).collect())
    }

    fn short_of_nics(&self, placement: &RankMap) -> Vec<LogSuspect> {
        let found: Vec<(&Name, &String, BTreeSet<Name>)> = self
            .0
            .iter()
            .filter_map(|(host, lines)| {
                Some((host, lines.nics.as_ref()?, placement.nics_found(host)))
            })
            .collect();
        let mut hosts_with: BTreeMap<&BTreeSet<Name>, usize> = BTreeMap::new();
        for (_, _, nics) in &found {
            *hosts_with.entry(nics).or_default() += 1;
        }
        let Some((usual, _)) =
            hosts_with.into_iter().max_by_key(|(nics, hosts)| (*hosts, nics.len()))
        else {
            return Vec::new();
        };
        let short =
            found.iter().filter(|(_, _, nics)| !nics.is_empty() && nics.len() < usual.len());
        short
            .map(|(host, line, nics)| {
                let reason = format!(
                    "NCCL found {} here, and {} on other hosts",
                    counted(nics.len(), "RDMA device"),
                    usual.len()
                );
                let missing = usual.difference(nics).next().filter(|_| nics.is_subset(usual));
                LogSuspect { nic: missing.map(ToString::to_string), ..suspect(host, reason, line) }
            })
            .collect()
    }
}

fn suspect(host: &str, reason: String, line: &str) -> LogSuspect {
    LogSuspect {
        quote: Some(line.to_owned()),
        ..LogSuspect::new(host, SuspectSign::Configuration, reason)
    }
}
