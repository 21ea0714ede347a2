//! `analyze`, `request` and `parse` on text as it comes in a ticket.

use std::fmt::Write;
use std::time::Duration;

use fabric_doctor_lab::scenario::Access;
use fabric_doctor_lab::{Scenario, World};

use crate::support::{Desk, Route, start_changed};

fn reading(errors: u64) -> String {
    format!(
        "Hi, is this bad?\n\nops@n1:~$ ethtool -S rail0 | grep -E 'crc|rx_packets_phy'\n     \
         rx_crc_errors_phy: {errors}\n     rx_packets_phy: {}\n",
        errors * 1000
    )
}

#[test]
fn one_reading_asks_for_the_second_which_then_decides_the_same_record() {
    let desk = Desk::new();
    let first = desk.run(&["analyze", &desk.write("first.txt", reading(7000))]);
    assert_eq!(first.status, 3, "{first:?}");
    for wanted in ["first.txt lines 4-5 (ethtool-stats)", "line 1 (prose)", "  ethtool -S rail0\n"]
    {
        assert!(first.stdout.contains(wanted), "{wanted} in {}", first.stdout);
    }

    let id = desk.records()[0]["id"].as_str().unwrap().to_owned();
    let add =
        ["analyze", &desk.write("second.txt", reading(9000)), "--into", &id, "--interval", "60s"];
    let second = desk.run(&add);
    assert_eq!(second.status, 1, "{second:?}");
    assert!(second.stdout.contains("60 s, from --interval"), "{}", second.stdout);
    let rounds = desk.records()[0]["rounds"].as_array().unwrap().clone();
    let captures: Vec<_> =
        rounds.iter().map(|round| round["captures"].as_array().unwrap().len()).collect();
    assert_eq!(captures, [1, 2]);
    assert_eq!(rounds[0]["verdict"]["signature"], "inconclusive");

    let repeated = desk.run(&add);
    assert!(repeated.status == 4 && repeated.stderr.contains("already holds"), "{repeated:?}");
}

#[test]
fn the_switch_teams_reply_decides_what_the_host_alone_could_not() {
    let (lab, scenario) = start_changed("switch-end-errors", |scenario| {
        scenario.switches[0].system.access = Access::RefusedLogin;
    });
    let desk = Desk::new();
    let port = scenario.expect.port.clone().unwrap();
    let alone = desk.investigate(&lab, Route::Builtin, &scenario, &["--device", &port]).json();
    assert_ne!(alone["verdict"]["signature"], "signal-integrity");
    let id = alone["id"].as_str().unwrap();

    let request = &desk.run(&["request", id, "--format", "json"]).json()["requests"][0];
    let switch = request["device"].as_str().unwrap();
    let mut world = World::new(Scenario::named("switch-end-errors").unwrap()).unwrap();
    let mut reply = "Here you go:\n\n".to_owned();
    for (list, at, time) in [("twice", 5, "10:00:05"), ("twice", 65, "10:01:05"), ("once", 70, "")]
    {
        for command in request[list].as_array().unwrap().iter().map(|line| line.as_str().unwrap()) {
            let output = match command {
                "date -u" => format!("Tue Mar  4 {time} UTC 2025\n"),
                _ => {
                    world
                        .answer(&scenario.switches[0].name, command, Duration::from_secs(at))
                        .stdout
                }
            };
            write!(reply, "cumulus@{switch}:mgmt:~$ {command}\n{output}").unwrap();
        }
    }
    assert_eq!(world.changes(), [""; 0]);

    let reply = desk.write("reply.txt", reply);
    let record =
        desk.run(&["analyze", &reply, "--into", id, "--format", "json"]).assert_verdict(&scenario);
    let round = &record["rounds"][1];
    assert_eq!(round["intake"]["remarks"][0]["kind"], "windows-apart");
    for (device, clock) in [("gpu017", "device-clock"), (switch, "date-lines")] {
        let mut counters = round["counters"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["device"] == device)
            .peekable();
        assert!(
            counters.peek().is_some() && counters.all(|row| row["interval_from"] == clock),
            "{device}"
        );
    }
    let is_unreachable = |gap: &serde_json::Value| gap["kind"] == "unreachable";
    assert!(alone["gaps"].as_array().unwrap().iter().any(is_unreachable));
    assert!(!record["gaps"].as_array().unwrap().iter().any(is_unreachable));
}

