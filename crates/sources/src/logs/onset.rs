//! When collectives became slower, from Inspector's records.

use std::collections::BTreeMap;

use evidence::job::{Moment, Onset};

use super::bounded::Bounded;
use super::inspector::{Collective, Header};
use super::timing::nth_smallest;

const MOST_SLOTS: usize = 512;
/// This tool's own limit on a step up in time.
const SLOWDOWN: f64 = 1.3;
const FEWEST_SLOTS_EACH_SIDE: usize = 2;

/// One kind of collective over time. Slots double in length as the log goes on.
#[derive(Default)]
struct CollectiveSeries {
    slot_log2_s: u32,
    /// How many collectives, and their total time.
    slots: BTreeMap<i64, (f64, f64)>,
}

pub(super) struct Slowdown {
    pub onset: Onset,
    pub factor: f64,
}

/// By collective, message size and the communicator's size.
#[derive(Default)]
pub(super) struct Timeline(Bounded<(String, u32, u32), CollectiveSeries, 256>);

impl Timeline {
    pub fn add(&mut self, unix_s: i64, header: &Header, collective: &Collective) -> Option<()> {
        let kind = collective.kind.get(..collective.kind.len().min(32))?.to_owned();
        let series =
            self.0.entry((kind, collective.size_bytes.checked_ilog2()?, header.n_ranks))?;
        series.put(unix_s >> series.slot_log2_s, (1.0, collective.time_us));
        while series.slots.len() > MOST_SLOTS {
            series.slot_log2_s += 1;
            for (slot, figures) in std::mem::take(&mut series.slots) {
                series.put(slot >> 1, figures);
            }
        }
        Some(())
    }

    /// The step that best divides the kind of collective in which the job spends most time.
    pub fn slowdown(&self) -> Option<Slowdown> {
        let total =
            |series: &CollectiveSeries| series.slots.values().map(|(_, total)| total).sum::<f64>();
        let series = self.0.values().max_by(|a, b| total(a).total_cmp(&total(b)))?;
        let levels: Vec<f64> =
            series.slots.values().map(|(count, total)| (total / count).ln()).collect();
        let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
        let strength = |at: usize| {
            let (before, after) = levels.split_at(at);
            (mean(after) - mean(before)) * ((before.len() * after.len()) as f64).sqrt()
        };
        let last = levels.len().checked_sub(FEWEST_SLOTS_EACH_SIDE)?;
        let step =
            (FEWEST_SLOTS_EACH_SIDE..=last).max_by(|a, b| strength(*a).total_cmp(&strength(*b)))?;
        let (before, after) = levels.split_at(step);
        // Quartiles, so that neither one spike nor scatter passes for a step.
        let quartile = |part: &[f64], nth: usize| {
            nth_smallest(part.iter().copied(), (part.len() - 1) * nth / 4)
        };
        let factor = (quartile(after, 2) - quartile(before, 2)).exp();
        if factor < SLOWDOWN || quartile(after, 1) <= quartile(before, 3) {
            return None;
        }
        let at = Moment::unix(series.slots.keys().nth(step)? << series.slot_log2_s)?;
        let basis = format!("collectives have taken {factor:.1} times as long since then");
        Some(Slowdown { onset: Onset { at, basis }, factor })
    }
}

impl CollectiveSeries {
    fn put(&mut self, slot: i64, (count, total_us): (f64, f64)) {
        let figures = self.slots.entry(slot).or_default();
        *figures = (figures.0 + count, figures.1 + total_us);
    }
}
