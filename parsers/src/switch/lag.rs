//! The summary of LAGs that SONiC, EOS and NX-OS all print as `Po7(SU)  Eth1/1(P) Eth1/2(P)`.

use crate::Metric;
use crate::sheet::Sheet;

/// Gives each member the LAG named before it. A long list of members runs over several lines.
pub(crate) fn put_members(text: &str, sheet: &mut Sheet) {
    let is_lag = regex!(r"^(Po|PortChannel)[0-9]+$");
    let mut lag = None;
    for word in text.split_whitespace() {
        let (name, flags) = word.split_once('(').unwrap_or((word, ""));
        if is_lag.is_match(name) {
            lag = Some(name);
        } else if flags.ends_with(')') && name.ends_with(|c: char| c.is_ascii_digit()) {
            sheet.on(name);
            sheet.put(Metric::LagParent, lag);
        }
    }
}
