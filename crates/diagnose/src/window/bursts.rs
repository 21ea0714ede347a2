//! From samples of a byte counter to the rate inside the bursts.

use basics::{Gbps, Seconds, Share};
use evidence::BurstRate;
use fabric_doctor_parsers::TrafficSample;
use statrs::statistics::{Data, OrderStatistics};

/// A burst's first and last steps are partly idle, so it needs this many to have an inside.
const FEWEST_STEPS: usize = 4;
/// Under this share of the usual rate, a step holds only acknowledgements and control traffic.
const IDLE: f64 = 0.1;
/// No link carries more than its speed. The rest is room for the clock.
const IMPOSSIBLE: Share = Share(1.15);
/// A counter that stands still between changes this close is being refreshed: no job steps so fast.
const SHORTEST_PERIOD: Seconds = Seconds(0.3);
/// Steps this short show every pause of a job whose own take half a second.
const FINE_STEP: Seconds = Seconds(0.125);
/// The rates of a step in which the link never rested.
const FULL: std::ops::RangeInclusive<f64> = 0.9..=1.03;
/// Fewer bytes than the line carries in this time are no job's.
const LEAST_TRAFFIC: Seconds = Seconds(0.005);

/// The time from one sample to the next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// Since the first sample.
    pub start: Seconds,
    pub length: Seconds,
    /// Of the link's speed.
    pub rate: Share,
}

impl Step {
    /// What it carried, as the time that takes at the link's speed.
    fn carried(&self) -> f64 {
        self.rate.0 * self.length.0
    }

    fn end(&self) -> f64 {
        self.start.0 + self.length.0
    }
}

/// The steps between samples, or between a slower counter's updates. A clear leaves a hole.
pub fn steps(samples: &[TrafficSample], speed: Gbps) -> Vec<Step> {
    let step = |pair: &[TrafficSample]| {
        let length = Some(Seconds(pair[1].time_s - pair[0].time_s)).filter(|it| it.0 > 0.0)?;
        let bits = pair[1].bytes.checked_sub(pair[0].bytes)? as f64 * 8.0;
        let start = Seconds(pair[0].time_s - samples[0].time_s);
        Some(Step { start, length, rate: Share(bits / speed.bits_in(length)) })
    };
    let steps: Vec<Step> = samples.windows(2).filter_map(step).collect();
    refresh_period(&steps).map_or_else(|| steps.clone(), |period| between_updates(&steps, period))
}

/// A counter that is refreshed now and then gives a whole period's bytes in one step.
fn refresh_period(steps: &[Step]) -> Option<Seconds> {
    let changes: Vec<&Step> = steps.iter().filter(|step| step.rate.0 > 0.0).collect();
    let gaps: Vec<f64> = changes.windows(2).map(|pair| pair[1].end() - pair[0].end()).collect();
    let usual = median(gaps.iter().copied())?;
    let too_fast = carried(steps.iter().filter(|step| step.rate > IMPOSSIBLE));
    let halts = changes.windows(2).filter(|pair| {
        let stood_still = pair[1].start.0 - pair[0].end() > pair[1].length.0 / 2.0;
        stood_still && pair[1].end() - pair[0].end() < SHORTEST_PERIOD.0
    });
    // Short bursts halt too, and then rest for far longer than they last.
    let flickers = halts.count() * 5 > changes.len().max(10);
    (flickers || too_fast > carried(steps) / 4.0).then(|| {
        // A gap is a whole number of samples, so the period is the mean of the usual ones.
        let usual: Vec<f64> = gaps.into_iter().filter(|gap| *gap < usual * 2.5).collect();
        Seconds(usual.iter().sum::<f64>() / usual.len() as f64)
    })
}

