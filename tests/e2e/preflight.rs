//! `check`: what it says of each lack, and that it sends nothing that changes a device.

use fabric_doctor_lab::Lab;
use fabric_doctor_lab::scenario::{Access, Sudo};
use serde_json::Value;

use crate::support::{Desk, Route, Run, start, start_changed};

fn check(lab: &Lab, more: &[&str]) -> Run {
    let desk = Desk::new();
    let run = desk.run_in(lab, Route::Builtin, &[&["check", "--host", "gpu017"], more].concat());
    assert_eq!((desk.records().len(), lab.changes().len()), (0, 0));
    run
}

/// The topic and the mend of each item that is not sound.
fn lacks(found: &Value) -> Vec<(&str, &str)> {
    let items = found["items"].as_array().unwrap().iter().filter(|item| item["status"] != "ok");
    items.map(|item| (item["topic"].as_str().unwrap(), item["mend"].as_str().unwrap())).collect()
}

#[test]
fn a_host_with_every_tool_and_its_switch_is_ready() {
    let run = check(&start("healthy").0, &["--strict"]);
    let found = run.json();
    assert_eq!((run.status, &found["status"]), (0, &"ok".into()), "{found:#}");
    let topics = found["items"].as_array().unwrap().iter().map(|item| &item["topic"]);
    assert_eq!(topics.collect::<Vec<_>>(), ["login", "nics", "sudo", "tools", "switch"]);
}

#[test]
fn each_lack_comes_with_its_mend() {
    let (lab, _) = start_changed("healthy", |scenario| {
        scenario.hosts[0].system.missing = vec!["mlxlink".into(), "mstlink".into()];
        scenario.switches[0].system.access = Access::RefusedLogin;
    });
    let run = check(&lab, &[]);
    let found = run.json();
    let [("tools", install), ("switch", login)] = lacks(&found)[..] else { panic!("{found:#}") };
    assert!(install.contains("mstflint") && login.contains("ssh leaf03"), "{found:#}");
    assert!(!found["sudoers"].as_str().unwrap().contains("mlxlink"));
    assert_eq!((run.status, check(&lab, &["--strict"]).status), (0, 1));
}

#[test]
fn a_refused_sudo_prints_rules_that_hold_no_wildcard() {
    let (lab, _) = start_changed("healthy", |scenario| {
        scenario.hosts[0].system.sudo = Sudo::PasswordRequired;
    });
    let mut command = Desk::new().command(&["check", "--host", "gpu017", "--ssh-config"]);
    let report = Run::of(command.current_dir("/").arg(lab.ssh_config())).stdout;
    assert!(report.starts_with("LIMITED") && report.contains("visudo"), "{report}");
    assert!(!report.contains("printed nothing"), "{report}");
    let rules: Vec<_> = report.lines().filter(|line| line.contains("NOPASSWD")).collect();
    assert!(rules.iter().any(|rule| rule.ends_with(" -m -c --json")), "{report}");
    for rule in rules {
        assert!(rule.starts_with("operator ALL=(root) NOPASSWD: /"), "{rule}");
        assert!(!rule.contains(['*', '?', '[', '^']), "{rule}");
    }
}

#[test]
fn the_rules_work_word_for_word_as_sudo_rs_reads_them() {
    let under = |rules: &str| {
        let (lab, _) =
            start_changed("healthy", |it| it.hosts[0].system.sudoers = Some(rules.into()));
        check(&lab, &[]).json()
    };
    let refused = under("");
    assert!(matches!(lacks(&refused)[..], [("sudo", _), ..]), "{refused:#}");
    let allowed = under(refused["sudoers"].as_str().unwrap());
    assert_eq!(lacks(&allowed), []);
}

#[test]
fn a_host_that_cannot_be_entered_is_exit_4() {
    let (lab, _) = start_changed("healthy", |scenario| {
        scenario.hosts[0].system.access = Access::UnknownHostKey;
    });
    let run = check(&lab, &[]);
    let found = run.json();
    assert!(matches!(lacks(&found)[..], [("login", mend)] if mend.contains("ssh gpu017")));
    assert_eq!((run.status, &found["sudoers"]), (4, &Value::Null));
}
