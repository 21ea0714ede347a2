//! Rails that are not there, and hosts that are only built otherwise.

mod pasted;
mod virtual_functions;

use std::collections::BTreeMap;
use std::time::Duration;

use diagnose::{Assessment, Severity, Signature};
use evidence::{Evidence, Inventory, Question, Survey, Via};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Absence, DataDirect, Down, Host, Nic, Role, VfPlace};
use fabric_doctor_scoreboard::{
    Incident, LabFleet, fleet_scenario, investigate, question_for, sweep_question_for,
    sweep_through,
};
use record::{RetestOutcome, Stored, wire};
use runbooks::Runbooks;
use sources::investigation::Investigation;
use sources::judge::assess;
use sources::sweep::{NodeCapture, Sweep, merge};

type Change = fn(&mut Host);

const GONE: Change = |host| host.nics[2].absent = Some(Absence::OffTheBus);
const NO_RDMA: Change = |host| host.nics[2].absent = Some(Absence::NoRdma);
/// Since before the last boot, so that it has no old traffic.
const UNPLUGGED: Change = |host| unplug(&mut host.nics[2]);
const ONE_FOR_TWO: Change = |host| {
    host.nics.iter_mut().skip(1).step_by(2).for_each(|nic| nic.absent = Some(Absence::NotFitted));
};

fn unplug(nic: &mut Nic) {
    (nic.down, nic.history.age_days) = (Some(Down::Unplugged), Some(0.0));
}

/// Hosts with four rails each, of which `gpu001` is changed.
fn fleet(hosts: usize, change: impl Fn(&mut Host)) -> Scenario {
    let mut scenario = fleet_scenario(hosts, 4, 8, 1);
    change(&mut scenario.hosts[0]);
    scenario
}

fn without_gpus(mut scenario: Scenario) -> Scenario {
    scenario.hosts.iter_mut().for_each(|host| host.system.missing.push("nvidia-smi".into()));
    scenario
}

fn cables(nics: &[&str]) -> Inventory {
    let cable = |(rail, nic)| {
        format!(
            "{{host = 'gpu001', nic = '{nic}', switch = 'leaf{rail}-1', switch_port = 'swp14'}}"
        )
    };
    let cables: Vec<String> = nics.iter().enumerate().map(cable).collect();
    toml::from_str(&format!("cable = [{}]", cables.join(","))).unwrap()
}

const RAILS: [&str; 4] = ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"];

fn asked(scenario: &Scenario, ask: impl Fn(&mut Question), inventory: Inventory) -> Assessment {
    let mut question = question_for(scenario);
    ask(&mut question);
    investigate(scenario, question, inventory).unwrap().1
}

fn alone(scenario: &Scenario) -> Assessment {
    asked(scenario, |_| {}, Inventory::default())
}

fn with_a_baseline(scenario: &Scenario) -> Assessment {
    asked(scenario, |it| it.baseline_hosts = vec!["gpu002".into()], Inventory::default())
}

fn with_device(scenario: &Scenario, name: &str) -> Assessment {
    asked(scenario, |it| it.devices = vec![name.into()], Inventory::default())
}

fn swept(scenario: &Scenario) -> Assessment {
    let (question, mut lab) = (sweep_question_for(scenario), LabFleet::new(scenario).unwrap());
    sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut lab).unwrap().1
}

fn from_node_captures(scenario: &Scenario, earlier: Option<&Survey>) -> (Evidence, Assessment) {
    let (folder, runbooks) = (tempfile::tempdir().unwrap(), Runbooks::built_in());
    for host in &scenario.hosts {
        let mut lab = LabFleet::new(scenario).unwrap();
        let node =
            NodeCapture::take(&host.name, (Duration::from_mins(1), false), None, &mut lab).unwrap();
        std::fs::write(folder.path().join(&host.name), wire::write_node(&node).unwrap()).unwrap();
    }
    let question = Question { via: Some(Via::Files), ..Question::default() };
    let blank = Evidence { question, limits: runbooks.limits.clone(), ..Evidence::default() };
    let inputs: Vec<_> =
        scenario.hosts.iter().map(|it| (folder.path().join(&it.name), it.name.clone())).collect();
    let ledger =
        merge(&inputs, blank, (earlier, &str::to_owned), (wire::NODE_READER, runbooks), &|_| {})
            .unwrap();
    let assessment = assess(&ledger, runbooks);
    (ledger.into_evidence(), assessment)
}

