//! The fleet, the generator and the scoring, each against cases whose answer is known.

use std::collections::BTreeSet;

use anyhow::Result;
use diagnose::{Assessment, Confidence};
use evidence::Inventory;
use fabric_doctor_lab::{Harm, Scenario};
use fabric_doctor_scoreboard::generate::Case;
use fabric_doctor_scoreboard::score::{Answer, Miss, Said, Scored};
use fabric_doctor_scoreboard::truth::{Band, Cause, Class, Group, Truth};
use fabric_doctor_scoreboard::{investigate, question_for, report, score, traces};
use serde_json::json;

fn cause(classes: &'static [Class], port: &str, lost_goodput: f64, shown: bool) -> Cause {
    let harm = Harm { lost_goodput, down_share: 0.0 };
    Cause { name: "planted", classes, port: port.to_owned(), is_behind_the_nic: false, harm, shown }
}

fn truth(causes: &[Cause]) -> Truth {
    Truth { causes: causes.to_vec(), traps: Vec::new(), background: Band::Harmless }
}

fn answer(said: Said, port: &str) -> Answer {
    Answer { said, ports: vec![port.to_owned()], confidence: Some(Confidence::Medium), rule: None }
}

#[test]
fn scenario_files_get_their_verdicts_and_repeat() -> Result<()> {
    for name in ["dirty-lane", "incast", "half-speed", "narrow-pcie", "old-totals", "idle"] {
        let scenario = Scenario::named(name)?;
        let run = || investigate(&scenario, question_for(&scenario), Inventory::default());
        let (evidence, assessment) = run()?;
        assert_eq!(assessment.verdict.signature.to_string(), scenario.expect.signature, "{name}");
        assert_eq!(run()?.0, evidence, "{name}");
    }
    Ok(())
}

#[test]
fn draws_repeat_and_cover_every_group_and_class() -> Result<()> {
    let cases: Vec<Case> = (0..600).map(|number| Case::draw(1, number)).collect::<Result<_>>()?;
    assert_eq!(Case::draw(1, 7)?.scenario, cases[7].scenario);
    assert_ne!(Case::draw(2, 7)?.scenario, cases[7].scenario);

    let groups: Vec<Group> = cases.iter().map(|case| case.truth.group()).collect();
    assert_eq!(groups.iter().collect::<BTreeSet<_>>().len(), 4);
    assert!(groups.iter().filter(|&&group| group == Group::Healthy).count() >= 240);
    let shown = cases.iter().filter(|case| case.truth.group() == Group::Shown);
    let classes = shown.filter_map(|case| case.truth.main_cause()?.classes.first());
    assert_eq!(classes.collect::<BTreeSet<_>>().len(), 4);
    Ok(())
}

#[test]
fn harm_sets_the_band_and_any_time_down_is_a_fault() {
    let band = |lost_goodput, down_share| Band::of(Harm { lost_goodput, down_share });
    assert_eq!(band(1e-7, 0.0), Band::Harmless);
    assert_eq!(band(0.009, 0.0), Band::Slight);
    assert_eq!(band(1e-4, 1e-4), Band::Mild);
    assert_eq!(band(0.1, 0.0), Band::Moderate);
    assert_eq!(band(0.0, 1.0), Band::Severe);
}

#[test]
fn each_kind_of_miss_is_told_from_the_others() {
    let (signal, host) = (Said::Fault(Class::Signal), Said::Fault(Class::Host));
    let shown = cause(&[Class::Signal], "a", 0.5, true);
    let beside = |lost| truth(&[shown.clone(), cause(&[Class::Host], "b", lost, true)]);
    let hidden = truth(&[Cause { shown: false, ..shown.clone() }]);
    let behind = |shown| truth(&[hidden.causes[0].clone(), cause(&[Class::Host], "b", 0.0, shown)]);
    let hidden_gpu =
        truth(&[Cause { is_behind_the_nic: true, ..cause(&[Class::Host], "gpu0", 0.5, false) }]);
    for (truth, said, port, miss) in [
        (hidden_gpu, Said::ByElimination, "a", None),
        (truth(&[]), signal, "a", Some(Miss::FalseAlarm)),
        (truth(&[]), Said::ByElimination, "a", None),
        (truth(&[cause(&[Class::Signal], "a", 1e-3, true)]), Said::NoFault, "a", None),
        (beside(0.1), signal, "a", None),
        (beside(0.1), host, "b", None),
        (beside(0.1), host, "a", Some(Miss::WrongPort)),
        (beside(0.0), host, "b", Some(Miss::WrongClass)),
        (beside(0.1), Said::ByElimination, "b", Some(Miss::Overlooked)),
        (behind(true), host, "b", None),
        (behind(false), host, "b", Some(Miss::Guessed)),
        (hidden.clone(), Said::Inconclusive, "a", None),
        (hidden.clone(), Said::ByElimination, "a", Some(Miss::Guessed)),
        (hidden.clone(), Said::NoFault, "a", Some(Miss::Cleared)),
    ] {
        assert_eq!(answer(said, port).miss(&truth, true), miss, "{said:?} at {port}: {truth:?}");
    }
}

