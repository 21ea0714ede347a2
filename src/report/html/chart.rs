//! Lays out one chart: a column for each lane, bin, priority or port, with before beside after.

use serde::Serialize;

/// The plot inside the 440 by 210 picture that `graphics.html` draws.
pub(super) const LEFT: f64 = 52.0;
pub(super) const RIGHT: f64 = 432.0;
pub(super) const TOP: f64 = 18.0;
pub(super) const BOTTOM: f64 = 184.0;
const MOST_TICKS: f64 = 5.0;
/// With more marks than this, their figures would overlap.
const MOST_LABELLED: usize = 10;

pub(super) struct Chart {
    pub title: String,
    pub caption: String,
    pub scale: Scale,
    /// Writes a value with its unit.
    pub show: fn(f64) -> String,
    pub columns: Vec<Column>,
    pub limits: Vec<(String, f64)>,
    /// The same figure on the other links.
    pub siblings: Vec<f64>,
}

pub(super) struct Column {
    pub label: String,
    pub before: Option<f64>,
    pub after: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    /// Bars from zero.
    Amount,
    /// Dots, for a quantity with no natural zero.
    Level,
    /// Dots, by powers of ten.
    Ratio,
    /// Bars, by powers of ten.
    Count,
}

#[derive(Serialize)]
pub(super) struct Picture {
    title: String,
    caption: String,
    bars: bool,
    ticks: Vec<ChartLine>,
    limits: Vec<ChartLine>,
    /// The top and the height of the siblings' band.
    band: Option<(f64, f64)>,
    labels: Vec<(f64, String)>,
    marks: Vec<Mark>,
    has_after: bool,
}

#[derive(Serialize)]
struct ChartLine {
    y: f64,
    text: String,
}

#[derive(Serialize)]
struct Mark {
    series: &'static str,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    text: String,
    labelled: bool,
}

/// The span of the plot, in the scale's own steps.
struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
    step: f64,
}

impl Chart {
    /// None when there is nothing but zeros to draw.
    pub fn picture(self) -> Option<Picture> {
        let values: Vec<f64> = self
            .columns
            .iter()
            .flat_map(|column| [column.before, column.after])
            .flatten()
            .collect();
        if values.iter().all(|value| *value == 0.0) {
            return None;
        }
        let limits = self.limits.iter().map(|(_, value)| value);
        let axis =
            Axis::spanning(self.scale, values.iter().chain(limits).chain(&self.siblings).copied())?;
        let has_after = self.columns.iter().any(|column| column.after.is_some());
        let pitch = (RIGHT - LEFT) / self.columns.len() as f64;
        let spacing = if has_after { (pitch * 0.44).min(44.0) } else { 0.0 };
        let width = if has_after { spacing * 0.9 } else { (pitch * 0.6).min(44.0) };
        let (mut labels, mut marks) = (Vec::new(), Vec::new());
        for (position, column) in self.columns.iter().enumerate() {
            let centre = LEFT + pitch * (position as f64 + 0.5);
            labels.push((rounded(centre), column.label.clone()));
            for (series, value, side) in
                [("before", column.before, -0.5), ("after", column.after, 0.5)]
            {
                marks.extend(value.map(|value| Mark {
                    series,
                    x: rounded(centre + side * spacing),
                    y: axis.y(value),
                    width: rounded(width),
                    height: rounded(BOTTOM - axis.y(value)),
                    text: (self.show)(value),
                    labelled: values.len() <= MOST_LABELLED,
                }));
            }
        }
        let siblings = || self.siblings.iter().map(|value| axis.y(*value));
        let band = siblings().reduce(f64::min).zip(siblings().reduce(f64::max));
        Some(Picture {
            bars: matches!(self.scale, Scale::Amount | Scale::Count),
            ticks: axis.ticks(self.show),
            limits: self
                .limits
                .iter()
                .map(|(name, value)| ChartLine {
                    y: axis.y(*value),
                    text: format!("{name} {}", (self.show)(*value)),
                })
                .collect(),
            band: band.map(|(top, bottom)| (top - 2.0, rounded(bottom - top + 4.0))),
            title: self.title,
            caption: self.caption,
            labels,
            marks,
            has_after,
        })
    }
}

impl Scale {
    fn is_logarithmic(self) -> bool {
        matches!(self, Self::Ratio | Self::Count)
    }

    fn position(self, value: f64) -> f64 {
        if self.is_logarithmic() { value.log10() } else { value }
    }
}

impl Axis {
    fn spanning(scale: Scale, values: impl Iterator<Item = f64>) -> Option<Self> {
        let positions: Vec<f64> = values
            .map(|value| scale.position(value))
            .filter(|position| position.is_finite())
            .collect();
        let (least, most) = (
            positions.iter().copied().reduce(f64::min)?,
            positions.iter().copied().reduce(f64::max)?,
        );
        let (least, most) = match scale {
            Scale::Amount => (0.0, most),
            Scale::Count => (least.min(0.0), most.max(1.0)),
            Scale::Level | Scale::Ratio => (least - 0.5, most + 0.5),
        };
        let rough = (most - least) / MOST_TICKS;
        let power = 10_f64.powf(rough.log10().floor());
        let round_step = [1.0, 2.0, 5.0, 10.0]
            .map(|multiple| multiple * power)
            .into_iter()
            .find(|step| *step >= rough)?;
        let step = if scale.is_logarithmic() { rough.ceil() } else { round_step };
        let (low, high) = ((least / step).floor() * step, (most / step).ceil() * step);
        (high > low && (high - low).is_finite()).then_some(Self { scale, low, high, step })
    }

    /// Zero has no logarithm, and lies on the floor.
    fn y(&self, value: f64) -> f64 {
        let share = (self.scale.position(value).max(self.low) - self.low) / (self.high - self.low);
        rounded(BOTTOM - share * (BOTTOM - TOP))
    }

    fn ticks(&self, show: fn(f64) -> String) -> Vec<ChartLine> {
        let positions = (0..10).map(|count| self.low + self.step * f64::from(count));
        let within = positions.filter(|position| *position < self.high + self.step / 2.0);
        let values =
            within.map(
                |position| {
                    if self.scale.is_logarithmic() { 10_f64.powf(position) } else { position }
                },
            );
        values.map(|value| ChartLine { y: self.y(value), text: show(value) }).collect()
    }
}

fn rounded(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn every_mark_lies_inside_the_plot(before: f64, after: f64, limit: f64) {
            for scale in [Scale::Amount, Scale::Level, Scale::Ratio, Scale::Count] {
                let chart = Chart {
                    title: String::new(),
                    caption: String::new(),
                    scale,
                    show: |_| String::new(),
                    columns: vec![Column { label: String::new(), before: Some(before), after: Some(after) }],
                    limits: vec![(String::new(), limit)],
                    siblings: Vec::new(),
                };
                for mark in chart.picture().map(|picture| picture.marks).unwrap_or_default() {
                    assert!((TOP..=BOTTOM).contains(&mark.y), "{}", mark.y);
                }
            }
        }
    }
}
