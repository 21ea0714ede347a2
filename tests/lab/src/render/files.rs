//! `grep`, `cat` and `ls` over a device's virtual files, with the shell's globbing.

use std::fmt::Write as _;

use wildmatch::WildMatch;

use super::{Answer, Call, cumulus, junos, linux, sonic};
use crate::model::Kind;
use crate::scenario::Platform;

#[derive(Debug, Clone)]
pub(super) enum Node {
    File(String),
    Symlink(String),
    Folder,
}

/// Collects the files that one path pattern matches. Only those are worked out.
pub(super) struct Tree<'a> {
    pattern: &'a str,
    found: Vec<(String, Node)>,
}

impl Tree<'_> {
    /// Whether anything at or under `folder` could match.
    pub fn wants(&self, folder: &str) -> bool {
        let mut pattern = self.pattern.split('/');
        folder.split('/').all(|name| match pattern.next() {
            Some(part) if part == "*" || part == name => true,
            Some(part) if part.contains(['*', '?']) => WildMatch::new(part).matches(name),
            part => part == Some(name),
        })
    }

    /// Most files fail on their name alone, which is quick to tell.
    fn may_be_called(&self, name: &str) -> bool {
        self.pattern.ends_with(['*', '?'])
            || self.pattern.as_bytes().last() == name.as_bytes().last()
    }

    pub fn add(&mut self, folder: &str, name: &str, node: Node) {
        let path = format!("{folder}/{name}");
        if self.wants(&path) && path.split('/').count() == self.pattern.split('/').count() {
            self.found.push((path, node));
        }
    }

    pub fn file(&mut self, folder: &str, name: &str, text: impl std::fmt::Display) {
        if self.may_be_called(name) {
            self.add(folder, name, Node::File(format!("{text}\n")));
        }
    }
}

fn find(call: &Call, pattern: &str) -> Vec<(String, Node)> {
    let mut tree = Tree { pattern, found: Vec::new() };
    let uptime = call.uptime_s();
    tree.file("/proc", "uptime", format_args!("{uptime:.2} {:.2}", uptime * 50.0));
    tree.file("/proc/sys/kernel/random", "boot_id", boot_id(call));
    match (super::platform(call.device), &call.device.kind) {
        (None, _) => linux::files(call, &mut tree),
        (Some(Platform::Cumulus), Kind::Switch(switch)) => cumulus::files(switch, &mut tree),
        (Some(Platform::Sonic), _) => sonic::files(&mut tree),
        (Some(Platform::Junos), _) => junos::files(&mut tree),
        _ => {}
    }
    tree.found.sort_by(|(a, _), (b, _)| a.cmp(b));
    tree.found
}

fn boot_id(call: &Call) -> String {
    let boot = call.fabric.rebooted_at(call.device.id, call.now).map_or(0, |at| !at.to_bits());
    let seed = crate::model::Seed(call.fabric.seed.0 ^ boot).with(call.device.id);
    let hex = format!("{:016x}{:016x}", seed.0, seed.with(1).0);
    format!("{}-{}-4{}-9{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// Splits short flags from operands, and refuses any flag that is not simulated.
fn flags<'a>(tool: &str, args: &[&'a str], known: &str) -> Result<(String, Vec<&'a str>), Answer> {
    let (flags, operands): (Vec<&str>, Vec<&str>) =
        args.iter().partition(|arg| arg.starts_with('-'));
    let letters = flags.concat().replace('-', "");
    match letters.chars().find(|letter| !known.contains(*letter)) {
        Some(letter) => Err(Answer::failure(2, &format!("{tool}: invalid option -- '{letter}'"))),
        None => Ok((letters, operands)),
    }
}

/// Runs `print` on each match, and `missing` for each pattern that has none.
fn each(
    call: &Call,
    patterns: &[&str],
    status: i32,
    missing: impl Fn(&str) -> String,
    print: impl Fn(&mut String, &str, &Node),
) -> Answer {
    let (mut answer, mut found) = (Answer::default(), Vec::new());
    for pattern in patterns {
        let matches = find(call, pattern);
        if matches.is_empty() {
            answer.status = status;
            let _ = writeln!(answer.stderr, "{}: No such file or directory", missing(pattern));
        }
        found.extend(matches);
    }
    for (path, node) in found {
        print(&mut answer.stdout, &path, &node);
    }
    answer
}

pub(super) fn cat(call: &Call, args: &[&str]) -> Answer {
    let print = |out: &mut String, _: &str, node: &Node| {
        if let Node::File(text) = node {
            out.push_str(text);
        }
    };
    match flags("cat", args, "") {
        Ok((_, paths)) => each(call, &paths, 1, |path| format!("cat: {path}"), print),
        Err(refusal) => refusal,
    }
}

/// A pattern is `.` or plain text. As in GNU grep, `-s` hides the message but not the status 2.
pub(super) fn grep(call: &Call, args: &[&str]) -> Answer {
    let (letters, operands) = match flags("grep", args, "sH") {
        Ok(parts) => parts,
        Err(refusal) => return refusal,
    };
    let Some((&pattern, paths)) = operands.split_first() else {
        return Answer::failure(2, "Usage: grep [OPTION]... PATTERNS [FILE]...");
    };
    let print = |out: &mut String, path: &str, node: &Node| {
        if let Node::File(text) = node {
            for line in text
                .lines()
                .filter(|line| !line.is_empty() && (pattern == "." || line.contains(pattern)))
            {
                let _ = writeln!(out, "{path}:{line}");
            }
        }
    };
    let mut answer = each(call, paths, 2, |path| format!("grep: {path}"), print);
    if letters.contains('s') {
        answer.stderr.clear();
    }
    answer
}

/// Only `-ld` is simulated. Into a pipe, `ls` quotes no name.
pub(super) fn ls(call: &Call, args: &[&str]) -> Answer {
    let print = |out: &mut String, path: &str, node: &Node| {
        let _ = match node {
            Node::File(_) => writeln!(out, "-r--r--r-- 1 root root 4096 Mar  3 09:12 {path}"),
            Node::Symlink(to) => {
                writeln!(out, "lrwxrwxrwx 1 root root 0 Mar  3 09:12 {path} -> {to}")
            }
            Node::Folder => writeln!(out, "drwxr-xr-x 6 root root 0 Mar  3 09:12 {path}"),
        };
    };
    let mut answer = match flags("ls", args, "ld") {
        Ok((_, paths)) => {
            each(call, &paths, 2, |path| format!("ls: cannot access '{path}'"), print)
        }
        Err(refusal) => return refusal,
    };
    // Unlike the shell, ls sorts across its operands.
    let mut lines: Vec<&str> = answer.stdout.split_inclusive('\n').collect();
    lines.sort_by_key(|line| line.split_once(" /").map(|(_, path)| path));
    answer.stdout = lines.concat();
    answer
}
