//! Builds a host, its switch and three siblings from the tables in `fixtures/rules/`.

use basics::{Ber, Seconds, Total};
use chrono::{DateTime, TimeDelta};
use diagnose::Assessment;
use evidence::{
    Capture, EarlierReading, Evidence, FlapCount, Inventory, LastReading, Ledger, Place, Question,
    Stage,
};
use fabric_doctor_parsers::{Index, Kind, Metric, Reading, TRAFFIC_FILES, TRAFFIC_SAMPLES, Value};
use record::{Stored, wire};
use runbooks::Runbooks;
use serde::Deserialize;
use sources::judge::assess;
use toml::Table;

use super::machine::Machine;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Case {
    pub when: String,
    pub expect: String,
    /// Such a case needs the lab, so `tests/library/fabrics.rs` runs it.
    pub fabric: Option<String>,
    /// Such a case is a qualification in the lab.
    pub fleet: Option<crate::qualify::IdleFleet>,
    /// Such a case is pasted output: one reading, or two a minute apart.
    #[serde(default)]
    pub pasted: Vec<String>,
    #[serde(rename = "mended")]
    _mended: bool,
    #[serde(rename = "host")]
    _host: Option<String>,
    #[serde(rename = "leaf")]
    _leaf: Option<String>,
    nic: Table,
    switch: Table,
    siblings: Table,
    /// The rate while sending, of this rail and of its siblings. Each bursts for half a second in one.
    bursts: Option<[f64; 2]>,
    inventory: Inventory,
    earlier_ber: Option<Ber>,
    /// The flaps that the link had counted so many hours ago, and its module then.
    last_read: Option<(u64, i64, String)>,
    question: wire::Question,
    machine: Option<Machine>,
    load: Option<wire::LoadReport>,
}

pub fn subject() -> Place {
    Place { device: "gpu017".to_owned(), port: "mlx5_0".to_owned() }
}

impl Case {
    pub fn assess(&self) -> Assessment {
        if let Some(fleet) = &self.fleet {
            return fleet.qualify(true).1;
        }
        let runbooks = Runbooks::built_in();
        let healthy: Self =
            toml::from_str(include_str!("../../../fixtures/rules/healthy.toml")).unwrap();
        let earlier = |raw_ber| EarlierReading {
            record: "20261101-gpu017-0000".to_owned(),
            taken_at: DateTime::UNIX_EPOCH,
            place: subject(),
            mode: "400G rs544".to_owned(),
            raw_ber,
        };
        let last = |(flaps, hours, serial): &(u64, i64, String)| LastReading {
            record: "20261101-gpu017-0000".to_owned(),
            taken_at: DateTime::UNIX_EPOCH - TimeDelta::hours(*hours),
            place: subject(),
            serial: Some(serial.clone()),
            flaps: FlapCount { total: Total(*flaps), source: "mlxlink".to_owned(), age: None },
            was_at_fault: false,
        };
        let started_at = self.last_read.as_ref().map(|_| DateTime::UNIX_EPOCH);
        let question = Question::from_wire(self.question.clone());
        let mut symptom = question.symptom.clone();
        symptom.logs = self.machine.as_ref().and_then(Machine::job_logs);
        let mut ledger = Ledger::new(Evidence {
            question: Question {
                window: Some(Seconds(60.0)),
                symptom,
                host: self.machine.as_ref().map(|_| subject().device),
                ..question
            },
            coverage: evidence::Coverage::Excerpt,
            inventory: self.inventory.clone(),
            load: Stored::from_wire(self.load.clone()),
            limits: runbooks.limits.clone(),
            earlier_readings: self.earlier_ber.map(earlier).into_iter().collect(),
            last_readings: self.last_read.iter().map(last).collect(),
            ..Evidence::default()
        });
        let unchanged = Table::new();
        for stage in [Stage::Before, Stage::After] {
            for rail in 0..4 {
                let (nic, switch) = if rail == 0 {
                    (&self.nic, &self.switch)
                } else {
                    (&self.siblings, &unchanged)
                };
                let (name, port) = (format!("mlx5_{rail}"), format!("swp{rail}"));
                let mut near = readings(&healthy.nic, nic, stage);
                near.extend([
                    Reading::new(Metric::PeerName, "leaf03"),
                    Reading::new(Metric::PeerPort, port.as_str()),
                ]);
                let address = self.machine.as_ref().map(|_| Machine::nic_address(rail));
                near.extend(address.map(|address| Reading::new(Metric::PortPciAddress, address)));
                let is_rdma = self.machine.is_some() || self.bursts.is_some();
                near.extend(is_rdma.then(|| Reading::new(Metric::PortRdmaDevice, true)));
                let far = readings(&healthy.switch, switch, stage);
                for (device, format, port, readings) in
                    [("gpu017", "mlxlink", &name, near), ("leaf03", "nvue-counters", &port, far)]
                {
                    let on_its_port = |it: Reading| {
                        if it.metric == Metric::HostBootId { it } else { it.on(port) }
                    };
                    let readings = readings.into_iter().map(on_its_port).collect();
                    ledger.add_read(
                        Capture { started_at, ..Capture::pasted(device, "", stage, String::new()) },
                        Ok((format, readings)),
                    );
                }
            }
        }
        if let Some(rates) = self.bursts {
            let capture = Capture::pasted("gpu017", "", Stage::During, samples(rates));
            ledger.add_read(
                capture,
                Ok((TRAFFIC_SAMPLES, vec![Reading::new(Metric::TrafficSamples, 100.0)])),
            );
        }
        if let Some((machine, healthy)) = self.machine.as_ref().zip(healthy.machine.as_ref()) {
            machine.add_to(&mut ledger, healthy);
        }
        assess(&ledger, runbooks)
    }
}

