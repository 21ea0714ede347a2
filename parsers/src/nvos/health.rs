//! What the switch says of the rack's partitions, of their controller, and of itself.

use crate::cumulus::nvue::{Tree, has_key, read, shown};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, json};

pub(super) const PARTITIONS: Format = Format {
    name: "nvos-partitions",
    asked_by: |command| shown(command) == ["sdn", "partition"],
    recognises: |text| json::has_keys(text, &["num-gpus", "health"]),
    parse: |text| {
        let all: Vec<String> = if json::is_json(text) {
            let tree = Tree::parse(PARTITIONS.name, text)?;
            let all = tree.branches().into_iter().filter(|(_, it)| !it.get(&["health"]).is_empty());
            all.map(|(id, partition)| format!("{id}={}", partition.get(&["health"]))).collect()
        } else {
            let rows =
                regex!(r"(?m)^\s*([0-9]+)\s.*\s((?:un)?healthy|degraded\w*)\b").captures_iter(text);
            rows.map(|row| format!("{}={}", &row[1], &row[2])).collect()
        };
        Ok(Vec::from_iter(
            (!all.is_empty()).then(|| Reading::new(Metric::NvosPartitions, all.join(";"))),
        ))
    },
};

const CONTROLLER_NAME: &str = "nmx-controller";

pub(super) const CONTROLLER: Format = Format {
    name: "nvos-controller",
    asked_by: |command| matches!(shown(command)[..], ["cluster", "apps" | "app", ..]),
    recognises: |text| has_key(text, &[CONTROLLER_NAME]),
    parse: |text| {
        let said = if json::is_json(text) {
            let app = Tree::parse(CONTROLLER.name, text)?.under(&[CONTROLLER_NAME]);
            ["status", "reason", "addition-info"].map(|key| app.get(&[key])).join(" ")
        } else {
            let row = regex!(r"(?m)^\s*nmx-controller\s.*?\s((?:not )?ok\b.*)").captures(text);
            row.map(|row| row[1].to_owned()).unwrap_or_default()
        };
        let words: Vec<&str> = said.split_whitespace().collect();
        // It can run, and have no fabric configured.
        let is_configured = words
            .iter()
            .all(|it| !it.starts_with("CONTROL_PLANE_STATE_") || it.ends_with("STATE_CONFIGURED"));
        let state = words.first().map(|first| {
            if *first == "ok" && is_configured { "ok".to_owned() } else { words.join(" ") }
        });
        Ok(Vec::from_iter(state.map(|state| Reading::new(Metric::NvosController, state))))
    },
};

/// Cumulus has this command too, so the format's name claims no platform.
pub(super) const SYSTEM: Format = Format {
    name: "nv-system-health",
    asked_by: |command| shown(command) == ["system", "health"],
    recognises: |text| {
        has_key(text, &["status-led"]) && !has_key(text, &["build", "hostname", "product-name"])
    },
    parse: |text| read(SYSTEM.name, text, read_system),
};

fn read_system(tree: &Tree, sheet: &mut Sheet) {
    let issues = tree.under(&["issues"]);
    let issues =
        issues.branches().into_iter().map(|(part, it)| format!("{part}: {}", it.get(&["issue"])));
    let status = tree.at(&["status"]).to_lowercase();
    let all: Vec<String> = [status].into_iter().filter(|it| !it.is_empty()).chain(issues).collect();
    sheet.put(Metric::NvosHealth, (!all.is_empty()).then(|| all.join("; ")));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn each_report_is_ok_or_says_what_is_wrong() {
        read("nvos-partitions", r#"{"7": {"num-gpus": "8", "health": "degraded"}, "9": {"num-gpus": 64, "health": "healthy"}}"#)
            .has(&["nvos.partitions = 7=degraded;9=healthy"]);
        let app = |state| {
            format!(
                r#"{{"nmx-controller": {{"status": "ok", "addition-info": "CONTROL_PLANE_STATE_{state}"}}}}"#
            )
        };
        read("nvos-controller", &app("CONFIGURED")).has(&["nvos.controller = ok"]);
        read("nvos-controller", &app("UNCONFIGURED"))
            .has(&["nvos.controller = ok CONTROL_PLANE_STATE_UNCONFIGURED"]);
        read("nv-system-health", r#"{"status": "Not OK", "status-led": "amber", "issues": {"FAN2": {"issue": "stopped"}}}"#)
            .has(&["nvos.health = not ok; FAN2: stopped"]);
    }
}
