//! mlxlink is never killed, and never started beside another on its adapter.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use fabric_doctor_lab::{Lab, Request};
use transport::{Connector, Ending, Job, Session};

use crate::rig::*;

const SCRIPTS: [Pace; 2] = [Pace::Lanes, Pace::InTurn];

/// It runs until it is released.
const HUNG_TOOL: &str =
    "echo began >>$3; until [ -e $3.release ]; do sleep 0.1; done; echo ended >>$3";

/// On an adapter that has no folder in sysfs, and so no lock.
fn hung_on_port(port: u8, log: &Path) -> Job {
    let tool = log.with_file_name("mlxlink");
    brief(job(&format!("{} -d ffff:ff:1f.{port} {}", tool.display(), log.display())))
}

/// Leaves a tool hung with each pace on each transport, and sees that each ends by itself.
fn assert_all_survive(give_up: impl Fn(Pace, &mut Session, &Path) + Sync) {
    let sshd = sshd();
    write_script(&sshd.dir().join("mlxlink"), HUNG_TOOL);
    let runners = SCRIPTS.into_iter().chain([Pace::Bare as Pace]);
    let cases = runners.flat_map(|pace| sessions(&sshd).map(|session| (pace, session)));
    let cases: Vec<_> = cases.collect();
    let logs: Vec<_> = (0..cases.len()).map(|case| sshd.dir().join(format!("log{case}"))).collect();
    side_by_side(cases.into_iter().zip(&logs), |((pace, mut session), log)| {
        give_up(pace, &mut session, log);
    });
    // The script for a host among hundreds's own limit is the last moment at which anything is killed.
    wait_until(|| processes_naming("timeout\0-k\x001\x006\0sh\0").is_empty());
    for log in &logs {
        fs::write(log.with_extension("release"), "").unwrap();
    }
    wait_until(|| processes_naming(&format!("{}/mlxlink", sshd.dir().display())).is_empty());
    for log in &logs {
        assert_eq!(fs::read_to_string(log).unwrap(), "began\nended\n", "{}", log.display());
    }
}

#[test]
fn one_that_passes_its_deadline_is_left_running_and_alone() {
    assert_all_survive(|pace, session, log| {
        let jobs = [hung_on_port(0, log), hung_on_port(1, log)];
        let endings = |session: &mut Session| -> Vec<_> {
            session.run(&jobs, pace, &NO_STOP).into_iter().flatten().map(|it| it.ending).collect()
        };
        assert_eq!(endings(session), [Ending::TimedOut]);
        assert!(endings(session).iter().all(|ending| *ending == Ending::TimedOut));
        assert_serves(session);
    });
}

#[test]
fn one_that_is_interrupted_is_left_running() {
    assert_all_survive(|pace, session, log| {
        let stop = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_until(|| log.exists());
                stop.store(true, Ordering::Relaxed);
            });
            session.run(&[hung_on_port(0, log)], pace, &stop);
        });
    });
}

fn lab_with(system: &str) -> Lab {
    Lab::start(toml::from_str(&format!("[[host]]\nsystem = {{ root = true, {system} }}")).unwrap())
        .unwrap()
}

fn calls(lab: &Lab) -> usize {
    lab.log().iter().filter(|it| matches!(it.request, Request::Tool { .. })).count()
}

fn on_every_script_and_transport(
    system: &str,
    test: impl Fn(Pace, &Lab, &dyn Fn() -> Session) + Sync,
) {
    let cases = SCRIPTS.into_iter().flat_map(|pace| BOTH.map(|choice| (pace, choice)));
    side_by_side(cases, |(pace, choice)| {
        let lab = lab_with(system);
        let connector = Connector::new(options(choice, &lab.ssh_config()));
        test(pace, &lab, &|| connector.connect(&Endpoint::Ssh(named("gpu017"))).unwrap());
        assert_eq!(lab.changes(), [""; 0]);
    });
}

#[test]
fn after_a_lost_connection_the_next_waits_for_the_first_to_end() {
    on_every_script_and_transport("latency_s.mlxlink = 1.5", |pace, lab, log_in| {
        let mut session = log_in();
        let [output] = std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_until(|| calls(lab) == 1);
                lab.drop_connections();
            });
            run(pace, &mut session, &[job("mlxlink -d 0000:18:00.0 -c")])
        });
        assert_eq!((output.exit_status, calls(lab)), (Some(0), 2), "{output:?}");
    });
}

#[test]
fn a_later_run_starts_none_on_that_adapter_but_reads_the_others() {
    on_every_script_and_transport("hangs = ['mlxlink -d 0000:18:00.0']", |pace, lab, log_in| {
        for _ in 0..2 {
            let [hung] = run(pace, &mut log_in(), &[brief(job("mlxlink -d 0000:18:00.0 -c"))]);
            wait_until(|| calls(lab) > 0);
            assert_eq!((hung.ending, calls(lab)), (Ending::TimedOut, 1), "{hung:?}");
        }
        let [other] = run(pace, &mut log_in(), &[job("mlxlink -d 0000:25:00.0 -c")]);
        assert_eq!(other.exit_status, Some(0), "{other:?}");
    });
}
