//! `qualify`, and test traffic, on idle fleets of the lab.

use diagnose::{Assessment, Fitness, Signature};
use evidence::{Evidence, Inventory, Ledger, Question, TrafficSettings};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Access, Machine, Nic, System};
use fabric_doctor_scoreboard::{
    LabFleet, idle_fleet, investigate, placing, qualification_of, question_for, sweep_through,
};
use runbooks::{RuleId, Runbooks};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a key of a case")]
pub struct IdleFleet {
    hosts: usize,
    rails: usize,
    a_leaf: usize,
    /// The odd host is the second, or the only one.
    nic: Option<Nic>,
    system: Option<System>,
    is_busy: bool,
    /// `nic` replaces every rail of the odd host, or of every host.
    on_its_rails: bool,
    on_all: bool,
    machine: Machine,
    /// At the last rail's first leaf.
    uplink_loss: f64,
    no_switches: bool,
    /// The first host is one.
    has_a_baseline: bool,
    inventory: Inventory,
    gid_index: Option<u16>,
    repaired_s_ago: Option<i64>,
}

impl Default for IdleFleet {
    fn default() -> Self {
        Self {
            hosts: 3,
            rails: 2,
            a_leaf: 16,
            nic: None,
            system: None,
            is_busy: false,
            on_its_rails: false,
            on_all: false,
            machine: Machine::default(),
            uplink_loss: 0.0,
            no_switches: false,
            has_a_baseline: false,
            inventory: Inventory::default(),
            gid_index: None,
            repaired_s_ago: None,
        }
    }
}

impl IdleFleet {
    fn odd_host(&self) -> usize {
        usize::from(self.hosts > 1)
    }

    fn scenario(&self) -> Scenario {
        let mut scenario = idle_fleet(self.hosts, self.rails, self.a_leaf, 1);
        for (number, host) in scenario.hosts.iter_mut().enumerate() {
            let is_odd = number == self.odd_host();
            host.machine = self.machine.clone();
            host.system = self.system.clone().filter(|_| is_odd).unwrap_or(host.system.clone());
            for (rail, nic) in (1..).zip(&mut host.nics) {
                let is_meant = self.on_all || is_odd && (self.on_its_rails || rail == self.rails);
                if let Some(planted) = self.nic.clone().filter(|_| is_meant) {
                    let switch = nic.port.switch.clone();
                    *nic = planted;
                    nic.port.switch = switch;
                }
                nic.load = f64::from(is_odd && self.is_busy) * 0.9;
            }
        }
        for switch in &mut scenario.switches {
            switch.uplink_loss = if switch.name == format!("leaf{}-1", self.rails - 1) {
                self.uplink_loss
            } else {
                0.0
            };
            switch.system.access =
                if self.no_switches { Access::RefusedLogin } else { Access::Open };
        }
        scenario
    }

    pub fn qualify(&self, with_traffic: bool) -> (Evidence, Assessment) {
        let scenario = self.scenario();
        let mut question = qualification_of(&scenario, with_traffic);
        question.traffic.iter_mut().for_each(|it| it.gid_index = self.gid_index);
        question.baseline_hosts =
            question.swept.drain(..usize::from(self.has_a_baseline)).collect();
        question.symptom.began_at = self
            .repaired_s_ago
            .and_then(|it| chrono::DateTime::from_timestamp(1_772_528_400 - it, 0));
        let mut fleet = LabFleet::new(&scenario).unwrap();
        let (evidence, assessment) =
            sweep_through(question, self.inventory.clone(), Runbooks::built_in(), &mut fleet)
                .unwrap();
        assert_eq!(fleet.world.changes(), [""; 0]);
        (evidence, assessment)
    }
}

/// For a case of `fixtures/rules`. No case may fail a host that has nothing planted in it.
pub fn outcome(rule: &str, fleet: &IdleFleet, assessment: &Assessment) -> String {
    let odd = format!("gpu00{}", fleet.odd_host() + 1);
    assert!(
        assessment.nodes.iter().all(|it| it.fitness != Fitness::Unfit || it.host == odd),
        "{:?}",
        assessment.nodes
    );
    match assessment.findings.iter().find(|it| it.rule.name() == rule) {
        Some(finding) => format!("{} {}", finding.severity, finding.reason),
        None if assessment.checks.iter().any(|it| it.rule.name() == rule) => "clear".to_owned(),
        None => "unmeasured".to_owned(),
    }
}

