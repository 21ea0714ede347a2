//! Whether the evidence of a live run is whole.

use super::{Pass, plan};
use crate::evidence::{Ledger, Place, Stage};
use crate::runbook::Runbooks;
use crate::topology::Topology;

/// A device that was reached still has a command to answer: the run was cut short, or a capture
/// has gone from its record. What that command would have shown cannot be assumed.
pub fn has_outstanding_commands(
    suspects: &[Place],
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> bool {
    let contacts = &ledger.evidence().contacts;
    !contacts.is_empty()
        && [Stage::Before, Stage::Settings, Stage::After, Stage::Suspects].into_iter().any(
            |stage| {
                let planned = plan::next(
                    &Pass { stage, suspects, deadline: None },
                    topology,
                    ledger,
                    runbooks,
                );
                planned
                    .iter()
                    .any(|plan| contacts.iter().any(|contact| contact.device == plan.batch.device))
            },
        )
}
