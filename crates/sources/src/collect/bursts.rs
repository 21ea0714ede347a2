//! The one read that samples a host's byte counters inside the window.

use std::time::Duration;

use diagnose::rdma_folder;
use diagnose::topology::Device;
use evidence::{Place, Question, SafeName, Stage};
use fabric_doctor_parsers::TRAFFIC_FILES;
use runbooks::{Platform, Topic};

use super::need::{Need, ReadAddress};
use super::targets::{Depth, Target, WantedPort};

/// Long enough to hold a burst of a job whose steps take 10 s.
const LONGEST: Duration = Duration::from_secs(12);
const SHORTEST: Duration = Duration::from_secs(1);
/// The script sleeps this long after each pass.
const PAUSE: Duration = Duration::from_millis(50);

/// None where the operator turned it off, or the window leaves no time for it.
pub fn sampling_time(question: &Question) -> Option<Duration> {
    let time = question.window?.duration().mul_f64(0.75).min(LONGEST);
    (time >= SHORTEST && !question.no_bursts).then_some(time)
}

pub(super) fn for_each_read(
    stage: Stage,
    (target, device): (&Target<'_>, &Device<'_>),
    platform: &Platform,
    question: &Question,
    mut visit: impl FnMut(&Need<'_>),
) {
    let Some(time) = sampling_time(question).filter(|_| stage == Stage::During) else { return };
    // Only files that the first reading gave: reading a restricted function's floods the kernel log.
    let first = || device.entries.iter().filter(|entry| entry.capture.stage == Stage::Before);
    let was_read =
        |path: &String| first().any(|it| it.capture.stdout.contains(&format!("{path}:")));
    let of_port = |wanted: &WantedPort<'_>| {
        let name = wanted.port.filter(|_| wanted.link.is_some())?.rdma.as_deref()?;
        let folder = rdma_folder(SafeName::new(name).ok()?.as_str());
        let pairs = TRAFFIC_FILES.iter().map(|pair| pair.map(|file| format!("{folder}/{file}")));
        pairs.into_iter().find(|pair| pair.iter().all(was_read))
    };
    let files = basics::distinct(target.ports.iter().filter_map(of_port).flatten());
    let samples = time.as_millis() / PAUSE.as_millis();
    let aim = ReadAddress {
        about: Place { device: device.name.clone(), port: String::new() },
        numbers: vec![("samples", samples.to_string()), ("files", files.join(" "))],
    };
    let port = &WantedPort::whole_device(Depth::Full);
    for read in platform.read.iter().filter(|it| it.about == Topic::Traffic && !files.is_empty()) {
        visit(&Need { read, device, platform, port, aim: Some(&aim) });
    }
}
