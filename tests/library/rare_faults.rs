//! Faults that one live minute does not show, on the virtual clock.

use std::time::Duration;

use diagnose::{Assessment, Signature};
use evidence::{Evidence, GapKind, Inventory, Question};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Event, EventKind};
use fabric_doctor_scoreboard::{Incident, LabFleet, fleet_scenario, question_for};
use record::RetestOutcome;
use record::store::Store;
use runbooks::{RuleId, Runbooks};
use sources::collect::Fleet;
use sources::investigation::Investigation;
use sources::watch::Watch;

const HOUR: Duration = Duration::from_hours(1);

/// Each event is on `gpu002`, at its minute. A flap is of `mlx5_1`.
fn fleet_with(events: &[(EventKind, f64)]) -> Scenario {
    let event = |&(kind, minute): &(EventKind, f64)| Event {
        kind,
        device: Some("gpu002".to_owned()),
        port: (kind == EventKind::Flap).then(|| "mlx5_1".to_owned()),
        at_s: Some(minute * 60.0),
    };
    Scenario { events: events.iter().map(event).collect(), ..fleet_scenario(3, 2, 16, 1) }
}

/// For an hour at most, every two minutes. Gives the minute at which it ended too.
fn watch(scenario: &Scenario, hosts: &[&str]) -> (Assessment, u64) {
    let (folder, mut fleet) = (tempfile::tempdir().unwrap(), LabFleet::new(scenario).unwrap());
    let question = Question {
        swept: hosts.iter().map(ToString::to_string).collect(),
        window: Some(HOUR.into()),
        ..Question::default()
    };
    let store = Store::at(Some(folder.path().to_owned())).unwrap();
    let shelf = store.begin_watch(&Evidence::default(), HOUR, chrono::Utc::now()).unwrap();
    let mut watch =
        Watch::new(question, Inventory::default(), &shelf, Runbooks::built_in(), None).unwrap();
    let ledger = watch.run((Duration::from_mins(2), HOUR), &mut fleet, |_| {}).unwrap().unwrap();
    let files = walkdir::WalkDir::new(folder.path()).into_iter().count();
    assert!(files <= 4 + 11 * hosts.len(), "{files} files");
    (sources::judge::assess(&ledger, Runbooks::built_in()), fleet.elapsed().as_secs() / 60)
}

#[track_caller]
fn assert_names(found: &Assessment, rule: RuleId) {
    let at = &found.verdict.location;
    assert_eq!(
        (found.verdict.rule, at.device.as_deref(), at.port.as_deref()),
        (Some(rule), Some("gpu002"), Some("mlx5_1")),
        "{:?}",
        found.verdict
    );
}

#[test]
fn a_watch_outlasts_a_restart_and_a_clear_and_ends_at_the_flap() {
    let scenario =
        fleet_with(&[(EventKind::Reboot, 7.0), (EventKind::Clear, 17.0), (EventKind::Flap, 45.0)]);
    let (found, minute) = watch(&scenario, &["gpu001", "gpu002", "gpu003"]);
    assert_names(&found, RuleId::LinkFlapping);
    assert_eq!(minute, 46);
    assert!(
        found.verdict.statement.contains("first shows at 2026-03-03 09:46:"),
        "{:?}",
        found.verdict
    );
    assert!(found.gaps.iter().any(|gap| gap.kind == GapKind::Reset));
}

#[test]
fn a_watch_in_which_nothing_shows_clears_its_hosts_over_its_whole_time() {
    for hosts in [&["gpu002"][..], &["gpu001", "gpu002", "gpu003"]] {
        let (found, minute) = watch(&fleet_with(&[]), hosts);
        assert!(
            found.verdict.signature == Signature::NoFaultFound && minute >= 60,
            "{:?}",
            found.verdict
        );
        let mut flaps = found.counters.iter().filter(|it| {
            it.place.device.starts_with("gpu") && it.counter.metric.name() == "link.down_count"
        });
        assert!(flaps.next().unwrap().counter.interval.unwrap().length.0 > 3500.0);
    }
}

