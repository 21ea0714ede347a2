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

const HOUR_S: f64 = 3600.0;

/// A slow job on a host that logged a hardware Xid this many hours before the round.
fn xid(hours_ago: f64, system: &str) -> Scenario {
    scenario(&format!(
        "expect.symptom = 'slow'
        [[host]]
        system = {{ {system} }}
        nic = [{{ count = 3 }}, {{ gpu.xid = [119, {}] }}]",
        -hours_ago * HOUR_S
    ))
}

/// Every round begins at 09:00 UTC on 2026-03-03.
fn since(words: &str, time: Option<&str>) -> impl FnOnce(&mut Question) {
    move |question| {
        question.symptom.since = Some(words.to_owned());
        question.symptom.began_at = time.map(|time| time.parse().unwrap());
    }
}

fn five_hours_ago() -> impl FnOnce(&mut Question) {
    since("5h", Some("2026-03-03T04:00:00Z"))
}

#[test]
fn an_xid_from_before_the_last_boot_is_found_and_the_restart_is_no_flap() {
    let (_, assessment) = round(&xid(5.0, "uptime_days = 0.1"), five_hours_ago());
    let rules: Vec<_> = assessment.findings.iter().map(|finding| finding.rule.as_str()).collect();
    assert_eq!((assessment.verdict.rule.as_deref(), rules), (Some("gpu-xid"), vec!["gpu-xid"]));
    assert_eq!(assessment.gaps, []);
}

#[test]
fn a_log_that_does_not_reach_the_symptom_is_a_gap() {
    for (system, why) in [
        ("uptime_days = 0.1, volatile_journal = true", "the journal goes back 144 min"),
        ("uptime_days = 0.1, missing = ['journalctl']", "dmesg goes back 144 min"),
        ("log_kept_s = 9000", "the journal goes back 150 min"),
        ("log_kept_s = 9000, missing = ['journalctl']", "dmesg goes back 150 min"),
    ] {
        let (_, assessment) = round(&xid(5.0, system), five_hours_ago());
        assert!(has_gap(&assessment, why), "{system}: {:#?}", assessment.gaps);
        let (_, assessment) = round(&xid(5.0, system), since("2h", Some("2026-03-03T07:00:00Z")));
        assert_eq!(assessment.gaps, [], "{system}");
    }
}

#[test]
fn the_log_is_read_back_for_a_month_at_most() {
    let ten_days = since("10d", Some("2026-02-21T09:00:00Z"));
    assert_eq!(round(&xid(239.0, ""), ten_days).1.verdict.rule.as_deref(), Some("gpu-xid"));
    let (_, assessment) = round(&xid(239.0, ""), since("60d", Some("2026-01-02T09:00:00Z")));
    assert!(has_gap(&assessment, "back at most"), "{:#?}", assessment.gaps);
}

#[test]
fn words_that_cannot_be_dated_say_so_and_make_no_history() {
    // Slurm or the logs may still give a time, which can be later than the operator's.
    for guess in [None, Some("2026-03-03T08:55:00Z")] {
        let (_, assessment) = round(&xid(30.0, ""), since("after the upgrade", guess));
        assert_eq!(assessment.verdict.rule.as_deref(), Some("gpu-xid"));
        assert!(has_gap(&assessment, "could not be dated"), "{:#?}", assessment.gaps);
    }
}
