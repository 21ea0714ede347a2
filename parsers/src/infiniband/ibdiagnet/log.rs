//! ibdiagnet's `-E-` and `-W-` lines. It exits with 0 whatever it finds, so they are the result.

use std::collections::BTreeMap;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, number, text};

pub(in crate::infiniband) const FORMAT: Format = Format {
    name: "ibdiagnet",
    asked_by: |command| text::runs(command, "ibdiagnet") || command.contains("ibdiagnet2.log"),
    recognises: |text| {
        let marks = regex!(
            r"increased during the run \(|-[EW]- (Link: \S+<-->|lid=0x|\S+/P[0-9/]+ - |Not found master subnet|.* finished with (errors|warnings))|-I- (Stage +Warnings +Errors|Discovering \.\.\.)"
        );
        marks.is_match(text)
    },
    parse,
};

/// Takes the errors that name no port.
const NO_PORT: &str = "fabric";

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    if text.contains("-E- A fatal error occurred") {
        let message = text::line_matching(text, regex!("^-E- ")).unwrap_or_default();
        return Err(ParseError::Tool { message });
    }
    let mut rises = BTreeMap::<&str, Vec<(&str, u64)>>::new();
    let mut totals = BTreeMap::<&str, Vec<String>>::new();
    let (mut sheet, mut listed, mut errors) = (Sheet::default(), None, None::<u64>);
    let mut findings = Vec::new();
    for line in text.lines().map(str::trim) {
        let said = line.strip_prefix("-E- ").or_else(|| line.strip_prefix("-W- "));
        let rise =
            regex!(r#"(\S+) - "(\w+)" increased during the run \(difference value=([0-9]+)"#);
        if let Some((_, [port, counter, rise])) = rise.captures(line).map(|it| it.extract()) {
            rises.entry(port).or_default().extend(number::count(rise).map(|rise| (counter, rise)));
        } else if let Some(said) = said {
            listed = regex!(r"^lid=\S+ dev=\S+ (\S+)")
                .captures(said)
                .and_then(|it| it.get(1))
                .map(|it| it.as_str());
            findings.extend(finding(said, line.starts_with("-E-")).filter(|_| listed.is_none()));
        } else if let Some(row) = regex!(r"^-I- [A-Z].*?\s[0-9]+ +([0-9]+)(?: |$)").captures(line) {
            errors = Some(errors.unwrap_or(0).saturating_add(number::count(&row[1]).unwrap_or(0)));
        } else if let Some((port, total)) =
            listed.zip(regex!(r"^([a-z]\w+) *: *([0-9]+)").captures(line))
        {
            totals.entry(port).or_default().push(format!("{} {}", &total[1], &total[2]));
        }
    }
    let lists_none = findings.is_empty() && rises.is_empty() && totals.is_empty();
    findings.extend(errors.filter(|count| *count > 0 && lists_none).map(|count| {
        let words = format!("its summary counts {count} errors, which ibdiagnet2.log lists");
        Reading::new(Metric::ScanSetUpError, words).on(NO_PORT)
    }));
    // A port keeps one finding of each kind, so the gravest goes first.
    let grave = regex!(
        r"BER|link width|link speed|logical state is|master subnet manager|Credit loop|uplicated"
    );
    findings.sort_by_cached_key(|it| {
        let words = it.value.as_text().unwrap_or_default();
        (words.starts_with("warning"), !grave.is_match(words))
    });
    sheet.add(findings);
    sheet.put(Metric::ScanErrors, errors.map(|errors| errors as f64));
    for (port, totals) in totals {
        sheet.on(port);
        sheet.put(Metric::ScanTotals, Some(totals.join(", ")));
    }
    for (port, rises) in rises {
        sheet.on(port);
        let is = |name: &str, own: &str| name.trim_end_matches("_extended") == own;
        super::put_counters(&mut sheet, false, |own, _| {
            rises.iter().filter(|(name, _)| is(name, own)).map(|it| it.1).max()
        });
        let unknown =
            rises.iter().find(|(name, _)| !super::ERRORS.iter().any(|(own, _)| is(name, own)));
        sheet.put(
            Metric::ScanSignalError,
            unknown.map(|(name, rise)| format!("{name} rose by {rise} during the run")),
        );
    }
    // A rise stops at no limit.
    Ok(sheet.finish().into_iter().map(|reading| reading.counted(crate::Counting::Wide)).collect())
}

/// Of the warnings, only those about a signal or a cable count: the others are many, and of settings.
fn finding(said: &str, is_an_error: bool) -> Option<Reading> {
    if regex!(r"finished with (errors|warnings)").is_match(said) {
        return None;
    }
    let placed = regex!(r"^(?:Link: )?(\S+?/\S+?)(?:<-->(\S+)|()) - (.*)")
        .captures(said)
        .map(|it| it.extract().1);
    let (port, words) = match placed {
        Some([port, "", words]) => (port, words.to_owned()),
        Some([port, far, words]) => (port, format!("{words}, on the link to {far}")),
        None => (NO_PORT, said.to_owned()),
    };
    // The speeds that each end enables come in brackets, and only the last words of that matter.
    let words = regex!(r"\(enable_\w+1=.*therefore ([^)]*)\)").replace(&words, "($1)");
    let is_of_the_signal =
        regex!(r"\bBER\b|Cable .*(Alarm|Temperature)|Bad link|link width").is_match(&words);
    let metric = if is_of_the_signal { Metric::ScanSignalError } else { Metric::ScanSetUpError };
    let words = if is_an_error { words.into_owned() } else { format!("warning: {words}") };
    (is_an_error || is_of_the_signal).then(|| Reading::new(metric, words).on(port))
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, tool_error};

    #[test]
    fn errors_are_findings_and_totals_are_not_rises() {
        let text = r#"-E- Ports counters value Check finished with errors
-E- lid=0x0021 dev=4129 n4/U1/P1
    Performance Monitor counter     : Value
    symbol_error_counter            : 65535      (overflow)
-E- Sa1/Na1/P1/9/2 - "port_rcv_errors" increased during the run (difference value=65535,difference allowed threshold=1)
-E- Link: Sa1/Na1/P7<-->n5/U1/P1 - Unexpected actual link speed 50 (enable_speed1="50 or 100", enable_speed2="50 or 100" therefore final speed should be 100)
-W- n6/mlx5_1 - Node with Devid:4129(0x1021) has FW version 28.1.2 while the latest is 28.3.4
-E- Not found master subnet manager in fabric
-I- Stage                     Warnings   Errors     Comment
-I- Port Counters             0          2
-I- Speed / Width checks      1          1
"#;
        read("ibdiagnet", text)
            .has(&["n4/U1/P1 scan.totals = symbol_error_counter 65535", "Sa1/Na1/P1/9/2 rx.errors = 65535"])
            .has(&["Sa1/Na1/P7 scan.set_up_error = Unexpected actual link speed 50 (final speed should be 100), on the link to n5/U1/P1"])
            .has(&["fabric scan.set_up_error = Not found master subnet manager in fabric", "scan.errors = 3"])
            .lacks(&["n4/U1/P1 phy.", "n6/mlx5_1"]);
    }

    #[test]
    fn a_scan_that_could_not_start_failed() {
        let text = "-E- Failed to initialize\n-I- Discovering ... 0 Nodes\n-E- A fatal error occurred, exiting...\n";
        assert_eq!(tool_error("ibdiagnet", text), "-E- Failed to initialize");
    }
}
