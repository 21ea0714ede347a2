//! The ports' readings across the store, and the removal of records that hold nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use basics::hinted;
use chrono::{DateTime, Utc};
use diagnose::Signature;
use evidence::{LastReading, same_device};
use rayon::prelude::*;

use super::{RecordFile, Store};
use crate::{PortReading, Record, Summary};

/// A larger record would hold up the start of an investigation.
const LARGEST_CONSULTED: u64 = 32 << 20;

impl Record {
    /// Nothing was found, reported or done.
    fn is_no_incident(&self) -> bool {
        let symptom = &self.symptom.reported;
        self.rounds
            .iter()
            .all(|round| round.assessment.verdict.signature == Signature::NoFaultFound)
            && self.changes.is_empty()
            && self.root_cause.is_none()
            && symptom.ticket.is_none()
            && !symptom.is_reported()
    }
}

impl Store {
    fn file(&self, id: &str) -> RecordFile {
        RecordFile { path: self.path_of(id) }
    }

    fn of_pruned(&self) -> PathBuf {
        self.folder.join("readings.jsonl")
    }

    fn pruned_text(&self) -> Result<String> {
        match std::fs::read_to_string(self.of_pruned()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            text => text.with_context(|| format!("cannot read {}", self.of_pruned().display())),
        }
    }

    /// Of every record, pruned or not, and why some could not be read.
    pub fn port_readings(&self) -> Result<(Vec<PortReading>, Vec<anyhow::Error>)> {
        let ids: BTreeSet<String> = self.ids().into_iter().collect();
        let (text, path) = (self.pruned_text()?, self.of_pruned());
        let pruned = text.lines().zip(1..).map(|(line, number)| {
            let reading: PortReading = serde_json::from_str(line)
                .with_context(|| format!("{}, line {number}", path.display()))?;
            Ok(Vec::from_iter((!ids.contains(&reading.record)).then_some(reading)))
        });
        let stored: Vec<Result<_>> =
            ids.par_iter().map(|id| Ok(self.file(id).read()?.port_readings())).collect();
        let (mut readings, mut errors) = (Vec::new(), Vec::new());
        for some in pruned.chain(stored) {
            some.map_or_else(|error| errors.push(error), |some| readings.extend(some));
        }
        Ok((readings, errors))
    }

    /// Each port's latest flap count, from the last record of its device and the last sweep.
    pub fn last_readings(&self, devices: &[&String], stored: &[Summary]) -> Vec<LastReading> {
        let real = || stored.iter().filter(|it| !it.listed.simulated && !it.listed.redacted);
        let latest = |wanted: &dyn Fn(&Summary) -> bool| {
            real().filter(|it| wanted(it)).max_by_key(|it| it.listed.created_at)
        };
        let own = devices.iter().filter_map(|device| latest(&|it| it.is_about(device)));
        let ids = basics::distinct(
            own.chain(latest(&|it| it.listed.id.contains("-sweep-"))).map(|it| &it.listed.id),
        );
        let files = ids
            .into_iter()
            .map(|id| self.file(id))
            .filter(|it| it.path.metadata().is_ok_and(|it| it.len() < LARGEST_CONSULTED));
        let mut readings: Vec<_> = files
            .filter_map(|file| file.read().ok())
            .flat_map(|record| {
                let far = record
                    .links
                    .iter()
                    .filter(|link| devices.iter().any(|it| same_device(it, &link.near.device)));
                let far: BTreeSet<_> =
                    far.filter_map(|link| Some(link.far.as_ref()?.place())).collect();
                let mut all = record.port_readings();
                all.retain(|it| {
                    far.contains(&it.place())
                        || devices.iter().any(|device| same_device(device, &it.device))
                });
                all
            })
            .collect();
        readings.sort_by_key(|reading| reading.at);
        let by_place: BTreeMap<_, _> =
            readings.iter().filter_map(|it| Some((it.place(), it.as_the_last()?))).collect();
        by_place.into_values().collect()
    }

    /// The ids of the records that `prune` would remove.
    pub fn prunable(&self, before: DateTime<Utc>) -> Result<Vec<String>> {
        let old = self.summaries()?.into_iter().flatten();
        let old = old.filter(|it| {
            it.signature() == Signature::NoFaultFound && it.listed.created_at < before
        });
        let ids: Vec<String> = old.map(|it| it.listed.id).collect();
        let is_done_with = |record: Record| {
            record.is_no_incident() && record.rounds.iter().all(|it| it.started_at < before)
        };
        Ok(ids.into_par_iter().filter(|id| self.file(id).read().is_ok_and(is_done_with)).collect())
    }

    /// Keeps their readings first. One that has become an incident meanwhile stays. Returns how many went.
    pub fn prune(&self, ids: &[String]) -> Result<usize> {
        let kept = RecordFile { path: self.of_pruned() };
        let lock = kept.lock()?;
        let old = self.pruned_text()?;
        let known: BTreeSet<&str> = old.lines().collect();
        lock.save(|out| {
            out.write_all(old.as_bytes())?;
            for id in ids {
                for reading in self.file(id).read().map_err(std::io::Error::other)?.port_readings()
                {
                    let line =
                        serde_json::to_string(&PortReading { record: id.clone(), ..reading })?;
                    if !known.contains(&*line) {
                        writeln!(out, "{line}")?;
                    }
                }
            }
            Ok(())
        })
        .context(hinted(format!("cannot save {}", kept.path.display()), "no record was removed"))?;
        let mut removed = 0;
        for file in ids.iter().map(|id| self.file(id)) {
            let _lock = file.lock()?;
            if file.read()?.is_no_incident() {
                std::fs::remove_file(&file.path)
                    .with_context(|| format!("cannot remove {}", file.path.display()))?;
                removed += 1;
            }
        }
        Ok(removed)
    }
}
