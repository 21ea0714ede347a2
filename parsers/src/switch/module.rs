//! A transceiver's gauges and kind, as switches print them.

use std::collections::BTreeMap;

use crate::sheet::Sheet;
use crate::{Index, Metric, ModuleLimit, Reading, number, optic};

/// Drops what each port's module prints but does not measure. Other outputs keep their order.
pub(super) fn measured_only(readings: Vec<Reading>) -> Vec<Reading> {
    if !readings.iter().any(|reading| reading.metric.name().starts_with("optic.")) {
        return readings;
    }
    let mut modules: BTreeMap<_, Vec<Reading>> = BTreeMap::new();
    for reading in readings {
        modules.entry(reading.port.clone()).or_default().push(reading);
    }
    modules.into_values().flat_map(optic::measured_only).collect()
}

/// Puts a gauge. Temperature and voltage are the whole module's, whichever lane printed them.
pub(crate) fn put_gauge(sheet: &mut Sheet, gauge: Metric, lane: u16, text: &str) {
    if matches!(gauge, Metric::OpticTemperatureC | Metric::OpticVoltageV) {
        sheet.put(gauge, figure(gauge, text));
    } else {
        sheet.put_at(gauge, Index::Lane(lane), figure(gauge, text));
    }
}

pub(crate) fn put_limit(sheet: &mut Sheet, gauge: Metric, limit: ModuleLimit, text: &str) {
    if let Some(metric) = gauge.limit(limit) {
        sheet.put(metric, figure(gauge, text));
    }
}

fn figure(gauge: Metric, text: &str) -> Option<f64> {
    let is_power = matches!(gauge, Metric::OpticRxPowerDbm | Metric::OpticTxPowerDbm);
    if is_power { optic::dbm(text) } else { number::decimal(text) }
}

/// The figures of a table's row, without their units and alarm flags. `N/A` keeps its place.
pub(crate) fn figures(row: &str) -> Vec<&str> {
    let is_figure = |word: &&str| ["N/A", "NA"].contains(word) || optic::dbm(word).is_some();
    row.split_whitespace().filter(is_figure).collect()
}

/// A lane that the switch counts from 1.
pub(crate) fn lane_from_one(text: &str) -> Option<u16> {
    number::index(text)?.checked_sub(1)
}

/// A value of `optic.cable_type`, from a media type such as `400GBASE-DR4` or `QSFP-100G-CU3M`.
pub(crate) fn cable_type(media: &str) -> Option<&'static str> {
    let starts = |kinds: &[&str]| {
        let mut parts =
            media.split(['-', ' ', '_']).map(|part| part.trim_start_matches(char::is_numeric));
        parts.any(|part| kinds.iter().any(|kind| part.starts_with(kind)))
    };
    if starts(&["CR", "CU", "PCC", "ACC", "DAC"]) {
        Some("copper")
    } else {
        let optical = ["AOC", "AR", "SR", "CSR", "VR", "DR", "FR", "LR", "ER", "ZR", "PSM", "CWDM"];
        starts(&optical).then_some("optical")
    }
}