#[test]
fn input_that_is_too_large_binary_or_foreign_is_refused_and_leaves_no_record() {
    let desk = Desk::new();
    let huge = desk.write("huge.txt", "");
    std::fs::File::options().write(true).open(&huge).unwrap().set_len(3 << 30).unwrap();
    for (input, cause) in [
        (huge, "limit of 2 GB"),
        (desk.write("core", [0; 64]), "binary"),
        (desk.write("cut.gz", b"\x1f\x8b\x08\x00abc"), "end of file"),
        (
            desk.write("other.txt", "<agg1>display interface\nXGE1/0/1 current state: DOWN\n"),
            "understood",
        ),
        (desk.write("empty.txt", ""), "no output"),
    ] {
        let run = desk.run(&["analyze", &input]);
        assert!(run.status == 4 && run.stderr.contains(cause), "{run:?}");
    }
    assert!(desk.records().is_empty());
}

#[test]
fn stdin_is_an_input() {
    let desk = Desk::new();
    let mut command = assert_cmd::Command::from_std(desk.command(&["analyze", "-"]));
    let output = command.write_stdin(reading(7000) + &reading(9000)).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("rises but no rates"));
}

#[test]
fn parse_reads_one_output_out_of_its_wrapping_and_refuses_two() {
    let desk = Desk::new();
    let one = desk.run(&["parse", &desk.write("one.txt", reading(7)), "--format", "json"]);
    assert_eq!(one.json()["format"], "ethtool-stats");
    let both = "Settings for a:\n Link detected: yes\nNIC statistics:\n rx_bytes_phy: 5\n";
    let two = desk.run(&["parse", &desk.write("two.txt", both)]);
    assert!(
        two.status == 4 && two.stderr.contains("ethtool at lines 1-2, ethtool-stats"),
        "{two:?}"
    );
}

#[test]
fn a_thousand_files_wait_on_disk_and_still_reach_the_record_whole() {
    let desk = Desk::new();
    for port in 0..1100 {
        let stats = format!("rx_crc_errors_phy: {port}\n");
        desk.write(&format!("pasted/gpu{port:04}/rail0.txt"), stats);
    }
    let record = desk.run(&["analyze", "pasted", "--format", "json"]).json();
    let last = &record["rounds"][0]["captures"][1099]["stdout"];
    assert_eq!(last, "rx_crc_errors_phy: 1099\n");
    assert_eq!(desk.run(&["verify", record["id"].as_str().unwrap()]).status, 0);
}

#[test]
fn errors_before_a_clear_fail_a_retest() {
    let readings = |series: &[(u64, f64)]| {
        let one = |(errors, minutes): &(u64, f64)| {
            format!(
                "root@n1:~# mlxlink -d mlx5_0 -c\nOperational Info\n----------------\nState : Active\nSpeed : 400G\n\n\
                 Physical Counters and BER Info\n------------------------------\n\
                 Time Since Last Clear [Min] : {minutes:.1}\nEffective Physical Errors : {errors}\n\n"
            )
        };
        series.iter().map(one).collect::<Vec<_>>().concat()
    };
    let desk = Desk::new();
    let fault = desk.write("fault.txt", readings(&[(0, 10.0), (70_000, 11.0)]));
    let record = desk.run(&["analyze", &fault, "--format", "json"]).json();
    let series = [(70_000, 40.0), (160_000, 41.0), (0, 0.1), (0, 1.1)];
    let (id, after) = (record["id"].as_str().unwrap(), desk.write("after.txt", readings(&series)));
    let run = desk.run(&["retest", id, "--change", "cleaned both connectors", "--after", &after]);
    assert!(run.status == 1 && run.stdout.contains("90,000"), "{run:?}");
    assert_eq!(desk.run(&["verify", id]).status, 0);
}
