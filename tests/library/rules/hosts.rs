//! How a host's findings stand against the fabric's, and what the verdict then names.

use diagnose::{Assessment, Severity, Signature, Status};
use runbooks::{Hypothesis, RuleId};

use super::bench::Case;

const SLOW: &str = "question.symptom.text = 'slow'";
const STARVED: &str =
    "machine.host.'host.io_stall_us' = [0, 40_000_000]\nmachine.gpu.'gpu.utilization_pct' = 30";

fn assess(lines: &[&str]) -> Assessment {
    toml::from_str::<Case>(&lines.join("\n")).unwrap().assess()
}

fn benchmark(busbw: f64) -> String {
    let rank = |rank| format!("#  Rank {rank} Pid 7 on gpu01{} device 0 [0x14] H100", 7 + rank);
    let half = format!("23000 {busbw:.2} {busbw:.2} 0");
    format!(
        "machine.job = '''\n{}\n{}\n1073741824 268435456 float sum -1 {half} {half}'''",
        rank(0),
        rank(1)
    )
}

#[test]
fn a_sound_host_is_ruled_out_unless_a_symptom_remains() {
    let routine = assess(&["machine = {}"]);
    assert_eq!(routine.verdict.signature, Signature::NoFaultFound);
    assert_eq!(routine.hypotheses[&Hypothesis::Host].status, Status::RuledOut);
    assert_eq!(routine.links.len(), 4);

    let slow = assess(&["machine = {}", SLOW]).verdict;
    assert_eq!((slow.signature, slow.rule), (Signature::Host, None));
    assert!(["data loader", "storage", "timing"].iter().all(|it| slow.next.contains(it)));
}

#[test]
fn a_gpu_is_named_as_a_part_and_a_bridge_with_the_rail_below_it() {
    let gpu = assess(&["machine.gpu.'nvlink.symbol_errors@link1' = [0, 9]"]).verdict.location;
    let part = gpu.part.unwrap();
    assert_eq!((gpu.device.as_deref(), gpu.port), (Some("gpu017"), None));
    assert_eq!(
        (&*part.name, part.pci_address.as_deref(), part.nvlink),
        ("gpu0", Some("0000:14:00.0"), Some(1))
    );

    let bridge = assess(&["machine.slot.'pcie.acs_redirect' = true", SLOW]).verdict.location;
    assert_eq!(
        (bridge.port.as_deref(), &*bridge.part.unwrap().name),
        (Some("mlx5_0"), "0000:12:00.0")
    );
}

#[test]
fn pressure_yields_to_any_fault_of_the_fabric() {
    assert_eq!(assess(&[STARVED, SLOW]).verdict.rule.map(RuleId::name), Some("io-pressure"));
    let both = assess(&[STARVED, SLOW, "switch.'link.mtu' = 1500"]);
    assert_eq!(both.verdict.signature, Signature::Configuration);
    let pressure = both.findings.iter().find(|finding| finding.rule == RuleId::IoPressure).unwrap();
    assert_eq!((pressure.severity, both.exit_criteria.len()), (Severity::Warning, 1));
}

#[test]
fn pressure_with_little_to_bear_it_out_does_not_settle_a_doubtful_fabric() {
    let slight = STARVED.replace("= 30", "= 80");
    assert_eq!(assess(&[&slight, SLOW]).verdict.rule.map(RuleId::name), Some("io-pressure"));
    let throttled = "nic.'rdma.cnp_handled' = [0, 9_000_000]";
    assert_eq!(assess(&[&slight, SLOW, throttled]).verdict.signature, Signature::Inconclusive);
}

#[test]
fn a_retest_is_not_failed_by_what_came_before_it_or_was_never_blamed() {
    let xid = "machine.logged = '[99400.000000] NVRM: Xid (PCI:0000:14:00): 119, pid=1'";
    assert_eq!(assess(&[xid, STARVED, SLOW]).verdict.rule.map(RuleId::name), Some("gpu-xid"));
    let retest = assess(&[xid, STARVED, SLOW, "question.retest_of = ['gpu-xid']"]);
    assert_eq!(retest.exit_criteria, []);
}

#[test]
fn a_flap_since_the_symptom_began_keeps_the_host_from_the_blame() {
    let flap = "machine.logged = '[99400.000000] mlx5_core 0000:13:00.0 rail0: Link down'";
    assert_eq!(assess(&[flap]).verdict.signature, Signature::NoFaultFound);
    let verdict = assess(&[flap, SLOW]).verdict;
    assert_eq!(verdict.signature, Signature::Inconclusive);
    assert!(verdict.next.contains("mlx5_0"), "{verdict:?}");
}

#[test]
fn bandwidth_is_a_symptom_only_well_under_the_line_rate() {
    let fast = assess(&[&benchmark(46.0), SLOW]).verdict;
    assert_eq!(fast.signature, Signature::NoFaultFound);
    assert!(fast.statement.contains("already at line rate"), "{fast:?}");
    assert_eq!(assess(&[&benchmark(20.0)]).verdict.signature, Signature::Host);
}
