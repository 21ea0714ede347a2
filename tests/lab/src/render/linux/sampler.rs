//! The one `bash` script that a host is sent: it samples byte counters 20 times a second.

use std::fmt::Write as _;
use std::time::Duration;

use super::rdma_ports;
use crate::model::{End, Seed};
use crate::render::switch::EPOCH_S;
use crate::render::{Answer, Call, files};

const PAUSE_S: f64 = 0.05;
/// Each read of mlx5's counters is a firmware command. The figure is the lab's own.
const READ_S: f64 = 2e-4;

/// The script itself is not run here. A test of its own runs it in a real bash.
pub(super) fn bash(call: &Call, args: &[&str]) -> Answer {
    let ["--norc", "-c", _, samples, paths @ ..] = args else {
        return Answer::failure(2, "bash: the lab runs only the sampler");
    };
    let counters: Vec<_> = paths.iter().map(|path| counter(call, path)).collect();
    let samples: usize = samples.parse().unwrap_or_default();
    let (mut out, mut now) = (format!("time_s {}\n", paths.join(" ")), call.now);
    for sample in 0..samples {
        if now - call.now > samples as f64 * PAUSE_S {
            break;
        }
        let _ = write!(out, "{:.6}", EPOCH_S + now);
        for counter in &counters {
            let jitter = Seed(now.to_bits()).with(sample).spread();
            now += READ_S * (1.0 + 0.5 * jitter);
            let _ = match counter {
                Some(count) => write!(out, " {}", count(now)),
                None => write!(out, " -"),
            };
        }
        out.push('\n');
        now += PAUSE_S;
    }
    Answer { latency: Duration::from_secs_f64(now - call.now), ..Answer::success(out) }
}

/// What the file holds at a later time.
fn counter<'a>(call: &Call<'a>, path: &str) -> Option<impl Fn(f64) -> u64 + use<'a>> {
    let first: u64 = files::cat(call, &[path]).stdout.trim().parse().ok()?;
    let (_, port) = rdma_ports(call).find(|(name, _)| path.split('/').nth(4) == Some(name))?;
    let members = port.counted_link().map(|link| link.members()).unwrap_or_default();
    let receiver =
        if path.contains("xmit") || path.contains("/tx_") { End::Switch } else { End::Nic };
    let (unit, fabric) = (if path.ends_with("_data") { 4 } else { 1 }, call.fabric);
    let bytes =
        move |now| members.iter().map(|it| fabric.rdma_bytes(it.link, receiver, now)).sum::<u64>();
    let at_first = bytes(call.now);
    Some(move |now| first.wrapping_add(bytes(now).saturating_sub(at_first) / unit))
}
