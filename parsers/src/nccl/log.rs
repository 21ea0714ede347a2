//! One line of NCCL's debug log: `HOST:PID:TID [DEVICE] NCCL INFO message`, after any prefix.

use std::net::{IpAddr, Ipv6Addr};

use crate::{number, text};

/// A line that NCCL wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine<'a> {
    /// What a launcher or a clock put before the host's name.
    pub prefix: &'a str,
    pub host: &'a str,
    pub pid: u32,
    /// CUDA's number for the GPU, which follows `CUDA_VISIBLE_DEVICES`.
    pub device: u32,
    pub is_warning: bool,
    pub text: &'a str,
}

/// The messages that say where a rank is, or what went wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Message<'a> {
    /// A rank's place in one communicator. `gpu_index` is nvidia-smi's, where it is printed.
    Init {
        rank: u32,
        ranks: u32,
        device: u32,
        gpu_index: Option<u32>,
        pci_address: String,
    },
    /// The address by which other hosts' errors name this one.
    Address(&'a str),
    /// The RDMA devices by NCCL's numbers, and the host's address.
    Nics {
        names: Vec<(u32, &'a str)>,
        address: Option<&'a str>,
    },
    /// One device as channels number it. Fused ports are named `mlx5_0+mlx5_1`, each part as
    /// [`device_named`] takes it.
    Nic {
        number: u32,
        name: &'a str,
        speed_mbps: Option<u64>,
    },
    /// A RoCE address of one of this host's devices.
    Gid {
        nic: u32,
        gid: IpAddr,
    },
    /// The transport chosen: `IB`, `Socket` or a plugin's name.
    Network(&'a str),
    Channel(Channel<'a>),
    Completion(Completion<'a>),
    /// An RDMA device's own report, such as `port error`.
    PortEvent {
        nic: &'a str,
        event: &'a str,
    },
    /// Another host closed or refused a socket.
    PeerGone(&'a str),
    /// The value of `NCCL_IB_TIMEOUT`.
    IbTimeout(u8),
    /// The value of `NCCL_IB_RETRY_CNT`.
    IbRetries(u8),
}

/// One end of a connection over the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Channel<'a> {
    pub network: &'a str,
    pub nic: u32,
    /// Another rank sends on this one's behalf, through a NIC of its own.
    pub relayed: bool,
    pub gpudirect: bool,
}

/// A work request that ended in error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion<'a> {
    /// The far end of the TCP side channel, not of the RDMA connection.
    pub peer: Option<&'a str>,
    /// An `ibv_wc_status`.
    pub status: u32,
    pub local_gid: Option<IpAddr>,
    pub remote_gid: Option<IpAddr>,
    pub nic: Option<&'a str>,
}

impl<'a> LogLine<'a> {
    /// It runs on every line of a large log, so it uses no capturing pattern.
    pub fn read(line: &'a str) -> Option<Self> {
        let level = regex!(r" NCCL (?:INFO|WARN) ").find(line)?;
        let head = line.get(..level.start())?;
        let (origin, device) = head.rsplit_once(" [")?;
        let mut ids = origin.rsplitn(3, ':');
        let (_thread, pid): (u32, u32) = (ids.next()?.parse().ok()?, ids.next()?.parse().ok()?);
        let named = ids.next()?;
        let prefix =
            named.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "-_.".contains(c));
        Some(Self {
            prefix,
            host: named.get(prefix.len()..).filter(|host| !host.is_empty())?,
            pid,
            device: device.split_once(']')?.0.parse().unwrap_or(0),
            is_warning: level.as_str().contains("WARN"),
            text: line.get(level.end()..)?.trim_end(),
        })
    }

    pub fn message(&self) -> Option<Message<'a>> {
        let text = self.text;
        if self.is_warning {
            warning(text)
        } else if text.starts_with("Channel ") || text.starts_with("Ring ") {
            channel(text).map(Message::Channel)
        } else if text.starts_with("NET/") || text.starts_with("NCCL Dev ") {
            net(text)
        } else if text.starts_with("Bootstrap") {
            address_in(text).map(Message::Address)
        } else if let Some(name) = text.strip_prefix("Using network ") {
            Some(Message::Network(name))
        } else if let Some(value) = text.strip_prefix("NCCL_IB_TIMEOUT set by environment to ") {
            value.trim_end_matches('.').parse().ok().map(Message::IbTimeout)
        } else if let Some(value) = text.strip_prefix("NCCL_IB_RETRY_CNT set by environment to ") {
            value.trim_end_matches('.').parse().ok().map(Message::IbRetries)
        } else if text.ends_with("Init COMPLETE") || text.ends_with("Init START") {
            init(text)
        } else {
            None
        }
    }
}

/// The major and minor release in NCCL's own line, which may have no host, or in PyTorch's error.
pub fn release_in(line: &str) -> Option<(u32, u32)> {
    let mark = regex!(r"NCCL version [0-9]+\.[0-9]+").find(line)?;
    // A complaint about what a program was built against names another release than the running one.
    line.get(..mark.start()).filter(|before| !before.ends_with("compiled with "))?;
    let (major, minor) = mark.as_str().rsplit(' ').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The host's own name for a NIC. From 2.27 NCCL lists a Data Direct one as `mlx5_0_dma`.
pub fn device_named(name: &str) -> &str {
    name.strip_suffix("_dma").unwrap_or(name)
}

fn init(text: &str) -> Option<Message<'_>> {
    let figure = |key| text::word_after(text, key).parse().ok();
    // The bus id is the address's hexadecimal digits run together.
    let id = number::hex(text::word_after(text, "busId"))?;
    Some(Message::Init {
        rank: figure("rank")?,
        ranks: figure("nranks")?,
        device: figure("cudaDev")?,
        gpu_index: figure("nvmlDev"),
        pci_address: format!(
            "{:04x}:{:02x}:{:02x}.{:x}",
            id >> 20,
            (id >> 12) & 0xff,
            (id >> 4) & 0xff,
            id & 0xf
        ),
    })
}

fn channel(text: &str) -> Option<Channel<'_>> {
    let (network, rest) = text.split_once(" via NET/")?.1.split_once('/')?;
    let nic = rest.split(['/', '(', ' ']).next()?;
    Some(Channel {
        network,
        nic: nic.parse().ok()?,
        relayed: rest.get(nic.len()..)?.starts_with('('),
        gpudirect: rest.contains("/GDRDMA"),
    })
}

