//! Whether the evidence of a live run is whole.

use diagnose::topology::Topology;
use evidence::{Ledger, Place, Stage};
use runbooks::Runbooks;

use super::{Pass, plan};

/// A device that was reached still has a command to answer: the run was cut short, or a capture
/// has gone from its record. What that command would have shown cannot be assumed.
pub fn has_outstanding_commands(
    suspects: &[Place],
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> bool {
    let contacts = &ledger.evidence().contacts;
    // A sweep never rules the host out, and a node's stored capture may lack reads of its parts.
    let matters = |(_, about): &(Stage, Option<Place>)| {
        !ledger.evidence().coverage.is_brief()
            || about.as_ref().is_none_or(|it| !it.port.is_empty())
    };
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
                    .filter(|plan| plan.labels.iter().any(matters))
                    .any(|plan| contacts.iter().any(|contact| contact.device == plan.batch.device))
            },
        )
}