/// Each change covers the time since the last, or one period after an idle stretch. The first has
/// no known start.
fn between_updates(steps: &[Step], period: Seconds) -> Vec<Step> {
    let changes: Vec<&Step> = steps.iter().filter(|step| step.rate.0 > 0.0).collect();
    let idle = |from: f64, to: f64| Step {
        start: Seconds(from),
        length: Seconds(to - from),
        rate: Share(0.0),
    };
    let mut merged = Vec::new();
    for pair in changes.windows(2) {
        let (last, end) = (pair[0].end(), pair[1].end());
        let start =
            if end - last > period.0 * 1.5 + pair[1].length.0 { end - period.0 } else { last };
        merged.extend((start > last).then(|| idle(last, start)));
        let (length, rate) = (Seconds(end - start), Share(pair[1].carried() / (end - start)));
        merged.push(Step { start: Seconds(start), length, rate });
    }
    let rest = changes.last().zip(steps.last()).map(|(last, end)| idle(last.end(), end.end()));
    merged.extend(rest.filter(|rest| rest.length.0 > period.0 * 2.0));
    merged
}

/// None where next to nothing was carried.
pub(crate) fn burst_rate(steps: &[Step]) -> Option<BurstRate> {
    let all = Some(carried(steps)).filter(|all| *all >= LEAST_TRAFFIC.0)?;
    let floor = usual_rate(steps, all)? * IDLE;
    let runs = steps.chunk_by(|a, b| (a.rate.0 >= floor) == (b.rate.0 >= floor));
    let bursts: Vec<&[Step]> = runs.filter(|run| run[0].rate.0 >= floor).collect();
    let long = || bursts.iter().filter(|burst| burst.len() >= FEWEST_STEPS);
    let step = Seconds(median(bursts.iter().copied().flatten().map(|step| step.length.0))?);
    // A slow counter can span a whole step of the job, and then the bursts look like a steady rate.
    let rests = steps.iter().zip(&steps[1..]).any(|(one, next)| {
        one.rate.0 < floor && (next.rate.0 < floor || one.length.0 > step.0 * 1.5)
    });
    let are_long = carried(long().copied().flatten()) >= all / 2.0;
    let resolved = are_long && (rests || step <= FINE_STEP);
    let mean = mean_rate(steps);
    let rate = if are_long {
        mean_rate(long().flat_map(|burst| &burst[1..burst.len() - 1]))
    } else {
        // One step alone may be a slow counter's jump, and so bounds nothing.
        let best_pairs = bursts.iter().map(|it| it.windows(2).map(mean_rate).reduce(f64::max));
        let in_pairs = median(best_pairs.flatten()).unwrap_or(0.0);
        full_step(&bursts).unwrap_or(0.0).max(in_pairs)
    };
    let rate = rate.max(mean).min(1.0);
    // A burst that was under way at the first sample has no known start.
    let starts: Vec<f64> =
        bursts.iter().map(|it| it[0].start.0).filter(|start| *start > steps[0].start.0).collect();
    Some(BurstRate {
        rate: Share(rate),
        resolved,
        duty: Share((mean / rate).min(1.0)),
        period: median(starts.windows(2).map(|pair| pair[1] - pair[0])).map(Seconds),
        step,
    })
}

/// Short bursts that fill a step now and then. Most must span two, which a slow counter's jumps do not.
fn full_step(bursts: &[&[Step]]) -> Option<f64> {
    let mut rates: Vec<f64> = bursts.iter().copied().flatten().map(|step| step.rate.0).collect();
    rates.sort_by(|a, b| b.total_cmp(a));
    let is_fast = bursts.iter().filter(|burst| burst.len() > 1).count() * 3 >= bursts.len() * 2;
    rates
        .get(1)
        .copied()
        .filter(|second| is_fast && FULL.contains(second) && FULL.contains(&rates[0]))
}

/// The rate at or under which half of the bytes went.
fn usual_rate(steps: &[Step], all: f64) -> Option<f64> {
    let (mut sorted, mut so_far) = (steps.to_vec(), 0.0);
    sorted.sort_by(|a, b| a.rate.0.total_cmp(&b.rate.0));
    let middle = sorted.iter().find(|step| {
        so_far += step.carried();
        so_far >= all / 2.0
    });
    middle.map(|step| step.rate.0)
}