fn qualified(keys: &str, with_traffic: bool) -> Assessment {
    toml::from_str::<IdleFleet>(keys).unwrap().qualify(with_traffic).1
}

fn fitness(assessment: &Assessment) -> Vec<String> {
    assessment.nodes.iter().map(|it| format!("{} {}", it.host, it.fitness)).collect()
}

#[test]
fn each_broken_idle_node_fails_with_no_traffic_alone_and_among_others() {
    let broken = [
        ("nic.down = 'unplugged'", RuleId::LinkDown),
        ("nic.absent = 'off-the-bus'", RuleId::RailMissing),
        ("nic.absent = 'gone-at-boot'", RuleId::RailMissing),
        ("nic.pcie.width = 4", RuleId::PcieTooSlow),
        ("nic.speed_gbps = 200\non_its_rails = true", RuleId::SpeedLow),
        ("nic.gpu.nvlinks_down = 6", RuleId::NvlinkDown),
        ("nic.gpu.xid = [79, -300]", RuleId::GpuXid),
        ("nic.gpu.xid = [48, -4740]", RuleId::GpuXid),
        ("nic.to_host.loss_db = [0, 0, 4, 0]", RuleId::DimLane),
        ("nic.to_switch.loss_db = [0, 0, 4, 0]", RuleId::DimLane),
        ("nic.to_host.ber = [3e-5]", RuleId::RawBerHigh),
        ("nic.port.qos.pfc = []", RuleId::PfcMismatch),
    ];
    for ((keys, rule), hosts) in
        broken.iter().map(|it| (it, 1)).chain(broken[1..5].iter().map(|it| (it, 3)))
    {
        let assessment = qualified(&format!("hosts = {hosts}\nrails = 4\n{keys}"), false);
        let odd = if hosts == 1 { "gpu001" } else { "gpu002" };
        let told =
            format!("{keys}, {hosts} hosts: {:?}\n{:#?}", assessment.verdict, assessment.nodes);
        assert!(assessment.findings.iter().any(|it| it.rule == *rule && it.is_fault()), "{told}");
        assert_eq!(assessment.verdict.location.device.as_deref(), Some(odd), "{told}");
        let expected = [format!("{odd} unfit"), "gpu001 fit".to_owned(), "gpu003 fit".to_owned()];
        assert_eq!(fitness(&assessment), expected[..hosts], "{told}");
    }
}

#[test]
fn a_sound_idle_node_is_fit_once_its_switch_or_traffic_has_tried_its_transmit_side() {
    for layer in ["", "nic.infiniband = true\non_all = true"] {
        let assessment = qualified(layer, true);
        assert_eq!(
            assessment.verdict.signature,
            Signature::NoFaultFound,
            "{layer}: {:?}",
            assessment.nodes
        );
    }
    assert_eq!(qualified("", false).verdict.statement, "All 3 nodes are fit.");
    let unread = qualified("no_switches = true", false);
    assert_eq!(unread.verdict.signature, Signature::Inconclusive);
    assert!(
        unread.verdict.statement.contains("transmit side")
            && unread.verdict.next.contains("--traffic")
    );
    assert_eq!(qualified("no_switches = true", true).verdict.signature, Signature::NoFaultFound);
    assert_eq!(
        fitness(&qualified("no_switches = true\nhosts = 1", true)),
        ["gpu001 cannot tell"],
        "a loopback tries no cable"
    );
    assert_eq!(
        fitness(&qualified("no_switches = true\nhosts = 2\nhas_a_baseline = true", true)),
        ["gpu002 fit"]
    );
}

#[test]
fn what_could_not_be_read_passes_no_node() {
    let hidden = [
        "system.access = 'unreachable'",
        "system.sudo = 'password-required'",
        "system.hangs = ['nvidia-smi']",
        "system.missing = ['nvidia-smi']",
    ];
    for keys in hidden {
        let assessment = qualified(keys, false);
        assert_ne!(assessment.verdict.signature, Signature::NoFaultFound, "{keys}");
        assert!(
            assessment.nodes[0].host == "gpu002" && assessment.nodes[0].fitness != Fitness::Fit,
            "{keys}: {:?}",
            assessment.nodes
        );
        assert_eq!(fitness(&assessment)[1..], ["gpu001 fit", "gpu003 fit"], "{keys}");
    }
}