fn net(text: &str) -> Option<Message<'_>> {
    if text.starts_with("NET/IB : Using") {
        let listed = regex!(r"\[([0-9]+)\]([^\s:]+):[0-9]+[/:]").captures_iter(text);
        let names = listed.filter_map(|found| {
            let (_, [number, name]) = found.extract();
            Some((number.parse().ok()?, device_named(name)))
        });
        let address = text.split_once("OOB").and_then(|(_, rest)| address_in(rest));
        return Some(Message::Nics { names: names.collect(), address });
    }
    let made = regex!(r"Made virtual device \[([0-9]+)\] name=(\S+) speed=([0-9]+)");
    if let Some((_, [number, name, speed])) = made.captures(text).map(|found| found.extract()) {
        return Some(Message::Nic {
            number: number.parse().ok()?,
            name,
            speed_mbps: number::count(speed),
        });
    }
    let connected =
        regex!(r"(?:I[Bb]Dev|IB: Dev) ([0-9]+) Port .* GID [0-9]+ \(([0-9A-F]+)/([0-9A-F]+)\)");
    let (_, [nic, subnet, interface]) = connected.captures(text)?.extract();
    // Each half is in network order, printed as a little-endian number.
    let half = |digits| Some(u128::from(number::hex(digits)?.swap_bytes()));
    let gid = Ipv6Addr::from(half(subnet)? << 64 | half(interface)?).to_canonical();
    Some(Message::Gid { nic: nic.parse().ok()?, gid })
}

