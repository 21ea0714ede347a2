//! The adapter's firmware itself calls the signal bad.

use crate::rules::down_cause::reason_in_words;
use crate::rules::prelude::*;

/// "Bad signal integrity", and 70, "BER fails the criteria" (mstflint, PDDR register).
const BAD_SIGNAL_OPCODES: [u64; 7] = [15, 17, 42, 48, 49, 52, 70];
const NO_INFORMATION: u64 = 1023;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let opcode = subject.end.whole(Metric::PhyStatusOpcode).filter(|_| !subject.end.is_down())?;
    let is_bad = BAD_SIGNAL_OPCODES.contains(&opcode);
    let is_quiet = [0, NO_INFORMATION].contains(&opcode);
    let outcome = Outcome::clear(Measure::holds(
        Metric::PhyStatusOpcode,
        !is_bad,
        format!("opcode {opcode}"),
    ));
    Some(if is_bad {
        outcome
            .fault(Reason::Bad)
            .with("reason", reason_in_words(subject))
            .at_most(Confidence::Medium)
            .placed()
    } else if is_quiet {
        outcome
    } else {
        outcome.with("reason", format!("opcode {opcode}")).doubt(Reason::Other)
    })
}
