//! `qualify` and `--traffic` through a real sshd, and the manual's recipes for Slurm.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fabric_doctor_lab::{Lab, Request};
use fabric_doctor_scoreboard::idle_fleet;

use crate::support::*;

const QUALIFY: &[&str] = &["qualify", "--hosts", "gpu[001-003]", "--window", "1s"];

/// One rail, on which `gpu002` receives slowly.
fn lab() -> Lab {
    let mut scenario = idle_fleet(4, 1, 16, 1);
    scenario.hosts[1].nics[0].to_host.shaped_gbps = Some(100.0);
    Lab::start(scenario).unwrap()
}

/// The hosts on which perftest was started.
fn testers(lab: &Lab) -> std::collections::BTreeSet<String> {
    let log = lab.log().into_iter();
    log.filter(|it| matches!(&it.request, Request::Tool { argv } if argv.join(" ").contains("ib_write_bw -d"))).map(|it| it.device).collect()
}

/// This lab's own, by the folder that they run in.
fn processes(lab: &Lab) -> usize {
    let config = lab.ssh_config();
    let is_one = |it: &std::fs::DirEntry| {
        let is_here = std::fs::read_link(it.path().join("cwd"))
            .is_ok_and(|cwd| cwd.starts_with(config.parent().unwrap()));
        is_here
            && String::from_utf8_lossy(
                &std::fs::read(it.path().join("cmdline")).unwrap_or_default(),
            )
            .contains("ib_write_bw")
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter(is_one).count()
}

fn wait_until(seconds: u64, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(seconds));
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn traffic_starts_only_with_the_flag_and_a_retest_repeats_its_flows() {
    let (lab, desk) = (lab(), Desk::new());
    let sent_nothing =
        |lab: &Lab| lab.log().iter().all(|it| !format!("{:?}", it.request).contains("ib_write_bw"));
    assert_eq!(
        desk.run_in(&lab, Route::Builtin, QUALIFY).status,
        3,
        "1 s is too short for the BER"
    );
    let dry = desk.run_in(&lab, Route::Builtin, &[QUALIFY, &["--traffic", "--dry-run"]].concat());
    assert!(
        dry.json()["traffic"].to_string().contains("ib_write_bw -d {rdma}") && sent_nothing(&lab)
    );

    let run = desk.run_in(
        &lab,
        Route::Builtin,
        &[QUALIFY, &["--traffic", "--traffic-seconds", "4"]].concat(),
    );
    let (record, id) = (run.json(), run.json()["id"].as_str().unwrap().to_owned());
    assert!(
        run.status == 1 && run.stderr.contains("will fill 3 NICs of gpu[001-003]"),
        "{}",
        run.stderr
    );
    assert!(
        record["verdict"]["statement"].as_str().unwrap().starts_with("gpu002 mlx5_0 receives"),
        "{:#}",
        record["verdict"]
    );
    assert_eq!(Vec::from_iter(testers(&lab)), ["gpu001", "gpu002", "gpu003"]);
    let page = desk.run(&["export", &id, "--format", "html"]).stdout;
    assert!(page.contains("<h2>Test traffic</h2>") && page.contains("chip bad\">↓"), "{page}");
    let redacted = desk.run(&["export", &id, "--redact", "--format", "json"]);
    assert!(
        redacted.status == 0
            && !redacted.stdout.contains("gpu002")
            && !redacted.stdout.contains("leaf0-1"),
        "{}",
        redacted.stderr
    );

    lab.mend();
    let known = lab.log().len();
    let retest = ["retest", &id, "--change", "removed the shaper"];
    assert_eq!(desk.run_in(&lab, Route::Builtin, &retest).status, 3);
    assert!(
        lab.log()[known..].iter().all(|it| !format!("{:?}", it.request).contains("ib_write_bw")),
        "a record asks for none"
    );
    let fixed = desk.run_in(&lab, Route::Builtin, &[&retest[..], &["--traffic"]].concat());
    let rounds = &fixed.json()["rounds"];
    assert_eq!(fixed.status, 0, "{:#}", rounds[2]["comparison"]);
    let ring = |round: usize| {
        [0, 1, 2].map(|flow| {
            ["from", "to"].map(|end| rounds[round]["traffic"]["flows"][flow][end].as_u64())
        })
    };
    assert!(ring(0) == ring(2) && ring(0)[0] == [Some(0), Some(1)]);
    assert_eq!(desk.run(&["verify", &id]).status, 0);
    assert_eq!(lab.changes(), [""; 0]);
}

#[test]
fn no_process_is_left_after_ctrl_c_or_a_kill() {
    for signal in [rustix::process::Signal::INT, rustix::process::Signal::KILL] {
        let (lab, desk) = (lab(), Desk::new());
        let mut command = desk.command(
            &[QUALIFY, &["--traffic", "--traffic-seconds", "600", "--ssh-config"]].concat(),
        );
        let mut product = command
            .arg(lab.ssh_config())
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(120, || testers(&lab).len() == 3);
        assert!(processes(&lab) >= 3);
        rustix::process::kill_process(rustix::process::Pid::from_child(&product), signal).unwrap();
        product.wait().unwrap();
        wait_until(30, || processes(&lab) == 0);
    }
}

/// Each runs on a host of the lab in place of `--local`, and tells a stand-in scontrol.
#[test]
fn the_manuals_recipes_drain_an_unfit_node_and_resume_only_a_fit_one() {
    let manual = std::fs::read_to_string(repository_file("docs/qualify.md")).unwrap();
    let [epilog, undrain] = manual
        .split("```sh\n")
        .skip(1)
        .map(|it| it.split("```").next().unwrap())
        .collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    let mut scenario = idle_fleet(2, 1, 16, 1);
    scenario.hosts[1].nics[0].pcie.width = Some(4);
    let (lab, desk) = (Lab::start(scenario).unwrap(), Desk::new());
    let program = assert_cmd::cargo::cargo_bin!("fabric-doctor").display().to_string();
    let stand_ins = [
        (
            "fabric-doctor",
            format!(
                "exec {program} $(echo \"$@\" | sed \"s/--local/--host $SLURMD_NODENAME/\") --ssh-config {}",
                lab.ssh_config().display()
            ),
        ),
        ("scontrol", "echo \"scontrol $*\"".to_owned()),
    ];
    for (name, line) in stand_ins {
        let path = desk.write(&format!("bin/{name}"), format!("#!/bin/sh\n{line}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let told = |recipe: &str, node: &str| {
        let recipe = recipe.replace("/var/lib/fabric-doctor", "store");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &recipe, "recipe", node, "20m"])
            .env("SLURMD_NODENAME", node)
            .current_dir(desk.path(""));
        let run = Run::of(
            shell
                .env("PATH", format!("{}:/usr/bin:/bin", desk.path("bin").display()))
                .env("HOME", desk.path("")),
        );
        run.stdout.lines().filter(|it| it.starts_with("scontrol")).collect::<String>()
    };
    let told = std::thread::scope(|scope| {
        let both = ["gpu001", "gpu002"]
            .map(|node| scope.spawn(move || [epilog, undrain].map(|it| told(it, node))));
        both.map(|it| it.join().unwrap())
    });
    assert_eq!(told[0], ["", "scontrol update nodename=gpu001 state=resume"]);
    assert!(
        told[1][0]
            .starts_with("scontrol update nodename=gpu002 state=drain reason=fabric-doctor: ")
            && told[1][0].contains("x4"),
        "{told:?}"
    );
    assert_eq!(told[1][1], "");
}
