//! The physical counters (`-c`) and the FEC histogram.

use super::link;
use super::report::Report;
use crate::sheet::Sheet;
use crate::{Index, Metric, counter, number};

pub(super) fn read(report: &Report, sheet: &mut Sheet) {
    let minutes = number::decimal(report.get("Time Since Last Clear [Min]"));
    sheet.put(Metric::CountersAgeS, minutes.map(|minutes| (minutes * 60.0).round()));
    sheet.put(Metric::PhyEffectiveErrors, number::count(report.get("Effective Physical Errors")));
    sheet.put(Metric::PhySymbolErrors, number::count(report.get("Symbol Errors")));
    sheet.put(Metric::PhyRawBer, number::ber(report.get("Raw Physical BER")));
    sheet.put(Metric::PhyEffectiveBer, number::ber(report.get("Effective Physical BER")));
    sheet.put(Metric::PhySymbolBer, number::ber(report.get("Symbol BER")));

    let lanes = |key| (0..=u16::MAX).map(Index::Lane).zip(report.get(key).split(','));
    for (lane, errors) in lanes("Raw Physical Errors Per Lane") {
        sheet.put_at(Metric::PhyRawErrors, lane, number::count(errors));
    }
    for (lane, ber) in lanes("Raw Physical BER Per Lane") {
        sheet.put_at(Metric::PhyRawBer, lane, number::ber(ber));
    }

    let infiniband = link::layer(report) == Some("infiniband");
    for (key, metric) in [
        ("Link Down Counter", Metric::LinkDownCount),
        ("Link Error Recovery Counter", Metric::LinkRecoveryCount),
    ] {
        sheet.add(number::count(report.get(key)).map(|count| {
            if infiniband {
                counter::saturating(metric, count, u8::MAX.into())
            } else {
                counter::wrapping_32(metric, count)
            }
        }));
    }

    let bins = report.rows().filter(|(key, _)| key.starts_with("Bin "));
    for (bin, count) in bins.filter_map(|(_, row)| histogram_row(row)) {
        sheet.put_at(Metric::FecHistogram, Index::Bin(bin), Some(count));
    }
}

/// `[3]` or `[3:4]`, then a count. A range is filed under the fewest errors that it stands for.
fn histogram_row(row: &str) -> Option<(u16, u64)> {
    let (range, count) = row.strip_prefix('[')?.split_once(']')?;
    Some((number::index(range.split(':').next()?)?, number::count(count.trim_start_matches(','))?))
}