fn carried<'s>(steps: impl IntoIterator<Item = &'s Step>) -> f64 {
    steps.into_iter().map(Step::carried).sum()
}

fn mean_rate<'s>(steps: impl IntoIterator<Item = &'s Step> + Clone) -> f64 {
    carried(steps.clone()) / steps.into_iter().map(|step| step.length.0).sum::<f64>()
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    Some(Data::new(values.collect::<Vec<_>>()).median()).filter(|median| median.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 12 s of a 400G link that sends at `rate` for `burst` of every `period` seconds.
    fn measured(rate: f64, (burst, period): (f64, f64), refresh: f64) -> BurstRate {
        let sample = |pass: u32| {
            let time_s = 0.3 + f64::from(pass) * 0.0513 + f64::from(pass * 7 % 5) * 2e-4;
            let seen = time_s - time_s % refresh;
            let busy = (seen / period).floor() * burst + (seen % period).min(burst);
            TrafficSample { time_s, bytes: format!("{:.0}", busy * rate * 5e10).parse().unwrap() }
        };
        burst_rate(&steps(&(0..240).map(sample).collect::<Vec<_>>(), Gbps(400.0))).unwrap()
    }

    #[test]
    fn the_same_mean_load_gives_two_rates() {
        let (bursting, held) = (measured(1.0, (0.8, 2.0), 1e-6), measured(0.4, (1.0, 1.0), 1e-6));
        assert!(bursting.resolved && bursting.rate.0 > 0.99, "{bursting:?}");
        assert!((bursting.duty.0 - 0.4).abs() < 0.04, "{bursting:?}");
        assert!((bursting.period.unwrap().0 - 2.0).abs() < 0.06, "{bursting:?}");
        assert!(held.resolved && (held.rate.0 - 0.4).abs() < 0.01, "{held:?}");
        assert_eq!((held.period, held.duty.0 > 0.99), (None, true));
    }

    #[test]
    fn short_bursts_give_only_a_lower_bound() {
        for (rate, burst) in [(1.0, 0.02), (1.0, 0.06), (0.4, 0.02), (0.4, 0.1)] {
            let seen = measured(rate, (burst, 0.5), 1e-6);
            assert!(!seen.resolved && seen.rate.0 <= rate * 1.01, "{rate} for {burst}: {seen:?}");
        }
    }

    #[test]
    fn bursts_that_a_slow_counter_blurs_are_no_steady_low_rate() {
        for rhythm in [(0.29, 1.26), (0.24, 2.5), (0.2, 0.5)] {
            assert!(!measured(0.98, rhythm, 1.0).resolved, "{rhythm:?}");
        }
    }

    #[test]
    fn a_slow_counter_gets_a_longer_step_and_the_same_rate() {
        for refresh in [0.01, 0.02, 0.07, 0.1, 0.125, 0.2, 0.25, 0.5, 1.0] {
            for (rate, rhythm) in [(0.4, (1.0, 1.0)), (0.98, (1.0, 1.0)), (0.98, (6.0, 9.0))] {
                let seen = measured(rate, rhythm, refresh);
                let context = format!("{rate} {rhythm:?} every {refresh}: {seen:?}");
                assert!((seen.rate.0 - rate).abs() < 0.03, "{context}");
                assert!(seen.resolved || (refresh > 0.1 && rhythm.0 < 2.0), "{context}");
                assert!(refresh < 0.1 || seen.step.0 > refresh * 0.7, "{context}");
            }
        }
    }

    #[test]
    fn a_slow_counter_at_a_low_load_is_not_taken_for_the_line_rate() {
        let seen = measured(0.05, (1.0, 1.0), 1.0);
        assert!(seen.rate.0 < 0.06, "{seen:?}");
    }
}
