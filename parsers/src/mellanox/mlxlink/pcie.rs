//! The adapter's PCIe links (`--port_type PCIE`).

use super::report::Report;
use crate::sheet::Sheet;
use crate::{Metric, number};

/// A figure printed as `active (enabled)`.
#[derive(Clone, Copy, Default)]
struct Trained {
    active: Option<f64>,
    enabled: Option<f64>,
}

impl Trained {
    fn read(row: &str) -> Self {
        let (active, enabled) = row.split_once('(').unwrap_or((row, ""));
        Self { active: figure(active), enabled: figure(enabled) }
    }

    fn share(self) -> f64 {
        self.active.zip(self.enabled).map_or(1.0, |(active, enabled)| active / enabled)
    }
}

/// Gen 6 is printed by its symbol rate, and PAM-4 carries two bits a symbol.
fn figure(text: &str) -> Option<f64> {
    let figure = number::decimal(text).filter(|figure| *figure > 0.0)?;
    Some(if text.contains("PAM-4") && figure < 64.0 { figure * 2.0 } else { figure })
}

/// An adapter with several links gives the one furthest below its best, and all their errors.
pub(super) fn read(report: &Report, sheet: &mut Sheet) {
    let column = |key| report.all(key).map(Trained::read).collect::<Vec<_>>();
    let speeds = column("Link Speed Active (Enabled)");
    let widths = column("Link Width Active (Enabled)");
    let nth = |column: &[Trained], link: usize| column.get(link).copied().unwrap_or_default();
    let links = (0..speeds.len().max(widths.len())).map(|n| (nth(&speeds, n), nth(&widths, n)));
    let share = |(speed, width): &(Trained, Trained)| speed.share() * width.share();
    if let Some((speed, width)) = links.min_by(|a, b| share(a).total_cmp(&share(b))) {
        sheet.put(Metric::PcieSpeedGts, speed.active);
        sheet.put(Metric::PcieMaxSpeedGts, speed.enabled);
        sheet.put(Metric::PcieWidth, width.active);
        sheet.put(Metric::PcieMaxWidth, width.enabled);
    }
    sheet.put(Metric::PcieRxErrors, number::sum(report.all("RX Errors").map(number::count)));
    sheet.put(Metric::PcieTxErrors, number::sum(report.all("TX Errors").map(number::count)));
}
