//! Every sign of trouble has a rule that weighs it, and none slips into an all-clear.

use diagnose::{Assessment, Signature, Status};
use fabric_doctor_parsers::{Kind, Metric, Sign};
use runbooks::{Hypothesis, RuleId};

use super::bench::Case;

fn assess(lines: &[&str]) -> Assessment {
    toml::from_str::<Case>(&lines.join("\n")).unwrap().assess()
}

/// The kernel's words for each event, logged inside the window.
fn message(event: Metric) -> Option<&'static str> {
    Some(match event {
        Metric::LinkEvent => "mlx5_core 0000:13:00.0 rail0: Link down",
        Metric::OpticEvent => {
            "mlx5_core 0000:13:00.0: Port module event: module 0, Cable unplugged"
        }
        Metric::OpticErrorEvent => {
            "mlx5_core 0000:13:00.0: Port module event[error]: module 0, Cable error, Bus stuck"
        }
        Metric::PcieErrorEvent => {
            "pcieport 0000:12:00.0: PCIe Bus Error: severity=Uncorrected (Non-Fatal)"
        }
        Metric::DeviceErrorEvent => "mlx5_core 0000:13:00.0 rail0: TX timeout detected",
        Metric::DeviceHealthEvent => "bnxt_en 0000:66:00.0 rail9: Firmware reset aborted",
        Metric::GpuXid => "NVRM: Xid (PCI:0000:14:00): 48, pid=1",
        Metric::GpuErrorEvent => "NVRM: GPU 0000:14:00.0: RmInitAdapter failed",
        Metric::NvlinkErrorEvent => "NVRM: Xid (PCI:0000:14:00): 149, NETIR Fatal XC0 i0 Link 01",
        Metric::NvlinkXid => {
            "NVRM: Xid (PCI:0000:14:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 01"
        }
        Metric::GpuSxid => "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 2",
        _ => return None,
    })
}

/// The healthy case with this one sign raised, at each place that can show it.
fn raised(metric: Metric, sign: Sign) -> Vec<String> {
    if let Some(message) = message(metric) {
        return vec![format!("machine.then_logged = \"[99990.000000] {message}\"")];
    }
    let value = match (metric.kind(), sign.good.first().copied()) {
        // A tick is eight bytes.
        _ if metric == Metric::IbXmitWait => "[0, 100_000_000_000]",
        (Kind::Counter, _) => "[0, 400_000_000]",
        (_, Some("true")) => "false",
        (_, Some("false")) => "true",
        (_, Some("0")) => "34",
        _ if metric == Metric::IbState => "'init'",
        _ => "'bad'",
    };
    let name = metric.name();
    let (family, _) = name.split_once('.').unwrap();
    let at = |place: &str| format!("{place}.'{name}' = {value}");
    match family {
        "nvlink" => vec![format!(
            "machine.gpu.'{name}@link1' = {value}\nmachine.gpu.'nvlink.plr_blocks@link1' = [0, 900_000_000]"
        )],
        "gpu" => vec![at("machine.gpu")],
        _ if metric == Metric::PcieReplays => vec![at("machine.gpu")],
        "nccl" | "bench" => vec![at("machine.host")],
        "ib" => ["nic", "switch"].map(|end| at(end) + "\nnic.'link.layer' = 'infiniband'").into(),
        "pfc" if !name.contains("storm") => {
            ["nic", "switch"].map(|end| format!("{end}.'{name}@priority3' = {value}")).into()
        }
        "pfc" | "queue" | "ecn" => vec![format!("switch.'{name}@queue3' = {value}")],
        _ if metric == Metric::RdmaResentPackets => {
            vec![at("nic") + "\nnic.'rdma.tx_packets' = [0, 900_000_000]"]
        }
        "rdma" | "pcie" => vec![at("nic")],
        _ => ["nic", "switch"].map(at).into(),
    }
}

