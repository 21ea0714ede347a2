//! PFC priorities, trust and ECN. No JSON keys for them are published, so these read the text.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{capture, expect_one_port};
use crate::switch::{Outcome, put_lossless, switch_format};
use crate::{Index, Metric, number};

/// Unverified: the columns are those of an operator's guide.
pub(super) const PFC: Format = switch_format!(
    "eos-pfc-status",
    ["show priority-flow-control !counters"],
    |text| text.contains("Priorities")
        && regex!(r"Port +Enabled +Priorities +Active").is_match(text),
    |text, sheet| {
        let row = regex!(r"(?m)^[ \t]*(Et[a-z]*[0-9/]+) +(Yes|No) +([0-7, ]*)(?:Yes|No)\b");
        for (_, [port, enabled, priorities]) in row.captures_iter(text).map(|it| it.extract()) {
            sheet.on(port);
            put_lossless(sheet, |own| enabled == "Yes" && priorities.contains(&own.to_string()));
        }
        Ok(())
    }
);

pub(super) const PORT: Format = switch_format!(
    "eos-qos",
    ["show qos interfaces !ecn !counters"],
    |text| text.contains("Trust Mode:") && text.contains("Default COS:"),
    read_port
);

/// Unverified, from the same guide. It lists only the queues that mark, so it never shows "off".
pub(super) const ECN: Format = switch_format!(
    "eos-ecn-thresholds",
    ["show qos interfaces ecn !counters"],
    |text| text.contains("Tx-Queue") && text.contains("ECN Min"),
    |text, sheet| {
        expect_one_port(ECN.name, text, &["Tx-Queue"])?;
        let row = regex!(r"(?m)^[ \t]*([0-7]) +[a-z]+ +[0-9]+ +[0-9]+");
        for queue in row.captures_iter(text).filter_map(|it| number::index(&it[1])) {
            sheet.put_at(Metric::EcnEnabled, Index::Queue(queue), Some(true));
        }
        Ok(())
    }
);

fn read_port(text: &str, sheet: &mut Sheet) -> Outcome {
    expect_one_port(PORT.name, text, &["Trust Mode:"])?;
    let trust = match capture(text, regex!(r"Trust Mode: *([A-Za-z]+)")) {
        "DSCP" => Some("dscp"),
        "COS" => Some("pcp"),
        _ => None,
    };
    sheet.put(Metric::QosTrust, trust);
    // The last column is ECN/WRED, where D is disabled.
    let queues = regex!(r"(?m)^[ \t]*[0-7] .* / .* ([A-Z]+)[ \t]*$").captures_iter(text);
    let disabled = queues.filter(|queue| &queue[1] == "D").count();
    sheet.put(Metric::EcnEnabled, (text.contains("ECN/WRED") && disabled == 8).then_some(false));
    Ok(())
}
