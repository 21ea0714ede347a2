//! Which ports of a paste are judged, left out or missed.

use fabric_doctor_lab::World;
use serde_json::Value;

use super::virtual_functions::on_a_vf;
use super::*;

/// What `analyze` prints for these commands, run on every host a minute apart.
fn pasted(scenario: &Scenario, commands: &[&str], more: &[&str]) -> String {
    let (mut world, folder) = (World::new(scenario.clone()).unwrap(), tempfile::tempdir().unwrap());
    for (file, at) in [("before", Duration::ZERO), ("after", Duration::from_mins(1))] {
        let mut text = Vec::new();
        for Host { name, .. } in &scenario.hosts {
            for command in commands {
                text.push(format!(
                    "ops@{name}:~$ {command}\n{}",
                    world.answer(name, command, at).stdout
                ));
            }
        }
        std::fs::write(folder.path().join(file), text.concat()).unwrap();
    }
    std::fs::write(
        folder.path().join("site.toml"),
        toml::to_string(&cables(&RAILS).to_wire()).unwrap(),
    )
    .unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fabric-doctor"));
    command.current_dir(&folder).args([
        "analyze",
        "before",
        "after",
        "--interval=60s",
        "--store=.",
    ]);
    let output = command.args(more).output().unwrap();
    assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn record(scenario: &Scenario, commands: &[&str], more: &[&str]) -> Value {
    serde_json::from_str(&pasted(scenario, commands, &[more, &["--format=json"]].concat())).unwrap()
}

const LINKS: &str = "ls -ld /sys/class/infiniband/*/device /sys/class/infiniband/*/device/physfn";

#[test]
fn a_pasted_virtual_function_counts_and_every_port_left_out_is_named() {
    let counters = "grep -H . /sys/class/infiniband/*/ports/1/hw_counters/*";
    let commands = [LINKS, "ibdev2netdev", "ip route", counters, "ethtool -S ens2f0np0"];
    let screen = pasted(&on_a_vf(1, 5e4, |_| {}), &commands, &[]);
    let screen = screen.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in [
        "gpu001 mlx5_1 ",
        "mlx5_5 (unused)",
        "mlx5_[6-7] (virtual function, counted with its link)",
    ] {
        assert!(screen.contains(words), "{words} in {screen}");
    }
    let record = record(&on_a_vf(1, 5e4, |_| {}), &commands, &[]);
    let findings = record["rounds"][0]["findings"].as_array().unwrap();
    assert!(
        findings.iter().any(|it| it["rule"] == "retransmits" && it["link"]["port"] == "mlx5_1")
    );
}

#[test]
fn a_paste_shows_a_rail_missing_only_where_it_lists_them_all() {
    let site = &["--inventory=site.toml"][..];
    for (hosts, command, more, port) in [
        (1, "ibdev2netdev", site, Some("mlx5_2")),
        (4, "rdma link", &[], Some("mlx5_2")),
        (1, "nvidia-smi topo -m", &[], None),
    ] {
        let verdict = &record(&fleet(hosts, GONE), &[command], more)["verdict"];
        let found = (verdict["rule"].as_str(), verdict["location"]["port"].as_str());
        assert_eq!(found, (Some("rail-missing"), port), "{command}: {verdict}");
        let sound = record(&fleet(hosts, |_| {}), &[command], more);
        assert_eq!(sound["verdict"]["rule"], Value::Null, "{command}");
    }
    let one_nic = record(&fleet(1, GONE), &["ibv_devinfo -d mlx5_0"], site);
    assert_eq!(one_nic["rounds"][0]["findings"], serde_json::json!([]));
}

#[test]
fn a_pasted_management_nic_is_no_link_of_the_fabric() {
    let scenario = fleet(1, |_| {});
    let commands = ["ibdev2netdev", "ethtool ens1f0np0", "ethtool ens5f0np0"];
    let left_out = &record(&scenario, &commands, &[])["rounds"][0]["left_out"];
    let is_it = |port: &Value| port["port"] == "mlx5_4" && port["reason"] == "management";
    assert!(left_out.as_array().unwrap().iter().any(is_it), "{left_out}");

    let scenario = fleet(1, |host| {
        (host.nics[3].absent, host.nics[3].netdev) = (Some(Absence::NoRdma), Some("eno1".into()));
    });
    for (listing, is_left_out) in [("ibdev2netdev", true), ("ibv_devinfo -d mlx5_0", false)] {
        let record = record(&scenario, &[listing, "ethtool -S eno1"], &[]);
        assert_eq!(record["rounds"][0]["left_out"].to_string().contains("eno1"), is_left_out);
    }
}

#[test]
fn a_slow_rdma_nic_whose_pasted_errors_rise_is_judged() {
    for (loss_db, rule) in [(0.0, None), (9.0, Some("errors-after-fec"))] {
        let scenario = fleet(1, |host| {
            host.nics[3].card_gbps = 100;
            host.nics[3].to_host.loss_db = vec![loss_db];
        });
        let commands =
            ["ibdev2netdev", "ethtool ens1f0np0", "ethtool ens4f0np0", "ethtool -S ens4f0np0"];
        let record = record(&scenario, &commands, &[]);
        assert_eq!(record["verdict"]["rule"].as_str(), rule, "{}", record["verdict"]);
        assert_eq!(record["rounds"][0]["left_out"].to_string().contains("mlx5_3"), rule.is_none());
    }
}
