//! Two GPUs of a host cannot reach each other's memory.

use crate::rules::prelude::*;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let states = gpu.end.history(Metric::GpuP2pStatus);
    let mut codes = states.iter().filter_map(|seen| seen.reading.value.as_text());
    let refusal = codes.find(|code| *code != "OK");
    let measure = Measure::holds(Metric::GpuP2pStatus, refusal.is_none(), refusal.unwrap_or("OK"));
    let outcome = states.first().map(|_| Outcome::clear(measure))?;
    Some(if refusal.is_some() { outcome.doubt(Reason::Refused) } else { outcome })
}
