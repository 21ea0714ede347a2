//! Hardware that a paste brings along, which is no fabric link; and what only looks like nothing.

use runbooks::RuleId;

use super::*;

const IBSTAT: &str = "ops@n1:~$ ibstat\nCA 'mlx5_0'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tPort 1:\n\
    \t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 400\n\t\tLink layer: InfiniBand\n";

fn ip_link(interfaces: &[(&str, u32)]) -> String {
    let entry = |(number, (name, mtu)): (usize, &(&str, u32))| {
        format!(
            "{}: {name}: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu {mtu} qdisc mq state UP mode DEFAULT\n    \
             link/ether 02:00:00:00:00:0{number} brd ff:ff:ff:ff:ff:ff\n",
            number + 2
        )
    };
    format!("ops@n1:~$ ip link\n{}", interfaces.iter().enumerate().map(entry).collect::<String>())
}

#[test]
fn a_management_nics_mtu_is_no_fault_and_a_rails_is() {
    let sound = ip_link(&[("eno1", 1500), ("ens1np0", 9000), ("ens2np0", 9000)]);
    assert_eq!(paste(&sound).signature(), "inconclusive");
    let odd = paste(&ip_link(&[("eno1", 1500), ("ens1np0", 9000), ("ens2np0", 1500)]));
    assert_eq!(odd.assessment.verdict.location.port.as_deref(), Some("ens2np0"));

    let beside_a_rail = paste(&format!("{sound}ops@n1:~$ ethtool -S ens1np0\n{}", stats(0, 9)));
    let left_out = beside_a_rail.assessment.left_out.iter().map(|it| it.place.port.as_str());
    assert_eq!(left_out.collect::<Vec<_>>(), ["eno1"]);
}

#[test]
fn a_pcie_link_with_no_heading_is_the_nics_only_if_it_could_be() {
    for (most, now, signature) in [
        ("32GT/s, Width x16", "2.5GT/s (downgraded), Width x16", "inconclusive"),
        ("16GT/s, Width x4", "16GT/s, Width x4", "inconclusive"),
        ("32GT/s, Width x16", "32GT/s, Width x8 (downgraded)", "host"),
    ] {
        let lspci = format!("\t\tLnkCap:\tPort #0, Speed {most}\n\t\tLnkSta:\tSpeed {now}\n");
        let case = paste(&format!("ops@n1:~$ lspci -vv -s 18:00.0 | grep Lnk\n{lspci}{IBSTAT}"));
        assert_eq!(case.signature(), signature, "{now}");
        assert_eq!(case.assessment.findings.is_empty(), signature != "host", "{now}");
    }
}

#[test]
fn a_lost_gpu_is_a_fault_though_nvidia_smi_gave_only_an_error() {
    let error = "Unable to determine the device handle for GPU0000:91:00.0: Unknown Error";
    let case = paste(&format!("ops@n1:~$ nvidia-smi\n{error}\n"));
    assert_eq!(case.assessment.verdict.rule.map(RuleId::name), Some("gpu-lost"));
}

#[test]
fn one_hot_gpu_among_reports_that_name_none_is_a_fault() {
    let rows = ["Not Active", "Active", "Not Active", "Not Active"]
        .map(|state| format!("        HW Thermal Slowdown    : {state}\n"));
    let case = paste(&format!("ops@n1:~$ nvidia-smi -q | grep 'HW Thermal'\n{}", rows.concat()));
    assert!(case.assessment.verdict.statement.contains("1 of 4 reports"));
}

#[test]
fn last_years_xid_is_history() {
    let text = "ops@n1:~$ date\nTue Mar  3 10:00:00 UTC 2026\nops@n1:~$ dmesg -T | grep -i xid\n\
        [Sun Feb 23 16:24:18 2025] NVRM: Xid (PCI:0000:9b:00): 119, pid=20, name=nvidia-smi\n";
    assert_eq!(paste(text).assessment.findings[0].reason.name(), "history");
}

#[test]
fn a_counter_that_ibqueryerrors_left_out_was_zero() {
    let errors = |more| {
        format!(
            "ops@n1:~$ ibqueryerrors\nErrors for 0x1 \"leaf\"\n   GUID 0x1 port 3: [PortXmitWait == 5]{more}\n"
        )
    };
    let case = paste(&(errors("") + &errors(" [SymbolErrorCounter == 9000]")));
    assert_eq!(case.signature(), "signal-integrity");
}
