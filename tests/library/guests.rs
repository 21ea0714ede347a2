//! A guest with only virtual functions is judged by what it sees, and told only what a tenant can do.

use diagnose::{Assessment, Signature};
use evidence::{Evidence, Inventory};
use fabric_doctor_lab::scenario::{Login, VfPlace};
use fabric_doctor_scoreboard::{LabFleet, fleet_scenario, sweep_question_for, sweep_through};
use runbooks::Runbooks;

/// `loss_db` is taken from a lane into the third guest's second rail.
fn swept(loss_db: f64) -> (Evidence, Assessment) {
    let mut scenario = fleet_scenario(4, 2, 8, 1);
    for host in &mut scenario.hosts {
        (host.login, host.machine.hypervisor) = (Login::Guest, Some("kvm".to_owned()));
        host.nics.iter_mut().for_each(|nic| nic.job_on_vf = Some(VfPlace::Here));
    }
    scenario.hosts[2].nics[1].to_host.loss_db = vec![0.0, 0.0, loss_db, 0.0];
    let (question, mut fleet) = (sweep_question_for(&scenario), LabFleet::new(&scenario).unwrap());
    sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet).unwrap()
}

#[track_caller]
fn assert_a_tenant_can_follow(assessment: &Assessment) {
    let steps = assessment.findings.iter().flat_map(|it| it.steps.iter().chain(&it.settled_by));
    let next = assessment.hypotheses.values().filter_map(|it| it.next.as_ref());
    let gaps = assessment.gaps.iter().map(|gap| &gap.how);
    for advice in steps.chain(next).chain(gaps).chain([&assessment.verdict.next]) {
        for word in ["mlxlink", "fibre", "connector", "--switch", "LLDP", "lldp", "optic"] {
            assert!(!advice.contains(word), "{advice}");
        }
    }
    assert!(
        assessment.gaps.iter().any(|gap| gap.why.contains("a guest with only virtual functions"))
    );
}

#[test]
fn sound_guests_are_cleared_by_their_traffic_and_asked_nothing_physical() {
    let (evidence, assessment) = swept(0.0);
    assert_eq!(
        assessment.verdict.signature,
        Signature::NoFaultFound,
        "{:#?}",
        assessment.hypotheses
    );
    assert!(!evidence.captures.iter().any(|it| it.command.contains("mlxlink")));
    assert_a_tenant_can_follow(&assessment);
}

#[test]
fn a_guest_behind_a_dirty_fibre_ends_in_a_ticket() {
    let (_, assessment) = swept(7.0);
    let verdict = &assessment.verdict;
    assert_eq!(verdict.location.device.as_deref(), Some("gpu003"), "{verdict:#?}");
    assert!(verdict.next.contains("ticket with your provider"), "{verdict:#?}");
    assert_a_tenant_can_follow(&assessment);
}
