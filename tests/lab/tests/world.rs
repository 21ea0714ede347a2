//! The simulator in-process: physics as the tools print it, and what the tools refuse.

use std::time::Duration;

use anyhow::{Context, Result};
use fabric_doctor_lab::scenario::{Down, Event, EventKind, Version};
use fabric_doctor_lab::{Answer, Scenario, World};
use serde_json::Value;

const MLXLINK: &str = "sudo -n mlxlink -d mlx5_3 -m -c --rx_fec_histogram --show_histogram --json";
const STATS: &str = "ethtool -S ens4f0np0";

fn world(name: &str) -> Result<World> {
    World::new(Scenario::named(name)?)
}

fn host(world: &mut World, line: &str, seconds: u64) -> Answer {
    world.answer("gpu017", line, Duration::from_secs(seconds))
}

fn switch(world: &mut World, path: &str, seconds: u64) -> Result<Value> {
    let answer =
        world.answer("leaf03", &format!("nv show {path} -o json"), Duration::from_secs(seconds));
    serde_json::from_str(&answer.stdout).context(answer.stderr)
}

fn stat(world: &mut World, name: &str, seconds: u64) -> Result<u64> {
    let text = host(world, STATS, seconds).stdout;
    let row = text.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(": "));
    Ok(row.with_context(|| format!("no {name}"))?.parse()?)
}

fn rise(world: &mut World, name: &str, from: u64, to: u64) -> Result<u64> {
    let before = stat(world, name, from)?;
    Ok(stat(world, name, to)? - before)
}

#[test]
fn every_scenario_answers_every_catalogue_read() -> Result<()> {
    let names = Scenario::names()?;
    assert!(names.len() >= 16);
    for name in names {
        World::new(Scenario::named(&name)?)?;
    }
    let mut world = world("healthy")?;
    let fields = [
        ("{netdev}", "ens4f0np0"),
        ("{rdma}", "mlx5_3"),
        ("{rdma_port}", "1"),
        ("{pci}", "0000:3f:00.0"),
        ("{port}", "swp17"),
        ("{cage}", "swp17"),
        ("{hours}", "720"),
        ("{bridge}", "0000:3d:00.0"),
    ];
    for (platform, device) in [("linux", "gpu017"), ("cumulus", "leaf03")] {
        let path =
            format!("{}/../../runbooks/platforms/{platform}.toml", env!("CARGO_MANIFEST_DIR"));
        let catalogue: Value = toml::from_str(&std::fs::read_to_string(path)?)?;
        let reads = catalogue["read"].as_array().context("no reads")?;
        for line in reads
            .iter()
            .filter_map(|read| read["try"].as_array())
            .flatten()
            .filter_map(Value::as_str)
        {
            let line =
                fields.iter().fold(line.replace("{function}", "mlx5_3"), |line, (field, value)| {
                    line.replace(field, value)
                });
            let answer = world.answer(device, &format!("sudo -n {line}"), Duration::ZERO);
            // This release renamed phy-detail. The InfiniBand tools are the real ones, on ibsim.
            // A leaf with no spine has no next hop.
            // Only in switchdev mode has an RDMA device counters of its own.
            // IMEX runs only in an NVLink rack.
            let is_absent = line.contains("phy-detail")
                || line.starts_with("nvidia-imex-ctl")
                || line == "ibstat"
                || line == "ip nexthop show"
                || line.contains("mlx5_3/hw_counters");
            assert_eq!(answer.stdout.is_empty(), is_absent, "{line}: {answer:?}");
        }
    }
    assert!(world.changes().is_empty());
    Ok(())
}

#[test]
fn a_dirty_lane_errs_at_one_end_until_it_is_mended() -> Result<()> {
    let mut world = world("dirty-lane")?;
    let ber = |errors: u64| errors as f64 / (106.25e9 * 3.0);
    assert!(ber(rise(&mut world, "rx_err_lane_2_phy", 0, 3)?) > 1e-3);
    assert!(ber(rise(&mut world, "rx_err_lane_1_phy", 0, 3)?) < 1e-8);
    assert!(rise(&mut world, "rx_crc_errors_phy", 0, 3)? > 100);
    assert_eq!(switch(&mut world, "interface swp17 link phy health", 3)?["effective-errors"], 0);
    assert!(world.harm("gpu017", "mlx5_3", Duration::from_secs(3))?.lost_goodput > 0.001);
    assert!(world.harm("gpu017", "mlx5_2", Duration::from_secs(3))?.lost_goodput < 1e-9);

    world.mend(Duration::from_secs(4));
    assert_eq!(rise(&mut world, "rx_pcs_symbol_err_phy", 4, 60)?, 0);
    assert!(stat(&mut world, "rx_pcs_symbol_err_phy", 60)? > 0);
    Ok(())
}