fn of_gpu002(scenario: &Scenario) -> Question {
    Question { host: Some("gpu002".to_owned()), ..question_for(scenario) }
}

/// The second of two runs, five hours apart.
fn between_two_runs(events: &[(EventKind, f64)]) -> Assessment {
    let (scenario, folder) = (fleet_with(events), tempfile::tempdir().unwrap());
    let mut first = Incident::open(
        LabFleet::new(&scenario).unwrap(),
        of_gpu002(&scenario),
        Inventory::default(),
    )
    .unwrap();
    let store = Store::at(Some(folder.path().to_owned())).unwrap();
    store.create(&mut first.record).unwrap();
    first.fleet.wait(HOUR * 5);
    let stored: Vec<_> = store.summaries().unwrap().into_iter().flatten().collect();
    let mut second = Investigation::new(
        of_gpu002(&scenario),
        Inventory::default(),
        Runbooks::built_in(),
        &mut first.fleet,
    );
    second.ledger_mut().set_last_readings(store.last_readings(&[&"gpu002".to_owned()], &stored));
    second.run_through();
    second.assess()
}

#[test]
fn flaps_between_two_runs_are_a_fault_unless_the_counters_began_again() {
    let flaps = [30.0, 90.0, 200.0].map(|minute| (EventKind::Flap, minute));
    assert_names(&between_two_runs(&flaps), RuleId::FlapsSince);
    assert_eq!(between_two_runs(&flaps[..1]).verdict.signature, Signature::Inconclusive);
    assert_eq!(between_two_runs(&[]).verdict.signature, Signature::NoFaultFound);
    let restarted = between_two_runs(&[(EventKind::Reboot, 100.0)]);
    assert!(
        restarted.findings.iter().any(|it| it.statement.contains("were reset"))
            && restarted.verdict.rule.is_none()
    );
}

#[test]
fn an_interrupted_window_is_taken_up_and_not_begun_again() {
    let scenario = fleet_with(&[(EventKind::Flap, 200.0)]);
    let (mut fleet, runbooks) = (LabFleet::new(&scenario).unwrap(), Runbooks::built_in());
    let question = Question { window: Some((HOUR * 12).into()), ..of_gpu002(&scenario) };
    let mut first =
        Investigation::new(question.clone(), Inventory::default(), runbooks, &mut fleet);
    first.map();
    first.first_snapshot();
    let earlier = first.into_evidence();
    fleet.wait(HOUR * 11);
    let now = earlier.captures.last().unwrap().finished_at.unwrap() + HOUR * 11;
    let mut second = Investigation::new(question, Inventory::default(), runbooks, &mut fleet)
        .going_on_from(&earlier, now);
    second.run_through();
    assert_names(&second.assess(), RuleId::LinkFlapping);
    assert_eq!(fleet.elapsed().as_secs() / 3600, 12);
}

#[test]
fn rare_errors_are_proven_gone_by_the_counter_with_nothing_running() {
    for (is_mended, outcome) in [(true, RetestOutcome::Fixed), (false, RetestOutcome::NotFixed)] {
        let mut scenario = fleet_with(&[]);
        scenario.hosts[1].nics[1].to_host =
            toml::from_str("bursts_per_s = 0.0005\nburst_symbols = 40").unwrap();
        let question = Question { window: Some((HOUR * 12).into()), ..of_gpu002(&scenario) };
        let mut incident =
            Incident::open(LabFleet::new(&scenario).unwrap(), question, Inventory::default())
                .unwrap();
        assert_names(&incident.record.rounds[0].assessment, RuleId::ErrorsAfterFec);
        if is_mended {
            incident.fleet.mend();
        }
        let minute = Some(Duration::from_mins(1));
        assert_eq!(
            incident.retest("new fibre", minute).unwrap().outcome,
            RetestOutcome::CannotTell
        );
        incident.fleet.wait(HOUR * 72);
        let answer = incident.retest("none", minute).unwrap();
        assert_eq!(answer.outcome, outcome, "{answer:?}");
    }
}
