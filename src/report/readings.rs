//! One output's readings as a table.

use basics::counted;
use fabric_doctor_parsers::{Parsed, Reading};

use super::Screen;

pub fn readings(screen: &mut Screen, parsed: &Parsed) {
    screen.paragraph(&format!(
        "{} of {} output",
        counted(parsed.readings.len(), "reading"),
        parsed.format
    ));
    let row = |reading: &Reading| {
        let index = reading.index.map(|index| index.to_string());
        vec![
            reading.port.clone().unwrap_or_default(),
            reading.metric.to_string(),
            index.unwrap_or_default(),
            reading.value.to_string(),
        ]
    };
    if !parsed.readings.is_empty() {
        screen.blank();
        screen.table(&["port", "metric", "index", "value"], 3, parsed.readings.iter().map(row));
    }
}
