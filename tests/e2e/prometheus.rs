//! Faults that are over, from a real Prometheus that holds the lab's history.

use std::io::Write;

use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::prometheus::{Daemon, Scrapes};
use fabric_doctor_lab::scenario::{Event, EventKind, History, Nic, Slowdown};
use fabric_doctor_scoreboard::fleet_scenario;
use serde_json::Value;

use crate::support::*;

/// 09:00 UTC on 2026-03-03.
pub const NINE: i64 = 1_772_528_400;

pub fn at(minute: i64) -> i64 {
    NINE + minute * 60
}

/// The time as an operator writes it.
pub fn words(minute: i64) -> String {
    chrono::DateTime::from_timestamp(at(minute), 0).unwrap().to_rfc3339()
}

/// Four hosts of two rails, for half an hour. From 09:10 to 09:15 `gpu003` is changed.
pub fn history(is_infiniband: bool, change: impl Fn(&mut Nic)) -> Scrapes {
    let mut healthy = fleet_scenario(4, 2, 16, 1);
    for nic in healthy.hosts.iter_mut().flat_map(|host| &mut host.nics) {
        (nic.infiniband, nic.history) = (is_infiniband, History::default());
    }
    let (mut faulty, mut scrapes) = (healthy.clone(), Scrapes::new(NINE, 30));
    change(&mut faulty.hosts[2].nics[1]);
    scrapes.run(&healthy, 21).unwrap().run(&faulty, 10).unwrap().run(&healthy, 30).unwrap();
    scrapes
}

pub fn dirty(nic: &mut Nic) {
    nic.to_host.loss_db = vec![0.0, 0.0, 6.0, 0.0];
}

pub fn serve(scrapes: &Scrapes, flags: &[&str]) -> Daemon {
    Daemon::prometheus(|out| scrapes.write(str::to_owned, out), "", flags).unwrap()
}

/// Over these minutes after nine.
pub fn ask(desk: &Desk, url: &str, (since, until): (i64, i64), args: &[&str]) -> Run {
    let times = ["--since", &words(since), "--until", &words(until)];
    desk.run(&[args, &["--prometheus", url, "--format", "json"], &times].concat())
}

pub const ONE_HOST: &[&str] = &["investigate", "--host", "gpu003"];
pub const ALL_HOSTS: &[&str] = &["sweep", "--hosts", "gpu[001-004]"];

/// Returns the record, which must verify.
#[track_caller]
pub fn assert_finds(desk: &Desk, run: &Run, signature: &str, place: &str) -> Value {
    let record = run.json();
    let (verdict, location) = (&record["verdict"], &record["verdict"]["location"]);
    let part = location["part"]["name"].as_str().or(location["port"].as_str()).unwrap_or_default();
    let found = format!("{} {part}", location["device"].as_str().unwrap_or_default());
    assert!(
        verdict["signature"] == signature && found.starts_with(place),
        "{verdict:#}\n{:#}",
        record["hypotheses"]
    );
    let verified = desk.run(&["verify", record["id"].as_str().unwrap()]);
    assert_eq!(verified.status, 0, "{verified:?}");
    record
}

fn says(record: &Value, words: &str) -> bool {
    record["verdict"]["statement"].as_str().unwrap().contains(words)
}

#[test]
fn a_link_fault_that_is_over_is_found_dated_and_retested() {
    side_by_side([false, true], |is_infiniband| {
        let (server, desk) = (serve(&history(is_infiniband, dirty), &[]), Desk::new());
        let url = server.url();
        assert_finds(
            &desk,
            &ask(&desk, &url, (2, 30), ALL_HOSTS),
            "signal-integrity",
            "gpu003 mlx5_1",
        );
        let record = assert_finds(
            &desk,
            &ask(&desk, &url, (2, 30), ONE_HOST),
            "signal-integrity",
            "gpu003 mlx5_1",
        );
        assert!(
            says(&record, "first shows at 2026-03-03 09:10:30 UTC, and did not at 09:10:00"),
            "{}",
            record["verdict"]
        );
        assert!(
            says(&record, "rose by 0.") && record["rounds"][0]["contacts"] == serde_json::json!([])
        );

        let retest = ["retest", record["id"].as_str().unwrap(), "--change", "cleaned"];
        assert_eq!(
            ask(&desk, &url, (2, 9), &retest).status,
            2,
            "a window before the fault proves nothing"
        );
        if is_infiniband {
            // Its count of symbol errors is full by then, and can show no more.
            return assert_eq!(ask(&desk, &url, (16, 30), &retest).status, 3);
        }
        assert_eq!(ask(&desk, &url, (12, 30), &retest).status, 1);
        let after = ask(&desk, &url, (16, 30), &["retest", retest[1], "--change", "new fibre"]);
        assert_eq!(after.status, 0, "{:#}", after.json()["rounds"][2]["comparison"]);
        let page = desk.run(&["export", retest[1], "--format", "html"]).stdout;
        assert!(["moment onset", "moment change", "new fibre"].iter().all(|it| page.contains(it)));
        assert_eq!(desk.run(&["export", retest[1], "--redact", "--output", "copy.json"]).status, 0);
        assert!(!std::fs::read_to_string(desk.path("copy.json")).unwrap().contains("gpu003"));
    });
}

