//! What a retest may call fixed, on the virtual clock.

use std::time::Duration;

use evidence::{Inventory, Question, Via};
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::{Incident, LabFleet, question_for};
use record::RetestOutcome::{self, CannotTell, Fixed, NotFixed};
use record::{Comparison, Trial, VerifyStatus, verify};
use sources::collect::Fleet;

/// A host with three sound NICs, and then these.
fn host_with(nics: &[&str]) -> Scenario {
    let nics = nics.iter().map(|nic| ["[[host.nic]]\n", nic, "\n"].concat()).collect::<String>();
    toml::from_str(&format!("[[host]]\n[[host.nic]]\ncount = 3\n{nics}")).unwrap()
}

fn fleet_with(nics: &[&str]) -> LabFleet {
    LabFleet::new(&host_with(nics)).unwrap()
}

const DIRTY: &str = "to_host.loss_db = [0, 0, 6, 0]";

fn dirty_lane() -> Incident {
    let scenario = host_with(&[DIRTY]);
    let question = Question { devices: vec!["mlx5_3".into()], ..question_for(&scenario) };
    Incident::open(fleet_with(&[DIRTY]), question, Inventory::default()).unwrap()
}

#[track_caller]
fn assert_answer(answer: &Comparison, outcome: RetestOutcome, words: &str) {
    let whys: Vec<&str> = answer.criteria.iter().map(|it| it.why.as_str()).collect();
    let said = format!("{} {} {whys:?}", answer.statement, answer.next);
    assert!(answer.outcome == outcome && said.contains(words), "{}: {said}", answer.outcome);
}

#[track_caller]
fn assert_holds(incident: &Incident) {
    let found = verify(&incident.record);
    assert_eq!(found.result, VerifyStatus::Holds, "{found:#?}");
}

#[test]
fn a_nic_that_inherits_the_name_does_not_pass_for_the_faulty_one() {
    let lost = "role = 'unused'\nrdma = 'mlx5_9'";
    for (nics, outcome, words) in [
        (&[][..], CannotTell, "is a different port now"),
        (&[lost, "role = 'management'\nrdma = 'mlx5_3'"], CannotTell, "is a different port now"),
        (&[lost, "rdma = 'mlx5_3'"], CannotTell, "is a different port now"),
        (&["role = 'management'\ncard_gbps = 100"], CannotTell, "runs at 100G now"),
        (&[&format!("{DIRTY}\nrdma = 'mlx5_4'"), "rdma = 'mlx5_3'"], NotFixed, "mlx5_4"),
    ] {
        let mut incident = dirty_lane();
        incident.fleet = fleet_with(nics);
        let answer = incident.retest("rebooted", None).unwrap();
        assert_answer(&answer, outcome, words);
        assert!(!incident.record.is_fixed());
        assert_holds(&incident);
    }
}

#[test]
fn a_mended_nic_is_followed_to_its_new_name() {
    let mut incident = dirty_lane();
    incident.fleet = fleet_with(&["rdma = 'mlx5_4'", "rdma = 'mlx5_3'"]);
    assert_answer(&incident.retest("cleaned it", None).unwrap(), Fixed, "met");
}

#[test]
fn a_new_card_in_the_same_slot_passes_and_is_named() {
    let mut incident = dirty_lane();
    incident.fleet.mend();
    let mut round = incident.read_again(None).unwrap();
    let card = &mut round.assessment.links[3].near;
    (card.mac, card.guid) = (Some("02:fd:00:99:00:01".into()), None);
    let answer = incident.add("replaced the NIC", round).unwrap();
    assert_answer(&answer, Fixed, "met");
    assert!(answer.differences[0].to_string().contains("adapter was 02:fd"), "{answer:#?}");
}

#[test]
fn a_mend_that_loses_another_rail_does_not_pass() {
    let mut incident = Incident::of(&host_with(&[DIRTY, ""])).unwrap();
    incident.fleet = fleet_with(&[""]);
    let answer = incident.retest("cleaned it", None).unwrap();
    assert!(answer.outcome != Fixed && answer.statement.contains("gpu017"), "{}", answer.statement);
}

#[test]
fn node_captures_from_before_the_fault_prove_nothing() {
    let mut fleet = fleet_with(&[DIRTY]);
    fleet.wait(Duration::from_hours(1));
    let question = question_for(&host_with(&[]));
    let mut incident = Incident::open(fleet, question, Inventory::default()).unwrap();
    incident.fleet = fleet_with(&[""]);
    for (outcome, words) in [(CannotTell, "dated before the fault"), (Fixed, "met")] {
        let mut round = incident.read_again(None).unwrap();
        round.evidence.question.via = Some(Via::Files);
        assert_answer(&incident.add("cleaned it", round).unwrap(), outcome, words);
        incident.fleet.wait(Duration::from_hours(2));
    }
}

