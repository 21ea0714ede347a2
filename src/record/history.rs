//! Picks from earlier records the readings that a new round compares itself with.

use super::Summary;
use crate::diagnose::EndSummary;
use crate::evidence::EarlierReading;

/// Each port's best raw BER in each mode, among records of this device.
pub fn earlier_readings(device: &str, records: &[Summary]) -> Vec<EarlierReading> {
    let mut best: Vec<EarlierReading> = Vec::new();
    for record in records.iter().filter(|record| !record.simulated && !record.redacted) {
        let links = record.links.iter().filter(|link| link.near.device == device);
        for end in links.flat_map(|link| std::iter::once(&link.near).chain(&link.far)) {
            let Some(reading) = reading_of(end, record) else { continue };
            match best
                .iter_mut()
                .find(|known| (&known.place, &known.mode) == (&reading.place, &reading.mode))
            {
                Some(known) if reading.raw_ber < known.raw_ber => *known = reading,
                Some(_) => {}
                None => best.push(reading),
            }
        }
    }
    best
}

fn reading_of(end: &EndSummary, record: &Summary) -> Option<EarlierReading> {
    Some(EarlierReading {
        record: record.id.clone(),
        taken_at: record.created_at,
        place: end.place(),
        mode: end.mode.clone()?,
        raw_ber: end.raw_ber?,
    })
}
