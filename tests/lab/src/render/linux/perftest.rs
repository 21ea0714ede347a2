//! `ib_write_bw` for a fixed time, as a server and as a client, and `taskset` before it.

use std::net::Ipv4Addr;
use std::time::Duration;

use super::rdma_ports;
use crate::model::{Kind, TestFlow, Tester};
use crate::render::{Answer, Call, Effect, PortView};
use crate::scenario::Feature;

const HELP: &str = "Usage:\n  ib_write_bw <host>     connect to server at <host>\n      --bind_source_ip\n      --report_gbits\n";
const CUDA_HELP: &str = "      --use_cuda_bus_id=<cuda full BUS id>\n      --use_cuda_dmabuf\n";

impl PortView<'_> {
    /// From the range that is kept for benchmarks. Nothing connects to it.
    pub(super) fn ipv4(&self) -> Ipv4Addr {
        let [low, high, ..] = (self.link.id + 1).to_le_bytes();
        Ipv4Addr::new(198, 18, high, low)
    }
}

pub(super) fn taskset(call: &Call, args: &[&str]) -> Answer {
    match args {
        ["-c", _, "true"] => Answer::default(),
        ["-c", _, command @ ..] => crate::render::run(call, command),
        _ => Answer::failure(1, "taskset: bad usage"),
    }
}

pub(super) fn ib_write_bw(call: &Call, args: &[&str]) -> Answer {
    if args == ["--help"] {
        let has_cuda = matches!(&call.device.kind, Kind::Host(host) if !host.machine.lacks.contains(&Feature::Cuda));
        return Answer::success([HELP, if has_cuda { CUDA_HELP } else { "" }].concat());
    }
    let value = |flag: &str| args.iter().skip_while(|it| **it != flag).nth(1).copied();
    let number = |flag| value(flag).and_then(|it| it.parse::<u32>().ok());
    let Some((name, port)) = rdma_ports(call).find(|(name, _)| Some(*name) == value("-d")) else {
        return Answer::failure(
            1,
            &format!(" IB device {} not found", value("-d").unwrap_or_default()),
        );
    };
    if !port.physics.nic.infiniband && number("-x") != Some(port.physics.nic.gid_index.into()) {
        return Answer::failure(1, " Found Incompatibility issue with GID types.");
    }
    let gpu = args.iter().find_map(|it| it.strip_prefix("--use_cuda_bus_id="));
    if gpu.is_some_and(|it| it != port.link.gpu_address()) {
        return Answer::failure(1, "the lab fails a test from any GPU but the NIC's own");
    }
    let (own, seconds) =
        (Tester { link: port.link.id, uses_its_gpu: gpu.is_some() }, number("-D").unwrap_or(5));
    let latency = Duration::from_secs(seconds.into());
    let place = |address: &str| (address.to_owned(), value("-p").unwrap_or("18515").to_owned());
    if let Some(address) = value("--bind_source_ip") {
        return Answer {
            latency,
            effect: Some(Effect::Listens(place(address).into(), own)),
            ..Answer::default()
        };
    }
    let place = place(args.last().unwrap_or(&""));
    let Some(server) = call.fabric.listening.get(&place) else {
        return Answer::failure(1, &format!("Couldn't connect to {}:{}", place.0, place.1));
    };
    let (mtu, bytes) = (number("-m").unwrap_or(4096), number("-s").unwrap_or(65_536));
    let settings = (f64::from(seconds), number("-q").unwrap_or(1) as usize, mtu);
    let flow = TestFlow::run(call.fabric, [own, *server], settings, call.now);
    let effect = Some(Effect::Sends(flow.into()));
    if flow.gbps <= 0.0 {
        let words = " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81";
        return Answer { effect, ..Answer::failure(1, words) };
    }
    let messages = flow.gbps * 1e9 / 8.0 / f64::from(bytes);
    let report = Answer::lines([
        "                    RDMA_Write BW Test".to_owned(),
        format!(" Dual-port       : OFF\t\tDevice         : {name}"),
        format!(" Number of qps   : {}\t\tTransport type : IB", settings.1),
        " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]"
            .to_owned(),
        format!(
            " {bytes}      {:.0}          0.00               {:.2}               {:.6}",
            messages * settings.0 / 2.0,
            flow.gbps,
            messages / 1e6
        ),
    ]);
    Answer { latency, effect, ..report }
}
