//! What one round measured of one port, in brief: the stuff of trends.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use diagnose::{Assessment, survey_port};
use evidence::{LastReading, Place, Survey, SurveyedPort, is_unnamed};
use serde::{Deserialize, Serialize};

use crate::{Record, Stored, wire};

/// `prune` stores these, a line each. Fields may be added, and none is renamed or removed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PortReading {
    pub record: String,
    pub at: DateTime<Utc>,
    pub device: String,
    pub port: String,
    pub part_number: Option<String>,
    pub serial: Option<String>,
    pub speed_gbps: Option<f64>,
    pub raw_ber: Option<f64>,
    pub least_light_dbm: Option<f64>,
    pub temperature_c: Option<f64>,
    pub flaps: Option<wire::FlapCount>,
    pub at_fault: bool,
}

impl PortReading {
    /// Both ends of each link that was read, and the other ports of a sweep.
    pub fn all_in(
        assessment: &Assessment,
        survey: Option<&Survey>,
        at: DateTime<Utc>,
    ) -> Vec<Self> {
        let reading = |device: &str, port: &SurveyedPort, at_fault| Self {
            record: String::new(),
            at,
            device: device.to_owned(),
            port: port.port.clone(),
            part_number: port.part_number.clone(),
            serial: port.serial.clone(),
            speed_gbps: port.speed_gbps.to_wire(),
            raw_ber: port.raw_ber.to_wire(),
            least_light_dbm: port.least_light.to_wire(),
            temperature_c: port.temperature_c,
            flaps: port.flaps.to_wire(),
            at_fault,
        };
        let mut all = Vec::new();
        for link in &assessment.links {
            let at_fault =
                assessment.findings.iter().any(|it| it.is_fault() && it.link == link.near.place());
            for end in link.ends().filter(|end| end.read) {
                let own = survey_port(&diagnose::LinkSummary { near: end.clone(), ..link.clone() });
                all.push(reading(&end.device, &own, at_fault));
            }
        }
        for device in survey.iter().flat_map(|survey| &survey.devices) {
            let at_fault = |port: &SurveyedPort| {
                device
                    .signs
                    .iter()
                    .any(|it| it.link.port == port.port && it.severity == diagnose::Severity::Fault)
            };
            all.extend(device.ports.iter().map(|port| reading(&device.name, port, at_fault(port))));
        }
        let mut seen = BTreeSet::new();
        all.retain(|it| {
            seen.insert(it.place()) && (it.serial.is_some() || !is_unnamed(&it.device))
        });
        all
    }

    pub fn place(&self) -> Place {
        Place { device: self.device.clone(), port: self.port.clone() }
    }

    pub(crate) fn as_the_last(&self) -> Option<LastReading> {
        Some(LastReading {
            record: self.record.clone(),
            taken_at: self.at,
            place: self.place(),
            serial: self.serial.clone(),
            flaps: Stored::from_wire(self.flaps.clone()?),
            was_at_fault: self.at_fault,
        })
    }
}

impl Record {
    /// A demo's and a redacted copy's are of no real port. A paste has no date but its record's,
    /// which is no time to count flaps from.
    pub fn port_readings(&self) -> Vec<PortReading> {
        let rounds = self.rounds.iter().filter(|_| !self.simulated && !self.redacted);
        let of_rounds = rounds.flat_map(|round| {
            let is_dated = round.captures().all(|it| it.finished_at.is_some());
            let at = round.measured_at();
            let all =
                PortReading::all_in(&round.assessment, round.evidence.survey(), at).into_iter();
            all.map(move |it| PortReading {
                record: self.id.clone(),
                flaps: it.flaps.filter(|_| is_dated),
                ..it
            })
        });
        of_rounds.collect()
    }
}
