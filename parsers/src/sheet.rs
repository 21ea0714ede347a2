//! Collects one output's readings, so that none is given twice and none is made up.

use foldhash::{HashMap, HashSet, HashSetExt};

use crate::{Index, Metric, Reading, Value};

/// The readings so far. For each port, metric and index, the first value put stays.
#[derive(Default)]
pub(crate) struct Sheet {
    port: Option<String>,
    /// A number for each port so far, from 1.
    ports: HashMap<String, usize>,
    seen: HashSet<(usize, Metric, Option<Index>)>,
    readings: Vec<Reading>,
}

impl Sheet {
    /// With room for about this many readings.
    pub fn sized(readings: usize) -> Self {
        let seen = HashSet::with_capacity(readings);
        Self { seen, readings: Vec::with_capacity(readings), ..Self::default() }
    }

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
            let port = reading.port.as_ref().map_or(0, |port| self.number_of(port));
            if self.seen.insert((port, reading.metric, reading.index)) {
                self.readings.push(reading);
            }
        }
    }

    fn number_of(&mut self, port: &str) -> usize {
        let next = self.ports.len() + 1;
        self.ports
            .get(port)
            .copied()
            .unwrap_or_else(|| *self.ports.entry(port.to_owned()).or_insert(next))
    }

    pub fn finish(self) -> Vec<Reading> {
        self.readings
    }
}
