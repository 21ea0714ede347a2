//! Links and optics whose readings are getting worse. It says how sure that is, and predicts nothing.

use std::collections::BTreeMap;

use basics::Seconds;
use chrono::{DateTime, Utc};
use evidence::device_key;
use serde::Serialize;

use crate::PortReading;

/// More readings are merged into this many, by their medians.
const MOST_POINTS: usize = 24;
/// Below it, a raw BER is a handful of errors.
const LEAST_BER: f64 = 1e-12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Quantity {
    RawBer,
    LightDbm,
    TemperatureC,
    FlapsADay,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sureness {
    Possible,
    Likely,
    Sure,
}

#[derive(Debug, Clone, Serialize)]
pub struct Trend {
    /// Where it was last read.
    pub device: String,
    pub port: String,
    pub serial: Option<String>,
    pub part_number: Option<String>,
    /// The ports that the module sat in before.
    pub earlier_places: Vec<String>,
    pub quantity: Quantity,
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    pub readings: usize,
    pub values: Vec<f64>,
    /// In steps of the least change that counts.
    pub change: f64,
    /// That readings in a random order would worsen as steadily.
    pub chance: f64,
    pub sureness: Sureness,
}

impl Quantity {
    /// On a scale that rises as it worsens, by 1 for the least change that counts: ten times the
    /// BER, 1 dB, 10 C, or twice the flaps and one a day. These are this tool's own figures.
    pub fn badness(self, value: f64) -> f64 {
        match self {
            Self::RawBer => value.max(LEAST_BER).log10(),
            Self::LightDbm => -value,
            Self::TemperatureC => value / 10.0,
            Self::FlapsADay => (1.0 + value).log2(),
        }
    }

    fn series(self, readings: &[&PortReading]) -> Vec<f64> {
        let each = |value: fn(&PortReading) -> Option<f64>| {
            readings.iter().filter_map(|it| value(it)).collect()
        };
        let speed = readings.iter().rev().find_map(|it| it.speed_gbps);
        match self {
            Self::RawBer => readings
                .iter()
                .filter(|it| it.speed_gbps == speed)
                .filter_map(|it| it.raw_ber)
                .collect(),
            // No light at all is a cable that was out.
            Self::LightDbm => each(|it| it.least_light_dbm.filter(|level| *level > -30.0)),
            Self::TemperatureC => each(|it| it.temperature_c),
            Self::FlapsADay => {
                readings.windows(2).filter_map(|pair| flap_rate(pair[0], pair[1])).collect()
            }
        }
    }
}

/// Over a day at least, so that one flap between two close readings is no high rate.
fn flap_rate(earlier: &PortReading, later: &PortReading) -> Option<f64> {
    let (first, last) = earlier.flaps.as_ref().zip(later.flaps.as_ref())?;
    let apart = (later.at - earlier.at).as_seconds_f64();
    let is_one_count = earlier.place() == later.place()
        && first.source == last.source
        && last.age.is_none_or(|age| age >= apart);
    let flaps = last.total.checked_sub(first.total).filter(|_| is_one_count)?;
    Some(flaps as f64 / (apart / Seconds::DAY.0).max(1.0))
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

/// Kendall's test, exactly: the share of all orders with as few pairs that improve. A tie counts as half.
fn chance_of_the_order(values: &[f64]) -> f64 {
    let pairs = values.iter().enumerate().flat_map(|(at, earlier)| {
        values[at + 1..].iter().map(move |later| later.total_cmp(earlier))
    });
    let halves: usize =
        pairs.map(|order| 2 * usize::from(order.is_lt()) + usize::from(order.is_eq())).sum();
    let mut shares = vec![1.0];
    for count in 1..=values.len() {
        let share_of = |total: usize| {
            shares.iter().take(total + 1).skip((total + 1).saturating_sub(count)).sum::<f64>()
                / count as f64
        };
        shares = (0..shares.len() + count - 1).map(share_of).collect();
    }
    shares.iter().take(halves.div_ceil(2) + 1).sum()
}

fn trend(quantity: Quantity, readings: &[&PortReading]) -> Option<Trend> {
    let (all, first, last) = (quantity.series(readings), readings.first()?, readings.last()?);
    let values: Vec<f64> = all.chunks(all.len().div_ceil(MOST_POINTS).max(1)).map(median).collect();
    let badness: Vec<f64> = values.iter().map(|value| quantity.badness(*value)).collect();
    // Three readings at either end, where there are enough, so that no one reading makes a trend.
    let ends = if badness.len() < 6 { 1 } else { 3 };
    let change = median(badness.rchunks(ends).next()?) - median(badness.chunks(ends).next()?);
    let chance = chance_of_the_order(&badness);
    let sureness = match chance {
        ..=0.01 => Sureness::Sure,
        ..=0.05 => Sureness::Likely,
        _ => Sureness::Possible,
    };
    let mut earlier_places = basics::distinct(readings.iter().map(|it| it.place().to_string()));
    earlier_places.retain(|place| *place != last.place().to_string());
    (change >= 1.0 && chance <= 0.5).then(|| Trend {
        device: last.device.clone(),
        port: last.port.clone(),
        serial: last.serial.clone(),
        part_number: last.part_number.clone(),
        earlier_places,
        quantity,
        from: first.at,
        to: last.at,
        readings: all.len(),
        values,
        change,
        chance,
        sureness,
    })
}

/// The readings of each module wherever it sat, and of each port whose module is not known.
fn histories(readings: &[PortReading]) -> Vec<Vec<&PortReading>> {
    let mut by_port: BTreeMap<_, Vec<&PortReading>> = BTreeMap::new();
    for reading in readings {
        by_port.entry((device_key(&reading.device), &reading.port)).or_default().push(reading);
    }
    let (mut stays, mut histories) = (Vec::new(), Vec::<Vec<_>>::new());
    for mut own in by_port.into_values() {
        own.sort_by_key(|reading| reading.at);
        own.dedup_by_key(|reading| reading.at);
        let mut serial = own.iter().find_map(|it| it.serial.as_ref());
        let mut of_the_port: Vec<(_, Vec<_>)> = Vec::new();
        for reading in own {
            serial = reading.serial.as_ref().or(serial);
            match of_the_port.last_mut().filter(|stay| stay.0 == serial) {
                Some((_, stay)) => stay.push(reading),
                None => of_the_port.push((serial, vec![reading])),
            }
        }
        stays.extend(of_the_port);
    }
    // Both ends of a cable, and both ports of a twin module, have one serial at one time.
    stays.sort_by_key(|(serial, stay)| (*serial, stay[0].at));
    let mut first_of_its_serial = (None, 0);
    for (serial, stay) in stays {
        if serial.is_none() || serial != first_of_its_serial.0 {
            first_of_its_serial = (serial, histories.len());
        }
        let has_ended =
            |known: &&mut Vec<&PortReading>| known.last().is_some_and(|it| it.at < stay[0].at);
        match histories[first_of_its_serial.1..].iter_mut().find(has_ended) {
            Some(known) => known.extend(stay),
            None => histories.push(stay),
        }
    }
    histories
}

/// Worst first, and how many links and modules had two readings or more.
pub fn trends(readings: &[PortReading]) -> (Vec<Trend>, usize) {
    let mut histories = histories(readings);
    histories.retain(|history| history.len() > 1);
    let quantities =
        [Quantity::RawBer, Quantity::LightDbm, Quantity::TemperatureC, Quantity::FlapsADay];
    let mut all: Vec<Trend> = histories
        .iter()
        .flat_map(|own| quantities.into_iter().filter_map(|it| trend(it, own)))
        .collect();
    all.sort_by(|a, b| b.change.total_cmp(&a.change));
    (all, histories.len())
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    fn of(readings: &[(i64, &str, &str, f64)]) -> Vec<Trend> {
        let reading = |&(day, port, serial, ber): &(i64, &str, &str, f64)| PortReading {
            at: DateTime::UNIX_EPOCH + TimeDelta::days(day),
            port: port.to_owned(),
            serial: Some(serial.to_owned()),
            raw_ber: Some(ber),
            ..PortReading::default()
        };
        trends(&readings.iter().map(reading).collect::<Vec<_>>()).0
    }

    #[test]
    fn a_module_is_followed_to_another_port() {
        let found = of(&[
            (1, "a", "S1", 3e-10),
            (2, "a", "S1", 8e-9),
            (3, "b", "S1", 2e-6),
            (3, "a", "S2", 1e-10),
        ]);
        let gist: Vec<_> =
            found.iter().map(|it| (&*it.port, it.values.clone(), it.sureness)).collect();
        assert_eq!(gist, [("b", vec![3e-10, 8e-9, 2e-6], Sureness::Possible)]);
        assert!((found[0].chance - 1.0 / 6.0).abs() < 1e-9);
    }

    #[test]
    fn two_ends_of_one_cable_a_new_module_and_one_odd_reading_are_no_trend() {
        assert!(
            of(&[
                (1, "a", "S", 1e-10),
                (1, "b", "S", 1e-7),
                (2, "a", "S", 1e-10),
                (2, "b", "S", 1e-7)
            ])
            .is_empty()
        );
        assert!(of(&[(1, "a", "S1", 1e-10), (2, "a", "S2", 1e-7)]).is_empty());
        let days = (1..=8).map(|day| (day, "a", "S", if day == 8 { 1e-6 } else { 1e-9 }));
        assert!(of(&days.collect::<Vec<_>>()).is_empty());
    }

    #[test]
    fn a_steady_rise_grows_surer_with_each_reading() {
        let sureness = |days: u8| {
            let readings =
                (1..=days).map(|day| (day.into(), "a", "S", 1e-11 * 8_f64.powi(day.into())));
            of(&readings.collect::<Vec<_>>())[0].sureness
        };
        assert_eq!([3, 4, 5].map(sureness), [Sureness::Possible, Sureness::Likely, Sureness::Sure]);
    }
}
