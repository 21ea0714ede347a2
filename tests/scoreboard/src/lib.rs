//! Scores the diagnosis on seeded random scenarios. docs/scoreboard.md gives the method.
//!
//! [`investigate`] runs one round against the lab in-process, on a virtual clock.

mod fleet;
pub mod generate;
mod incident;
pub mod placing;
pub mod report;
pub mod score;
pub mod traces;
pub mod truth;

use std::time::Duration;

use basics::Seconds;
use diagnose::Assessment;
use evidence::{Evidence, Inventory, Question, Symptom};
use fabric_doctor_lab::Scenario;
pub use fleet::LabFleet;
pub use generate::{fleet_scenario, idle_fleet};
pub use incident::Incident;
use runbooks::Runbooks;
use sources::investigation::Investigation;

/// The question that a scenario's `expect` table answers: about its first host.
pub fn question_for(scenario: &Scenario) -> Question {
    Question {
        host: scenario.hosts.first().map(|host| host.name.clone()),
        window: Some(Seconds(Duration::from_secs(scenario.expect.window_s).as_secs_f64())),
        symptom: Symptom { text: scenario.expect.symptom.clone(), ..Symptom::default() },
        ..Question::default()
    }
}

/// The sweep that a scenario's `expect` table answers.
pub fn sweep_question_for(scenario: &Scenario) -> Question {
    let hosts = scenario.hosts.iter().filter(|host| host.acts_as.is_none()).map(|host| &host.name);
    let job = &scenario.expect.job;
    let swept = hosts.filter(|host| job.is_empty() || job.contains(host)).cloned().collect();
    Question { host: None, swept, ..question_for(scenario) }
}

/// A qualification of all a scenario's hosts.
pub fn qualification_of(scenario: &Scenario, with_traffic: bool) -> Question {
    let traffic = with_traffic.then(evidence::TrafficSettings::default);
    Question { qualify: true, no_bursts: true, traffic, ..sweep_question_for(scenario) }
}

/// One whole round with the built-in runbooks. The same arguments give the same result.
pub fn investigate(
    scenario: &Scenario,
    question: Question,
    inventory: Inventory,
) -> anyhow::Result<(Evidence, Assessment)> {
    let mut fleet = LabFleet::new(scenario)?;
    let mut investigation =
        Investigation::new(question, inventory, Runbooks::built_in(), &mut fleet);
    investigation.run_through();
    let assessment = investigation.assess();
    Ok((investigation.into_evidence(), assessment))
}

/// Every step, with nobody to tell and nothing to save.
pub fn sweep_through(
    question: evidence::Question,
    inventory: evidence::Inventory,
    runbooks: &Runbooks,
    fleet: &mut dyn sources::collect::Fleet,
) -> anyhow::Result<(evidence::Evidence, diagnose::Assessment)> {
    let traffic = question.traffic;
    let mut sweep = sources::sweep::Sweep::new(question, inventory, runbooks, None);
    sweep.map(fleet);
    if let Some(settings) = traffic {
        sweep.read_first(fleet);
        let prepared =
            sources::traffic::Traffic::prepare(sweep.candidates()?, settings, runbooks, fleet);
        sweep.set_traffic(prepared.run(fleet, |_| {}));
    }
    sweep.read_window(fleet);
    let ledger = sources::sweep::look_closer(sweep.shortlist(None)?, None, runbooks, fleet);
    let assessment = sources::judge::assess(&ledger, runbooks);
    Ok((ledger.into_evidence(), assessment))
}
