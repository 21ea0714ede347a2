//! What a vendor asks for before it takes a part back. It is built up from figures, so that no
//! name, address or word of the site can be in it.

use anyhow::{Context, Result};
use basics::hinted;
use chrono::NaiveDate;
use diagnose::topology::Topology;
use diagnose::{EndSummary, LinkSummary};
use evidence::Ledger;
use fabric_doctor_parsers::{Area, Metric};
use runbooks::{Hypothesis, Runbooks};
use serde::Serialize;

use crate::retest::difference::serial;
use crate::{Record, Round, Stored, link_named, wire};

#[derive(Debug, Serialize)]
pub struct Rma {
    pub date: NaiveDate,
    /// The titles of the rules that found a fault.
    pub faults: Vec<String>,
    pub ends: Vec<RmaEnd>,
    pub retests: Vec<RmaRetest>,
}

#[derive(Debug, Serialize)]
pub struct RmaEnd {
    /// `host` or `switch`.
    pub end: String,
    pub shows_the_fault: bool,
    pub model: Option<String>,
    pub firmware: Option<String>,
    pub module_vendor: Option<String>,
    pub module_part_number: Option<String>,
    pub module_serial: Option<String>,
    pub module_firmware: Option<String>,
    pub mode: Option<String>,
    pub temperature_c: Option<f64>,
    pub raw_ber: Option<f64>,
    pub lanes: Vec<wire::LaneSummary>,
    pub errors: Vec<RmaCount>,
}

#[derive(Debug, Serialize)]
pub struct RmaCount {
    pub counter: Metric,
    pub rise: u64,
    pub interval_s: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct RmaRetest {
    pub date: NaiveDate,
    pub outcome: wire::RetestOutcome,
    /// Those of the modules at the link's two ends then.
    pub serials: Vec<Option<String>>,
    /// Each module that had moved, and what the fault did.
    pub swaps: Vec<(String, wire::SwapResult)>,
}

impl Rma {
    pub fn of(record: &Record) -> Result<Self> {
        let no_link = || {
            hinted(
                format!("the verdict of {} names no link", record.id),
                "--rma is for a NIC, an optic or a cable; --redact gives the whole record under stand-in names",
            )
        };
        let (round, link) = record
            .latest_diagnosis()
            .zip(link_named(&record.verdict, &record.links))
            .context(no_link())?;
        let (ledger, runbooks) = (Ledger::new(round.evidence.clone()), Runbooks::built_in());
        let topology = Topology::build(&ledger, runbooks);
        let faults = round.assessment.findings.iter().filter(|it| {
            it.is_fault() && it.link == link.near.place() && it.hypothesis != Hypothesis::Congestion
        });
        let end = |end: &EndSummary| {
            let (place, optic) = (end.place(), end.optic.as_ref());
            let counters = round
                .assessment
                .counters
                .iter()
                .filter(|it| it.place == place)
                .map(|it| &it.counter);
            let errors = counters.filter(|it| {
                it.index.is_none()
                    && it.rise().is_known()
                    && it.metric.sign().is_some_and(|it| it.area == Area::Signal)
            });
            RmaEnd {
                end: end.role.map(|role| role.to_string()).unwrap_or_default(),
                shows_the_fault: faults.clone().any(|fault| fault.seen_at == place),
                model: end.model.clone(),
                firmware: end.firmware.clone(),
                module_vendor: optic.and_then(|it| it.vendor.clone()),
                module_part_number: optic.and_then(|it| it.part_number.clone()),
                module_serial: serial(end),
                module_firmware: topology
                    .find(&place)
                    .and_then(|id| topology.port(id).facts.text(Metric::OpticFirmware))
                    .map(str::to_owned),
                mode: end.mode.clone(),
                temperature_c: end.temperature_c,
                raw_ber: end.raw_ber.to_wire(),
                lanes: end.lanes.to_wire(),
                errors: errors
                    .map(|it| RmaCount {
                        counter: it.metric,
                        rise: it.rise().count.0,
                        interval_s: it.rise().interval().to_wire(),
                    })
                    .collect(),
            }
        };
        let retests = record
            .thread()
            .into_iter()
            .filter_map(|position| retest(&record.rounds[position], link));
        Ok(Self {
            date: round.measured_at().date_naive(),
            faults: basics::distinct(
                faults.clone().filter_map(|it| Some(runbooks.rules.get(&it.rule)?.title.clone())),
            ),
            ends: link.ends().filter(|end| end.read).map(end).collect(),
            retests: retests.collect(),
        })
    }
}

fn retest(round: &Round, link: &LinkSummary) -> Option<RmaRetest> {
    let comparison = round.comparison.as_ref()?;
    let now = round.assessment.links.iter().find(|it| it.near.place() == link.near.place());
    Some(RmaRetest {
        date: round.measured_at().date_naive(),
        outcome: comparison.outcome.to_wire(),
        serials: now.into_iter().flat_map(LinkSummary::ends).map(serial).collect(),
        swaps: comparison
            .swaps
            .iter()
            .map(|swap| (swap.serial.clone(), swap.result.to_wire()))
            .collect(),
    })
}
