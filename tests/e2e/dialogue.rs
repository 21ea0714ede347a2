//! The guided dialogue, in a real pseudo-terminal.

use std::process::Command;

use fabric_doctor_lab::Lab;
use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::support::{Desk, start, start_changed};

const PATIENCE_MS: u64 = 90_000;

fn at_a_terminal(desk: &Desk, lab: &Lab, more: &[&str]) -> PtySession {
    let mut command =
        desk.command(&["investigate", "--host", "gpu017", "--window", "3s", "--ssh-config"]);
    command.arg(lab.ssh_config()).args(more).env("TERM", "xterm").env("NO_COLOR", "1");
    spawn_command(command, Some(PATIENCE_MS)).unwrap()
}

/// Waits for the question, answers it, and returns what was printed before it.
fn answer(terminal: &mut PtySession, question: &str, answer: &str) -> String {
    let before = terminal.exp_string(question).unwrap();
    terminal.send_line(answer).unwrap();
    before
}

fn exit_status(mut terminal: PtySession) -> (i32, String) {
    let rest = terminal.exp_eof().unwrap();
    let WaitStatus::Exited(_, status) = terminal.process().wait().unwrap() else {
        panic!("it was killed: {rest}")
    };
    (status, rest)
}

#[test]
fn the_five_steps_take_answers_a_correction_and_a_retest() {
    let (lab, _) = start_changed("dirty-lane", |scenario| {
        scenario.hosts[0].system.missing = vec!["lldpctl".into(), "lldpcli".into()]
    });
    let desk = Desk::new();
    let mut terminal = at_a_terminal(&desk, &lab, &["--device", "mlx5_3", "--job", "4242"]);
    assert!(
        answer(&mut terminal, "What is slow", "all-reduce is 30% slower").contains("Step 1 of 5")
    );
    let path = answer(&mut terminal, "No switch was found", "y");
    assert!(path.contains("Step 2 of 5") && path.contains("unknown"), "{path}");
    answer(&mut terminal, "Its switch", "leaf03");
    answer(&mut terminal, "Its port", "swp17");
    terminal.exp_string("leaf03 swp17 (operator)").unwrap();

    let report = terminal.exp_string("Retest now").unwrap();
    for part in [
        "Step 3 of 5",
        "So far",
        "Step 4 of 5",
        "SIGNAL INTEGRITY",
        "lane 2",
        "Do now",
        "Do next",
        "fabric-doctor retest",
    ] {
        assert!(report.contains(part), "{part} in {report}");
    }
    assert!(
        !regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap().is_match(&report),
        "NO_COLOR was set: {report:?}"
    );
    lab.mend();
    terminal.send_line("y").unwrap();
    answer(&mut terminal, "What did you really change", "  ");
    answer(&mut terminal, "say it in a few words", "cleaned both connectors");
    let retest = answer(&mut terminal, "say what was wrong", "a dirty connector");
    assert!(retest.contains("FIXED") && !retest.contains("NOT FIXED"), "{retest}");
    assert_eq!(exit_status(terminal).0, 0);

    let record = &desk.records()[0];
    let symptom = &record["symptom"];
    assert_eq!(
        [&symptom["text"], &symptom["job"], &record["root_cause"]["cause"]],
        ["all-reduce is 30% slower", "4242", "a dirty connector"]
    );
    assert_eq!(record["changes"][0]["text"], "cleaned both connectors");
}

#[test]
fn non_interactive_never_prompts_even_at_a_terminal() {
    let (lab, _) = start("incast");
    let (status, screen) = exit_status(at_a_terminal(&Desk::new(), &lab, &["--non-interactive"]));
    assert!(status == 1 && screen.contains("CONGESTION") && !screen.contains('?'), "{screen}");
}

#[test]
fn a_map_of_two_hosts_says_whose_each_port_is() {
    let (lab, _) = start_changed("log-pcie-stalls", |scenario| {
        for host in &mut scenario.hosts {
            host.system.missing = vec!["lldpctl".into(), "lldpcli".into()]
        }
    });
    let desk = Desk::new();
    let mut terminal = at_a_terminal(&desk, &lab, &["--peer", "gpu018", "--symptom", "slow"]);
    let map = answer(&mut terminal, "No switch was found", "y");
    assert!(map.contains(" gpu017 mlx5_0 ") && map.contains(" gpu018 mlx5_0 "), "{map}");
    terminal.exp_string("Which NIC").unwrap();
    terminal.exp_string("gpu018 mlx5_1").unwrap();
    terminal.send_control('c').unwrap();
    assert_eq!(exit_status(terminal).0, 130);
}

/// The command at a terminal of 80 columns.
fn at_80_columns(desk: &Desk, args: &[&str]) -> PtySession {
    let product = desk.command(args);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "stty cols 80 rows 24 && exec \"$0\" \"$@\""])
        .arg(product.get_program())
        .args(args);
    shell.env_clear().envs(product.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("TERM", "xterm").env("NO_COLOR", "1");
    spawn_command(shell, Some(PATIENCE_MS)).unwrap()
}

#[test]
fn an_error_breaks_between_words_at_a_terminal_and_not_at_all_in_a_log() {
    let desk = Desk::new();
    let logged = desk.run(&["show", "missing"]).stderr;
    let (_, screen) = exit_status(at_80_columns(&desk, &["show", "missing"]));
    let lines: Vec<&str> = logged.lines().collect();
    assert!(
        matches!(lines[..], [error, hint] if error.len() > 80 && hint.starts_with("hint: ")),
        "{logged}"
    );
    assert!(screen.lines().all(|line| line.len() <= 80), "{screen}");
    assert!(screen.split_whitespace().eq(logged.split_whitespace()), "{screen}");
}

#[test]
fn an_answer_that_wrapped_is_wiped_whole_before_it_is_repeated() {
    let ((lab, _), desk) = (start("idle"), Desk::new());
    let config = lab.ssh_config().display().to_string();
    let mut terminal =
        at_80_columns(&desk, &["investigate", "--host", "gpu017", "--ssh-config", &config]);
    answer(&mut terminal, "What is slow", "all-reduce fell from 372 to 240 GB/s overnight");
    let redrawn = terminal.exp_string("Step 2").unwrap();
    let (_, from_the_row_above) = redrawn.split_once("\x1b[1A").expect(&redrawn);
    assert!(from_the_row_above.contains("routine check): all-reduce fell"), "{redrawn:?}");
}

#[test]
fn one_question_comes_before_the_first_finding() {
    let ((lab, _), desk) = (start("dirty-lane"), Desk::new());
    let mut terminal = at_a_terminal(&desk, &lab, &[]);
    answer(&mut terminal, "What is slow", "all-reduce");
    let early = terminal.exp_string("Step 4 of 5").unwrap();
    assert!(early.contains("So far") && early.contains("less light"), "{early}");
    assert!(!early.contains("Nothing stands out"), "{early}");
    answer(&mut terminal, "Retest now", "n");
    assert_eq!(exit_status(terminal).0, 1);
}
