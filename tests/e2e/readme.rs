//! The README's commands, in its order, against the lab.

use std::process::Command;

use crate::support::{Desk, Run, repository_file, start};

const SHOWN_ID: &str = "20261225-gpu017-7f3a";

fn commands(program: &str) -> Vec<Vec<String>> {
    let readme = std::fs::read_to_string(repository_file("README.md")).unwrap();
    let lines = readme.split("```").skip(1).step_by(2).flat_map(str::lines);
    let lines = lines.filter(|line| line.split(' ').next() == Some(program));
    lines.map(|line| shlex::split(line).unwrap().split_off(1)).collect()
}

fn pasted_mlxlink(record: &serde_json::Value) -> String {
    let captures = record["rounds"][0]["captures"].as_array().unwrap().iter();
    let pasted = captures.filter(|it| it["command"].as_str().unwrap().contains("mlxlink"));
    let pasted = pasted.map(|it| [&it["command"], &it["stdout"]].map(|it| it.as_str().unwrap()));
    pasted.map(|[line, text]| format!("ops@gpu017:~$ {line}\n{text}")).collect::<Vec<_>>().concat()
}

#[test]
fn its_tasks_run_and_its_incident_goes_from_the_first_check_to_the_export() {
    let ((lab, _), desk) = (start("dirty-lane"), Desk::new());
    let (mut id, mut ran) = (String::new(), Vec::new());
    desk.write(
        "slurm-4512.out",
        std::fs::read(repository_file("fixtures/jobs/kill/job.log")).unwrap(),
    );
    for words in commands("fabric-doctor") {
        let name = words[0].clone();
        let words: Vec<&str> =
            words.iter().map(|it| if it == SHOWN_ID { &id } else { it }.as_str()).collect();
        let mut command = desk.command(&words);
        if ["check", "investigate", "retest", "sweep", "watch", "qualify"].contains(&name.as_str())
        {
            command.arg("--ssh-config").arg(lab.ssh_config());
        }
        match name.as_str() {
            "investigate" | "sweep" | "qualify" => drop(command.args(["--window", "3s"])),
            "retest" => {
                lab.mend();
                command.args(["--window", "8s"]);
            }
            "watch" => drop(command.args(["--every", "1s", "--for", "3s"])),
            _ => {}
        }
        let run = Run::of(&mut command);
        if name == "investigate" {
            assert!(
                run.stdout.starts_with("SIGNAL INTEGRITY  gpu017 mlx5_3 ← leaf03 swp17, lane 2")
            );
            let listed = desk.run(&["list", "--format", "json"]).json();
            listed["records"][0]["id"].as_str().unwrap().clone_into(&mut id);
        }
        if name == "sweep" {
            desk.write("ticket.txt", pasted_mlxlink(&desk.records()[0]));
        }
        ran.push(format!("{name} {}", run.status));
    }
    assert_eq!(
        ran.join(", "),
        "sweep 1, analyze 1, watch 1, qualify 1, analyze 1, check 0, investigate 1, retest 0, close 0, export 0"
    );
    assert!(desk.path("report.html").is_file());
}

/// CI runs them. Here they would start these tests again.
#[test]
fn its_make_targets_exist() {
    let targets = commands("make");
    assert!(targets.len() >= 2, "{targets:?}");
    for target in targets {
        let dry = Run::of(Command::new("make").arg("-nC").arg(repository_file("")).args(&target));
        assert!(dry.status == 0 && dry.stdout.contains("cargo"), "{target:?}: {dry:?}");
    }
}
