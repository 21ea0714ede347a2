//! `perfquery`: plain and extended (`-x`) counters, FEC counters (`-T`) and the tick (`-c`).

use super::counters::{self, Width};
use super::{dotted, expect_last_value};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{capture, expect_one_port, headed_or_whole};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number, text, unmapped};

pub(super) const FORMAT: Format = switch_format!("perfquery", ["perfquery"], recognises, read);

/// The `CapMask` bit of a port that counts `PortXmitWait`. Any other prints 0.
const COUNTS_WAITS: u64 = 0x1000;

fn recognises(text: &str) -> bool {
    let headings = [
        "# Port counters: ",
        "# Port extended counters: ",
        "# PortExtendedSpeedsCounters",
        "# PortSamplesControl",
    ];
    headings.iter().any(|heading| text.contains(heading))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    expect_last_value(FORMAT.name, text)?;
    let heading = regex!(r"(?m)^[ \t]*# Port[^:\n]*: (.* port [0-9]+)");
    for (port, block) in headed_or_whole(text, heading) {
        if port.ends_with(" port 255") {
            return Err(damaged(FORMAT.name, "it is the sum of all ports; query one port"));
        }
        expect_one_port(FORMAT.name, block, &["SymbolErrorCounter", "PortRcvErrors", "XmitWait"])?;
        if !port.is_empty() {
            sheet.on(port);
        }
        let extended = block.contains("extended counters") || block.contains("PortUnicast");
        let mask = number::hex(capture(block, regex!(r"CapMask: (0x[0-9A-Fa-f]+)")));
        let counts_waits = extended || mask.is_none_or(|mask| mask & COUNTS_WAITS != 0);
        counters::put(sheet, if extended { Width::Extended } else { Width::MaybeNarrow }, |key| {
            let count = number::count(dotted(block, key));
            count.filter(|count| *count > 0 || counts_waits || key != "PortXmitWait")
        });
        let counts = text::fields(block).filter(|(key, _)| !counters::is_mapped(key));
        sheet.add(unmapped::reading(counts.filter_map(|(key, value)| {
            Some((key, number::count(value.trim_start_matches('.'))?))
        })));
        sheet.put(Metric::IbTick, number::hex(dotted(block, "Tick")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::{read, read_from};

    #[test]
    fn plain_counters_saturate_and_data_counts_words() {
        let plain = read(
            "perfquery",
            "# Port counters: Lid 7 port 19 (CapMask: 0x5300)
SymbolErrorCounter:..............65535
LinkDownedCounter:...............2
PortXmitConstraintErrors:........255
PortRcvConstraintErrors:.........4
PortXmitData:....................250
PortXmitWait:....................0
",
        );
        plain.has(&["Lid 7 port 19 tx.bytes = 1000", "Lid 7 port 19 ib.xmit_wait = 0"]);
        plain.has(&["Lid 7 port 19 ib.constraint_errors = 259"]);
        let limit = |metric| plain.counting(&format!("Lid 7 port 19 {metric}"));
        assert_eq!(limit("phy.symbol_errors"), Counting::Saturates { at: 65535 });
        assert_eq!(limit("link.down_count"), Counting::Saturates { at: 255 });
        assert_eq!(limit("tx.bytes"), Counting::Saturates { at: 17_179_869_180 });
        assert_eq!(limit("ib.constraint_errors"), Counting::Saturates { at: 259 });
    }

    #[test]
    fn extended_counters_go_by_their_keys_and_not_by_the_mask() {
        let extended = read(
            "perfquery",
            "# Port extended counters: Lid 7 port 1 (CapMask: 0x5A00 CapMask2: 0x0000000)
SymbolErrorCounter:..............65535
# Port extended counters: Lid 7 port 2 (CapMask: 0x5A00 CapMask2: 0x0000002)
PortRcvData:.....................9000000000
",
        );
        extended.has(&["Lid 7 port 2 rx.bytes = 36000000000"]).lacks(&["Lid 7 port 2 phy"]);
        assert_eq!(extended.counting("Lid 7 port 1 phy.symbol_errors"), Counting::Wide);
    }

    #[test]
    fn a_port_that_does_not_count_waits_gives_none() {
        let text = "# Port counters: Lid 3 port 1 (CapMask: 0x200)\nPortXmitWait:....0\n";
        assert!(read("perfquery", text).is_empty());
    }

    #[test]
    fn the_tick_is_hexadecimal() {
        read("perfquery", "# PortSamplesControl: Lid 7 port 2\nTick:..........0x1f\n")
            .has(&["Lid 7 port 2 ib.tick = 31"]);
    }

    #[test]
    fn filtered_lines_are_read_with_their_command() {
        read_from("perfquery", "perfquery | grep Wait", "PortXmitWait:......812\n")
            .has(&["ib.xmit_wait = 812"]);
    }

    #[test]
    fn the_sum_of_all_ports_is_no_ports_count() {
        let report = |port| format!("# Port counters: Lid 7 port {port}\nPortRcvErrors:....9\n");
        read("perfquery", &report(25)).has(&["Lid 7 port 25 rx.errors = 9"]);
        let refusal = crate::parse(&report(255), Some("perfquery -a 7")).unwrap_err();
        assert!(refusal.to_string().ends_with("it is the sum of all ports; query one port"));
    }
}