#[test]
fn what_was_logged_before_the_repair_or_is_as_the_site_expects_fails_no_node() {
    let xid = |ago| {
        fitness(&qualified(
            &format!("hosts = 1\nnic.gpu.xid = [48, -900]\nrepaired_s_ago = {ago}"),
            false,
        ))
    };
    assert_eq!([xid(600), xid(1200)], [["gpu001 fit"], ["gpu001 unfit"]]);
    for standard in ["inventory.expect.speed_gbps = 200", "has_a_baseline = true"] {
        let assessment =
            qualified(&format!("nic.speed_gbps = 200\non_all = true\n{standard}"), false);
        assert_eq!(
            assessment.verdict.signature,
            Signature::NoFaultFound,
            "{standard}: {:?}",
            assessment.nodes
        );
    }
}

#[test]
fn a_large_fleet_keeps_its_worst_and_asks_each_switch_once() {
    let (evidence, assessment) =
        toml::from_str::<IdleFleet>("hosts = 12\nnic.pcie.width = 8").unwrap().qualify(true);
    let verdict = &assessment.verdict;
    assert_eq!(verdict.rule, Some(RuleId::PcieTooSlow), "the counters give the cause");
    assert!(
        verdict.statement.contains("gpu002 mlx5_1 sends test traffic at"),
        "and the test the place: {verdict:?}"
    );
    assert_eq!(
        assessment.nodes.iter().filter(|it| it.fitness == Fitness::Fit).count(),
        11,
        "{:?}",
        assessment.nodes
    );
    assert!(evidence.captures.iter().all(|it| it.device != "gpu012"));
    assert!(
        assessment.gaps.iter().all(|it| it.kind != evidence::GapKind::NotRun),
        "{:?}",
        assessment.gaps
    );
    assert_eq!(sources::judge::assess(&Ledger::new(evidence), Runbooks::built_in()), assessment);
}

#[test]
fn a_busy_host_gets_no_flow() {
    let (evidence, assessment) =
        toml::from_str::<IdleFleet>("is_busy = true").unwrap().qualify(true);
    assert!(evidence.traffic.unwrap().nics.iter().all(|it| it.link.device != "gpu002"));
    assert_eq!(fitness(&assessment), ["gpu002 cannot tell", "gpu001 fit", "gpu003 fit"]);
    let by_its_ports = qualified("is_busy = true\nsystem.missing = ['nvidia-smi']", true);
    assert!(
        by_its_ports.gaps.iter().any(|it| it.why.contains("mlx5_0 carries traffic")),
        "{:?}",
        by_its_ports.gaps
    );
}

#[test]
fn an_investigation_sends_only_between_the_hosts_that_it_names() {
    let scenario =
        toml::from_str::<IdleFleet>("hosts = 4\nnic.to_host.shaped_gbps = 100").unwrap().scenario();
    let (peer, baseline_hosts) = (Some("gpu002".to_owned()), vec!["gpu003".to_owned()]);
    let traffic = Some(TrafficSettings::default());
    let question =
        Question { peer, baseline_hosts, traffic, no_bursts: true, ..question_for(&scenario) };
    let (evidence, assessment) = investigate(&scenario, question, Inventory::default()).unwrap();
    let test = evidence.traffic.unwrap();
    assert!(test.nics.len() == 6 && test.nics.iter().all(|it| it.link.device != "gpu004"));
    let nic = &test.nics[0];
    assert_eq!(
        (nic.gid_index, nic.traffic_class, nic.cpus.as_deref()),
        (Some(3), Some(106), Some("0-55"))
    );
    assert!(nic.gpu.is_some());
    assert!(
        assessment.verdict.statement.starts_with("gpu002 mlx5_1 receives test traffic at"),
        "{:?}",
        assessment.verdict
    );
}

#[test]
fn planted_faults_are_placed_and_no_sound_node_is_failed() {
    let (report, _) = placing::report(1, 6, 40).unwrap();
    assert!(report.contains("(100.00%); 0 sound nodes failed"), "{report}");
}
