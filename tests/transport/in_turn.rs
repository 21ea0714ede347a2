//! The script for a host among hundreds: jobs in turn, with deadlines and the cap kept by the client.

use std::fs;
use std::time::Duration;

use transport::{Choice, Ending, Job, OUTPUT_CAP};

use crate::rig::*;

fn within_a_second(job: Job) -> Job {
    Job { deadline: Duration::from_secs(1), ..job }
}

#[test]
fn each_job_has_its_own_streams_status_and_time() {
    let sshd = sshd_forcing(&format!("printf Welcome; printf warning >&2; {OBEY}; printf Bye"));
    for mut session in sessions(&sshd) {
        let jobs = [
            shell("printf a; echo b >&2; sleep 0.05; exit 3"),
            job("cat"),
            job("no-such-tool"),
            shell("kill -9 $$"),
            job("env"),
        ];
        let [first, reader, missing, killed, environment] = run(Pace::InTurn, &mut session, &jobs);
        assert_eq!((gist(&first), &*first.stderr), ((Ending::Finished, Some(3), "a"), "b\n"));
        assert_eq!((gist(&reader), &*reader.stderr), ((Ending::Finished, Some(0), ""), ""));
        assert!(missing.exit_status == Some(127) && missing.stderr.contains("no-such-tool"));
        assert_eq!(gist(&killed), (Ending::Killed, None, ""));
        assert!(environment.stdout.contains("LC_ALL=C\n") && !environment.stdout.contains("mark="));
        let [one, two] = [&first, &reader].map(|output| output.device_clock.unwrap());
        assert!(one.finished_s - one.started_s > 0.03 && two.started_s >= one.finished_s);
    }
}

#[test]
fn a_hung_job_keeps_its_output_ends_the_batch_and_is_ended_on_the_device() {
    let sshd = sshd();
    let name = format!("{}/hung", sshd.dir().display());
    let hung = job(&format!(r#"sh -c 'trap "" TERM; echo so far; sleep 100' {name}"#));
    let jobs = [job("echo a"), hung, job(&format!("touch {name}"))].map(within_a_second);
    std::thread::scope(|scope| {
        for mut session in sessions(&sshd) {
            let jobs = &jobs;
            scope.spawn(move || {
                let outputs = session.run(jobs, Pace::InTurn, &NO_STOP);
                let gists: Vec<_> = outputs.iter().map(|it| it.as_ref().map(gist)).collect();
                let (done, cut) =
                    ((Ending::Finished, Some(0), "a\n"), (Ending::TimedOut, None, "so far\n"));
                assert_eq!(gists, [Some(done), Some(cut), None]);
                assert_serves(&mut session);
            });
        }
    });
    wait_until(|| processes_naming(&name).is_empty());
    assert!(!fs::exists(name).unwrap());
}

#[test]
fn a_flood_is_cut_at_the_cap_and_the_next_job_runs() {
    let sshd = sshd();
    for mut session in sessions(&sshd) {
        let [flood, next] = run(Pace::InTurn, &mut session, &[job("yes"), job("echo next")]);
        assert_eq!((flood.ending, flood.stdout.len()), (Ending::OutputCapped, OUTPUT_CAP));
        assert_eq!(gist(&next), (Ending::Finished, Some(0), "next\n"));
    }
}

#[test]
fn slow_jobs_go_on_in_another_script_and_each_runs_once() {
    let sshd = sshd_forcing(&format!(
        r#"echo script >>"$HOME/log"; sed "s,/proc/uptime,$HOME/uptime," | {OBEY}"#
    ));
    fs::write(sshd.dir().join("home/uptime"), "5.00 0\n").unwrap();
    let jobs = [
        shell("echo slow >>$HOME/log; echo 99.00 0 >$HOME/uptime"),
        shell("echo next >>$HOME/log"),
    ];
    let outputs = run(Pace::InTurn, &mut connect(&sshd, Choice::Auto, "").unwrap(), &jobs);
    assert_eq!(outputs.map(|output| output.exit_status), [Some(0); 2]);
    let log = fs::read_to_string(sshd.dir().join("home/log")).unwrap();
    assert_eq!(log, "script\nslow\nscript\nnext\n");
}

#[test]
fn a_lost_connection_is_reopened_for_the_unfinished_jobs() {
    let sshd = sshd();
    let mut session = connect(&sshd, Choice::Builtin, "").unwrap();
    let jobs = [job("echo a"), shell("mkdir $HOME/once && exec sleep 50; echo b"), job("echo c")];
    let outputs = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| sshd.dir().join("home/once").exists());
            sshd.drop_connections();
        });
        run(Pace::InTurn, &mut session, &jobs)
    });
    assert_eq!(outputs.map(|output| output.stdout), ["a\n", "b\n", "c\n"]);
    assert_eq!(logins(&sshd), 2);
}

#[test]
fn a_device_that_cannot_run_it_is_served_in_the_older_ways() {
    let bin = tempfile::tempdir().unwrap();
    for program in ["sh", "head", "echo"] {
        link_program(bin.path(), program, program);
    }
    let devices = [
        format!("PATH={}; {OBEY}", bin.path().display()),
        format!("sed s,/proc/,/proc/absent/,g | {OBEY}"),
        format!("{OBEY} 2>&1"),
        format!("case $SSH_ORIGINAL_COMMAND in echo*) {OBEY} ;; *) exit 1 ;; esac"),
    ];
    for device in devices {
        let sshd = sshd_forcing(&device);
        let mut session = connect(&sshd, Choice::Builtin, "").unwrap();
        let outputs = run(Pace::InTurn, &mut session, &[job("echo a"), job("echo b")]);
        assert_eq!(outputs.map(|output| output.stdout), ["a\n", "b\n"], "{device}");
    }
}

#[test]
fn the_lab_answers_it_by_its_own_clock_and_files() {
    let lab = fabric_doctor_lab::Lab::start(toml::from_str("").unwrap()).unwrap();
    let connector = transport::Connector::new(options(Choice::Auto, &lab.ssh_config()));
    let mut session = connector.connect(&Endpoint::Ssh(named("gpu017"))).unwrap();
    let jobs = [job("grep -sH . /sys/class/infiniband/*/fw_ver"), job("id -u")];
    let [firmware, _] = run(Pace::InTurn, &mut session, &jobs);
    assert!(firmware.stdout.contains("mlx5_3/fw_ver:") && firmware.device_clock.is_some());
    let is_exec = |entry: &&fabric_doctor_lab::Received| {
        matches!(entry.request, fabric_doctor_lab::Request::Exec { .. })
    };
    assert_eq!(lab.log().iter().filter(is_exec).count(), 1);
}
