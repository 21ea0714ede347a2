//! A sweep of many hosts: the fleet as the baseline, shared causes, and hosts that do not answer.

use diagnose::{Assessment, Signature};
use evidence::{Evidence, Inventory};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Access, Host, Nic, Slowdown};
use fabric_doctor_scoreboard::{LabFleet, fleet_scenario, sweep_question_for, sweep_through};
use runbooks::Runbooks;

const HOSTS: usize = 16;

/// Two rails, each on two leaves.
fn swept(change: impl Fn(usize, &mut Host)) -> (Evidence, Assessment) {
    let mut scenario: Scenario = fleet_scenario(HOSTS, 2, 8, 1);
    (1..).zip(&mut scenario.hosts).for_each(|(number, host)| change(number, host));
    let mut fleet = LabFleet::new(&scenario).unwrap();
    sweep_through(
        sweep_question_for(&scenario),
        Inventory::default(),
        Runbooks::built_in(),
        &mut fleet,
    )
    .unwrap()
}

/// Each as `rule links shared`.
fn suspects(assessment: &Assessment) -> Vec<String> {
    let suspects = assessment.fleet.iter().flat_map(|fleet| &fleet.suspects);
    suspects
        .map(|it| {
            format!(
                "{} {} {}",
                it.rule,
                it.links.len(),
                it.shared.as_ref().map_or("", |shared| &shared.name)
            )
        })
        .collect()
}

fn dirty(nic: &mut Nic) {
    nic.to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
}

#[test]
fn a_healthy_fleet_is_read_once_and_its_switches_are_asked_about_no_one_port() {
    let (evidence, assessment) = swept(|_, _| {});
    assert_eq!(assessment.verdict.signature, Signature::NoFaultFound, "{:?}", assessment.verdict);
    assert_eq!(assessment.fleet.unwrap().links, HOSTS * 2);
    let to_switches: Vec<_> =
        evidence.captures.iter().filter(|it| it.device.starts_with("leaf")).collect();
    assert!(!to_switches.is_empty() && to_switches.iter().all(|it| !it.command.contains("swp")));
    assert!(evidence.survey().unwrap().suspects.is_empty());
}

#[test]
fn only_a_suspect_and_its_controls_keep_their_raw_output() {
    let (evidence, assessment) = swept(|number, host| {
        if number == 11 {
            dirty(&mut host.nics[1]);
        }
    });
    let location = &assessment.verdict.location;
    assert_eq!(
        (location.device.as_deref(), location.port.as_deref(), location.lane),
        (Some("gpu011"), Some("mlx5_1"), Some(2))
    );
    assert_eq!(location.suspect.as_deref(), Some("fibre"), "the switch's optic was not read");
    let mut kept: Vec<&str> = evidence
        .captures
        .iter()
        .map(|it| it.device.as_str())
        .filter(|it| it.starts_with("gpu"))
        .collect();
    kept.sort_unstable();
    kept.dedup();
    assert!(kept.len() == 3 && kept.contains(&"gpu011"), "{kept:?}");
    assert_eq!(evidence.captures.iter().filter(|it| it.command.contains("transceiver")).count(), 1);
    let survey = evidence.survey().unwrap();
    assert!(
        survey.host_ports().all(|(_, port)| port.raw_ber.is_some() && !port.readings.is_empty())
    );
}

#[test]
fn a_host_that_is_odd_on_every_rail_stands_out_from_the_fleet() {
    type Change = fn(&mut Nic);
    let changes: [(&str, Signature, Change); 4] = [
        ("mtu-mismatch", Signature::Configuration, |nic| nic.mtu = 1500),
        ("speed-low", Signature::Configuration, |nic| nic.speed_gbps = Some(200)),
        ("firmware-differs", Signature::NoFaultFound, |nic| {
            nic.firmware = Some("28.36.1010".to_owned())
        }),
        ("ber-outlier", Signature::NoFaultFound, |nic| nic.to_host.ber = vec![1e-6]),
    ];
    for (rule, signature, change) in changes {
        let (_, assessment) =
            swept(|number, host| host.nics.iter_mut().filter(|_| number == 5).for_each(change));
        let found = suspects(&assessment);
        assert_eq!(assessment.verdict.signature, signature, "{rule}: {found:?}");
        assert_eq!(found[0], format!("{rule} 2 gpu005"), "{found:?}");
    }
}