#[test]
fn one_false_alarm_in_a_few_or_an_empty_group_misses_the_targets() {
    let scored = |causes: &[Cause], said| Scored {
        number: 0,
        truth: truth(causes),
        ticket: !causes.is_empty(),
        tool: answer(said, "a"),
        is_loaded: true,
    };
    let named = scored(&[cause(&[Class::Signal], "a", 0.5, true)], Said::Fault(Class::Signal));
    let hidden = scored(&[cause(&[Class::Signal], "a", 0.5, false)], Said::Inconclusive);
    let mut all = [vec![named; 9], vec![hidden.clone()]].concat();
    assert!(!report::meets_targets(&all));
    all.push(scored(&[], Said::NoFault));
    assert!(report::meets_targets(&all));
    assert!(!report::meets_targets(&[all.clone(), vec![hidden]].concat()), "hidden faults count");
    all.push(scored(&[], Said::Fault(Class::Host)));
    assert!(!report::meets_targets(&all));
    assert!(report::render(&all).contains("1 of 2 (50.00%)"));
}

/// A change of any verdict shows in review. `--explain NUMBER` prints a scenario in full.
#[test]
fn the_verdicts_are_those_of_the_snapshot() -> Result<()> {
    let line = |Scored { number, truth, tool, .. }, assessment: &Assessment| {
        let verdict = &assessment.verdict;
        let statuses = assessment.hypotheses.values().map(|it| format!("{:?}", it.status));
        let findings: BTreeSet<_> =
            assessment.findings.iter().map(|it| format!("{}/{}", it.rule, it.reason)).collect();
        format!(
            "{number} {:?}: {} {} {:?} {} | {} | {}",
            truth.group(),
            verdict.signature,
            verdict.confidence,
            tool.ports,
            tool.rule.as_deref().unwrap_or("-"),
            statuses.collect::<Vec<_>>().join(" "),
            Vec::from_iter(findings).join(" "),
        )
    };
    insta::assert_snapshot!(score::run(1, 300, line)?.join("\n"));
    Ok(())
}

/// Two hosts on one leaf, which the second of them pauses for half the time.
#[test]
fn a_packet_level_run_is_replayed_in_every_way_and_scored_against_its_roots() -> Result<()> {
    let port = |frames: u32, paused_us: u32| {
        json!({
            "tx_bytes": frames * 4144, "tx_packets": frames, "rx_pause_us": paused_us,
            "rx_pause_frames": paused_us / 100, "tx_bytes_by_slice": [1, 1],
        })
    };
    let run = |root: &str| {
        json!({
            "control": "dcqcn", "duration_s": 0.01, "job_hosts": ["gpu01", "gpu02"],
            "links": [
                {"a": "gpu01/mlx5_0", "b": "leaf1/swp1", "gbps": 100},
                {"a": "gpu02/mlx5_0", "b": "leaf1/swp2", "gbps": 100},
            ],
            "ports": {
                "gpu01/mlx5_0": port(15_000, 5000), "leaf1/swp1": port(15_000, 0),
                "gpu02/mlx5_0": port(15_000, 0), "leaf1/swp2": port(15_000, 5000),
            },
            "truth": {"band": "sick", "class": "host", "kind": "slow-receiver", "roots": [root]},
        })
    };
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("run-001.json"), run("gpu02/mlx5_0").to_string())?;
    std::fs::write(folder.path().join("run-002.json"), run("gpu01/mlx5_0").to_string())?;
    let (text, is_met) = traces::report(folder.path(), None)?;
    let last = text.lines().last().unwrap_or_default();
    assert!(
        last.starts_with("2 runs, 32 replays: sick runs named with a true root 4 of 8"),
        "{text}"
    );
    assert!(!is_met);
    Ok(())
}