/// The address of `eth0:10.1.2.3<0>`, without the scope of a link-local one.
fn address_in(text: &str) -> Option<&str> {
    Some(regex!(r"[^\s:]+:([[:xdigit:]:.]+)(?:%[^\s<]+)?<[0-9]+>").captures(text)?.get(1)?.as_str())
}

fn warning(text: &str) -> Option<Message<'_>> {
    let first = |pattern: &regex::Regex| Some(pattern.captures(text)?.get(1)?.as_str());
    let peer = || first(regex!(r"(?:peer|[Cc]onnect to) ([^\s<%]+)[^\s<]*<[0-9]+>"));
    if text.contains("Got completion ") {
        let gid = |pattern| Some(first(pattern)?.parse::<IpAddr>().ok()?.to_canonical());
        return Some(Message::Completion(Completion {
            peer: peer(),
            status: first(regex!(r"with (?:error |status=(?:[^(=]*\()?)([0-9]+)"))?.parse().ok()?,
            local_gid: gid(regex!(r"localGid ([[:xdigit:]:.]+)")),
            remote_gid: gid(regex!(r"remoteGids? ?([[:xdigit:]:.]+)")),
            nic: first(regex!(r" hca (\S+)")).map(device_named),
        }));
    }
    let event = regex!(r"NET/IB ?: ([^\s:]+):[0-9]+ .*async (?:fatal |error )?event.*: ([^:(]+)");
    if let Some((_, [nic, event])) = event.captures(text).map(|found| found.extract()) {
        return Some(Message::PortEvent { nic: device_named(nic), event: event.trim() });
    }
    peer()
        .filter(|_| text::contains_any(text, &["closed by remote", "onnect to "]))
        .map(Message::PeerGone)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(line: &str) -> Message<'_> {
        LogLine::read(line).unwrap().message().unwrap()
    }

    #[test]
    fn the_host_is_found_after_any_prefix() {
        for prefix in ["", "[1,9]<stdout>:", " 12: ", "[default3]:", "[2026-03-03 09:15:00] "] {
            let text = format!("{prefix}n-7.dc:41:52 [3] net_ib.cc:90 (poll) NCCL WARN Oh [dear]");
            let line = LogLine::read(&text).unwrap();
            assert_eq!((line.prefix, line.host, line.pid, line.device), (prefix, "n-7.dc", 41, 3));
        }
    }

    #[test]
    fn a_bus_id_is_a_packed_address() {
        let line = "n1:4:5 [0] NCCL INFO comm 0x5a rank 9 nranks 16 cudaDev 0 nvmlDev 6 busId 1a41d0 commId 0x1 - Init COMPLETE";
        let pci_address = "0001:a4:1d.0".to_owned();
        assert_eq!(
            message(line),
            Message::Init { rank: 9, ranks: 16, device: 0, gpu_index: Some(6), pci_address }
        );
    }

    #[test]
    fn every_versions_completion_error_is_read() {
        for (rest, nic) in [
            ("error 12, opcode 0, len 0, vendor err 129", None),
            ("status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_3", Some("mlx5_3")),
            (
                "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129 hca mlx5_3",
                Some("mlx5_3"),
            ),
        ] {
            let line = format!(
                "n1:4:5 [0] a.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.8<4100> with {rest}"
            );
            let expected = Completion {
                peer: Some("192.0.2.8"),
                status: 12,
                local_gid: None,
                remote_gid: None,
                nic,
            };
            assert_eq!(message(&line), Message::Completion(expected));
        }
    }

    #[test]
    fn a_gid_is_turned_back_into_an_address() {
        let line = "n1:4:5 [0] NCCL INFO NET/IB: NCCL Dev 1 IBDev 2 Port 1 qpn 9 mtu 5 GID 3 (0/76433C6FFFF0000) fifoRkey=0x1";
        assert_eq!(message(line), Message::Gid { nic: 2, gid: [198, 51, 100, 7].into() });
    }
}
