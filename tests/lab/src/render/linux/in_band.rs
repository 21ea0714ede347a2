//! `smpquery` and `perfquery` on a subnet of one switch. The layout is that of infiniband-diags 44.

use super::rdma_ports;
use crate::model::{Count, End, Link, Physics, Since, whole};
use crate::render::{Answer, Call, PortView};

const SWITCH_LID: usize = 1;
const SWITCH_PORTS: usize = 16;
/// A tick of `PortXmitWait` is 8 bytes, as on a Quantum switch.
const TICK: u64 = 7;

impl PortView<'_> {
    pub(super) fn lid(&self) -> usize {
        SWITCH_LID + 1 + self.link.id
    }

    /// Ticks in which this end had data and no credit.
    pub(super) fn waited_ticks(&self, since: Since) -> u64 {
        let seconds = self.totals(since).tx[Count::PausedUs] as f64 / 1e6;
        whole(seconds * f64::from(self.physics.speed_gbps) * 1e9 / 8.0 / (TICK + 1) as f64)
    }
}

/// The name of a lane's speed, its signalling rate, and its bit in mlxlink's masks.
pub(super) fn generation(lane_gbps: usize) -> (&'static str, &'static str, u32) {
    match lane_gbps {
        ..=25 => ("EDR", "25.78125 Gbps", 0x20),
        26..=50 => ("HDR", "53.125 Gbps", 0x40),
        _ => ("NDR", "106.25 Gbps", 0x80),
    }
}

/// What a directed route or a LID leads to.
enum Node<'a> {
    Adapter(PortView<'a>),
    /// With the switch's ends of its links, by port from 1.
    Switch(Vec<PortView<'a>>),
}

/// The sending port, the switch's ports, and the words after `-C` and `-P`.
fn open<'a, 'w>(
    call: &Call<'a>,
    tool: &str,
    args: &'w [&'w str],
) -> Result<(PortView<'a>, Vec<PortView<'a>>, &'w [&'w str]), Answer> {
    let refusal = || {
        Answer::failure(
            255,
            &format!(
                "ibwarn: [4242] mad_rpc_open_port: can't open UMAD port\n{tool}: iberror: failed: Failed to open port"
            ),
        )
    };
    let ["-C", name, "-P", "1", rest @ ..] = args else { return Err(refusal()) };
    let own = rdma_ports(call).find(|(own, port)| own == name && port.physics.nic.infiniband);
    let (_, own) = own.filter(|_| call.root).ok_or_else(refusal)?;
    let of_the_subnet = |link: &&Link| link.faulty.nic.infiniband && link.switch == own.link.switch;
    let ports = call.fabric.links.iter().filter(of_the_subnet);
    Ok((own, ports.filter_map(|link| end_of(call, link, End::Switch)).collect(), rest))
}

fn without_dashes<'w>(args: &[&'w str]) -> Vec<&'w str> {
    args.iter().copied().filter(|word| *word != "--").collect()
}

fn end_of<'a>(call: &Call<'a>, link: &'a Link, end: End) -> Option<PortView<'a>> {
    let call = Call { device: &call.fabric.devices[link.device(end)?], ..*call };
    Some(PortView { call, link, physics: call.fabric.physics(link, call.now) })
}

fn fields<'t>(heading: &str, rows: impl IntoIterator<Item = (&'t str, String)>) -> Answer {
    let rows = rows.into_iter().map(|(key, value)| format!("{:.<33}{value}", format!("{key}:")));
    Answer::lines(std::iter::once(heading.to_owned()).filter(|it| !it.is_empty()).chain(rows))
}

fn no_answer(tool: &str) -> Answer {
    Answer::failure(
        255,
        &format!(
            "ibwarn: [4242] mad_rpc: _do_madrpc failed\n{tool}: iberror: failed: query failed"
        ),
    )
}

fn nth<'a>(ports: &[PortView<'a>], number: &str) -> Option<PortView<'a>> {
    ports.get(number.parse::<usize>().ok()?.checked_sub(1)?).copied()
}

