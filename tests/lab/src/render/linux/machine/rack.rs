//! An NVLink rack: a tray's position, the Xids of a lost link, and `nvidia-imex-ctl`.

use super::{GpuView, machine};
use crate::model::Kind;
use crate::render::{Answer, Call};
use crate::scenario::{LostLink, Tray};

const CLUSTER: &str = "1ab00000-0000-4000-8000-00000000c1a5";
const NO_CLUSTER: &str = "00000000-0000-0000-0000-000000000000";

impl GpuView<'_> {
    /// Each field's name in a query, its element in XML, and its value.
    pub(super) fn position(&self) -> [(&'static str, &'static str, String); 5] {
        let tray = self.machine.tray;
        let of_a_tray =
            |value: fn(Tray) -> u32| tray.map_or("N/A".to_owned(), |it| value(it).to_string());
        [
            ("fabric.clusterUuid", "clusterUuid", tray.map_or(NO_CLUSTER, |_| CLUSTER).to_owned()),
            ("fabric.cliqueId", "cliqueId", tray.map_or(0, |it| it.clique).to_string()),
            (
                "platform.chassis_serial_number",
                "chassis_serial_number",
                of_a_tray(|_| 1_820_025_007),
            ),
            // The switch trays stand in the middle of the rack.
            (
                "platform.slot_number",
                "slot_number",
                of_a_tray(|it| it.index + if it.index < 8 { 1 } else { 10 }),
            ),
            ("platform.tray_index", "tray_index", of_a_tray(|it| it.index)),
        ]
    }

    pub(super) fn has_lost(&self, link: usize) -> bool {
        self.gpu.lost_link.is_some_and(|lost| lost.link == link && lost.at_s <= self.rail.call.now)
    }

    /// When a GPU of its rack first lost a link, if one is still without it.
    pub(super) fn rack_failed_at(&self) -> Option<f64> {
        let call = self.rail.call;
        let is_faulty = call.fabric.seconds_faulty(call.now) >= call.now;
        let all = call.fabric.devices.iter().flat_map(|device| call.fabric.links_of(device));
        let times = all.filter_map(|link| Some(link.faulty.nic.gpu.lost_link?.at_s));
        self.machine
            .tray
            .and_then(|_| times.reduce(f64::min))
            .filter(|at| is_faulty && *at <= call.now)
    }

    /// The second at which it is logged, and what follows the GPU's address.
    pub(super) fn nvlink_xid(&self) -> Option<(f64, String)> {
        let own = |LostLink { link, reason, at_s }| {
            let word = u64::from(reason) << 20 | (link as u64) << 13 | 0x405c6;
            (
                at_s,
                format!(
                    "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link {link:02} ({word:#010x} 0x00000000)"
                ),
            )
        };
        let felt = || {
            let line = format!(
                "145, RLW_SRC_TRACK Nonfatal XC1 i0 Link {:02} (0x040868e2 0x00000008)",
                self.index
            );
            Some((self.rack_failed_at()?, line))
        };
        self.gpu.lost_link.map(own).or_else(felt)
    }
}

pub(in crate::render) fn imex(call: &Call, args: &[&str]) -> Answer {
    let Some(own) = machine(call).and_then(|it| it.tray).filter(|_| args == ["-N"]) else {
        return Answer::failure(1, "lab: no IMEX daemon runs here");
    };
    let trays = call.fabric.devices.iter().filter_map(|device| match &device.kind {
        Kind::Host(host) => host.machine.tray,
        Kind::Switch(_) => None,
    });
    let trays: Vec<Tray> = trays.collect();
    let node = |Tray { index, imex, .. }: &Tray| {
        let [before, after] = if *index == own.index { ["*", " *"] } else { ["-", ""] };
        format!(
            "Node #{index}   {before} 192.0.2.{}{after}   - READY   - Version: {imex}.82.07",
            index + 1
        )
    };
    let row = |from: &Tray| {
        let cells = trays.iter().map(|to| if to.imex == from.imex { "   C" } else { " !V!" });
        format!("{:>8}     {}", from.index, cells.collect::<String>())
    };
    let numbers: Vec<String> = trays.iter().map(|tray| format!("{:>4}", tray.index)).collect();
    let listed = ["Nodes:".to_owned()].into_iter().chain(trays.iter().map(node));
    let heading = [String::new(), format!(" Nodes From\\To{}", numbers.concat())];
    Answer::lines(
        listed.chain(heading).chain(trays.iter().map(row)).chain(["Domain State: UP".to_owned()]),
    )
}