/// It flaps inside the window too.
fn flapping(history: &str) -> Incident {
    let mut scenario = host_with(&[&format!("flap_every_s = 20\nhistory = {{ {history} }}")]);
    scenario.expect.window_s = 30;
    Incident::of(&scenario).unwrap()
}

fn hours_to_prove(incident: &Incident) -> f64 {
    let flaps = incident.record.exit_criteria.iter().find(|it| it.rule.name() == "link-flapping");
    flaps.unwrap().duration.unwrap().0 / 3600.0
}

#[test]
fn the_wait_follows_the_links_own_rate_of_flaps() {
    for (history, hours) in [
        ("flaps = 25, age_days = 12", 34.0..38.0),
        ("flaps = 250, age_days = 12", 3.0..4.0),
        ("flaps = 2, age_days = 200", 167.0..169.0),
        ("flaps = 0, age_days = 12", 0.0..0.2),
    ] {
        let needed = hours_to_prove(&flapping(history));
        assert!(hours.contains(&needed), "{history}: {needed} h");
    }
}

#[test]
fn a_flap_counter_that_stands_still_between_retests_serves_the_wait() {
    let between_windows = host_with(&["history = { flaps = 25, age_days = 12 }"]);
    for mut incident in
        [flapping("flaps = 25, age_days = 12"), Incident::of(&between_windows).unwrap()]
    {
        incident.fleet.mend();
        // The last flap began as the window closed, and a link that is still down is not fixed.
        incident.fleet.wait(Duration::from_secs(1));
        let mut retest_after = |hours| {
            incident.fleet.wait(Duration::from_hours(hours));
            incident.retest("new fibre", Some(Duration::from_secs(100))).unwrap()
        };
        assert_answer(&retest_after(0), CannotTell, "an unchanged flap counter");
        assert_answer(&retest_after(20), CannotTell, "no flap for 20 h so far");
        incident.fleet.wait(Duration::from_hours(18));
        assert_answer(&incident.retest("nothing", None).unwrap(), Fixed, "stood still for 38 h");
        incident.record.close("a kink", false, chrono::Utc::now()).unwrap();
        let cure = incident.record.root_cause.as_ref().and_then(|it| it.change.as_deref());
        assert_eq!(cure, Some("new fibre"));
        assert_holds(&incident);
    }
}

#[test]
fn a_flap_or_a_restart_between_retests_serves_none_of_it() {
    let later = |history: &str| {
        let mut fleet = fleet_with(&[&format!("history = {{ {history} }}")]);
        fleet.wait(Duration::from_hours(48));
        fleet
    };
    for (history, change, outcome, words) in [
        ("flaps = 33, age_days = 12", "new fibre", NotFixed, "3 times since the last retest"),
        ("flaps = 33, age_days = 12", "new optic", CannotTell, "so far"),
        ("flaps = 0, age_days = 12", "new fibre", CannotTell, "so far"),
    ] {
        let mut incident = flapping("flaps = 25, age_days = 12");
        incident.fleet = fleet_with(&["history = { flaps = 30, age_days = 12 }"]);
        assert_eq!(incident.retest("new fibre", None).unwrap().outcome, CannotTell);
        incident.fleet = later(history);
        assert_answer(&incident.retest(change, None).unwrap(), outcome, words);
    }
}

#[test]
fn only_a_retest_that_shows_trouble_voids_a_pass() {
    let incast = Scenario::named("incast").unwrap();
    let mut incident = Incident::of(&incast).unwrap();
    incident.fleet.mend();
    assert_eq!(incident.retest("paced the senders", None).unwrap().outcome, Fixed);
    incident.fleet = LabFleet::new(&Scenario::named("idle").unwrap()).unwrap();
    assert_answer(&incident.retest("nothing", None).unwrap(), CannotTell, "still stands");
    assert!(incident.record.is_fixed());
    incident.fleet = LabFleet::new(&incast).unwrap();
    assert_eq!(incident.retest("nothing", None).unwrap().outcome, NotFixed);
    assert!(!incident.record.is_fixed());

    let mut incident = dirty_lane();
    incident.fleet.mend();
    assert_eq!(incident.retest("cleaned it", None).unwrap().outcome, Fixed);
    incident.fleet = fleet_with(&["role = 'unused'\nrdma = 'mlx5_9'", "rdma = 'mlx5_3'"]);
    assert_ne!(incident.retest("nothing", None).unwrap().outcome, Fixed);
    assert!(!incident.record.is_fixed());
}

#[test]
fn a_retest_that_a_new_diagnosis_overtook_does_not_pass_for_that_ones() {
    let mut incident = dirty_lane();
    incident.fleet.mend();
    let round = incident.read_again(None).unwrap();
    let answer = incident.record.judge(&Trial::of("cleaned it", &round)).unwrap();
    assert_eq!(answer.outcome, Fixed);
    incident.record.put(dirty_lane().record.rounds.remove(0), None);
    incident.record.put(round.completed(Some(answer)), Some("cleaned it"));
    assert!(!incident.record.is_fixed());
    assert_holds(&incident);
}
