//! `watch`, through a real sshd.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn a_watch_that_is_killed_and_resumed_misses_no_flap() {
    let ((lab, _), desk) = (start("healthy"), Desk::new());
    let mut watch = desk.command(&["watch", "--host", "gpu017", "--every", "1s", "--ssh-config"]);
    let mut watch =
        watch.arg(lab.ssh_config()).stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let wait_for = |name: &str| {
        let (began, files) =
            (Instant::now(), || walkdir::WalkDir::new(desk.store()).into_iter().flatten());
        while !files().any(|file| file.file_name() == name) {
            assert!(began.elapsed() < Duration::from_mins(2), "no {name}");
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    wait_for("gpu017.0.json.gz");
    assert!(desk.run(&["watch", "--resume"]).stderr.contains("still running"));
    lab.drop_connections();
    wait_for("gpu017.3.json.gz");
    watch.kill().unwrap();
    watch.wait().unwrap();

    lab.flap("gpu017", "mlx5_2").unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let run = desk.run_in(&lab, Route::Builtin, &["watch", "--resume"]);
    let record = run.json();
    let (verdict, round) = (&record["verdict"], &record["rounds"][0]);
    assert!(
        run.status == 1
            && verdict["rule"] == "link-flapping"
            && verdict["location"]["port"] == "mlx5_2",
        "{verdict:#}"
    );
    let captures = round["captures"].as_array().unwrap();
    let has = |key: &str, words: &str| {
        captures.iter().any(|it| it[key].as_str().unwrap().contains(words))
    };
    assert!(has("device", "leaf03") && has("command", "journalctl") && has("stage", "during"));
    assert_eq!(desk.run(&["verify", record["id"].as_str().unwrap()]).status, 0);
    assert_eq!(desk.run(&["watch", "--resume"]).status, 4, "a watch that has ended is gone");
    assert!(lab.changes().is_empty());
}

#[test]
fn a_watch_that_reaches_nothing_says_so_at_once_and_leaves_nothing() {
    let (lab, _) = start_changed("healthy", |it| {
        it.hosts[0].system.access = fabric_doctor_lab::scenario::Access::RefusedLogin
    });
    let desk = Desk::new();
    let run = desk.run_in(&lab, Route::Builtin, &["watch", "--host", "gpu017"]);
    assert!(run.status == 4 && run.stderr.contains("no host can be watched"), "{run:?}");
    assert_eq!(std::fs::read_dir(desk.store().join("watches")).unwrap().count(), 0);
}
