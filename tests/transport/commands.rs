//! How commands end, one at a time and in a batch, on every transport.

use std::sync::atomic::{AtomicBool, Ordering};

use fabric_doctor_lab::sshd::Sshd;
use transport::{ConnectErrorKind, Ending, OUTPUT_CAP, Session};

use crate::rig::*;

/// Runs `test` with each pace on each transport.
fn everywhere(test: impl Fn(Pace, &mut Session) + Sync) {
    let sshd = sshd();
    let cases = PACES.into_iter().flat_map(|pace| sessions(&sshd).map(|it| (pace, it)));
    side_by_side(cases, |(pace, mut session)| {
        test(pace, &mut session);
        assert_serves(&mut session);
    });
}

#[test]
fn streams_and_status_are_kept_apart_and_exact() {
    everywhere(|pace, session| {
        let jobs = [
            shell(r#"printf "out\n\n"; printf "err." >&2; exit 4"#),
            shell("exit 255"),
            job(r"printf 'a\377b'"),
            job("cat"),
            job("no-such-tool-here"),
        ];
        let [mixed, high, binary, reader, missing] = run(pace, session, &jobs);
        assert_eq!(gist(&mixed), (Ending::Finished, Some(4), "out\n\n"));
        assert_eq!(mixed.stderr, "err.");
        assert_eq!(gist(&high), (Ending::Finished, Some(255), ""));
        assert_eq!(binary.stdout, "a\u{fffd}b");
        assert_eq!(gist(&reader), (Ending::Finished, Some(0), ""));
        assert_eq!(missing.exit_status, Some(127));
        assert!(missing.stderr.contains("no-such-tool-here"), "{missing:?}");
    });
}

#[test]
fn hung_and_trickling_commands_time_out_with_their_output() {
    everywhere(|pace, session| {
        let jobs = [
            in_lane("a", brief(shell("echo began; exec sleep 100"))),
            in_lane("b", brief(shell("while echo drip; do sleep 0.1; done"))),
            in_lane("a", job("echo next")),
        ];
        let [hung, trickling, next] = if pace == Pace::Lanes {
            run(pace, session, &jobs)
        } else {
            jobs.map(|job| run(pace, session, &[job])[0].clone())
        };
        assert_eq!(gist(&hung), (Ending::TimedOut, None, "began\n"));
        assert_eq!(trickling.ending, Ending::TimedOut);
        assert!(trickling.stdout.starts_with("drip\ndrip\n"));
        assert_eq!(next.stdout, "next\n");
    });
}

#[test]
fn endless_output_is_cut_at_the_cap() {
    everywhere(|pace, session| {
        let [out, err] = run(pace, session, &[job("yes"), shell("exec yes >&2")]);
        assert_eq!(
            (out.ending, out.exit_status, out.stdout.len()),
            (Ending::OutputCapped, None, OUTPUT_CAP)
        );
        assert_eq!((err.ending, err.stderr.len()), (Ending::OutputCapped, OUTPUT_CAP));
    });
}

#[test]
fn a_stderr_larger_than_the_ssh_window_does_not_stall() {
    everywhere(|pace, session| {
        let [output] = run(pace, session, &[shell("yes | head -c 3000000 >&2; echo done")]);
        assert_eq!(gist(&output), (Ending::Finished, Some(0), "done\n"));
        assert_eq!(output.stderr.len(), 3_000_000);
    });
}

#[test]
fn death_by_signal_is_not_an_exit() {
    everywhere(|pace, session| {
        let [output] = run(pace, session, &[shell("echo began; kill -KILL $$")]);
        assert_eq!(gist(&output), (Ending::Killed, None, "began\n"));
    });
}

#[test]
fn stop_keeps_what_was_complete_and_starts_no_more() {
    everywhere(|pace, session| {
        let dir = tempfile::tempdir().unwrap();
        let flag = dir.path().join("running");
        // The pause lets the first job's report arrive before the flag appears.
        let hung = shell(&format!("sleep 1; touch {}; exec sleep 50", flag.display()));
        let stop = AtomicBool::new(false);
        let outputs = std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_until(|| flag.exists());
                stop.store(true, Ordering::Relaxed);
            });
            session.run(&[job("echo first"), hung, job("echo last")], pace, &stop)
        });
        assert_eq!(outputs[0].as_ref().unwrap().stdout, "first\n");
        assert_eq!(outputs[1..], [None, None]);
        assert_eq!(session.lost(), None);
    });
}

