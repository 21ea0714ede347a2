//! The in-process fleet gives the verdicts that the scenario files expect.

use fabric_doctor::harness::Inventory;
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::{investigate, question_for};

#[test]
fn scenario_files_get_their_verdicts_and_repeat() -> anyhow::Result<()> {
    for name in ["dirty-lane", "incast", "half-speed", "narrow-pcie", "old-totals", "idle"] {
        let scenario = Scenario::named(name)?;
        let run = || investigate(&scenario, question_for(&scenario), Inventory::default());
        let (evidence, assessment) = run()?;
        assert_eq!(assessment.verdict.signature.to_string(), scenario.expect.signature, "{name}");
        assert_eq!(run()?.0, evidence, "{name}");
    }
    Ok(())
}
