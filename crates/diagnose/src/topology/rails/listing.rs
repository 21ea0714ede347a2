//! Whether a host's RDMA devices were all listed. Only then does a missing one mean anything.

use evidence::{CaptureId, Entry, Problem, Stage};
use fabric_doctor_parsers::Metric;

use crate::topology::Device;

const EVERY_DEVICE: &str = "/sys/class/infiniband/*";
const FORMATS: [&str; 5] = ["ibstat", "ibv-devinfo", "ibdev2netdev", "rdma-link", "mst-status"];
/// The words of a listing that narrow nothing, beside its flags.
const WORDS: [&str; 9] =
    ["sudo", "ibstat", "ibv_devinfo", "ibdev2netdev", "rdma", "link", "show", "mst", "status"];

pub(in crate::topology) struct Listing {
    pub capture: CaptureId,
    /// False for a paste that does not show its command, or that went through a filter.
    pub is_whole: bool,
}

impl Listing {
    pub fn of(device: &Device<'_>) -> Option<Self> {
        let listings = device.entries.iter().filter_map(|&entry| {
            let is_whole = if device.coverage.is_excerpt() {
                as_pasted(entry)?
            } else {
                as_collected(entry, device)?
            };
            Some(Self { capture: entry.capture.id, is_whole })
        });
        listings.max_by_key(|listing| listing.is_whole)
    }
}

/// With no RDMA device at all the listing is empty, and only the netdevs show that sysfs answers.
fn as_collected(entry: Entry<'_>, device: &Device<'_>) -> Option<bool> {
    let capture = entry.capture;
    let was_answered = entry.problem() != Some(&Problem::TimedOut) && !device.ports.is_empty();
    (capture.stage == Stage::Map && capture.command.contains(EVERY_DEVICE) && was_answered)
        .then_some(true)
}

fn as_pasted(entry: Entry<'_>) -> Option<bool> {
    let command = &entry.capture.command;
    let devices = entry.readings().iter().filter(|it| it.metric == Metric::PortRdmaDevice);
    let mut names = devices.map(|reading| &reading.port);
    let first = names.next()?;
    let has_several = names.any(|name| name != first);
    let is_a_listing = FORMATS.contains(&entry.format());
    let is_plain = |word: &str| word.starts_with('-') || WORDS.contains(&word);
    let is_whole = is_a_listing && !command.is_empty() && command.split_whitespace().all(is_plain);
    let may_be_whole = is_a_listing && !command.contains(|c: char| c.is_ascii_digit());
    (is_whole || has_several && (may_be_whole || command.contains(EVERY_DEVICE)))
        .then_some(is_whole)
}

/// None where nvidia-smi was not read.
pub fn gpu_count<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Option<usize> {
    let gpus = |entry: Entry<'_>| {
        entry.readings().iter().filter(|it| it.metric == Metric::GpuUtilizationPct).count()
    };
    entries.map(gpus).max().filter(|count| *count > 0)
}
