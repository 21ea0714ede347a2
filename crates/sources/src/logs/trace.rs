//! Streams one rank's profiler trace into what each step spent its time on.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

/// Of loaders, kernels and collectives. Later ones are left out.
const MOST_SPANS: usize = 3_000_000;
const MOST_GROUPS: usize = 64;
const MOST_STEPS: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    distributed_info: Option<Distributed>,
    #[serde(rename = "host_name")]
    host_name: Option<String>,
    trace_events: Spans,
}

#[derive(Deserialize)]
struct Distributed {
    rank: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    cat: String,
    name: String,
    ts: Option<f64>,
    dur: Option<f64>,
    args: Option<Arguments>,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(rename = "Process Group Name")]
    group: Option<String>,
    #[serde(rename = "Collective name")]
    collective: Option<String>,
}

#[derive(Clone, Copy)]
enum Work {
    Loader,
    Compute,
    /// By the position of its group's name.
    Collective(usize),
}

#[derive(Default)]
struct Spans {
    /// Each step's number and length, by its start. Times are in microseconds.
    steps: Vec<(f64, u64, f64)>,
    work: Vec<(f64, f64, Work)>,
    groups: Vec<String>,
    is_a_pipeline: bool,
}

#[derive(Default)]
pub(super) struct Step {
    pub length_us: f64,
    pub loader_us: f64,
    pub compute_us: f64,
    pub kernels: usize,
    /// By process group.
    pub collectives_us: BTreeMap<String, f64>,
}

pub(super) struct Trace {
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub steps: BTreeMap<u64, Step>,
    pub is_a_pipeline: bool,
}

impl Spans {
    fn add(&mut self, event: Event) -> Option<()> {
        let (start, length, name) = (event.ts?, event.dur?, &event.name);
        let is_a_kernel = event.cat.eq_ignore_ascii_case("kernel");
        // The GPU's row repeats each annotation of the CPU's.
        if event.cat == "gpu_user_annotation" {
            return None;
        } else if let Some(number) = name.strip_prefix("ProfilerStep#") {
            self.steps.extend((self.steps.len() < MOST_STEPS).then_some((
                start,
                number.parse().ok()?,
                length,
            )));
            return None;
        }
        let work = if name.starts_with("gloo:") || (is_a_kernel && name.starts_with("nccl")) {
            let (group, collective) =
                event.args.map(|it| (it.group, it.collective)).unwrap_or_default();
            let kind = collective.as_deref().unwrap_or(name).trim_start_matches("gloo:");
            self.is_a_pipeline |= ["send", "recv"].contains(&kind) || kind.contains("SendRecv");
            let group = group.unwrap_or_default();
            if !self.groups.contains(&group) && self.groups.len() < MOST_GROUPS {
                self.groups.push(group.clone());
            }
            Work::Collective(self.groups.iter().position(|known| *known == group)?)
        } else if is_a_kernel {
            Work::Compute
        } else {
            name.starts_with("enumerate(DataLoader)").then_some(Work::Loader)?
        };
        (self.work.len() < MOST_SPANS).then(|| self.work.push((start, length, work)))
    }
}

impl<'de> Deserialize<'de> for Spans {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Spans {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of trace events")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut events: A) -> Result<Self, A::Error> {
        while let Some(event) = events.next_element()? {
            self.add(event);
        }
        Ok(self)
    }
}

impl Trace {
    pub fn read(text: impl Read) -> serde_json::Result<Self> {
        let file: File = serde_json::from_reader(std::io::BufReader::new(text))?;
        let Spans { steps: mut starts, work, groups, is_a_pipeline } = file.trace_events;
        starts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let blank = |&(_, number, length_us): &(f64, u64, f64)| {
            (number, Step { length_us, ..Step::default() })
        };
        let mut steps: BTreeMap<u64, Step> = starts.iter().map(blank).collect();
        for (start, length, work) in work {
            let within = starts.partition_point(|step| step.0 <= start).checked_sub(1);
            let Some(step) = within.and_then(|at| steps.get_mut(&starts[at].1)) else { continue };
            match work {
                Work::Loader => step.loader_us += length,
                Work::Compute => {
                    (step.compute_us, step.kernels) = (step.compute_us + length, step.kernels + 1)
                }
                Work::Collective(at) => {
                    *step.collectives_us.entry(groups[at].clone()).or_default() += length
                }
            }
        }
        Ok(Self {
            rank: file.distributed_info.map(|it| it.rank),
            host: file.host_name,
            steps,
            is_a_pipeline,
        })
    }
}
