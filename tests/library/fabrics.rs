//! The fabric rules, on leaf-spine scenarios from `fixtures/fabrics` and their mended twins.

use std::collections::BTreeMap;
use std::path::Path;

use diagnose::{Assessment, Severity, Signature, Status};
use evidence::{Evidence, Inventory, Ledger, Question};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::Defect;
use fabric_doctor_scoreboard::{LabFleet, question_for, sweep_question_for, sweep_through};
use rayon::prelude::*;
use runbooks::{Hypothesis, RuleId, Runbooks};
use serde::Deserialize;
use sources::investigation::Investigation;
use sources::judge::assess;

fn fixture(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

fn fabric(name: &str) -> Scenario {
    Scenario::load(&fixture(&format!("fabrics/{name}.toml"))).unwrap()
}

fn changed(
    name: &str,
    change: impl FnOnce(&mut fabric_doctor_lab::scenario::LeafSpine),
) -> Scenario {
    let mut scenario = fabric(name);
    let mut layout = scenario.leaf_spine.take().unwrap();
    change(&mut layout);
    layout.lay_out(&mut scenario).unwrap();
    scenario
}

fn fleet_of(scenario: &Scenario, is_mended: bool) -> LabFleet {
    let mut fleet = LabFleet::new(scenario).unwrap();
    if is_mended {
        fleet.mend();
    }
    fleet
}

fn swept(scenario: &Scenario, is_mended: bool) -> (Evidence, Assessment) {
    // A healthy twin has no suspect to follow from, so it is asked for.
    let mut question = Question { follow: is_mended, ..sweep_question_for(scenario) };
    question.symptom.text.take_if(|_| is_mended);
    sweep_through(
        question,
        Inventory::default(),
        Runbooks::built_in(),
        &mut fleet_of(scenario, is_mended),
    )
    .unwrap()
}

fn investigated(scenario: &Scenario, question: Question) -> Assessment {
    let mut fleet = fleet_of(scenario, false);
    let mut investigation =
        Investigation::new(question, Inventory::default(), Runbooks::built_in(), &mut fleet);
    investigation.run_through();
    investigation.assess()
}

fn followed(scenario: &Scenario, host: &str) -> Assessment {
    investigated(
        scenario,
        Question { host: Some(host.to_owned()), follow: true, ..question_for(scenario) },
    )
}

fn told(assessment: &Assessment) -> String {
    let findings = assessment.findings.iter().filter(|finding| finding.severity > Severity::Note);
    let lines = findings.map(|it| {
        format!(
            "{} {} at {} ({:?}): {}\n",
            it.severity, it.rule, it.seen_at, it.explained_by, it.statement
        )
    });
    format!("{:?}\n{}{:?}", assessment.verdict, lines.collect::<String>(), assessment.fleet)
}

/// As in `fixtures/rules`, for a rule that needs more than one host and its switch.
#[derive(Deserialize)]
struct Case {
    when: String,
    expect: String,
    fabric: Option<String>,
    #[serde(default)]
    mended: bool,
    /// Followed from this host, and not swept.
    host: Option<String>,
    /// With leaves of another system.
    leaf: Option<fabric_doctor_lab::scenario::Platform>,
}

#[test]
fn each_root_is_named_no_victim_is_blamed_and_each_mended_twin_is_healthy() {
    let text = std::fs::read_to_string(fixture("rules/fabric.toml")).unwrap();
    let cases: BTreeMap<String, Vec<Case>> = toml::from_str(&text).unwrap();
    let files = std::fs::read_dir(fixture("fabrics")).unwrap();
    let names: Vec<String> = files
        .map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    let runs: Vec<(&String, bool)> =
        names.iter().flat_map(|name| [(name, false), (name, true)]).collect();
    let results: BTreeMap<_, _> =
        runs.into_par_iter().map(|run| (run, swept(&fabric(run.0), run.1).1)).collect();
    let mut wrong = Vec::new();
    for (&(name, is_mended), assessment) in &results {
        let (expect, verdict) = (fabric(name).expect, &assessment.verdict);
        let suspects = &assessment.fleet.as_ref().unwrap().suspects;
        let faults: Vec<_> =
            suspects.iter().filter(|suspect| suspect.severity == Severity::Fault).collect();
        let is_right = if is_mended {
            // A host that only receives sends nothing that would clear its switch's receiver.
            let [signal, congestion] = Hypothesis::COUNTED.map(|it| &assessment.hypotheses[&it]);
            let is_unproven = signal.evidence.contains("only 0 GB was sent")
                && congestion.status == Status::RuledOut;
            (verdict.signature == Signature::NoFaultFound || is_unproven) && suspects.is_empty()
        } else {
            let place = (&verdict.location.device, &verdict.location.port);
            (verdict.signature.to_string(), &verdict.rule.map(|it| it.to_string()), place)
                == (expect.signature, &expect.rule, (&expect.device, &expect.port))
                && faults.len() == 1
        };
        wrong.extend(
            (!is_right).then(|| format!("{name}, mended {is_mended}: {}", told(assessment))),
        );
    }
    for (rule, case) in
        cases.iter().flat_map(|(rule, cases)| cases.iter().map(move |case| (rule, case)))
    {
        let Some(name) = &case.fabric else { continue };
        let from_one = case.host.as_ref().map(|host| followed(&fabric(name), host));
        let other = case.leaf.map(|leaf| swept(&changed(name, |it| it.leaf = leaf), case.mended).1);
        let assessment =
            from_one.as_ref().or(other.as_ref()).unwrap_or(&results[&(name, case.mended)]);
        let mut findings =
            assessment.findings.iter().filter(|finding| finding.rule.name() == *rule);
        let is_right = if case.expect == "clear" {
            findings.all(|finding| finding.severity == Severity::Note)
                && assessment.checks.iter().any(|check| check.rule.name() == *rule)
        } else {
            findings
                .any(|finding| format!("{} {}", finding.severity, finding.reason) == case.expect)
        };
        wrong.extend((!is_right).then(|| format!("{rule}, {}: {}", case.when, told(assessment))));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn following_from_a_victim_finds_the_root_on_another_leaf() {
    for (name, rule) in [("incast", "incast"), ("pause-spreading", "nic-not-draining")] {
        let assessment = followed(&fabric(name), "gpu01");
        let (verdict, context) = (&assessment.verdict, told(&assessment));
        assert_eq!(verdict.rule.map(RuleId::name), Some(rule), "{context}");
        assert_eq!(
            verdict.location.seen_at.as_ref().unwrap().to_string(),
            "leaf2 swp17",
            "{context}"
        );
        let own: Vec<_> = assessment
            .findings
            .iter()
            .filter(|it| it.link.device == "gpu01" && it.severity > Severity::Note)
            .collect();
        assert!(
            !own.is_empty() && own.iter().all(|it| it.victim_of.is_some() && !it.is_fault()),
            "{context}"
        );
    }
}

#[test]
fn the_path_is_followed_unasked_when_a_hosts_own_link_does_not_explain_its_pauses() {
    let scenario = fabric("incast");
    let assessment = investigated(&scenario, question_for(&scenario));
    let root = assessment.verdict.location.seen_at.as_ref().map(ToString::to_string);
    assert_eq!(root.as_deref(), Some("leaf2 swp17"), "{}", told(&assessment));
    let cost = assessment.verdict.cost.and_then(|cost| cost.range).unwrap();
    assert!(cost.least <= cost.most && cost.most.0 > 0.1, "{cost:?}");
}

#[test]
fn an_idle_uplink_that_no_route_uses_is_no_hash_collision_on_any_system() {
    use fabric_doctor_lab::scenario::{Defect, Platform};
    let systems =
        [Platform::Cumulus, Platform::Sonic, Platform::Junos, Platform::Eos, Platform::Nxos];
    systems.into_par_iter().for_each(|leaf| {
        let scenario = changed("hash-collision", |fabric| {
            (fabric.leaf, fabric.defects) = (leaf, vec![Defect::UnroutedUplink(3)]);
            fabric.spines = 3;
            let both = fabric.flows[..2].to_vec();
            fabric.flows = both
                .iter()
                .cloned()
                .chain(both.iter().map(|it| fabric_doctor_lab::scenario::Flow {
                    from: it.from + 2,
                    to: it.to + 2,
                    via: vec![2],
                    ..it.clone()
                }))
                .collect();
        });
        let assessment = swept(&scenario, false).1;
        assert_eq!(
            assessment.verdict.rule,
            Some(RuleId::Incast),
            "{leaf:?}: {}",
            told(&assessment)
        );
    });
}

#[test]
fn an_incast_names_its_senders_and_no_bystander() {
    let (evidence, assessment) = swept(&fabric("incast"), false);
    let statement = &assessment.verdict.statement;
    assert!(
        statement.contains("gpu06")
            && statement.contains("gpu07")
            && statement.contains("behind spine1"),
        "{statement}"
    );
    assert!(!statement.contains("gpu01") && !statement.contains("gpu05"), "{statement}");
    // gpu02 sends to the root and gpu01 does not, but both get the same pauses and CNPs.
    let suspect = &assessment.fleet.as_ref().unwrap().suspects[0];
    let has = |links: &[evidence::Place], host| links.iter().any(|it| it.device == host);
    assert!(
        ["gpu01", "gpu02"].iter().all(|it| has(&suspect.senders_or_victims, *it)),
        "{suspect:?}"
    );
    assert!(!has(&suspect.victims, "gpu02"), "{suspect:?}");
    assert_eq!(assess(&Ledger::new(evidence), Runbooks::built_in()), assessment);
}

#[test]
fn someone_elses_congestion_is_no_fault_of_a_host_that_it_does_not_touch() {
    let scenario = changed("incast", |fabric| {
        fabric.flows.retain(|flow| flow.from != 2);
        fabric
            .flows
            .iter_mut()
            .filter(|it| it.from == 4 || it.to == 4)
            .for_each(|it| it.load = 0.92);
    });
    let assessment = followed(&scenario, "gpu04");
    assert_eq!(assessment.verdict.signature, Signature::NoFaultFound, "{}", told(&assessment));
    assert!(
        assessment
            .findings
            .iter()
            .any(|it| it.rule.name() == "incast" && it.severity == Severity::Warning)
    );
}

#[test]
fn a_peer_brings_in_the_uplinks_and_no_other_host_is_logged_in_to() {
    let scenario = fabric("hash-collision");
    let question = Question { peer: Some("gpu05".to_owned()), ..question_for(&scenario) };
    let (evidence, assessment) =
        fabric_doctor_scoreboard::investigate(&scenario, question, Inventory::default()).unwrap();
    assert_eq!(
        assessment.verdict.rule.map(RuleId::name),
        Some("hash-collision"),
        "{}",
        told(&assessment)
    );
    assert!(assessment.verdict.statement.contains("static hash"));
    let mut contacted: Vec<&str> =
        evidence.contacts.iter().map(|contact| contact.device.as_str()).collect();
    contacted.sort_unstable();
    assert_eq!(contacted, ["gpu01", "gpu05", "leaf1", "leaf2", "spine1", "spine2"]);
}

#[test]
fn glb_is_set_beside_its_documented_conditions() {
    for (links, standing) in [(1, "which is within"), (2, "which is outside")] {
        let scenario = changed("hash-collision-glb", |fabric| fabric.links = links);
        let statement = followed(&scenario, "gpu01").verdict.statement;
        assert!(
            statement.contains("GLB is on (load-balancer-only)") && statement.contains(standing),
            "{statement}"
        );
    }
}

#[test]
fn a_planes_loss_is_told_as_proportional_or_as_a_drag() {
    for (defect, lockstep, left, effect) in [
        (Defect::PlaneAtHalfSpeed(2), true, "75%", "drags"),
        (Defect::PlaneAtHalfSpeed(2), false, "75%", "proportional"),
        (Defect::PlaneDown(2), false, "50%", "proportional"),
        (Defect::PlaneDown(2), true, "50%", "idle"),
    ] {
        let scenario = changed("plane-slow", |fabric| {
            (fabric.defects, fabric.lockstep) = (vec![defect], lockstep)
        });
        let (_, assessment) = swept(&scenario, false);
        let finding =
            assessment.findings.iter().find(|finding| finding.rule.name().starts_with("plane-"));
        assert!(
            finding.is_some_and(|it| it.statement.contains(left) && it.statement.contains(effect)),
            "{}",
            told(&assessment)
        );
    }
}
