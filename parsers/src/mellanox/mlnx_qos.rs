//! `mlnx_qos -i`: trust mode, the DSCP map and PFC priorities.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, text};

pub(super) const FORMAT: Format = Format {
    name: "mlnx-qos",
    asked_by: |command| text::runs(command, "mlnx_qos"),
    recognises: |text| {
        text.contains("Priority trust state")
            || text.contains("PFC configuration:") && text.lines().any(|l| pfc_row(l).is_some())
    },
    parse: |text| Ok(parse(text)),
};

fn pfc_row(line: &str) -> Option<Vec<bool>> {
    let cells = line.trim().strip_prefix("enabled")?.split_whitespace();
    let flags: Option<Vec<bool>> = cells.map(|cell| Some(number::count(cell)? != 0)).collect();
    flags.filter(|flags| flags.len() == 8)
}

fn dscp_row(line: &str) -> Option<Reading> {
    let (priority, list) = line.trim().strip_prefix("prio:")?.split_once("dscp:")?;
    let mut points: Vec<u16> = list.split(',').filter_map(number::index).collect();
    points.sort_unstable();
    let points: Vec<String> = points.iter().map(u16::to_string).collect();
    let priority = Index::Priority(number::index(priority)?);
    (!points.is_empty()).then(|| Reading::new(Metric::QosDscp, points.join(",")).at(priority))
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for line in text.lines() {
        if let Some(("Priority trust state", trust @ ("dscp" | "pcp"))) = text::field(line) {
            sheet.put(Metric::QosTrust, Some(trust));
        }
        sheet.add(dscp_row(line));
        for (priority, enabled) in (0..8).zip(pfc_row(line).unwrap_or_default()) {
            sheet.put_at(Metric::PfcEnabled, Index::Priority(priority), Some(enabled));
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_buffer_row_is_not_the_pfc_row() {
        let text = "Priority trust state: dscp\ndscp2prio mapping:\n\tprio:4 dscp:33,08,\n\
            PFC configuration:\n\tpriority 0 1 2 3 4 5 6 7\n\tenabled 0 0 0 0 1 0 0 0 \n\
            \tbuffer 1 1 1 1 0 1 1 1\n";
        read("mlnx-qos", text).has(&[
            "qos.trust = dscp",
            "qos.dscp[priority 4] = 8,33",
            "pfc.enabled[priority 4] = true",
            "pfc.enabled[priority 3] = false",
        ]);
    }
}