#[test]
fn every_sign_is_weighed_by_a_rule_of_its_own_and_ends_the_all_clear() {
    let mut wrong = Vec::new();
    for (metric, sign) in Metric::ALL.iter().filter_map(|it| Some((*it, it.sign()?))) {
        let outcomes: Vec<_> = raised(metric, sign).iter().map(|case| assess(&[case])).collect();
        let is_weighed = |outcome: &Assessment| {
            outcome.findings.iter().any(|it| it.is_trouble() && it.rule != RuleId::UnexplainedSign)
        };
        if !outcomes.iter().any(is_weighed) {
            wrong.push(format!("no rule weighs {metric}"));
        }
        if outcomes.iter().any(|it| it.verdict.signature == Signature::NoFaultFound) {
            wrong.push(format!("{metric} leaves the all-clear"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_harmless_sign_is_listed_with_its_rule_and_the_reason() {
    let few = assess(&["nic.'rx.discards' = [0, 12]", "nic.'rx.discards@priority0' = [0, 12]"]);
    assert_eq!(few.verdict.signature, Signature::NoFaultFound);
    let why = |metric: &str| {
        let sign = few.harmless.iter().find(|it| it.metric == metric).unwrap();
        format!("{}: {}", sign.rule, sign.why)
    };
    assert!(why("rx.discards").ends_with("on priority 0, which carries no RDMA."));
    assert!(why("pfc.rx_pause_us").starts_with("paused-by-fabric: pfc.paused_share is"));

    let many = assess(&["nic.'rx.discards@priority0' = [0, 900_000]", "nic.'rx.discards' = '-'"]);
    assert_eq!(many.verdict.signature, Signature::Inconclusive);
}

#[test]
fn a_doubt_names_its_sign_and_its_link_and_keeps_only_its_own_hypothesis_open() {
    let outcome = assess(&["nic.'rdma.ack_timeouts' = [0, 8]"]);
    let verdict = &outcome.verdict;
    assert!(verdict.statement.contains("stall every rank for 34"), "{verdict:?}");
    assert_eq!(verdict.location.port.as_deref(), Some("mlx5_0"));
    assert_eq!(outcome.hypotheses[&Hypothesis::Congestion].status, Status::Undecided);
    assert_eq!(outcome.hypotheses[&Hypothesis::SignalIntegrity].status, Status::RuledOut);
}

#[test]
fn only_narrows_what_must_be_ruled_out_and_nothing_else() {
    let only = "question.only = ['signal-integrity', 'configuration']";
    let signature = |lines: &[&str]| assess(lines).verdict.signature;
    assert_eq!(signature(&[only, "nic.'pcie.width' = 4"]), Signature::Host);
    assert_eq!(signature(&[only, "nic.'rdma.ack_timeouts' = [0, 8]"]), Signature::Inconclusive);
    assert_eq!(signature(&[only, "switch.'link.mtu' = '-'"]), Signature::Inconclusive);
    assert_eq!(signature(&["switch.'link.mtu' = '-'"]), Signature::NoFaultFound);
}

#[test]
fn an_unread_receiver_is_cleared_only_by_traffic_with_no_retransmit() {
    let signal = |more: &str| {
        let mut outcome = assess(&["switch.'phy.effective_errors' = '-'", more]);
        outcome.hypotheses.remove(&Hypothesis::SignalIntegrity).unwrap()
    };
    for doubt in [
        "nic.'tx.bytes' = [0, 9_000_000_000]",
        "nic.'rdma.seq_errors' = [0, 1]",
        "nic.'rdma.seq_errors' = '-'",
    ] {
        assert_eq!(signal(doubt).status, Status::Undecided, "{doubt}");
    }
    let crossed = "nic.'tx.bytes' = [0, 10_000_000_000]";
    let link = assess(&["switch.'phy.effective_errors' = '-'", crossed]).links.remove(0);
    let own = &link.hypotheses[&Hypothesis::SignalIntegrity];
    assert!(own.status == Status::RuledOut && own.evidence.contains("below 3.7e-11"), "{own:?}");
}
