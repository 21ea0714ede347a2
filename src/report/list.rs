//! The store's records, one a line.

use std::path::Path;

use record::{Change, RecordStatus, Repeat, RetestOutcome, Stored, Summary};

use super::{Screen, words};

pub fn list(screen: &mut Screen, records: &[Summary], repeats: &[Repeat], store: &Path) {
    if records.is_empty() {
        return screen.paragraph(&format!("No records to list in {}", store.display()));
    }
    let row = |summary: &Summary| {
        let (record, status) = (&summary.listed, RecordStatus::from_wire(summary.listed.status));
        let last_change = record.changes.last().cloned().map(Change::from_wire);
        let location = &record.verdict.location;
        let place: Vec<&str> =
            location.device.iter().chain(&location.port).map(String::as_str).collect();
        vec![
            record.id.clone(),
            format!("{status}{}", if record.simulated { " (demo)" } else { "" }),
            summary.signature().to_string(),
            place.join(" "),
            match Stored::from_wire(record.retest) {
                Some(RetestOutcome::Fixed) => RetestOutcome::Fixed.to_string(),
                _ => last_change.as_ref().map(words::outcome).unwrap_or_default(),
            },
        ]
    };
    screen.table(
        &["record", "status", "verdict", "where", "last retest"],
        3,
        records.iter().map(row),
    );
    if !repeats.is_empty() {
        let row = |repeat: &Repeat| {
            vec![
                format!("{} {}", repeat.kind, repeat.name),
                repeat.records.len().to_string(),
                repeat.records.join(" "),
            ]
        };
        screen.blank();
        screen.table(&["repeat offender", "faults", "records"], 2, repeats.iter().map(row));
    }
}