/// `SIGNATURE RULE DEVICE PORT`, less what the verdict lacks.
fn answer(assessment: &Assessment) -> String {
    let verdict = &assessment.verdict;
    let words =
        [&verdict.rule.map(|it| it.to_string()), &verdict.location.device, &verdict.location.port];
    words.into_iter().flatten().fold(verdict.signature.to_string(), |all, it| all + " " + it)
}

#[track_caller]
fn assert_raises_nothing(assessment: &Assessment, what: &str) {
    let raised = assessment.findings.iter().filter(|it| it.severity > Severity::Note);
    let suspects = assessment.fleet.iter().flat_map(|fleet| &fleet.suspects);
    let raised: Vec<_> =
        raised.map(|it| &it.statement).chain(suspects.map(|it| &it.statement)).collect();
    assert!(raised.is_empty(), "{what}: {raised:?}");
    assert_eq!(
        assessment.verdict.signature,
        Signature::NoFaultFound,
        "{what}: {:?}",
        assessment.verdict
    );
}

fn grace(setting: DataDirect) -> Assessment {
    let mut scenario = fleet(1, |host| host.machine.data_direct = Some(setting));
    scenario.expect.symptom = Some("slow".into());
    alone(&scenario)
}

fn set_up(name: &str) -> Assessment {
    let on_vf = |place| alone(&fleet(1, |host| host.nics[1].job_on_vf = Some(place)));
    match name {
        "gone" => alone(&fleet(1, GONE)),
        "gone, of three" => alone(&fleet(1, |host| {
            host.nics.pop();
            GONE(host);
        })),
        "gone, with an inventory" => asked(&fleet(1, GONE), |_| {}, cables(&RAILS)),
        "gone, with a baseline" => with_a_baseline(&fleet(2, GONE)),
        "gone, in a sweep" => swept(&fleet(4, GONE)),
        "gone, and named" => with_device(&without_gpus(fleet(1, GONE)), "mlx5_2"),
        "gone since the diagnosis" => {
            let as_a_retest = |question: &mut Question| {
                question.devices = RAILS.map(String::from).into();
                question.retest_of = Some(vec![runbooks::RuleId::ErrorsAfterFec]);
            };
            asked(&without_gpus(fleet(1, GONE)), as_a_retest, Inventory::default())
        }
        "one NIC for two GPUs" => alone(&fleet(1, ONE_FOR_TWO)),
        "hidden function" => on_vf(VfPlace::Elsewhere),
        "listed function" => on_vf(VfPlace::Here),
        "Grace, ACS at its default" => grace(DataDirect::KernelDefault),
        "Grace, ACS as required" => grace(DataDirect::AsRequired),
        _ => panic!("no set-up is called {name}"),
    }
}

#[test]
fn each_sentence_of_these_rules_has_its_case() {
    let cases: BTreeMap<String, Vec<BTreeMap<String, String>>> =
        toml::from_str(include_str!("../../../fixtures/rules/rails.toml")).unwrap();
    for (rule, case) in cases.iter().flat_map(|(rule, all)| all.iter().map(move |it| (rule, it))) {
        let assessment = set_up(&case["fabric"]);
        let finding = assessment.findings.iter().find(|finding| finding.rule.name() == *rule);
        let found =
            finding.map_or("clear".to_owned(), |it| format!("{} {}", it.severity, it.reason));
        assert_eq!(found, case["expect"], "{rule}, {}: {:?}", case["when"], assessment.verdict);
        assert!(
            assessment.checks.iter().any(|check| check.rule.name() == *rule),
            "{rule} did not run"
        );
        if let Some(finding) = finding {
            assert!(
                !finding.captures.is_empty() && !finding.statement.contains('{'),
                "{finding:?}"
            );
            assert_ne!(assessment.verdict.signature, Signature::NoFaultFound, "{}", case["when"]);
        }
    }
}