#[test]
fn a_hot_gpu_on_one_host_of_many_is_found_and_that_host_read_in_full() {
    let (evidence, assessment) = swept(|number, host| {
        if number == 7 {
            let gpu = &mut host.nics[1].gpu;
            (gpu.slowdown, gpu.clock_lost) = (Some(Slowdown::Thermal), 0.4);
        }
    });
    let location = &assessment.verdict.location;
    let part = location.part.as_ref().map(|part| &*part.name);
    assert_eq!((location.device.as_deref(), part), (Some("gpu007"), Some("gpu1")));
    assert_eq!(suspects(&assessment), ["gpu-throttled 1 "]);
    let in_full = evidence.captures.iter().filter(|it| it.command == "nvidia-smi -q -x");
    assert_eq!(in_full.map(|it| &*it.device).collect::<Vec<_>>(), ["gpu007"; 2]);
}

#[test]
fn two_designs_side_by_side_are_no_oddity() {
    let (_, assessment) = swept(|number, host| {
        host.nics.iter_mut().filter(|_| number > 9).for_each(|nic| nic.mtu = 4200)
    });
    assert_eq!(
        (assessment.verdict.signature, suspects(&assessment)),
        (Signature::NoFaultFound, vec![])
    );
}

#[test]
fn findings_with_one_cause_are_one_suspect() {
    let (_, on_a_leaf) =
        swept(|number, host| host.nics.iter_mut().take(usize::from(number > 9)).for_each(dirty));
    assert_eq!(suspects(&on_a_leaf), ["errors-after-fec 7 leaf0-2"]);
    assert!(
        on_a_leaf.verdict.next.starts_with("Look first at leaf0-2"),
        "{}",
        on_a_leaf.verdict.next
    );
    let (_, on_a_rail) = swept(|number, host| {
        host.nics.iter_mut().take(usize::from(number % 4 > 0)).for_each(dirty)
    });
    assert_eq!(suspects(&on_a_rail), ["errors-after-fec 12 mlx5_0"]);
    let (_, of_a_batch) = swept(|number, host| {
        if number % 3 == 0 {
            host.nics[number % 2].module.part = Some("BAD-400G".to_owned());
            dirty(&mut host.nics[number % 2]);
        }
    });
    assert_eq!(suspects(&of_a_batch), ["errors-after-fec 5 BAD-400G"]);
    let (_, by_chance) = swept(|number, host| {
        host.nics.iter_mut().take(usize::from(number % 8 == 1)).for_each(dirty)
    });
    assert_eq!(suspects(&by_chance), ["errors-after-fec 1 "; 2]);
}

#[test]
fn dead_and_hung_hosts_are_listed_and_leave_the_fleet_undecided() {
    let (_, assessment) = swept(|number, host| match number {
        2 => host.system.access = Access::Unreachable,
        3 => host.system.hangs = vec!["cat".to_owned()],
        _ => {}
    });
    assert_eq!(assessment.verdict.signature, Signature::Inconclusive);
    assert!(
        assessment.verdict.statement.contains("gpu[002-003]"),
        "{}",
        assessment.verdict.statement
    );
    assert_eq!(assessment.fleet.unwrap().unread, ["gpu002", "gpu003"]);
}

#[test]
fn a_fault_at_a_switchs_end_is_found_from_its_all_port_counters() {
    for platform in ["sonic", "eos", "nxos"] {
        let mut scenario = fleet_scenario(4, 2, 4, 1);
        for switch in &mut scenario.switches {
            switch.platform = toml::Value::from(platform).try_into().unwrap();
        }
        scenario.hosts[2].nics[1].to_switch.loss_db = vec![6.5];
        let mut fleet = LabFleet::new(&scenario).unwrap();
        let (evidence, assessment) = sweep_through(
            sweep_question_for(&scenario),
            Inventory::default(),
            Runbooks::built_in(),
            &mut fleet,
        )
        .unwrap();
        let verdict = &assessment.verdict;
        assert_eq!(
            (verdict.signature, verdict.location.device.as_deref()),
            (Signature::SignalIntegrity, Some("gpu003")),
            "{platform}: {verdict:?}"
        );
        let devices = evidence.survey().unwrap().devices.clone();
        assert!(
            devices.iter().any(|device| device.name == "leaf1-1" && !device.signs.is_empty()),
            "{platform}"
        );
    }
}