#[test]
fn a_jobs_log_gives_the_time_and_the_fault_is_dated_against_it() {
    let (server, desk) = (serve(&history(false, dirty), &[]), Desk::new());
    let log = desk.write(
        "job.log",
        "gpu003:7:7 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 busId 18000 commId 0x2 - Init START\n\
         [rank0]:[E303 09:21:10.000000 ProcessGroupNCCL.cpp:1] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE) ran for 600000 milliseconds\n",
    );
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(at(30).unsigned_abs());
    std::fs::File::open(&log).unwrap().set_modified(written).unwrap();
    let mut command = desk.command(&["investigate", "--from", &log, "--format", "json"]);
    let run = Run::of(command.env("FABRIC_DOCTOR_PROMETHEUS", server.url()).env("TZ", "UTC"));
    let record = assert_finds(&desk, &run, "signal-integrity", "gpu003 mlx5_1");
    assert!(says(&record, "40 s before the job's trouble began"), "{}", record["verdict"]);
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn five_minutes_of_congestion_or_of_heat_are_not_lost_in_the_mean() {
    type Change = fn(&mut Nic);
    let cases: [(Change, &str, &str); 3] = [
        (|nic| nic.to_switch.incast = 2.0, "congestion", "gpu003 mlx5_1"),
        (
            |nic| (nic.gpu.slowdown, nic.gpu.clock_lost) = (Some(Slowdown::Thermal), 0.4),
            "host",
            "gpu003 gpu1",
        ),
        (|nic| nic.gpu.xid = Some((79, 0.0)), "host", "gpu003 gpu1"),
    ];
    side_by_side(cases, |(change, signature, place)| {
        let (server, desk) = (serve(&history(false, change), &[]), Desk::new());
        for command in [ONE_HOST, ALL_HOSTS] {
            assert_finds(&desk, &ask(&desk, &server.url(), (2, 30), command), signature, place);
        }
    });
}

#[test]
fn a_healthy_fleet_is_cleared_and_what_is_missing_is_never_zero() {
    let mut scrapes = history(false, |_| {});
    scrapes.lose(&["gpu002"], at(20)..at(24));
    scrapes.lose(&["gpu003", "gpu=\"1\""], at(20)..at(99));
    scrapes.lose(&["gpu004"], at(20)..at(99));
    let (server, desk) = (serve(&scrapes, &[]), Desk::new());
    let of = |host, minutes| ask(&desk, &server.url(), minutes, &["investigate", "--host", host]);
    assert_finds(&desk, &ask(&desk, &server.url(), (2, 18), ALL_HOSTS), "no-fault-found", "");
    assert_finds(&desk, &of("gpu001", (2, 30)), "no-fault-found", "");
    let holed = assert_finds(&desk, &of("gpu002", (2, 30)), "inconclusive", "gpu002");
    assert!(
        says(&holed, "no sample from 2026-03-03 09:19:30 UTC to 2026-03-03 09:24:00"),
        "{}",
        holed["verdict"]
    );
    assert_finds(&desk, &of("gpu003", (2, 30)), "host", "gpu003 gpu1");
    assert!(says(
        &assert_finds(&desk, &of("gpu004", (2, 30)), "inconclusive", "gpu004"),
        "gave no sample for the last"
    ));

    for (host, minutes) in [("gpu001", (-9000, -8940)), ("gpu009", (2, 30))] {
        let run = of(host, minutes);
        assert!(run.status == 4 && run.stderr.contains("retention"), "{run:?}");
    }
    let one_unknown = ask(&desk, &server.url(), (2, 18), &["sweep", "--hosts", "gpu[001-005]"]);
    assert_eq!(one_unknown.status, 3);
}

#[test]
fn a_restart_is_an_event_and_no_link_fault() {
    let mut scenario = fleet_scenario(4, 2, 16, 1);
    scenario.events = vec![Event {
        kind: EventKind::Reboot,
        device: Some("gpu003".into()),
        port: None,
        at_s: Some(600.0),
    }];
    let mut scrapes = Scrapes::new(NINE, 30);
    scrapes.run(&scenario, 50).unwrap().lose(&["gpu003"], at(9)..at(12));
    let (server, desk) = (serve(&scrapes, &[]), Desk::new());
    let quiet = assert_finds(
        &desk,
        &ask(&desk, &server.url(), (2, 24), ONE_HOST),
        "inconclusive",
        "gpu003",
    );
    assert!(says(&quiet, "gpu003 restarted"), "{}", quiet["verdict"]);
    let died =
        ask(&desk, &server.url(), (2, 24), &[ALL_HOSTS, &["--symptom", "the job died"]].concat());
    assert_finds(&desk, &died, "host", "gpu003 host");
}

#[test]
fn a_sites_own_names_two_scrapes_of_one_host_and_a_switchs_end_are_read() {
    let scrapes = history(false, |_| {});
    let write = |out: &mut std::io::BufWriter<std::fs::File>| {
        for replica in ["a", "b"] {
            scrapes.write(
                |name| name.replace("instance=", &format!("replica=\"{replica}\",box=")),
                out,
            )?;
        }
        (0..60).try_for_each(|turn: i64| {
            let errors = (turn - 20).clamp(0, 10) * 5000;
            writeln!(
                out,
                "acme_bad_frames{{box=\"leaf9.dc1\",link=\"Ethernet1/7\"}} {errors} {}",
                NINE + turn * 30
            )
        })
    };
    let (server, desk) = (Daemon::prometheus(write, "", &[]).unwrap(), Desk::new());
    desk.write("site/names.toml", "host_labels = ['box']\n[[exporter]]\nid = 'acme'\nfamily = 'switch'\nport = '{link}'\nseries = [{ name = 'acme_bad_frames', gives = 'rx.crc_errors' }]\n");
    desk.write(
        "inventory.toml",
        "[[cable]]\nhost = 'gpu003'\nnic = 'mlx5_1'\nswitch = 'leaf9'\nswitch_port = 'Et1/7'\n",
    );
    let site = ["--runbooks", "site", "--inventory", "inventory.toml"];
    for command in [ONE_HOST, ALL_HOSTS] {
        let record = assert_finds(
            &desk,
            &ask(&desk, &server.url(), (2, 29), &[command, &site].concat()),
            "signal-integrity",
            "gpu003 mlx5_1",
        );
        assert_eq!(record["verdict"]["location"]["seen_at"]["device"], "leaf9");
    }
    let load = |server: &Daemon| {
        let run = ask(
            &desk,
            &server.url(),
            (2, 29),
            &[&["investigate", "--host", "gpu001"][..], &site].concat(),
        );
        assert_finds(&desk, &run, "no-fault-found", "")["links"][0]["load"].as_f64().unwrap()
    };
    let (twice, once) = (load(&server), load(&serve(&scrapes, &[])));
    assert!((twice - once).abs() < 0.001, "two scrapes are not added: {twice} and {once}");
}

#[test]
fn an_exporter_of_the_whole_fabric_gives_the_cables_and_the_switchs_errors() {
    let scrapes = history(true, |_| {});
    let write = |out: &mut std::io::BufWriter<std::fs::File>| {
        scrapes.write(str::to_owned, out)?;
        let port = r#"guid="0xab",port="7",instance="ufm:9315""#;
        (0..60).try_for_each(|turn: i64| {
            let (at, errors) = (NINE + turn * 30, (turn - 20).clamp(0, 10) * 4000);
            writeln!(out, r#"infiniband_switch_uplink_info{{{port},switch="ibleaf2",uplink="gpu002 mlx5_0",uplink_type="CA"}} 1 {at}"#)?;
            writeln!(out, "infiniband_switch_port_symbol_error_total{{{port}}} {errors} {at}")
        })
    };
    let (server, desk) = (Daemon::prometheus(write, "", &[]).unwrap(), Desk::new());
    let record = assert_finds(
        &desk,
        &ask(&desk, &server.url(), (2, 29), ALL_HOSTS),
        "signal-integrity",
        "gpu002 mlx5_0",
    );
    assert_eq!(
        record["verdict"]["location"]["seen_at"],
        serde_json::json!({ "device": "ibleaf2", "port": "7" })
    );
}

#[test]
fn one_scenario_gives_one_answer_live_pasted_watched_and_from_prometheus() {
    let (lab, scenario) = start("dirty-lane");
    let (desk, host) = (Desk::new(), scenario.hosts[0].name.as_str());
    let mut scrapes = Scrapes::new(NINE, 30);
    let server = serve(scrapes.run(&scenario, 10).unwrap(), &[]);
    let mut world = fabric_doctor_lab::World::new(Scenario::named("dirty-lane").unwrap()).unwrap();
    let port = scenario.expect.port.as_deref().unwrap();
    let command = format!("mlxlink -d {port} -m -c");
    for (name, second) in [("before", 0), ("after", 60)] {
        let answer = world.answer(
            host,
            &format!("sudo -n {command}"),
            std::time::Duration::from_secs(second),
        );
        desk.write(name, format!("root@{host}:~# {command}\n{}", answer.stdout));
    }
    side_by_side(0..5, |way| {
        let run = match way {
            0 => desk.investigate(&lab, Route::Builtin, &scenario, &[]),
            1 => desk.run(&["analyze", "before", "after", "--interval", "60s", "--format", "json"]),
            2 => desk.run_in(
                &lab,
                Route::Builtin,
                &["watch", "--host", host, "--every", "2s", "--for", "2m"],
            ),
            3 => ask(&desk, &server.url(), (0, 4), &["investigate", "--host", host]),
            _ => {
                let past = [
                    "--live",
                    "--prometheus",
                    &server.url(),
                    "--since",
                    &words(0),
                    "--until",
                    &words(4),
                ];
                desk.investigate(&lab, Route::Builtin, &scenario, &past)
            }
        };
        run.assert_verdict(&scenario);
    });
}

#[test]
fn saved_pages_and_replies_are_read_by_analyze() {
    let (scrapes, desk) = (history(false, dirty), Desk::new());
    for (name, minute) in [("before.txt", 9), ("after.txt", 12)] {
        let own = scrapes.series.iter().filter(|(name, _)| name.contains("gpu003:9100"));
        let lines = own.filter_map(|(name, all)| {
            let (_, value) = all.iter().find(|it| it.0 == at(minute))?;
            Some(format!(
                "{} {value:e}\n",
                name.replace(",instance=\"gpu003:9100\"", "")
                    .replace("{instance=\"gpu003:9100\"}", "")
            ))
        });
        desk.write(name, "# HELP up Up.\n".to_owned() + &lines.collect::<String>());
    }
    let pages = desk.run(&[
        "analyze",
        "before.txt",
        "after.txt",
        "--interval",
        "3m",
        "--host",
        "gpu003",
        "--format",
        "json",
    ]);
    assert_finds(&desk, &pages, "signal-integrity", "gpu003 mlx5_1");
    assert_finds(
        &desk,
        &desk.run(&["analyze", "after.txt", "--format", "json"]),
        "inconclusive",
        "",
    );

    let server = serve(&scrapes, &[]);
    let mut curl = std::process::Command::new("curl");
    curl.args([
        "-sSf",
        "-d",
        "query={instance=~\"gpu.*\"}[25m]",
        "-d",
        &format!("time={}", at(28)),
    ]);
    desk.write("reply.json", curl.arg(server.url() + "/api/v1/query").output().unwrap().stdout);
    assert_finds(
        &desk,
        &desk.run(&["analyze", "reply.json", "--format", "json"]),
        "signal-integrity",
        "gpu003 mlx5_1",
    );
}

#[test]
#[ignore = "make test-victoria-metrics installs the server"]
fn victoria_metrics_gives_the_same_answers() {
    let mut scrapes = history(false, dirty);
    scrapes.lose(&["gpu002"], at(20)..at(24));
    let (server, desk) = (Daemon::victoria_metrics(&scrapes).unwrap(), Desk::new());
    let record = assert_finds(
        &desk,
        &ask(&desk, &server.url(), (2, 30), ALL_HOSTS),
        "signal-integrity",
        "gpu003 mlx5_1",
    );
    assert!(says(&record, "first shows at 2026-03-03 09:10:30"), "{}", record["verdict"]);
    let of =
        |host, minutes| ask(&desk, &server.url(), minutes, &["investigate", "--host", host]).status;
    assert_eq!(
        [of("gpu001", (2, 30)), of("gpu002", (2, 30)), of("gpu001", (-9000, -8940))],
        [0, 3, 4]
    );
}
