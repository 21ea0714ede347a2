//! The rate inside a job's bursts, sampled over a real sshd.

use std::process::Command;

use fabric_doctor_lab::scenario::Rhythm;
use fabric_doctor_lab::{Lab, Request, Scenario};
use fabric_doctor_parsers::traffic_samples;
use serde_json::Value;

use crate::support::{Desk, Route, Run, repository_file, side_by_side, start_changed};

/// Its mean load is 40%.
fn host_sending_at(rate: f64) -> (Lab, Scenario) {
    start_changed("healthy", |scenario| {
        scenario.expect.window_s = 10;
        scenario.hosts[0].nics.truncate(1);
        let nic = &mut scenario.hosts[0].nics[0];
        (nic.count, nic.load) = (1, rate);
        nic.rhythm = Rhythm { step_s: 1.0, duty: 0.4 / rate, ..Rhythm::default() };
    })
}

#[test]
fn two_hosts_with_one_mean_load_are_told_apart_by_their_rate_while_sending() {
    side_by_side([(0.98, "no-fault-found"), (0.4, "inconclusive")], |(rate, signature)| {
        let (desk, (lab, scenario)) = (Desk::new(), host_sending_at(rate));
        let record = desk.investigate(&lab, Route::Builtin, &scenario, &[]).json();
        assert_eq!(record["verdict"]["signature"], signature, "{:#}", record["verdict"]);
        let rail = &record["links"][0]["near"];
        let is_near = |seen: &Value, truth: f64| (seen.as_f64().unwrap() - truth).abs() < 0.05;
        assert!(
            is_near(&rail["tx_load"], 0.4) && is_near(&rail["bursts"]["tx"]["rate"], rate),
            "{rail:#}"
        );

        let id = record["id"].as_str().unwrap();
        assert_eq!(desk.run(&["verify", id]).status, 0);
        let page = desk.run(&["export", id, "--format", "html"]).stdout;
        let said = format!("While sending, it runs at {:.0}% of its speed", rate * 100.0);
        assert!(page.contains("<polyline") && page.contains(&said));
    });
}

#[test]
fn no_bursts_sends_no_sampler() {
    let (desk, (lab, mut scenario)) = (Desk::new(), host_sending_at(0.98));
    scenario.expect.window_s = 2;
    let record = desk.investigate(&lab, Route::Builtin, &scenario, &["--no-bursts"]).json();
    assert!(record["links"][0]["near"]["bursts"].is_null());
    assert!(
        !lab.log()
            .iter()
            .any(|it| matches!(&it.request, Request::Tool { argv } if argv[0] == "bash"))
    );
}

/// With bash alone on the PATH, any other program that it started would fail.
#[test]
fn the_sampler_runs_in_a_real_bash_and_starts_no_program() {
    let desk = Desk::new();
    let platform =
        std::fs::read_to_string(repository_file("runbooks/platforms/linux.toml")).unwrap();
    let platform: toml::Table = platform.parse().unwrap();
    let mut reads = platform["read"].as_array().unwrap().iter();
    let line = reads.find(|read| read["id"].as_str() == Some("bursts")).unwrap()["try"][0]
        .as_str()
        .unwrap();
    let files = format!("{} /no/such/rx_bytes", desk.write("tx_bytes", "18446744073709551615\n"));
    let line = line.replace("{samples}", "40").replace("{files}", &files);
    std::os::unix::fs::symlink("/bin/bash", desk.path("bash")).unwrap();
    let run = Run::of(Command::new("/bin/sh").args(["-c", &line]).env("PATH", desk.path("")));
    assert!(run.status == 0 && !run.stderr.contains("not found"), "{}", run.stderr);
    let samples = traffic_samples(&run.stdout, "/tx_bytes");
    assert!((2..=40).contains(&samples.len()) && samples.iter().all(|it| it.bytes == u64::MAX));
    assert!(samples.is_sorted_by(|a, b| b.time_s - a.time_s >= 0.04), "{samples:?}");
    assert_eq!(traffic_samples(&run.stdout, "/rx_bytes"), []);
}
