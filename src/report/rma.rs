//! A return request, for pasting into a vendor's form.

use basics::{Ber, Dbm, Delta, Seconds};
use record::wire::SwapResult;
use record::{RetestOutcome, Rma, RmaEnd, Stored};

use super::Screen;

fn listed(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "not read".to_owned() } else { parts.join(", ") }
}

fn end(screen: &mut Screen, end: &RmaEnd) {
    let named =
        |name: &str, value: &Option<String>| value.as_ref().map(|it| format!("{name} {it}"));
    screen.blank();
    screen.paragraph(&format!(
        "At the {}{}",
        end.end,
        if end.shows_the_fault { ", where the fault shows" } else { "" }
    ));
    screen.labelled("Device", &listed([end.model.clone(), named("firmware", &end.firmware)]));
    screen.labelled(
        "Module",
        &listed([
            end.module_vendor.clone(),
            named("part", &end.module_part_number),
            named("serial", &end.module_serial),
            named("firmware", &end.module_firmware),
        ]),
    );
    screen.labelled(
        "Link",
        &listed([
            end.mode.clone(),
            end.raw_ber.map(|it| format!("raw BER {}", Ber(it))),
            end.temperature_c.map(|it| format!("module at {it:.0} C")),
        ]),
    );
    let counts = end.errors.iter().map(|it| {
        let over = it.interval_s.map(|it| format!(" in {}", Seconds(it))).unwrap_or_default();
        Some(format!("{} +{}{over}", it.counter, Delta(it.rise)))
    });
    screen.labelled("Errors", &listed(counts));
    if !end.lanes.is_empty() {
        let light = |level: Option<f64>| level.map(|it| Dbm(it).to_string()).unwrap_or_default();
        let rows = end.lanes.iter().map(|it| {
            vec![
                it.lane.to_string(),
                light(it.rx_power_dbm),
                light(it.tx_power_dbm),
                it.raw_ber.map(|it| Ber(it).to_string()).unwrap_or_default(),
            ]
        });
        screen.table(&["lane", "received", "sent", "raw BER"], 4, rows);
    }
}

pub fn rma(screen: &mut Screen, rma: &Rma) {
    screen.labelled("Date", &rma.date.to_string());
    screen.labelled(
        "Fault",
        &if rma.faults.is_empty() { "None was proven.".to_owned() } else { rma.faults.join("; ") },
    );
    rma.ends.iter().for_each(|it| end(screen, it));
    screen.blank();
    for retest in &rma.retests {
        let serials: Vec<&str> = retest.serials.iter().flatten().map(String::as_str).collect();
        let serials = if serials.is_empty() {
            String::new()
        } else {
            format!(", with the modules {}", serials.join(" and "))
        };
        screen.labelled(
            "Retest",
            &format!("{}: {}{serials}", retest.date, RetestOutcome::from_wire(retest.outcome)),
        );
    }
    let swaps: Vec<_> = rma.retests.iter().flat_map(|retest| &retest.swaps).collect();
    for (serial, result) in &swaps {
        let result = match result {
            SwapResult::Followed => "the fault followed it",
            SwapResult::Stayed => "the fault stayed where it was",
            SwapResult::Left => "its link is sound without it",
            SwapResult::Gone => "neither link shows the fault now",
            SwapResult::Both => "both links show the fault now",
            SwapResult::Undecided => "the retest could not tell",
        };
        screen.labelled("Swap test", &format!("{serial} was moved or taken out, and {result}"));
    }
    if swaps.is_empty() {
        screen.labelled("Swap test", "None was made.");
    }
}
