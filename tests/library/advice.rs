//! What the verdict tells the operator to do at once, and where to walk.

use diagnose::{Severity, Verdict};
use evidence::{Inventory, Question, Via};
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::{
    LabFleet, fleet_scenario, investigate, question_for, sweep_question_for, sweep_through,
};
use runbooks::{Mitigation, RuleId, Runbooks};

use crate::racks::pasted;

fn verdict(name: &str, inventory: &str) -> Verdict {
    let (scenario, site) = (Scenario::named(name).unwrap(), Inventory::parse("site", inventory));
    investigate(&scenario, question_for(&scenario), site.unwrap()).unwrap().1.verdict
}

fn swept(scenario: &Scenario, via: Option<Via>) -> Verdict {
    let question = Question { via, ..sweep_question_for(scenario) };
    let mut fleet = LabFleet::new(scenario).unwrap();
    let swept = sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet);
    swept.unwrap().1.verdict
}

fn fabric(name: &str) -> Verdict {
    let path = format!("{}/fixtures/fabrics/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    swept(&Scenario::load(path.as_ref()).unwrap(), None)
}

fn commands(verdict: Verdict) -> [String; 2] {
    let now = verdict.now.unwrap();
    [now.command.unwrap(), now.undo.unwrap()]
}

#[test]
fn a_broken_node_is_drained_in_the_scheduler_in_use() {
    assert_eq!(
        commands(verdict("dirty-lane", "")),
        [
            "scontrol update nodename=gpu017 state=drain reason=fabric-doctor:errors-after-fec",
            "scontrol update nodename=gpu017 state=resume"
        ]
    );
    let cordon = ["kubectl cordon gpu017", "kubectl uncordon gpu017"];
    assert_eq!(commands(verdict("hot-gpu", "scheduler = 'kubernetes'")), cordon);
    let mut two = fleet_scenario(4, 2, 16, 1);
    two.hosts[0].nics[0].to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
    two.hosts[2].nics[1].to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
    assert_eq!(commands(swept(&two, Some(Via::Kubernetes)))[0], "kubectl cordon gpu001 gpu003");
}

#[test]
fn no_node_is_drained_for_the_fabrics_fault() {
    let incast = verdict("incast", "").now.unwrap();
    assert_eq!((incast.action, incast.command), (Mitigation::Nothing, None));
    assert_eq!(fabric("slow-uplink").now.unwrap().action, Mitigation::AvoidLink);
    assert_eq!(verdict("healthy", "").now, None);

    let deadlock = fabric("pfc-deadlock");
    assert!(deadlock.location.subject.unwrap().starts_with("a PFC deadlock through "));
    assert!(deadlock.now.unwrap().statement.contains("enable it again"));
    let plane = fabric("plane-failed");
    assert!(plane.location.subject.as_ref().unwrap().contains("plane"));
    assert_eq!(commands(plane), ["export NCCL_IB_HCA='^=mlx5_1'", "unset NCCL_IB_HCA"]);
}

#[test]
fn a_name_that_is_no_nodes_stays_out_of_the_command() {
    let xid = "NVRM: Xid (PCI:0000:14:00): 79, pid=1, GPU has fallen off the bus.\n";
    for prompt in ["", "root@ALL:~# dmesg\n", "root@192.0.2.7:~# dmesg\n"] {
        let [drain, _] = commands(pasted(&[format!("{prompt}{xid}")]).verdict);
        assert!(drain.contains("nodename=NODE "), "{drain}");
    }
}

#[test]
fn both_ends_are_placed_by_the_inventory_unless_the_cable_goes_elsewhere() {
    let site = include_str!("../../fixtures/site/inventory.toml").replace("vlan = 103", "");
    let lines = verdict("dirty-lane", &site).location.whereabouts;
    let [near, far, label] = &lines[..] else { panic!("{lines:?}") };
    assert!(
        near.starts_with("gpu017 mlx5_3: rack A12, unit 31, PCIe slot 4, cage 2, module S/N "),
        "{near}"
    );
    assert!(far.starts_with("leaf03 swp17: rack A14, unit 42, cage 17, module S/N "), "{far}");
    assert_eq!(label, "Cable label: A12-0417");
    let moved = verdict("dirty-lane", &site.replace("swp17", "swp9")).location.whereabouts;
    assert!(!moved.concat().contains("cage") && !moved.concat().contains("A12-0417"), "{moved:?}");
}

#[test]
fn a_dim_lane_that_makes_no_errors_is_a_warning() {
    let mut scenario = fleet_scenario(1, 1, 16, 1);
    scenario.hosts[0].nics[0].to_host.loss_db = vec![0.0, 3.5, 0.0, 0.0];
    let (_, found) = investigate(&scenario, question_for(&scenario), Inventory::default()).unwrap();
    let dim = found.findings.iter().find(|it| it.rule == RuleId::DimLane).unwrap();
    assert_eq!((dim.severity, dim.lane, found.verdict.now), (Severity::Warning, Some(1), None));
}
