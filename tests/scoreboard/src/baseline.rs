//! The usual practice: fail a link on its printed raw BER, or on any lifetime error after FEC.

use fabric_doctor::harness::{Assessment, Ledger};
use fabric_doctor_parsers::{Metric, Reading};

const RAW_BER_LIMIT: f64 = 1e-7;

/// The links that it fails at either end, by RDMA device. It borrows the tool's map of them.
pub(crate) fn failed_ports(ledger: &Ledger, assessment: &Assessment) -> Vec<String> {
    let failed: Vec<_> = ledger
        .entries()
        .filter(|entry| entry.readings().iter().any(fails))
        .filter_map(|entry| entry.capture.about.as_ref())
        .collect();
    let links = assessment.links.iter().filter(|link| {
        std::iter::once(&link.near).chain(&link.far).any(|end| failed.contains(&&end.place()))
    });
    links.filter_map(|link| link.near.rdma_device.clone()).collect()
}

fn fails(reading: &Reading) -> bool {
    let limit = match reading.metric {
        Metric::PhyRawBer => RAW_BER_LIMIT,
        Metric::PhyEffectiveErrors | Metric::FecUncorrectable => 0.0,
        _ => return false,
    };
    reading.index.is_none() && reading.value.as_number().is_some_and(|value| value > limit)
}