#[test]
fn both_ends_agree_on_who_pauses_whom() -> Result<()> {
    for (name, at_nic, at_switch, quiet) in [
        ("incast", "rx_prio3_pause_duration", "tx-pause-duration", "tx_prio3_pause_duration"),
        ("narrow-pcie", "tx_prio3_pause_duration", "rx-pause-duration", "rx_prio3_pause_duration"),
    ] {
        let mut world = world(name)?;
        assert!(rise(&mut world, at_nic, 0, 1)? > 200_000, "{name}");
        assert!(rise(&mut world, quiet, 0, 1)? < 100, "{name}");
        let counters = switch(&mut world, "interface swp17 counters", 1)?;
        assert_eq!(counters["qos"]["pfc-stats"]["3"][at_switch], stat(&mut world, at_nic, 1)?);
    }
    Ok(())
}

#[test]
fn a_clear_falls_between_the_two_reads_however_late_they_come() -> Result<()> {
    let mut world = world("cleared-counters")?;
    let first = stat(&mut world, "rx_bytes_phy", 500)?;
    assert!(host(&mut world, MLXLINK, 501).stdout.contains("[Min]\": \"17720.3\""));
    assert!(stat(&mut world, "rx_bytes_phy", 621)? < first / 1000);
    assert!(host(&mut world, MLXLINK, 621).stdout.contains("[Min]\": \"1.0\""));
    Ok(())
}

#[test]
fn a_reboot_restarts_the_host_and_flaps_the_switch_port() -> Result<()> {
    let events = vec![Event { kind: EventKind::Reboot, device: None, port: None, at_s: Some(5.0) }];
    let mut world = World::new(Scenario { events, ..Scenario::default() })?;
    let boot_id = "cat /proc/sys/kernel/random/boot_id";
    assert_eq!(host(&mut world, boot_id, 0), host(&mut world, boot_id, 4));
    assert_ne!(host(&mut world, boot_id, 4), host(&mut world, boot_id, 9));
    assert_eq!(world.uptime("gpu017", Duration::from_secs(9)), Some(Duration::from_secs(4)));
    assert_eq!(
        switch(&mut world, "interface", 9)?["swp17"]["counters"]["link"]["carrier-down-count"],
        2
    );
    Ok(())
}

#[test]
fn tools_refuse_what_the_real_ones_refuse() -> Result<()> {
    let mut scenario = Scenario::default();
    scenario.hosts[0].mft = Version(4, 16);
    let mut world = World::new(scenario)?;
    for (line, why) in [
        (MLXLINK, "Unknown option"),
        ("mlxlink -d mlx5_3 -c", "Permission denied"),
        ("sudo -n mlxlink -d mlx5_3 -mc", "Unknown option"),
        ("sudo -n mlxlink -d mlx5_3 --port_type PCIE -m", "PCIE"),
        ("sudo -n mlxlink -d mlx5_99", "Invalid argument"),
        ("ethtool --bogus ens4f0np0", "bad command line"),
        ("ethtool -m ens4f0np0", "not permitted"),
        ("nv show system -o json", "not found"),
    ] {
        let answer = host(&mut world, line, 0);
        assert!(answer.status != 0 && answer.stderr.contains(why), "{line}: {answer:?}");
    }
    Ok(())
}

#[test]
fn a_link_that_is_down_fails_only_the_histogram() -> Result<()> {
    let mut scenario = Scenario::default();
    scenario.hosts[0].nics[3].down = Some(Down::Negotiation);
    let answer = host(&mut World::new(scenario)?, MLXLINK, 0);
    let report: Value = serde_json::from_str(&answer.stdout)?;
    assert_eq!(answer.status, 1);
    assert_eq!(report["result"]["output"]["Troubleshooting Info"]["Status Opcode"], "2");
    assert_eq!(
        report["result"]["output"]["Physical Counters and BER Info"]["Link Down Counter"],
        "N/A"
    );
    Ok(())
}

#[test]
fn dash_pc_really_clears_the_counters() -> Result<()> {
    let mut world = world("old-totals")?;
    assert_eq!(stat(&mut world, "link_down_events_phy", 0)?, 9);
    assert_eq!(host(&mut world, "sudo -n mlxlink -d mlx5_3 -pc", 1).status, 0);
    assert_eq!(stat(&mut world, "link_down_events_phy", 2)?, 0);
    assert_eq!(world.changes().len(), 1);
    Ok(())
}

#[test]
fn a_misspelt_key_is_an_error() {
    let error = toml::from_str::<Scenario>("[[host]]\n[[host.nic]]\nto_host.los_db = [6]");
    assert!(error.is_err_and(|error| error.to_string().contains("los_db")));
}
