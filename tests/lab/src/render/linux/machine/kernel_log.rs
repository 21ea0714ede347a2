//! `dmesg` and `journalctl -k`: the drivers' lines at boot, link flaps and Xids.

use super::{gpus, machine};
use crate::render::{Answer, Call};

/// Each line so far, by the second of the scenario at which it was logged.
fn lines(call: &Call) -> Vec<(f64, String)> {
    let boot = call.now - call.uptime_s();
    let mut lines = vec![(boot, "Linux version 6.1.0".to_owned())];
    for port in call.ports().filter(|port| !port.is_virtual()) {
        let state = |at, state| {
            (at, format!("{} {} {}: Link {state}", port.driver(), port.link.pci, port.link.netdev))
        };
        lines.push(state(boot + 9.0, "down"));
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
    }
    lines.retain(|(at, _)| (boot..=call.now).contains(at));
    lines.sort_by(|a, b| a.0.total_cmp(&b.0));
    lines
}

pub(in crate::render) fn dmesg(call: &Call, args: &[&str]) -> Answer {
    if !args.is_empty() {
        return Answer::failure(1, "dmesg: the lab simulates no options");
    }
    if !call.root {
        return Answer::failure(1, "dmesg: read kernel buffer failed: Operation not permitted");
    }
    let boot = call.now - call.uptime_s();
    Answer::lines(lines(call).into_iter().map(|(at, text)| format!("[{:12.6}] {text}", at - boot)))
}

/// With `-q`, a login that may not read the system's journal is told nothing at all.
pub(in crate::render) fn journalctl(call: &Call, args: &[&str]) -> Answer {
    let since = match args {
        ["-k", "-q", "--no-pager", "-o", "short-unix", "--since", since] => {
            since.strip_prefix('@').and_then(|seconds| seconds.parse::<f64>().ok())
        }
        _ => None,
    };
    let Some((since, machine)) = since.zip(machine(call)) else {
        return Answer::failure(1, "journalctl: the lab does not simulate these options");
    };
    let dated = lines(call).into_iter().map(|(at, text)| (machine.clock_s + at, text));
    let shown = dated.filter(|(at, _)| call.root && *at >= since);
    Answer::lines(shown.map(|(at, text)| format!("{at:.6} {} kernel: {text}", call.device.name())))
}