fn samples([own, siblings]: [f64; 2]) -> String {
    const WORDS_A_SAMPLE: f64 = 400e9 / 32.0 * 0.05;
    let paths = (0..4).flat_map(|rail| {
        TRAFFIC_FILES[0].map(|file| format!(" /sys/class/infiniband/mlx5_{rail}/ports/1/{file}"))
    });
    let rows = (0..100).map(|sample: u32| {
        let busy = f64::from(sample / 20 * 10 + (sample % 20).min(10));
        let counts = [own, siblings, siblings, siblings]
            .map(|rate| format!(" {0:.0} {0:.0}", rate * busy * WORDS_A_SAMPLE));
        format!("\n{}{}", f64::from(sample) * 0.05, counts.concat())
    });
    ["time_s".to_owned()].into_iter().chain(paths).chain(rows).collect::<String>() + "\n"
}

pub fn readings(healthy: &Table, changes: &Table, stage: Stage) -> Vec<Reading> {
    let is_removal = |value: &toml::Value| value.as_str() == Some("-");
    let mut table = healthy.clone();
    table.retain(|key, _| !changes.get(key.split('@').next().unwrap()).is_some_and(is_removal));
    table.extend(changes.clone().into_iter().filter(|(_, value)| !is_removal(value)));
    table.iter().filter_map(|(key, value)| reading(key, value, stage)).collect()
}

/// A counter with one value was read once.
fn reading(key: &str, value: &toml::Value, stage: Stage) -> Option<Reading> {
    let (name, part) = key.split_once('@').map_or((key, None), |(name, part)| (name, Some(part)));
    let metric = Metric::named(name).unwrap_or_else(|| panic!("no metric {name}"));
    let value = match value.as_array() {
        Some(pair) => &pair[usize::from(stage == Stage::After)],
        None if metric.kind() == Kind::Counter && stage == Stage::After => return None,
        None => value,
    };
    let value = match value.clone().try_into::<Value>().unwrap() {
        Value::Count(count) if metric.kind() == Kind::Gauge => Value::Number(count as f64),
        value => value,
    };
    let index = part.map(|part| {
        let (kind, number) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap());
        toml::from_str::<Index>(&format!("{kind} = {number}")).unwrap()
    });
    let reading = Reading::new(metric, value);
    Some(if let Some(index) = index { reading.at(index) } else { reading })
}
