//! The counter scripts. Each prints the database's last poll, less this user's baseline.

use super::{Align, Named, cells, named, settings, table, usage};
use crate::model::{Count, Since, Totals};
use crate::render::switch::{clock, input_discards, input_errors, only};
use crate::render::{Answer, Call, Effect, PortView};

pub(super) const WATERMARK_POLL_S: f64 = 60.0;
const QUEUES: u8 = 8;

/// The cells of one port in a form of `portstat`.
type Cells = fn(&PortView, &Totals, View) -> Vec<String>;

/// How one run of a script treats the user's baseline.
#[derive(Clone, Copy)]
struct View {
    since: Since,
    /// The hardware restarted below the baseline, so every difference is clamped at 0.
    clamped: bool,
    saved_at_s: Option<f64>,
}

impl View {
    const RAW: Self = Self { since: Since::Boot, clamped: false, saved_at_s: None };

    fn of(call: &Call) -> Self {
        let clamped = settings(call).stale_baseline;
        let cleared = call.ports().find_map(|port| port.cleared_ago_s()).map(|ago| call.now - ago);
        Self { since: Since::Clear, clamped, saved_at_s: cleared.or(clamped.then_some(0.0)) }
    }

    fn notice(self, port: &str) -> String {
        let line = |at: f64| {
            let time = clock(9.0 * 3600.0 + at + 1e-3);
            format!("{port}Last cached time was 2026-03-03T{time}.000000\n")
        };
        self.saved_at_s.map(line).unwrap_or_default()
    }

    /// With thousands separators.
    fn count(self, count: u64) -> String {
        let digits = only(!self.clamped, count).to_string();
        let groups: Vec<_> =
            digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(",")
    }
}

fn header(first: &[&str], prefix: &str, count: u8) -> Vec<String> {
    let numbered = (0..count).map(|number| format!("{prefix}{number}"));
    first.iter().map(|&heading| heading.to_owned()).chain(numbered).collect()
}

fn row(name: &str, rest: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(name.to_owned()).chain(rest).collect()
}

fn change(call: &Call, script: &str, args: &[&str]) -> Answer {
    match args {
        ["-c" | "--clear", ..] => call.clear(&[]),
        ["-d" | "-D", ..] => Answer::default().with_effect(Effect::Setting),
        _ => usage(script, args),
    }
}

pub(super) fn portstat(call: &Call, args: &[&str]) -> Answer {
    let (view, flags) = match args {
        ["-r", flags @ ..] => (View::RAW, flags),
        flags => (View::of(call), flags),
    };
    let (header, cells): (_, Cells) = match flags {
        [] => {
            let names = "IFACE STATE RX_OK RX_BPS RX_UTIL RX_ERR RX_DRP RX_OVR \
                         TX_OK TX_BPS TX_UTIL TX_ERR TX_DRP TX_OVR";
            (names.split(' ').map(str::to_owned).collect(), traffic)
        }
        ["-f"] => {
            let names = "IFACE STATE FEC_CORR FEC_UNCORR FEC_SYMBOL_ERR FEC_PRE_BER FEC_POST_BER";
            (names.split(' ').map(str::to_owned).collect(), fec)
        }
        ["-fh"] => (header(&["IFACE"], "BIN", 16), |_, totals, view| {
            totals.rx.bins.map(|count| view.count(count)).into()
        }),
        _ => return change(call, "portstat", flags),
    };
    let rows = call.ports().map(|port| {
        let port = port.polled_every(settings(call).port_poll_s);
        row(port.name(), cells(&port, &port.totals(view.since), view))
    });
    Answer::success(view.notice("") + &table(Align::Right, header, rows))
}

fn state(port: &PortView) -> &'static str {
    if port.is_up() { "U" } else { "D" }
}

fn traffic(port: &PortView, Totals { rx, tx, .. }: &Totals, view: View) -> Vec<String> {
    let way = |receiver, packets, troubles: [u64; 3]| {
        let load = port.physics.towards(receiver).traffic.goodput;
        let rate = format!("{:.2} MB/s", load * f64::from(port.physics.speed_gbps) * 125.0);
        let first = [view.count(packets), rate, format!("{:.2}%", load * 100.0)];
        first.into_iter().chain(troubles.map(|count| view.count(count)))
    };
    let received = [input_errors(rx), input_discards(rx), rx[Count::Oversize]];
    let sent = way(port.end().far(), tx[Count::Packets], [0, tx[Count::QueueDrops], 0]);
    row(state(port), way(port.end(), rx[Count::Packets], received).chain(sent))
}

fn fec(port: &PortView, Totals { rx, .. }: &Totals, view: View) -> Vec<String> {
    let counts = [rx.corrected_codewords(), rx[Count::Uncorrectable], rx.corrected_bits()];
    let rates = [format!("{:.2e}", port.recent_ber()), "0.00e+00".to_owned()];
    row(state(port), counts.map(|count| view.count(count)).into_iter().chain(rates))
}

/// It names no port, and ignores baselines.
pub(super) fn histogram((_, port): &Named) -> String {
    let bins = port.polled_every(settings(&port.call).port_poll_s).totals(Since::Boot).rx.bins;
    let rows = bins.iter().enumerate().map(|(bin, count)| cells![format!("BIN{bin}"), count]);
    table(Align::Left, cells!["Symbol Errors Per Codeword", "Codewords"], rows)
}

