//! Every rule has a runbook entry, a case where it fires, and a near miss where it does not.

use std::collections::{BTreeMap, BTreeSet};

use diagnose::{Severity, rule_ids};
use runbooks::{LimitName, Reason, Runbooks};
use strum::IntoEnumIterator;

use super::bench::{Case, subject};

fn cases() -> BTreeMap<String, Vec<Case>> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/rules"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path| {
        toml::from_str::<BTreeMap<String, Vec<Case>>>(&std::fs::read_to_string(path).unwrap())
            .unwrap()
    };
    files
        .filter(|path| !path.ends_with("healthy.toml"))
        .collect::<Vec<_>>()
        .iter()
        .flat_map(read)
        .collect()
}

fn outcome(rule: &str, case: &Case) -> String {
    if !case.pasted.is_empty() {
        let diagnose::Assessment { findings, checks, .. } = crate::racks::pasted(&case.pasted);
        let found = findings.iter().find(|finding| finding.rule.name() == rule);
        let clear =
            if checks.iter().any(|it| it.rule.name() == rule) { "clear" } else { "unmeasured" };
        return found.map_or(clear.to_owned(), |it| format!("{} {}", it.severity, it.reason));
    }
    let assessment = case.assess();
    if let Some(fleet) = &case.fleet {
        return crate::qualify::outcome(rule, fleet, &assessment);
    }
    if let Some(finding) = assessment.findings.iter().find(|finding| {
        let is_a_sibling = assessment.links.iter().any(|link| link.near.place() == finding.link);
        finding.rule.name() == rule && (finding.link == subject() || !is_a_sibling)
    }) {
        let rests_on_the_logs = rule.starts_with("nccl-")
            || rule.starts_with("rank")
            || ["bus-bandwidth", "load-failed", "rdma-set-up", "job-stopped"].contains(&rule);
        assert!(rests_on_the_logs || !finding.captures.is_empty(), "{rule} names no capture");
        return format!("{} {}", finding.severity, finding.reason);
    }
    let was_measured = assessment.checks.iter().any(|check| {
        check.rule.name() == rule
            && [
                "mlx5_0",
                "swp0",
                "acp7",
                "0000:14:00.0",
                "host",
                "0000:11:00.0",
                "0000:12:00.0",
                "0000:05:00.0",
            ]
            .contains(&check.place.port.as_str())
    });
    if was_measured { "clear" } else { "unmeasured" }.to_owned()
}

#[test]
fn every_case_comes_out_as_labelled() {
    let mut wrong = Vec::new();
    for (rule, cases) in cases() {
        let outcomes = cases
            .iter()
            .filter(|case| case.fabric.is_none())
            .map(|case| (case, outcome(&rule, case)))
            .filter(|(case, outcome)| case.expect != *outcome);
        wrong.extend(outcomes.map(|(case, outcome)| {
            format!("{rule}, {}: {outcome}, not {}", case.when, case.expect)
        }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_healthy_link_has_no_finding() {
    let findings = Case::default().assess().findings;
    assert!(findings.iter().all(|finding| finding.severity == Severity::Note), "{findings:#?}");
}

#[test]
fn every_rule_has_a_page_a_case_for_each_sentence_and_a_near_miss() {
    let (runbooks, cases) = (Runbooks::built_in(), cases());
    let ids: BTreeSet<String> = rule_ids().map(|id| id.to_string()).collect();
    assert_eq!(
        ids,
        runbooks.rules.keys().map(ToString::to_string).collect(),
        "the registry against runbooks/rules"
    );
    assert_eq!(ids, cases.keys().cloned().collect(), "the registry against fixtures/rules");
    for (id, page) in &runbooks.rules {
        let fired: BTreeSet<&str> = cases[id.name()]
            .iter()
            .filter_map(|case| Some(case.expect.split_once(' ')?.1))
            .collect();
        assert_eq!(
            fired,
            // The fleet's rules have a test of their own.
            page.says
                .keys()
                .filter(|it| **it != Reason::OddInTheFleet)
                .map(|it| it.name())
                .collect(),
            "{id}: the sentences that a case shows"
        );
        assert!(
            cases[id.name()].iter().any(|case| !case.expect.contains(' ')),
            "{id} has no near miss"
        );
        assert!(
            page.explains.iter().all(|effect| ids.contains(effect.name())),
            "{id} explains a rule that does not exist"
        );
        assert!(
            !page.explains.iter().any(|effect| runbooks.rules[effect].explains.contains(id)),
            "{id} and its effect explain each other"
        );
        assert!(
            !page.procedure.steps.is_empty()
                && !page.detects.is_empty()
                && !page.misleads.is_empty(),
            "{id}"
        );
    }
}

#[test]
fn every_limit_has_a_value_and_a_source() {
    for name in LimitName::iter() {
        assert!(
            Runbooks::built_in()
                .limits
                .iter()
                .any(|limit| limit.name == name && !limit.source.is_empty()),
            "{name}"
        );
    }
}

#[test]
fn no_step_retunes_pfc_or_ecn_without_staging_and_a_rollback() {
    let steps = Runbooks::built_in()
        .rules
        .values()
        .flat_map(|page| &page.procedure.steps)
        .map(runbooks::Template::as_str);
    let retuning: Vec<&str> = steps
        .filter(|step| ["PFC", "ECN", "trust mode"].iter().any(|word| step.contains(word)))
        .collect();
    assert!(retuning.len() >= 5);
    for step in retuning {
        assert!(step.contains("staging") && step.contains("rollback"), "{step}");
    }
}