#[test]
fn one_login_serves_every_call() {
    for choice in BOTH {
        let sshd = sshd();
        let mut session = connect(&sshd, choice, "").unwrap();
        // More than the ten channels that a server allows at once.
        for pace in PACES {
            run(pace, &mut session, &[(); 12].map(|()| job("true")));
        }
        assert_eq!(logins(&sshd), 1);
    }
}

#[test]
fn keep_alive_holds_a_connection_that_the_server_would_drop() {
    let builder = Sshd::builder().unwrap();
    let sshd =
        builder.server_config("ClientAliveInterval 2\nClientAliveCountMax 2").start().unwrap();
    let mut sessions = sessions(&sshd);
    for _ in 0..16 {
        std::thread::sleep(std::time::Duration::from_millis(500));
        sessions.iter_mut().for_each(Session::keep_alive);
    }
    sessions.iter_mut().for_each(assert_serves);
    assert_eq!(logins(&sshd), 2);
}

#[test]
fn a_connection_lost_while_idle_is_reopened_in_each_call() {
    for choice in BOTH {
        let sshd = sshd();
        let mut session = connect(&sshd, choice, "").unwrap();
        for pace in PACES {
            sshd.drop_connections();
            session.keep_alive();
            assert_eq!(run(pace, &mut session, &[job("echo back")])[0].stdout, "back\n");
        }
        assert_eq!(logins(&sshd), 3);
    }
}

/// Runs three jobs, and cuts the connection during each of the middle one's first `cuts` runs.
fn run_with_cuts(
    sshd: &Sshd,
    pace: Pace,
    session: &mut Session,
    cuts: usize,
) -> Vec<Option<Ending>> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().display();
    let runs = |name| std::fs::read(dir.path().join(name)).unwrap_or_default().len();
    let middle = format!(
        "sleep 1; echo >>{path}/middle; [ $(wc -l <{path}/middle) -gt {cuts} ] || exec sleep 50"
    );
    let jobs = [shell(&format!("echo >>{path}/first")), shell(&middle), job("true")];
    let outputs = std::thread::scope(|scope| {
        scope.spawn(|| {
            for cut in 1..=cuts {
                wait_until(|| runs("middle") == cut);
                sshd.drop_connections();
            }
        });
        session.run(&jobs, pace, &NO_STOP)
    });
    assert_eq!(runs("first"), 1, "a finished job ran again");
    outputs.into_iter().map(|output| Some(output?.ending)).collect()
}

#[test]
fn a_connection_lost_in_a_call_is_reopened_once() {
    let cases = BOTH.into_iter().flat_map(|choice| PACES.map(|pace| (choice, pace)));
    side_by_side(cases, |(choice, pace)| {
        let sshd = sshd();
        let mut session = connect(&sshd, choice, "").unwrap();
        assert_eq!(run_with_cuts(&sshd, pace, &mut session, 1), [Some(Ending::Finished); 3]);
        assert_eq!(session.lost(), None);

        let expected = [Some(Ending::Finished), Some(Ending::ConnectionLost), None];
        assert_eq!(run_with_cuts(&sshd, pace, &mut session, 2), expected, "{choice:?}");
        assert_eq!(session.lost().unwrap().kind, ConnectErrorKind::Lost);
    });
}

#[test]
fn a_device_that_goes_away_is_lost_for_good() {
    for choice in BOTH {
        let sshd = sshd();
        // The client's files must outlast the server's directory.
        let kept = tempfile::tempdir().unwrap();
        let config = kept.path().join("config");
        std::fs::copy(sshd.ssh_config(), &config).unwrap();
        let connector = transport::Connector::new(options(choice, &config));
        let mut session = connector.connect(&Endpoint::Ssh(named("lab"))).unwrap();
        drop(sshd);
        assert_eq!(session.run(&[job("true")], Pace::Lanes, &NO_STOP), [None]);
        let error = session.lost().unwrap();
        assert_eq!(error.kind, ConnectErrorKind::Lost);
        assert!(
            error.cause.contains("Connection refused") && error.advice.contains("lab"),
            "{error:?}"
        );
    }
}
