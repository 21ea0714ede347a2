//! The usual practice: fail a link on its printed raw BER, or on any lifetime error after FEC.

use diagnose::Assessment;
use evidence::{Evidence, Stage};
use fabric_doctor_parsers::{Metric, Reading, parse};

const RAW_BER_LIMIT: f64 = 1e-7;

/// The links that it fails at either end, by RDMA device. It judges the second snapshot, and
/// borrows the tool's map of the links.
pub(crate) fn failed_ports(evidence: &Evidence, assessment: &Assessment) -> Vec<String> {
    let failed: Vec<_> = (evidence.captures.iter())
        .filter(|capture| capture.stage == Stage::After && mentions_errors(&capture.stdout))
        .filter(|capture| {
            let parsed = parse(&capture.stdout, Some(&capture.command));
            parsed.is_ok_and(|parsed| parsed.readings.iter().any(fails))
        })
        .filter_map(|capture| capture.about.as_ref())
        .collect();
    let links = assessment.links.iter().filter(|link| {
        std::iter::once(&link.near).chain(&link.far).any(|end| {
            let names = [Some(&end.port), end.netdev.as_ref(), end.pci_address.as_ref()];
            failed.iter().any(|it| it.device == end.device && names.contains(&Some(&it.port)))
        })
    });
    links.filter_map(|link| link.near.rdma_device.clone()).collect()
}

/// Saves parsing again the many outputs that hold no such figure.
fn mentions_errors(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ["ber", "uncorr", "symbol_err"].iter().any(|word| text.contains(word))
}

fn fails(reading: &Reading) -> bool {
    let limit = match reading.metric {
        Metric::PhyRawBer => RAW_BER_LIMIT,
        Metric::PhyEffectiveErrors | Metric::FecUncorrectable => 0.0,
        _ => return false,
    };
    reading.index.is_none() && reading.value.as_number().is_some_and(|value| value > limit)
}
