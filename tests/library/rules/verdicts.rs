//! How findings add up to a verdict, and where a signal fault is placed.

use diagnose::{Confidence, Signature, Status, Verdict};
use runbooks::Hypothesis;

use super::bench::Case;

const SLOW: &str = "question.symptom.text = 'slow'\n";
const LOST_BITS: &str = "nic.'phy.effective_errors' = [0, 9000]\n";
const NOISY_LANE_2: &str = "nic.'phy.raw_errors@lane2' = [0, 7_000_000_000]\n";

fn verdict(lines: &[&str]) -> Verdict {
    toml::from_str::<Case>(&lines.join("\n")).unwrap().assess().verdict
}

#[test]
fn both_ends_light_places_the_fault() {
    let dim = "nic.'optic.rx_power_dbm@lane2' = -6.0";
    for (lines, suspect) in [
        (vec![dim], "fibre"),
        (vec![dim, "switch.'optic.tx_power_dbm@lane2' = -5.0"], "far-transmitter"),
        (vec![dim, "switch.'optic.tx_power_dbm' = '-'"], "fibre-or-transmitter"),
        (vec![], "receiver"),
        (vec!["nic.'optic.cable_type' = 'copper'"], "copper"),
        (vec!["nic.'optic.rx_power_dbm' = '-'"], "unplaced"),
    ] {
        let location = verdict(&[&[LOST_BITS, NOISY_LANE_2], &lines[..]].concat()).location;
        assert_eq!((location.suspect.as_deref(), location.lane), (Some(suspect), Some(2)));
    }
}

#[test]
fn a_lane_is_not_named_when_the_modules_lanes_do_not_map_to_the_ports() {
    let gearbox = [
        "nic.'link.width' = 8",
        "nic.'phy.raw_errors' = '-'",
        "nic.'optic.rx_power_dbm@lane2' = -6.0",
    ];
    let location = verdict(&[&[LOST_BITS], &gearbox[..]].concat()).location;
    assert_eq!((location.suspect.as_deref(), location.lane), (Some("fibre"), None));
}

#[test]
fn the_cause_outranks_its_effect() {
    let drops = "switch.'queue.drops@queue3' = [0, 80000]";
    assert_eq!(verdict(&[drops]).signature, Signature::Congestion);
    assert_eq!(verdict(&[drops, "nic.'pcie.stall_events' = [0, 50]"]).signature, Signature::Host);
    assert_eq!(
        verdict(&[drops, "nic.'pfc.enabled@priority3' = false"]).signature,
        Signature::Configuration
    );
}

#[test]
fn unrelated_faults_are_all_supported() {
    let case: Case = toml::from_str(
        &[LOST_BITS, "siblings.'link.mtu' = 9000\nswitch.'link.mtu' = 1500"].concat(),
    )
    .unwrap();
    let assessment = case.assess();
    for hypothesis in [Hypothesis::SignalIntegrity, Hypothesis::Configuration] {
        assert_eq!(assessment.hypotheses[&hypothesis].status, Status::Supported);
    }
    assert_eq!(assessment.exit_criteria.len(), 2);
}

#[test]
fn the_host_is_blamed_by_elimination_only_when_all_else_is_quiet() {
    let eliminated = verdict(&[SLOW]);
    assert_eq!((eliminated.signature, eliminated.confidence), (Signature::Host, Confidence::Low));
    assert_eq!(verdict(&[]).signature, Signature::NoFaultFound);

    let throttled = verdict(&[SLOW, "nic.'rdma.cnp_handled' = [0, 9_000_000]"]);
    assert!(
        throttled.signature == Signature::Inconclusive
            && throttled.next.contains("Test other host pairs"),
        "{throttled:?}"
    );
    for doubt in [
        "nic.'phy.effective_errors' = [0, 1]",
        "nic.'link.down_count' = [331, 331]",
        "nic.'link.down_count' = [40, 40]\nnic.'counters.age_s' = '-'",
        "switch.'link.speed_gbps' = '-'",
    ] {
        assert_eq!(verdict(&[SLOW, doubt]).signature, Signature::Inconclusive, "{doubt}");
    }
}

#[test]
fn a_fault_on_a_control_is_told_but_is_not_the_verdict() {
    let only_rail_1 = "question.devices = ['mlx5_1']";
    assert_eq!(verdict(&[only_rail_1, LOST_BITS]).signature, Signature::NoFaultFound);
    let with_symptom = verdict(&[only_rail_1, LOST_BITS, SLOW]);
    assert!(
        with_symptom.signature == Signature::Inconclusive
            && with_symptom.next.contains("--device mlx5_0")
    );
}

#[test]
fn light_alone_is_less_sure_than_light_with_losses() {
    let unmeasured = "nic.'phy.effective_errors' = '-'";
    for (light, losses, confidence) in [
        (-40.0, unmeasured, Confidence::Medium),
        (-40.0, LOST_BITS, Confidence::High),
        (-11.0, unmeasured, Confidence::Medium),
        (-9.2, unmeasured, Confidence::Low),
    ] {
        let verdict = verdict(&[&format!("nic.'optic.rx_power_dbm@lane2' = {light:.1}"), losses]);
        assert_eq!(
            (verdict.signature, verdict.confidence),
            (Signature::SignalIntegrity, confidence),
            "{light}"
        );
    }
}
