//! The tools of any device with a Linux shell.

use super::{Answer, Call, Tool, files};
use crate::scenario::Sudo;

pub(super) const TOOLS: &[(&str, Tool)] = &[
    ("cat", files::cat),
    ("grep", files::grep),
    ("ls", files::ls),
    ("id", id),
    ("sudo", sudo),
    ("uname", uname),
    ("hostname", |call, _| Answer::lines([call.device.name().to_owned()])),
];

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    argv == ["cat", "/proc/sys/kernel/random/boot_id"]
}

fn id(call: &Call, args: &[&str]) -> Answer {
    let (uid, name) = if call.root { (0, "root") } else { (1000, "operator") };
    Answer::lines([match args {
        [] => format!("uid={uid}({name}) gid={uid}({name}) groups={uid}({name})"),
        ["-u"] => uid.to_string(),
        ["-un"] => name.to_owned(),
        _ => return Answer::failure(1, "id: invalid option"),
    }])
}

fn uname(call: &Call, args: &[&str]) -> Answer {
    Answer::lines([match args {
        [] | ["-s"] => "Linux".to_owned(),
        ["-n"] => call.device.name().to_owned(),
        ["-r"] => "6.1.0".to_owned(),
        ["-a"] => format!("Linux {} 6.1.0 #1 SMP x86_64 GNU/Linux", call.device.name()),
        _ => return Answer::failure(1, "uname: invalid option"),
    }])
}

fn sudo(call: &Call, args: &[&str]) -> Answer {
    let start = args.iter().position(|arg| !matches!(*arg, "-n" | "--")).unwrap_or(args.len());
    let (flags, command) = args.split_at(start);
    let Some(tool) = command.first().filter(|tool| !tool.starts_with('-')) else {
        return Answer::failure(1, "usage: sudo -h | -K | -k | -V");
    };
    if !call.root && call.device.system().sudo == Sudo::PasswordRequired {
        let no_terminal = if flags.contains(&"-n") {
            ""
        } else {
            "sudo: a terminal is required to read the password\n"
        };
        return Answer::failure(1, &format!("{no_terminal}sudo: a password is required"));
    }
    if call.device.system().sudoers.as_ref().is_some_and(|rules| !allows(rules, command)) {
        return Answer::failure(1, "sudo-rs: interactive authentication is required");
    }
    if *tool == "true" {
        Answer::default()
    } else if super::tools(call.device).any(|name| name == *tool) {
        super::run(&Call { root: true, ..*call }, command)
    } else {
        Answer::failure(1, &format!("sudo: {tool}: command not found"))
    }
}

fn allows(sudoers: &str, command: &[&str]) -> bool {
    sudoers.lines().filter_map(|line| line.split_once("NOPASSWD: ")).any(|(_, rule)| {
        let rule = rule.replace('\\', "");
        let mut words: Vec<&str> = rule.split(' ').filter(|word| *word != "\"\"").collect();
        words[0] = words[0].rsplit('/').next().unwrap_or_default();
        words == command
    })
}
