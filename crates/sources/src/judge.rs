//! Runs the diagnosis with each source's account of what it meant to read and did not.

use diagnose::topology::Topology;
use diagnose::{Assessment, Shortfall};
use evidence::{Gap, Ledger, Place, SurveyedDevice};
use runbooks::Runbooks;

use crate::{collect, paste};

/// It is pure, so `verify` recomputes the gaps too.
pub fn assess(ledger: &Ledger, runbooks: &Runbooks) -> Assessment {
    let shortfall = |topology: &Topology<'_>, suspects: &[Place], of_series: Vec<Gap>| {
        let mut gaps = ledger.evidence().unsampled.clone();
        if !ledger.evidence().is_of_the_past() {
            gaps.extend(collect::gaps(suspects, topology, ledger, runbooks));
        }
        gaps.extend(of_series);
        gaps.extend(ledger.evidence().traffic.iter().flat_map(|test| test.left_out.clone()));
        paste::add_gaps(&mut gaps, topology, ledger, runbooks);
        let question = &ledger.evidence().question;
        Shortfall {
            gaps,
            is_cut_short: collect::has_outstanding_commands(suspects, topology, ledger, runbooks),
            log_is_too_short: !collect::log_gaps(topology, question, runbooks).is_empty(),
        }
    };
    diagnose::assess(ledger, runbooks, &shortfall)
}

/// What a sweep keeps of the one device that the ledger's question names.
pub fn survey_device(ledger: &Ledger, runbooks: &Runbooks) -> SurveyedDevice {
    assess(ledger, runbooks).survey(ledger, runbooks)
}

/// A round that was read live or from captures, with saved output beside it.
pub fn with_pasted(
    ledger: &Ledger,
    pasted: paste::Pasted,
    runbooks: &Runbooks,
) -> anyhow::Result<Ledger> {
    let (links, text) = (
        assess(ledger, runbooks).subject_ends(),
        paste::LaterText { pasted, device: None, interval: None },
    );
    paste::add_later_text(ledger.evidence().clone(), &links, text, runbooks)
}
