//! The few statistics that keep a verdict honest.

use basics::{Delta, Seconds};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::statistics::{Data, OrderStatistics};

/// With fewer ports the spread of their BERs cannot be estimated.
pub(crate) const SMALLEST_GROUP: usize = 4;

const CONFIDENCE: f64 = 0.95;
/// Above this count the normal approximation is good to a few parts in a million.
const LARGE_COUNT: u64 = 2000;
const Z_95: f64 = 1.644_854;
/// Turns a median absolute deviation into a standard deviation.
const MAD_TO_SIGMA: f64 = 1.4826;
const OUTLIER_SIGMAS: f64 = 3.5;

/// One-sided 95% bounds on the true mean of a Poisson count.
pub(crate) fn poisson_bounds(count: Delta) -> (f64, f64) {
    let events = count.as_f64();
    if count.0 == 0 {
        return (0.0, -(1.0 - CONFIDENCE).ln());
    }
    if count.0 > LARGE_COUNT {
        return (events - Z_95 * events.sqrt(), events + Z_95 * events.sqrt() + 1.0);
    }
    let quantile =
        |freedom: f64, p| ChiSquared::new(freedom).map_or(0.0, |chi| chi.inverse_cdf(p) / 2.0);
    (quantile(2.0 * events, 1.0 - CONFIDENCE), quantile(2.0 * events + 2.0, CONFIDENCE))
}

/// How long a retest must stay clean to show, at 95%, that `events` in `window` have stopped.
pub(crate) fn clean_time_needed(events: f64, window: Seconds) -> Seconds {
    Seconds(window.0 * ((1.0 - CONFIDENCE).powf(-1.0 / events.max(1.0)) - 1.0))
}

pub(crate) fn median(values: Vec<f64>) -> f64 {
    Data::new(values).median()
}

/// The median, if there are any values.
pub(crate) fn middle(values: impl Iterator<Item = f64>) -> Option<f64> {
    Some(values.collect::<Vec<_>>()).filter(|values| !values.is_empty()).map(median)
}

/// The value above which a member of the group stands out. Mean and standard deviation cannot do
/// this: among 8 ports no z-score passes 2.5.
pub(crate) fn outlier_threshold(values: &[f64], least_spread: f64) -> f64 {
    let centre = median(values.to_vec());
    let spread = MAD_TO_SIGMA * median(values.iter().map(|value| (value - centre).abs()).collect());
    centre + OUTLIER_SIGMAS * spread.max(least_spread)
}

/// The value that more than half of the items have.
pub(crate) fn majority<T: PartialEq + Clone>(items: &[T]) -> Option<T> {
    let has_most = |item: &&T| items.iter().filter(|other| other == item).count() * 2 > items.len();
    items.iter().take(items.len().div_ceil(2)).find(has_most).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poisson_bounds_match_the_published_table() {
        for (count, lower, upper) in
            [(0, 0.0, 3.0), (1, 0.051, 4.74), (5, 1.97, 10.5), (100, 84.1, 118.1)]
        {
            let bounds = poisson_bounds(Delta(count));
            assert!(
                (bounds.0 - lower).abs() < 0.05 && (bounds.1 - upper).abs() < 0.05,
                "{count}: {bounds:?}"
            );
        }
        let (exact, approximate) =
            (poisson_bounds(Delta(LARGE_COUNT)), poisson_bounds(Delta(LARGE_COUNT + 1)));
        assert!((approximate.0 - exact.0).abs() < 2.0 && (approximate.1 - exact.1).abs() < 2.0);
    }

    #[test]
    fn a_rare_fault_needs_a_long_retest() {
        assert!((clean_time_needed(1.0, Seconds(60.0)).0 - 1140.0).abs() < 1e-6);
        assert!(clean_time_needed(4.0, Seconds(60.0)) > Seconds(60.0));
        assert!(clean_time_needed(5.0, Seconds(60.0)) < Seconds(60.0));
    }
}
