//! Turns pasted text into the captures that a live run would have taken.
//!
//! Each file is read on its own: `terminal` and `lines` undo the mangling, `transcript` cuts at the
//! prompts, `program` and `cursor` follow the commands, and `passages` parts outputs from prose.
//! `kept` cuts each output down to what a record may hold. Then all outputs together get their
//! names (`unnamed`, `nics`, `ties`) and their stages (`pairing`).

pub mod catalogue;
mod cursor;
mod cut;
mod failures;
mod gaps;
mod gather;
mod kept;
mod label;
mod likeness;
mod lines;
mod marks;
mod mend;
mod nics;
mod output;
mod pairing;
mod passages;
mod port_name;
mod program;
mod prompt;
mod prose;
mod reader;
mod recognised;
mod remarks;
mod reply;
mod second_reading;
mod shell;
mod single;
mod terminal;
#[cfg(test)]
mod tests;
mod ties;
mod timing;
mod transcript;
mod unnamed;
mod vocabulary;
mod wrapper;

use evidence::{Coverage, Evidence, Inventory, Ledger, Question};
pub use gaps::add_gaps;
pub use gather::{Pasted, PastedFile};
pub use kept::{keep_of_earlier, sieve_output};
use remarks::Remarks;
pub use reply::{LaterText, add_later_text};
use runbooks::Runbooks;
pub use single::read_one;
pub(crate) use terminal::as_seen;
use unnamed::Defaults;

/// In the question, `host` and `switch` name the devices where the text does not, and `window` is
/// the stated interval. It is an error if nothing at all was read.
pub fn ledger_of(
    pasted: Pasted,
    question: Question,
    inventory: Inventory,
    runbooks: &Runbooks,
) -> anyhow::Result<Ledger> {
    let is_a_job_alone = pasted.is_empty() && question.symptom.logs.is_some();
    let mut gathered =
        if is_a_job_alone { gather::Gathered::default() } else { pasted.joined()? };
    let mut remarks = Remarks::new(runbooks);
    let defaults = Defaults {
        host: question.host.as_deref(),
        given: question.host.as_deref(),
        switch: question.switch.as_deref(),
        known: Vec::new(),
    };
    gathered.settle(&defaults, question.window, runbooks, &mut remarks);
    let mut ledger = Ledger::new(Evidence {
        question,
        coverage: Coverage::Excerpt,
        inventory,
        limits: runbooks.limits.clone(),
        ..Evidence::default()
    });
    gathered.enter(&mut ledger);
    ledger.intake_mut().remarks = remarks.finish();
    Ok(ledger)
}