#[test]
fn each_witness_finds_and_names_a_rail_that_is_gone_has_no_rdma_device_or_is_unplugged() {
    for (change, right) in [
        (GONE, "host rail-missing gpu001 mlx5_2"),
        (NO_RDMA, "host rail-missing gpu001 mlx5_2"),
        (UNPLUGGED, "signal-integrity link-down gpu001 mlx5_2"),
    ] {
        let hosts = |count| without_gpus(fleet(count, change));
        for (witness, assessment) in [
            ("inventory", asked(&hosts(1), |_| {}, cables(&RAILS))),
            ("baseline", with_a_baseline(&hosts(2))),
            ("fleet and GPU", swept(&fleet(4, change))),
            ("node captures", from_node_captures(&hosts(4), None).1),
            ("GPU", alone(&fleet(1, change))),
            ("GPU, in a sweep of one", swept(&fleet(1, change))),
            ("GPU, in one node's capture", from_node_captures(&fleet(1, change), None).1),
        ] {
            // A NIC with no RDMA device is known to the GPU beside it by its netdev alone.
            assert_eq!(answer(&assessment).replace("ens3f0np0", "mlx5_2"), right, "{witness}");
            let suspects = assessment.fleet.map(|fleet| fleet.suspects.len());
            assert!(suspects.is_none_or(|count| count == 1), "{witness}, {right}: {suspects:?}");
        }
    }
}

#[test]
fn a_nic_that_was_gone_at_boot_is_not_taken_for_the_one_that_inherits_its_name() {
    let at_boot: Change = |host| host.nics[1].absent = Some(Absence::GoneAtBoot);
    for assessment in [with_a_baseline(&fleet(2, at_boot)), swept(&fleet(4, at_boot))] {
        assert_eq!(answer(&assessment), "host rail-missing gpu001 0000:25:00.0");
    }
    for extras in [true, false] {
        // The last name passes to the management NIC, or to a virtual function.
        let scenario = fleet(1, |host| {
            (host.extras, host.nics[0].job_on_vf) = (extras, Some(VfPlace::Here));
            host.nics[3].absent = Some(Absence::GoneAtBoot);
        });
        let findings = asked(&scenario, |_| {}, cables(&RAILS)).findings;
        assert!(
            findings.iter().any(|it| it.rule.name() == "rail-missing" && it.is_fault()),
            "{extras}"
        );
    }
    let location = alone(&fleet(1, at_boot)).verdict.location;
    assert_eq!((location.port, location.part.unwrap().name), (None, "gpu1".to_owned()));
}

#[test]
fn a_named_nic_that_is_gone_is_a_result_and_a_slip_of_the_keyboard_is_none() {
    for (change, name, is_a_slip) in [(GONE, "mlx5_2", false), (ONE_FOR_TWO, "mlx5_9", true)] {
        let scenario = fleet(1, change);
        let question = Question { devices: vec![name.into()], ..question_for(&scenario) };
        let mut lab = LabFleet::new(&scenario).unwrap();
        let mut investigation =
            Investigation::new(question, Inventory::default(), Runbooks::built_in(), &mut lab);
        investigation.map();
        assert_eq!(investigation.topology().not_found.is_empty(), !is_a_slip, "{name}");
    }
    let last = fleet(1, |host| host.nics[3].absent = Some(Absence::OffTheBus));
    assert_eq!(answer(&with_device(&last, "mlx5_3")), "host rail-missing gpu001 mlx5_3");
    assert_eq!(answer(&set_up("gone, and named")), "inconclusive gpu001 mlx5_2");
}

