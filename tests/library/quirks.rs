//! The real tools' quirks, as their sources show them.

use fabric_doctor::harness::{Assessment, Evidence, Inventory, Question};
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::{investigate, question_for};

fn scenario(text: &str) -> Scenario {
    toml::from_str(text).unwrap()
}

fn round(scenario: &Scenario, ask: impl FnOnce(&mut Question)) -> (Evidence, Assessment) {
    let mut question = question_for(scenario);
    ask(&mut question);
    investigate(scenario, question, Inventory::default()).unwrap()
}

fn sent<'a>(evidence: &'a Evidence, words: &str) -> Vec<&'a str> {
    let commands = evidence.captures.iter().map(|capture| capture.command.as_str());
    commands.filter(|command| command.contains(words)).collect()
}

fn has_gap(assessment: &Assessment, words: &str) -> bool {
    assessment
        .gaps
        .iter()
        .any(|gap| [&gap.what, &gap.why, &gap.how].iter().any(|it| it.contains(words)))
}

#[test]
fn an_adapter_whose_mlxlink_hung_gets_no_other_and_the_rest_are_read() {
    let scenario = scenario(
        "[[host]]
        system.hangs = ['mlxlink -d 0000:18:00.1']
        nic = [{}, { same_adapter = true }, {}]",
    );
    let (evidence, assessment) = round(&scenario, |_| {});
    let runs = |address| sent(&evidence, &format!("link -d {address}")).len();
    assert_eq!(["0000:18:00.0", "0000:18:00.1", "0000:25:00.0"].map(runs), [1, 1, 2]);
    assert!(has_gap(&assessment, "Do not kill it"), "{:#?}", assessment.gaps);
}