pub(super) fn pfcstat(call: &Call, args: &[&str]) -> Answer {
    if !args.is_empty() {
        return change(call, "pfcstat", args);
    }
    let view = View::of(call);
    let way = |heading, pick: fn((u64, u64)) -> u64| {
        let rows = call.ports().map(|port| {
            let port = port.polled_every(settings(call).port_poll_s);
            row(port.name(), (0..8).map(|n| view.count(pick(port.pfc_frames(view.since, n)))))
        });
        view.notice("") + &table(Align::Right, header(&[heading], "PFC", 8), rows)
    };
    Answer::success(way("Port Rx", |frames| frames.0) + "\n" + &way("Port Tx", |frames| frames.1))
}

/// A queue that never had a storm is left out.
pub(super) fn watchdog(ports: &[Named]) -> String {
    let row = |(name, port): &Named| {
        let (begun, over) = port.storms(Since::Boot);
        let status = if begun > over { "stormed" } else { "operational" };
        let queue = format!("{name}:{}", port.roce_priority());
        let storms = format!("{begun}/{over}");
        (begun > 0).then(|| cells![queue, status, storms, "0/0", "0/0", "0/0", "0/0"])
    };
    let header = "QUEUE,STATUS,STORM DETECTED/RESTORED,TX OK/DROP,RX OK/DROP,TX LAST OK/DROP,\
                  RX LAST OK/DROP";
    table(
        Align::Right,
        header.split(',').map(str::to_owned).collect(),
        ports.iter().filter_map(row),
    )
}

pub(super) fn queuestat(call: &Call, args: &[&str]) -> Answer {
    let columns = ["Counter/pkts", "Counter/bytes", "Drop/pkts", "Drop/bytes"];
    by_queue(call, ("queuestat", args), columns, |port| {
        // With polling off, the database keeps what it last held.
        let period_s =
            if settings(call).queue_poll { settings(call).queue_poll_s } else { f64::MAX };
        let tx = port.polled_every(period_s).totals(Since::Clear).tx;
        let drops = tx[Count::QueueDrops];
        Some([tx[Count::Packets], tx[Count::Bytes], drops, bytes_of(port, drops)])
    })
}

pub(super) fn wredstat(call: &Call, args: &[&str]) -> Answer {
    let columns = ["WredDrp/pkts", "WredDrp/bytes", "EcnMarked/pkts", "EcnMarked/bytes"];
    by_queue(call, ("wredstat", args), columns, |port| {
        let tx = port.polled_every(settings(call).queue_poll_s).totals(Since::Clear).tx;
        let marks = tx[Count::EcnMarks];
        settings(call).ecn_poll.then_some([0, 0, marks, bytes_of(port, marks)])
    })
}

fn bytes_of(port: &PortView, packets: u64) -> u64 {
    packets.wrapping_mul(port.physics.rdma_mtu.into())
}

fn by_queue(
    call: &Call,
    (script, args): (&str, &[&str]),
    columns: [&str; 4],
    of_roce_queue: impl Fn(&PortView) -> Option<[u64; 4]>,
) -> Answer {
    let ["-p", name] = args else { return change(call, script, args) };
    let Some(port) = call.port(name) else {
        return Answer { status: 1, ..Answer::lines([format!("Port doesn't exist! {name}")]) };
    };
    let (view, counts) = (View::of(call), of_roce_queue(&port));
    let rows = (0..2 * QUEUES).map(|queue| {
        let figure = |column: usize| {
            let count = counts.map(|counts| only(queue == port.roce_priority(), counts[column]));
            count.map_or("N/A".to_owned(), |count| view.count(count))
        };
        let kind = if queue < QUEUES { "UC" } else { "MC" };
        row(name, row(&format!("{kind}{queue}"), (0..columns.len()).map(figure)))
    });
    let header = header(&[&["Port", "TxQ"], &columns[..]].concat(), "", 0);
    let notice = view.notice(&format!("{name} "));
    Answer::success(format!("For namespace :\n{notice}{}\n", table(Align::Right, header, rows)))
}

/// It subtracts its baseline without a word.
pub(super) fn pg_drop(call: &Call, args: &[&str]) -> Answer {
    match args {
        ["-c", "show"] => by_number(call, "Ingress PG dropped packets:", "PG", |port| {
            port.polled_every(settings(call).queue_poll_s).totals(Since::Clear).rx
                [Count::BufferDrops]
        }),
        ["-c", "clear"] => call.clear(&[]),
        _ => usage("pg-drop", args),
    }
}

pub(super) fn watermarkstat(call: &Call, args: &[&str]) -> Answer {
    let title = "Egress shared pool occupancy per unicast queue:";
    match args {
        ["-t", "q_shared_uni"] => {
            by_number(call, title, "UC", |port| port.polled_every(WATERMARK_POLL_S).queued_bytes())
        }
        _ if args.contains(&"-c") => Answer::default().with_effect(Effect::Setting),
        _ => usage("watermarkstat", args),
    }
}

fn by_number(call: &Call, title: &str, prefix: &str, of_roce: impl Fn(&PortView) -> u64) -> Answer {
    let rows = named(call, false).into_iter().map(|(name, port)| {
        let count = of_roce(&port);
        row(&name, (0..QUEUES).map(|n| only(n == port.roce_priority(), count).to_string()))
    });
    Answer::success(format!(
        "{title}\n{}",
        table(Align::Right, header(&["Port"], prefix, QUEUES), rows)
    ))
}
