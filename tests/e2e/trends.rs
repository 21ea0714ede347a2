//! `trend`, `prune` and `export --rma`, on records that were made on the virtual clock.

use std::io::Write;
use std::time::Duration;

use evidence::Inventory;
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::prometheus::Daemon;
use fabric_doctor_lab::scenario::Nic;
use fabric_doctor_scoreboard::{
    Incident, LabFleet, fleet_scenario, sweep_question_for, sweep_through,
};
use record::store::Store;
use record::{Record, Round, RoundKind};
use runbooks::Runbooks;
use sources::collect::Fleet;

use crate::prometheus::{NINE, words};
use crate::support::*;

fn keep(desk: &Desk, mut record: Record) -> String {
    Store::at(Some(desk.store())).unwrap().create(&mut record).unwrap();
    record.id
}

fn sweep_on(day: u32, change: impl Fn(&mut Nic)) -> Record {
    let mut scenario = fleet_scenario(4, 2, 16, 1);
    change(&mut scenario.hosts[2].nics[1]);
    let mut fleet = LabFleet::new(&scenario).unwrap();
    fleet.wait(Duration::from_hours(24) * day);
    let (evidence, found) = sweep_through(
        sweep_question_for(&scenario),
        Inventory::default(),
        Runbooks::built_in(),
        &mut fleet,
    )
    .unwrap();
    Record::new(
        Round::new(
            RoundKind::Diagnosis,
            evidence.captures[0].started_at.unwrap(),
            evidence,
            &found,
        )
        .completed(None),
    )
}

#[test]
fn three_healthy_sweeps_show_a_trend_that_outlives_their_records() {
    let desk = Desk::new();
    for (day, ber) in [(0, 3e-10), (7, 8e-9), (14, 2e-6)] {
        keep(&desk, sweep_on(day, |nic| nic.to_host.ber = vec![ber; 4]));
    }
    let incident =
        keep(&desk, Incident::of(&Scenario::named("dirty-lane").unwrap()).unwrap().record);
    let trends = || desk.run(&["trend", "--format", "json"]).json()["trends"].clone();
    let before = trends();
    let gist: Vec<_> = before
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {} {}", it["device"], it["port"], it["quantity"], it["readings"]))
        .collect();
    assert_eq!(gist, [r#""gpu003" "mlx5_1" "raw-ber" 3"#]);
    let screen = desk.run(&["trend"]).stdout;
    assert!(
        regex::Regex::new("gpu003 mlx5_1 +▁[▂-▇]█ +possible").unwrap().is_match(&screen),
        "{screen}"
    );
    assert!(
        desk.run(&["trend", "--format", "csv"])
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("\"gpu003\",\"mlx5_1\"")
    );

    let listed = desk.run(&["prune"]).stdout;
    assert!(
        listed.lines().count() >= 2 && !listed.contains(&incident) && desk.records().len() == 4,
        "{listed}"
    );
    assert_eq!(desk.run(&["prune", "--yes"]).stdout, listed);
    assert_eq!(desk.records().len(), 4 - listed.lines().count());
    assert_eq!(trends(), before);
}

#[test]
fn fading_light_in_prometheus_is_a_sure_trend() {
    let write = |out: &mut std::io::BufWriter<std::fs::File>| {
        for (device, fading) in [("mlx5_0", 0.0), ("mlx5_1", 0.01)] {
            let port = format!("instance=\"gpu01:9880\",device=\"{device}\",port=\"1\"");
            for turn in 0..360 {
                let at = NINE + i64::from(turn) * 60;
                writeln!(
                    out,
                    "mlxlink_module_rx_power_dbm{{{port},lane=\"0\"}} {} {at}",
                    1.0 - fading * f64::from(turn)
                )?;
                writeln!(out, "mlxlink_module_info{{{port},serial_number=\"S{device}\"}} 1 {at}")?;
            }
        }
        Ok(())
    };
    let server = Daemon::prometheus(write, "", &[]).unwrap();
    let run = Desk::new().run(&[
        "trend",
        "--host",
        "gpu01",
        "--prometheus",
        &server.url(),
        "--since",
        &words(0),
        "--until",
        &words(358),
        "--format",
        "json",
    ]);
    let found = run.json()["trends"].clone();
    let gist: Vec<_> = found
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["serial"], it["quantity"], it["sureness"]))
        .collect();
    assert_eq!(gist, [r#""Smlx5_1" "light-dbm" "sure""#]);
}

#[test]
fn a_vendor_gets_the_parts_and_the_readings_and_nothing_of_the_site() {
    let (desk, mut incident) =
        (Desk::new(), Incident::of(&Scenario::named("dirty-lane").unwrap()).unwrap());
    incident.retest("asked Ana in hall 7", None).unwrap();
    let link =
        record::link_named(&incident.record.verdict, &incident.record.links).unwrap().clone();
    let id = keep(&desk, incident.record);
    for format in ["text", "json"] {
        let page = desk.run(&["export", &id, "--rma", "--format", format]).stdout;
        for end in link.ends() {
            let optic = end.optic.as_ref().unwrap();
            assert!(
                [&optic.serial, &optic.part_number, &end.firmware]
                    .into_iter()
                    .flatten()
                    .all(|it| page.contains(it)),
                "{page}"
            );
            let of_the_site = [
                Some(&end.device),
                Some(&end.port),
                end.mac.as_ref(),
                end.guid.as_ref(),
                end.pci_address.as_ref(),
            ];
            assert!(of_the_site.into_iter().flatten().all(|it| !page.contains(it)), "{page}");
        }
        assert!(page.contains("fixed") && !page.contains("Ana"), "{page}");
    }
}
