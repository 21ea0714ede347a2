//! Parts a tool's output from whatever else got into it, by asking its parser.
//!
//! Parsers pass over lines that they do not know, and such a line may be a password. So lines are
//! sorted into kinds by their layout, and a kind stays only if the readings change without it.

mod layout;
mod log;
mod remarks;
mod trial;

pub use log::sieve_log;
pub use remarks::without_remarks;
pub use trial::{Edit, Trial};

use crate::{Parsed, parse};

/// An output without the lines that are not its tool's.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sieved {
    /// It gives at least the readings that the whole gave, but for a log's count of lines.
    pub text: String,
    /// The lines that were taken out, counted from 0.
    pub left_out: Vec<usize>,
    /// Nearly all of it is lists and tables, so a line of another layout is hardly the tool's.
    pub is_regular: bool,
}

/// `parsed` is what [`parse`] makes of the text. Lines that hold one of the `marks` stay too.
pub fn sieve(text: &str, command: Option<&str>, parsed: &Parsed, marks: &[&str]) -> Sieved {
    if parsed.format == log::FORMAT {
        return sieve_log(text, command, |_| true);
    }
    let lines: Vec<&str> = text.lines().collect();
    let layouts = layout::of(&lines, parsed.format);
    let is_marked = |at: usize| marks.iter().any(|mark| lines[at].contains(mark));
    let doubted = layouts.iter().enumerate().filter(|(at, it)| !it.is_frame() && !is_marked(*at));
    let (mut trial, mut best) = (Trial::new(&lines), parsed.clone());
    // A stray line may pass for a table's heading or for its end, and so hide its rows.
    let strays = (0..lines.len()).filter(|&at| layout::interrupts_a_table(&lines, at));
    trial.make(strays.map(|at| (&layouts[at], Edit::removing(at))), |text| {
        let better =
            parse(text, command).ok().filter(|new| remarks::is_better(Some(&best), new, 1));
        better.map(|new| best = new).is_some()
    });
    trial.make(doubted.map(|(at, layout)| (layout, Edit::removing(at))), |text| {
        parse(text, command).is_ok_and(|own| own == best)
    });
    let left_out = trial.removed();
    let filled = lines.iter().filter(|line| !line.trim().is_empty()).count();
    let is_set_out = |at: &usize| layouts[*at].is_set_out() && left_out.binary_search(at).is_err();
    let is_regular = (0..lines.len()).filter(is_set_out).count() * 10 >= filled * 7;
    Sieved { text: trial.text(), left_out, is_regular }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sieved(text: &str) -> String {
        sieve(text, None, &parse(text, None).unwrap(), &[]).text
    }

    #[test]
    fn a_tools_own_lines_stay_though_they_give_no_reading() {
        for own in [
            "NIC statistics:\n     rx0_packets: 7\n     rx_bytes_phy: 5\n",
            "Operational Info\n----------------\nState             : Active\nLoopback Mode     : No Loopback\n",
        ] {
            let (start, last) = own.trim_end().rsplit_once('\n').unwrap();
            for other in ["tulip7", "Password: tulip7", "pin: 4711", "     note: it is tulip7"] {
                assert_eq!(sieved(&format!("{start}\n{other}\n{last}\n{other}\n")), own);
            }
        }
    }

    #[test]
    fn a_line_under_a_tables_heading_hides_no_row() {
        let heading = "     Port  TxQ  Counter/pkts  Counter/bytes  Drop/pkts  Drop/bytes\n";
        let rows = "---------  ---  ---  ---  ---  ---\nEthernet8  UC3  900  0  412  0\n";
        let (text, command) = (format!("{heading}tulip7\n{rows}"), Some("queuestat"));
        let whole = parse(&format!("{heading}{rows}"), command).unwrap();
        let sieved = sieve(&text, command, &Parsed { readings: Vec::new(), ..whole }, &[]);
        assert_eq!((sieved.text, sieved.left_out), (format!("{heading}{rows}"), vec![1]));
    }

    #[test]
    fn a_second_document_goes() {
        let own =
            "{\n \"result\": {\"output\": {\"Operational Info\": {\"State\": \"Active\"}}}\n}\n";
        assert_eq!(sieved(&format!("{own}{{\n \"token\": \"tulip7\"\n}}\n")), own);
    }
}
