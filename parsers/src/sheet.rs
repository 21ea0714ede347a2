//! Collects one output's readings, so that none is given twice and none is made up.

use foldhash::HashSet;

use crate::{Index, Metric, Reading, Value};

/// The readings so far. For each port, metric and index, the first value put stays.
#[derive(Default)]
pub(crate) struct Sheet {
    port: Option<String>,
    seen: HashSet<(Option<String>, Metric, Option<Index>)>,
    readings: Vec<Reading>,
}

impl Sheet {
    /// Names the port of the readings that follow.
    pub fn on(&mut self, port: impl Into<String>) {
        self.port = Some(port.into());
    }

    pub fn on_no_port(&mut self) {
        self.port = None;
    }

    /// `None` is a value that the device did not report: it gives no reading.
    pub fn put(&mut self, metric: Metric, value: Option<impl Into<Value>>) {
        self.add(value.map(|value| Reading::new(metric, value)));
    }

    pub fn put_at(&mut self, metric: Metric, index: Index, value: Option<impl Into<Value>>) {
        self.add(value.map(|value| Reading::new(metric, value).at(index)));
    }

    /// Adds finished readings, such as an `Option` of one. Those with no port get the current one.
    pub fn add(&mut self, readings: impl IntoIterator<Item = Reading>) {
        for mut reading in readings {
            reading.port = reading.port.or_else(|| self.port.clone());
            if self.seen.insert((reading.port.clone(), reading.metric, reading.index)) {
                self.readings.push(reading);
            }
        }
    }

    pub fn finish(self) -> Vec<Reading> {
        self.readings
    }
}