pub(super) fn smpquery(call: &Call, args: &[&str]) -> Answer {
    let args = &without_dashes(args);
    let (own, ports, rest) = match open(call, "smpquery", args) {
        Ok(opened) => opened,
        Err(refusal) => return refusal,
    };
    let ["-D", query, route, port @ ..] = rest else { return no_answer("smpquery") };
    let entered_by = ports.iter().position(|it| it.link.id == own.link.id).map_or(0, |it| it + 1);
    let node = match route.split(',').collect::<Vec<_>>()[..] {
        ["0"] => Some(Node::Adapter(own)),
        ["0", "1"] if own.is_up() => Some(Node::Switch(ports)),
        ["0", "1", out] if own.is_up() => {
            let far = nth(&ports, out).filter(PortView::is_up);
            far.and_then(|it| end_of(call, it.link, End::Nic)).map(Node::Adapter)
        }
        _ => None,
    };
    let path = format!("DR path slid 65535; dlid 65535; {route}");
    let heading = format!("# Port info: {path} port {}", port.first().unwrap_or(&"0"));
    match (*query, node, port) {
        ("nodeinfo", Some(node), _) => {
            let (kind, count, guid, local) = match node {
                Node::Adapter(port) => ("Channel Adapter", 1, 0x10_0000 + port.link.id, 1),
                Node::Switch(_) => ("Switch", SWITCH_PORTS, 0x20_0000, entered_by),
            };
            let guids =
                ["SystemGuid", "Guid", "PortGuid"].map(|key| (key, format!("{guid:#018x}")));
            let first = [("NodeType", kind.to_owned()), ("NumPorts", count.to_string())];
            let last = [("LocalPort", local.to_string()), ("VendorId", "0x0002c9".to_owned())];
            fields(&format!("# Node info: {path}"), first.into_iter().chain(guids).chain(last))
        }
        ("nodedesc", Some(node), _) => {
            let name = match node {
                Node::Adapter(it) => format!(
                    "{} {}",
                    it.call.device.name(),
                    it.link.rdma.as_deref().unwrap_or_default()
                ),
                Node::Switch(_) => own.link.switch_name.clone(),
            };
            Answer::lines([format!("Node Description:{name:.>32}")])
        }
        ("portinfo", Some(Node::Adapter(port)), _) => port_info(&heading, port.lid(), Some(port)),
        ("portinfo", Some(Node::Switch(_)), ["0"]) => port_info(&heading, SWITCH_LID, Some(own)),
        ("portinfo", Some(Node::Switch(ports)), [number]) => {
            port_info(&heading, 0, nth(&ports, number))
        }
        ("pkeys", Some(_), _) => {
            Answer::lines(["   0: 0xffff 0x0000".into(), "2 pkeys capacity for this port".into()])
        }
        _ => no_answer("smpquery"),
    }
}

fn port_info(heading: &str, lid: usize, port: Option<PortView>) -> Answer {
    let live = port.filter(PortView::is_up).map(|port| port.physics);
    let lane = |gbps: u32, lanes: usize| generation(gbps as usize / lanes).1.to_owned();
    let of_link =
        |text: &dyn Fn(&Physics) -> String, idle: &str| live.map_or(idle.to_owned(), text);
    let rows = [
        ("Lid", lid.to_string()),
        ("LinkWidthEnabled", "1X or 4X or 2X".to_owned()),
        ("LinkWidthActive", of_link(&|it| format!("{}X", it.width), "4X")),
        ("LinkState", of_link(&|_| "Active".into(), "Down")),
        ("PhysLinkState", of_link(&|_| "LinkUp".into(), "Polling")),
        ("LinkSpeedActive", "10.0 Gbps".to_owned()),
        ("NeighborMTU", "4096".to_owned()),
        ("PartEnforceInb", "0".to_owned()),
        ("PartEnforceOutb", "0".to_owned()),
        ("CapabilityMask2", "0x0".to_owned()),
        ("LinkSpeedExtActive", of_link(&|it| lane(it.speed_gbps, it.width), "No Extended Speed")),
        ("LinkSpeedExtEnabled", of_link(&|it| lane(it.cable_gbps, it.cable_lanes), "0")),
    ];
    fields(heading, rows)
}

pub(super) fn perfquery(call: &Call, args: &[&str]) -> Answer {
    let args = &without_dashes(args);
    let (own, ports, rest) = match open(call, "perfquery", args) {
        Ok(opened) => opened,
        Err(refusal) => return refusal,
    };
    let (flag, address, port) = match rest {
        [flag] => (*flag, format!("Lid {} port 1", own.lid()), Some(own)),
        [flag, lid, number] => {
            let mut adapters = ports.iter().filter_map(|it| end_of(call, it.link, End::Nic));
            let adapter = adapters.find(|it| it.lid().to_string() == *lid && it.is_up());
            let port = if *lid == SWITCH_LID.to_string() { nth(&ports, number) } else { adapter };
            (*flag, format!("Lid {lid} port {number}"), port.filter(|_| own.is_up()))
        }
        _ => return no_answer("perfquery"),
    };
    match (flag, port) {
        ("-c", Some(_)) => {
            fields(&format!("# PortSamplesControl: {address}"), [("Tick", format!("{TICK:#04x}"))])
        }
        ("-x", Some(port)) => {
            let totals = port.totals(Since::Clear);
            let rows = [
                ("PortXmitData", totals.tx[Count::Bytes] / 4),
                ("PortRcvData", totals.rx[Count::Bytes] / 4),
                ("PortXmitPkts", totals.tx[Count::Packets]),
                ("PortRcvPkts", totals.rx[Count::Packets]),
                ("SymbolErrorCounter", totals.rx[Count::EffectiveErrors]),
                ("LinkErrorRecoveryCounter", 0),
                ("LinkDownedCounter", totals.flaps),
                ("PortRcvErrors", totals.rx[Count::CrcErrors]),
                ("PortXmitDiscards", totals.tx[Count::QueueDrops]),
                ("PortXmitWait", port.waited_ticks(Since::Clear)),
            ];
            let heading = format!(
                "# Port extended counters: {address} (CapMask: 0x5300 CapMask2: 0x0000002)"
            );
            fields(&heading, rows.map(|(key, count)| (key, count.to_string())))
        }
        _ => no_answer("perfquery"),
    }
}
