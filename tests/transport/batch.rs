//! The batch script: lanes, clocks, and devices with odd shells.

use std::fs;

use transport::{Choice, Ending, Session};

use crate::rig::*;

/// Two jobs that each wait for the other, so that they finish only side by side.
fn assert_lanes_overlap(session: &mut Session) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().display();
    let meet = |me, other| {
        in_lane(
            me,
            shell(&format!(": >{path}/{me}; until [ -e {path}/{other} ]; do sleep 0.05; done")),
        )
    };
    let outputs = run(Pace::Lanes, session, &[meet("a", "b"), meet("b", "a")]);
    assert_eq!(outputs.map(|output| output.exit_status), [Some(0); 2]);
}

#[test]
fn lanes_run_side_by_side_without_interleaving() {
    let sshd = sshd();
    for mut session in sessions(&sshd) {
        assert_lanes_overlap(&mut session);
        let words = ["a", "b", "c", "d", "e", "f", "g", "h"];
        let chatter =
            |word| shell(&format!("yes {word} | head -c 300000; yes {word} | head -c 90000 >&2"));
        let outputs =
            run(Pace::Lanes, &mut session, &words.map(|word| in_lane(word, chatter(word))));
        for (word, output) in words.iter().zip(outputs) {
            assert!(output.stdout == format!("{word}\n").repeat(150_000), "stdout of {word}");
            assert!(output.stderr == format!("{word}\n").repeat(45_000), "stderr of {word}");
        }
    }
}

#[test]
fn jobs_of_a_lane_run_in_turn_by_the_devices_clock() {
    let sshd = sshd();
    for mut session in sessions(&sshd) {
        let [first, second] = run(Pace::Lanes, &mut session, &[job("sleep 0.3"), job("true")]);
        let [one, two] = [&first, &second].map(|output| output.device_clock.unwrap());
        assert!(one.finished_s - one.started_s > 0.28 && two.started_s >= one.finished_s);
        let apart = (second.started_at - first.started_at).as_seconds_f64();
        assert!((apart - (two.started_s - one.started_s)).abs() < 1e-3);
    }
}

#[test]
fn jobs_see_globs_the_c_locale_and_sbin_but_not_the_mark() {
    let sshd =
        sshd_forcing(&format!("export LC_ALL=de_DE.UTF-8 PATH=/usr/bin:/bin mark=x; {OBEY}"));
    let jobs = [job(&format!("ls {}/host_k*.pub", sshd.dir().display())), job("env")];
    let [listing, environment] =
        run(Pace::Lanes, &mut connect(&sshd, Choice::Auto, "").unwrap(), &jobs);
    assert!(listing.stdout.ends_with("/host_key.pub\n"), "{listing:?}");
    let variables: Vec<_> = environment.stdout.lines().collect();
    assert!(
        variables.contains(&"LC_ALL=C")
            && variables.contains(&"PATH=/usr/bin:/bin:/usr/sbin:/sbin")
    );
    assert!(!variables.iter().any(|line| line.starts_with("mark=")));
}

#[test]
fn the_script_shows_each_line_verbatim_and_survives_a_noisy_login() {
    let sshd = sshd_forcing(&format!(
        r#"printf 'Welcome\377'; echo warning >&2; tee "$HOME/script" | {OBEY}; printf Bye"#
    ));
    let line = "printf '%s|' 'a  b' \"c\"";
    for choice in BOTH {
        let [output] = run(Pace::Lanes, &mut connect(&sshd, choice, "").unwrap(), &[job(line)]);
        assert_eq!((&*output.stdout, &*output.stderr), ("a  b|c|", ""));
        assert!(fs::read_to_string(sshd.dir().join("home/script")).unwrap().contains(line));
    }
}

#[test]
fn a_command_that_cannot_be_ended_costs_only_its_own_result() {
    let sshd = sshd();
    side_by_side(sessions(&sshd), |mut session| {
        // Out of `timeout`'s reach and holding the pipes, like a command under sudo.
        let jobs = [
            in_lane("a", brief(shell("setsid sleep 8; echo late"))),
            in_lane("a", job("echo behind")),
            in_lane("b", job("echo beside")),
            in_lane("c", brief(shell(r#"trap "" TERM; echo deaf; sleep 50"#))),
        ];
        let [stuck, behind, beside, deaf] = run(Pace::Lanes, &mut session, &jobs);
        assert_eq!(gist(&stuck), (Ending::TimedOut, None, ""));
        assert_eq!(gist(&behind), (Ending::Finished, Some(0), "behind\n"));
        assert_eq!(gist(&beside), (Ending::Finished, Some(0), "beside\n"));
        assert_eq!(gist(&deaf), (Ending::TimedOut, None, "deaf\n"));
    });
}

#[test]
fn bash_without_timeout_still_keeps_deadlines() {
    let bin = tempfile::tempdir().unwrap();
    for (name, program) in [("sh", "bash"), ("head", "head"), ("sleep", "sleep"), ("echo", "echo")]
    {
        link_program(bin.path(), name, program);
    }
    let sshd = sshd_forcing(&format!("PATH={}; {OBEY}", bin.path().display()));
    side_by_side(BOTH.map(|choice| connect(&sshd, choice, "").unwrap()), |mut session| {
        assert_lanes_overlap(&mut session);
        let [hung, next] =
            run(Pace::Lanes, &mut session, &[brief(job("sleep 50")), job("echo né")]);
        assert_eq!(hung.ending, Ending::TimedOut);
        assert_eq!(next.stdout, "né\n");
        assert!(next.device_clock.is_some());
    });
}

#[test]
fn without_proc_lanes_run_in_turn_and_have_no_clock() {
    let sshd = sshd_forcing(&format!("sed s,/proc/,/proc/absent/,g | {OBEY}"));
    let jobs = [in_lane("a", shell("sleep 0.2; echo a")), in_lane("b", job("echo b"))];
    let [a, b] = run(Pace::Lanes, &mut connect(&sshd, Choice::Auto, "").unwrap(), &jobs);
    assert_eq!((&*a.stdout, &*b.stdout), ("a\n", "b\n"));
    assert_eq!((a.device_clock, b.device_clock), (None, None));
    assert!(b.started_at >= a.finished_at);
}

#[test]
fn a_restricted_shell_gets_one_command_at_a_time_from_then_on() {
    for choice in BOTH {
        let sshd = sshd_forcing(
            r#"echo "$SSH_ORIGINAL_COMMAND" >>"$HOME/received"
            case $SSH_ORIGINAL_COMMAND in show*) echo shown ;; *) echo '% Invalid input'; exit 1 ;; esac"#,
        );
        let mut session = connect(&sshd, choice, "").unwrap();
        for line in ["show  one | json", "show two"] {
            assert_eq!(run(Pace::Lanes, &mut session, &[job(line)])[0].stdout, "shown\n");
        }
        let received = fs::read_to_string(sshd.dir().join("home/received")).unwrap();
        assert_eq!(received, "sh -s\nshow  one | json\nshow two\n");
    }
}

#[test]
fn a_login_that_hangs_times_every_job_out() {
    let sshd = sshd_forcing("exec sleep 100");
    side_by_side(BOTH.map(|choice| connect(&sshd, choice, "").unwrap()), |mut session| {
        let jobs = [(); 3].map(|()| brief(job("true")));
        let outputs = run(Pace::Lanes, &mut session, &jobs);
        assert_eq!(outputs.map(|output| output.ending), [Ending::TimedOut; 3]);
    });
}
