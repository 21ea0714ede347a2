//! What a listing needs of each record, and the links and modules that keep coming back.

use std::collections::{BTreeMap, BTreeSet};

use basics::Ber;
use diagnose::{LinkSummary, Signature, Verdict};
use evidence::{EarlierReading, Place, is_unnamed, same_device, short_name};
use serde::{Deserialize, Serialize};

use super::{Record, Stored, is_a_fault, wire};
use crate::link_named;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub listed: wire::Listed,
    /// Those at either end of a link that was read.
    devices: BTreeSet<String>,
    /// Those of the modules on the link that the verdict names.
    pub serials: Vec<String>,
    /// By the device at each link's near end: the device, port, mode and raw BER of either end.
    raw_bers: BTreeMap<String, Vec<(String, String, String, f64)>>,
}

/// A link or a module at fault in more than one record.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Repeat {
    pub kind: RepeatKind,
    /// The link's near end, or the module's serial number.
    pub name: String,
    pub records: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RepeatKind {
    Link,
    Optic,
}

impl Summary {
    /// Only a record that was retested has its rounds parsed.
    pub fn from_json(text: String) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Links {
            links: Vec<wire::LinkSummary>,
        }
        let mut listed: wire::Listed = serde_json::from_str(&text)?;
        let links = Vec::<LinkSummary>::from_wire(serde_json::from_str::<Links>(&text)?.links);
        if !listed.changes.is_empty() {
            let record = Record::from_json(text)?;
            listed.retest = record.latest_retest().and_then(|(_, round)| round.outcome).to_wire();
        }
        let mut raw_bers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for link in links.iter().filter(|_| !listed.simulated && !listed.redacted) {
            raw_bers.entry(link.near.device.clone()).or_default().extend(link.ends().filter_map(
                |end| {
                    Some((end.device.clone(), end.port.clone(), end.mode.clone()?, end.raw_ber?.0))
                },
            ));
        }
        let verdict = Verdict::from_wire(listed.verdict.clone());
        let named = link_named(&verdict, &links).into_iter().flat_map(LinkSummary::ends);
        let ends = links.iter().flat_map(LinkSummary::ends);
        Ok(Self {
            serials: named.filter_map(|end| end.optic.clone()?.serial).collect(),
            devices: ends.map(|end| end.device.clone()).chain(verdict.location.device).collect(),
            raw_bers,
            listed,
        })
    }

    pub fn signature(&self) -> Signature {
        Signature::from_wire(self.listed.verdict.signature)
    }

    pub fn is_about(&self, device: &str) -> bool {
        self.devices.iter().any(|name| same_device(name, device))
    }

    fn offenders(&self) -> Vec<(RepeatKind, String)> {
        let location = &self.listed.verdict.location;
        let link = location.device.as_ref().zip(location.port.as_ref());
        // Pasted output that names no device says nothing of which link it was.
        let link = link.filter(|(device, _)| !is_unnamed(device));
        let link =
            link.map(|(device, port)| (RepeatKind::Link, format!("{} {port}", short_name(device))));
        let serials =
            self.serials.iter().filter(|_| self.signature() == Signature::SignalIntegrity);
        let mut offenders: Vec<_> = link
            .into_iter()
            .chain(serials.map(|serial| (RepeatKind::Optic, serial.clone())))
            .collect();
        offenders.dedup();
        offenders
    }
}

/// Most often first. Redacted copies share their stand-in names, so they are not counted.
pub fn repeats(records: &[Summary]) -> Vec<Repeat> {
    let mut seen: BTreeMap<(RepeatKind, String), Vec<String>> = BTreeMap::new();
    for record in
        records.iter().filter(|record| is_a_fault(record.signature()) && !record.listed.redacted)
    {
        for offender in record.offenders() {
            seen.entry(offender).or_default().push(record.listed.id.clone());
        }
    }
    let repeated = seen.into_iter().filter(|(_, records)| records.len() > 1);
    let mut repeats: Vec<_> =
        repeated.map(|((kind, name), records)| Repeat { kind, name, records }).collect();
    repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.records.len()));
    repeats
}

/// Each port's best raw BER in each mode, on the links of this device.
pub fn earlier_readings(device: &str, records: &[Summary]) -> Vec<EarlierReading> {
    let mut best = BTreeMap::new();
    for Summary { listed, raw_bers, .. } in records {
        for (device, port, mode, ber) in raw_bers.get(device).into_iter().flatten() {
            let known = best.entry((device, port, mode)).or_insert((*ber, listed));
            if *ber < known.0 {
                *known = (*ber, listed);
            }
        }
    }
    let readings = best.into_iter().map(|((device, port, mode), (ber, record))| EarlierReading {
        record: record.id.clone(),
        taken_at: record.created_at,
        place: Place { device: device.clone(), port: port.clone() },
        mode: mode.clone(),
        raw_ber: Ber(ber),
    });
    readings.collect()
}
