//! The short formats, a failure that a script can read, and `--no-record`.

use std::process::Command;

use crate::support::{Desk, Run};

const PASTE: &str =
    "root@gpu7:~# ethtool -S e\"th0\nNIC statistics:\n rx_crc_errors_phy: 0\n rx_packets_phy: 0\n";

fn analyze(desk: &Desk, more: &[&str]) -> Run {
    let inputs = [desk.write("a", PASTE), desk.write("b", PASTE.replace(": 0", ": 90000"))];
    desk.run(&[&["analyze", &inputs[0], &inputs[1], "--interval", "60s"], more].concat())
}

#[track_caller]
fn assert_promtool_accepts(file: &std::path::Path) {
    let checked = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(std::fs::File::open(file).unwrap())
        .output()
        .unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}

#[test]
fn each_short_format_gives_the_verdict_and_no_record_keeps_nothing() {
    let desk = Desk::new();
    let line = analyze(&desk, &["--format", "line", "--no-record"]);
    assert!(line.stdout.starts_with("signal integrity at gpu7 "), "{}", line.stdout);
    assert!(line.status == 1 && line.stdout.lines().count() == 1 && line.stdout.len() <= 241);
    assert!(!analyze(&desk, &["--no-record"]).stdout.contains("Record"));
    analyze(&desk, &["--output", "a.prom", "--no-record"]);
    assert!(!desk.store().exists());
    let page = std::fs::read_to_string(desk.path("a.prom")).unwrap();
    assert!(page.contains("fabric_doctor_verdict{signature=\"signal-integrity\"} 1\n"), "{page}");
    assert_promtool_accepts(&desk.path("a.prom"));

    let summary = analyze(&desk, &["--format", "summary"]);
    assert!(summary.stdout.len() < 6000);
    for field in ["id", "status", "verdict", "hypotheses"] {
        assert_eq!(summary.json()[field], desk.records()[0][field]);
    }
}

#[test]
fn a_run_that_reads_nothing_says_so_in_the_format_asked_for() {
    let desk = Desk::new();
    let run = |more: &[&str]| desk.run(&[&["analyze", "absent.txt"], more].concat());
    let json = run(&["--format", "json"]);
    assert_eq!((json.status, &json.json()["exit_status"]), (4, &4.into()));
    assert!(json.json()["error"]["message"].as_str().unwrap().contains("absent.txt"));
    assert!(run(&["--format", "line"]).stdout.starts_with("could not run: "));
    for (file, is_replaced) in [("a.json", false), ("a.prom", true)] {
        desk.write(file, "earlier");
        run(&["--output", file]);
        assert_eq!(std::fs::read_to_string(desk.path(file)).unwrap() != "earlier", is_replaced);
    }
    assert_promtool_accepts(&desk.path("a.prom"));
}