#[test]
fn a_host_that_is_built_otherwise_raises_nothing() {
    let builds: [(&str, Change); 6] = [
        ("spare second ports", |host| {
            let spare = Nic { role: Role::Unused, same_adapter: true, ..Nic::default() };
            host.nics = host.nics.iter().flat_map(|rail| [rail.clone(), spare.clone()]).collect();
        }),
        ("a storage NIC", |host| {
            let storage = Nic { role: Role::Management, card_gbps: 100, ..Nic::default() };
            host.nics.push(storage);
        }),
        ("one NIC for two GPUs", ONE_FOR_TWO),
        ("one NIC in all", |host| {
            host.nics.iter_mut().skip(1).for_each(|nic| nic.absent = Some(Absence::NotFitted));
        }),
        ("half the GPUs and NICs", |host| host.nics.truncate(2)),
        ("three NICs of another model", |host| {
            host.nics.pop();
            host.nics.iter_mut().for_each(|nic| nic.board_id = Some("MT_0000000970".into()));
        }),
    ];
    for (build, change) in builds {
        assert_raises_nothing(&with_a_baseline(&fleet(2, change)), build);
        // Two of eight are too few to be a second design by their number alone.
        let mut two_kinds = fleet(8, change);
        change(&mut two_kinds.hosts[5]);
        assert_raises_nothing(&swept(&two_kinds), build);
    }
}

#[test]
fn a_lone_host_with_half_its_rails_stays_in_question_until_an_inventory_says_so() {
    let scenario = fleet(4, ONE_FOR_TWO);
    assert_eq!(swept(&scenario).verdict.signature, Signature::Inconclusive);
    let (mut lab, mut inventory) = (LabFleet::new(&scenario).unwrap(), cables(&RAILS[..2]));
    inventory.cable[1].switch = "leaf2-1".into();
    let question = sweep_question_for(&scenario);
    let (_, planned) = sweep_through(question, inventory, Runbooks::built_in(), &mut lab).unwrap();
    assert_raises_nothing(&planned, "with an inventory");
}

#[test]
fn a_retest_passes_only_once_the_rail_is_back_and_sound() {
    use RetestOutcome::{CannotTell, Fixed, NotFixed};
    let dirty: Change = |host| host.nics[2].to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
    let sound: Change = |_| {};
    // With one host left, the baseline that showed the loss is out of reach.
    for (before, after, hosts, outcome) in [
        (GONE, sound, 2, Fixed),
        (GONE, sound, 1, Fixed),
        (UNPLUGGED, sound, 2, Fixed),
        (GONE, GONE, 2, NotFixed),
        (GONE, UNPLUGGED, 2, NotFixed),
        (GONE, dirty, 2, NotFixed),
        (UNPLUGGED, GONE, 1, NotFixed),
        (GONE, GONE, 1, CannotTell),
    ] {
        let lab = |hosts, change| LabFleet::new(&without_gpus(fleet(hosts, change))).unwrap();
        let baseline_hosts = vec!["gpu002".into()];
        let question = Question { baseline_hosts, ..question_for(&fleet(1, sound)) };
        let mut incident = Incident::open(lab(2, before), question, Inventory::default()).unwrap();
        incident.fleet = lab(hosts, after);
        let answer = incident.retest("reseated it", None).unwrap();
        assert_eq!(answer.outcome, outcome, "{}", answer.statement);
    }
}

#[test]
fn a_sweeps_retest_counts_the_rails_of_the_host_that_lacked_one() {
    let meets = |diagnosis: &Assessment, retest: &Assessment| {
        let [criterion] = &diagnosis.exit_criteria[..] else { panic!("{diagnosis:?}") };
        let mut checks = retest.checks.iter().filter(|it| it.rule == criterion.rule);
        let check = checks.find(|check| check.place == criterion.place).unwrap();
        criterion.bound.admits(check.measure.value)
    };
    let (runbooks, sound) = (Runbooks::built_in(), fleet(4, |_| {}));
    let mut broken = sound.clone();
    GONE(&mut broken.hosts[3]);
    let (evidence, diagnosis) = from_node_captures(&broken, None);
    assert!(meets(&diagnosis, &from_node_captures(&sound, evidence.survey()).1));

    let mut lab = LabFleet::new(&broken).unwrap();
    let question = sweep_question_for(&broken);
    let (evidence, diagnosis) =
        sweep_through(question.clone(), Inventory::default(), runbooks, &mut lab).unwrap();
    lab.mend();
    let mut again = Sweep::new(question, Inventory::default(), runbooks, None);
    again.map(&mut lab);
    again.read_window(&mut lab);
    assert!(meets(&diagnosis, &assess(&again.shortlist(evidence.survey()).unwrap(), runbooks)));
}
