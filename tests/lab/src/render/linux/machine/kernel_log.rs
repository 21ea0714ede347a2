//! `dmesg` and `journalctl`: the drivers' lines at boot, link flaps and Xids.

use serde_json::{Value, json};

use super::{gpus, machine};
use crate::model::whole;
use crate::render::{Answer, Call};

/// How long the boot before this one lasted, and how long the host was down in between.
const EARLIER_BOOT_S: f64 = 20.0 * 86_400.0;
const DOWN_S: f64 = 120.0;

/// Each line that is still kept, of this boot and the one before, by the second of the scenario at which it was logged.
fn lines(call: &Call) -> Vec<(f64, String)> {
    let boot = call.now - call.uptime_s();
    let mut lines = vec![(boot, "Linux version 6.1.0".to_owned())];
    let chatter =
        call.device.system().log_kept_s.map(|kept| (-kept, "audit: backlog limit exceeded"));
    lines.extend(chatter.map(|(at, text)| (at, text.to_owned())));
    for port in call.ports().filter(|port| !port.is_virtual()) {
        let state = |at, state| {
            (at, format!("{} {} {}: Link {state}", port.driver(), port.link.pci, port.link.netdev))
        };
        // The shutdown takes each link down too.
        lines.extend([state(boot - DOWN_S - 5.0, "down"), state(boot + 9.0, "down")]);
        lines.extend(port.link.faulty.down.is_none().then(|| state(boot + 14.0, "up")));
        for (start, end) in call.fabric.outages(port.link, call.now) {
            lines.extend(
                [state(start, "down"), state(end, "up")].into_iter().filter(|_| start > boot),
            );
        }
    }
    for view in gpus(call) {
        let address = view.address();
        let address = address.trim_end_matches(".0");
        let xid =
            |(code, at)| (at, format!("NVRM: Xid (PCI:{address}): {code}, pid=4242, name=python3"));
        lines.extend(view.gpu.xid.map(xid));
        lines.extend(
            view.nvlink_xid().map(|(at, rest)| (at, format!("NVRM: Xid (PCI:{address}): {rest}"))),
        );
    }
    lines.retain(|(at, _)| (kept_from(call)..=call.now).contains(at));
    lines.sort_by(|a, b| a.0.total_cmp(&b.0));
    lines
}

fn kept_from(call: &Call) -> f64 {
    let (system, boot) = (call.device.system(), call.now - call.uptime_s());
    let oldest = if system.volatile_journal { boot } else { boot - DOWN_S - EARLIER_BOOT_S };
    system.log_kept_s.map_or(oldest, |kept| oldest.max(-kept))
}

pub(in crate::render) fn dmesg(call: &Call, args: &[&str]) -> Answer {
    if !args.is_empty() {
        return Answer::failure(1, "dmesg: the lab simulates no options");
    }
    if !call.root {
        return Answer::failure(1, "dmesg: read kernel buffer failed: Operation not permitted");
    }
    let boot = call.now - call.uptime_s();
    let of_this_boot = lines(call).into_iter().filter(|(at, _)| *at >= boot);
    Answer::lines(of_this_boot.map(|(at, text)| format!("[{:12.6}] {text}", at - boot)))
}

/// With `-q`, a login that may not read the system's journal is told nothing at all.
pub(in crate::render) fn journalctl(call: &Call, args: &[&str]) -> Answer {
    let unknown = || Answer::failure(1, "journalctl: the lab does not simulate these options");
    let Some(machine) = machine(call) else { return unknown() };
    let boot = call.now - call.uptime_s();
    let (from, since) = match args {
        _ if !call.root => return Answer::default(),
        ["--list-boots", "-q", "--no-pager", "--utc", "-o", "json"] => {
            return boots(call, machine.clock_s);
        }
        // -k implies -b.
        [
            which @ ("-k" | "_TRANSPORT=kernel"),
            "-q",
            "--no-pager",
            "-o",
            "short-unix",
            "--since",
            since,
        ] => (if *which == "-k" { boot } else { f64::MIN }, since),
        _ => return unknown(),
    };
    let hours = since.strip_suffix('h').and_then(|hours| hours.parse::<f64>().ok());
    let Some(since) = hours.map(|hours| from.max(call.now + hours * 3600.0)) else {
        return unknown();
    };
    let shown = lines(call).into_iter().filter(|(at, _)| *at >= since);
    let name = call.device.name();
    Answer::lines(
        shown.map(|(at, text)| format!("{:.6} {name} kernel: {text}", machine.clock_s + at)),
    )
}

fn boots(call: &Call, clock_s: f64) -> Answer {
    let (boot, kept) = (call.now - call.uptime_s(), kept_from(call));
    let spans = [(-1, kept, boot - DOWN_S), (0, kept.max(boot), call.now)];
    let listed =
        spans.into_iter().filter(|(_, first, last)| first <= last).map(|(index, first, last)| {
            let [first, last] = [first, last].map(|at| whole((clock_s + at) * 1e6));
            let id = format!("{:032x}", 0xb007 + index);
            json!({"index": index, "boot_id": id, "first_entry": first, "last_entry": last})
        });
    Answer::lines([listed.collect::<Value>().to_string()])
}
