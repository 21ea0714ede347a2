//! The sudoers rules that allow the catalogue's privileged commands, and no others.
//!
//! sudo-rs compares arguments word for word, so each name is spelt out. sudo's `*` matches blanks
//! too, and `mlxlink -d * -c` would allow `-pc`, which clears the counters. So the only `*` stands
//! for an InfiniBand address, after a `--` that ends the options.

use std::collections::BTreeSet;

use diagnose::topology::{Device, Machine, Port, in_band_platform};
use evidence::SafeName;
use runbooks::{LOG_SPANS_H, Platform, Privilege, Role, Runbooks, SUDO, Template, elevated};

use crate::collect::{Account, PortNames, between_gpus_and_nics};

/// Where Debian's and Red Hat's sudo both look, and only root may write.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
const END_OF_OPTIONS: &str = " -- ";

pub(super) struct Sudoers<'a> {
    pub device: &'a Device<'a>,
    pub user: &'a str,
    pub account: &'a Account,
    pub ports: &'a [&'a Port<'a>],
    /// sudo has refused for want of a terminal.
    pub requires_a_terminal: bool,
}

/// The commands that may be sent through sudo to a host with these ports.
pub(super) fn privileged<'a>(ports: &[&Port<'_>], runbooks: &'a Runbooks) -> Vec<&'a Template> {
    let has = |is_infiniband| ports.iter().any(|port| port.is_infiniband() == is_infiniband);
    let in_band = in_band_platform(runbooks).filter(|_| has(true));
    let hosts = runbooks.platforms.values().filter(|platform| platform.role == Role::Host);
    let reads = hosts.chain(in_band).flat_map(|platform| &platform.read);
    let reads = reads.filter(|read| {
        read.privilege != Privilege::None
            && read.layer.as_ref().is_none_or(|layer| has(layer != "ethernet"))
    });
    reads.flat_map(|read| &read.commands).collect()
}

/// A user or a `%group`, if it can be written in a sudoers file and mean only itself.
pub fn grantee(name: &str) -> Option<String> {
    let bare = name.strip_prefix('%').unwrap_or(name);
    let holds_only = |others: &str| {
        bare.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && bare.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    // A word in capitals would be an alias, or ALL.
    if holds_only("._-") && !bare.starts_with(|c: char| c.is_ascii_uppercase()) {
        Some(name.to_owned())
    } else {
        (holds_only("._-@") && name != "ALL").then(|| format!("\"{name}\""))
    }
}

impl Sudoers<'_> {
    pub fn text(&self, runbooks: &Runbooks) -> String {
        let (mut rules, mut notes) = (Vec::new(), BTreeSet::new());
        let templates = privileged(self.ports, runbooks).into_iter();
        let lines = templates.flat_map(|template| self.lines(template, runbooks));
        for line in lines.chain(self.addressed_queries()) {
            let line = line.trim_start_matches(SUDO);
            let (program, arguments) = line.split_once(' ').unwrap_or((line, "\"\""));
            let Some(path) = self.account.paths.get(program).filter(|path| is_plain(path)) else {
                continue;
            };
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            if !SYSTEM_FOLDERS.contains(&folder) {
                notes.insert(runbooks.say("preflight.odd-folder", &[("folder", &folder)]));
            }
            if arguments.ends_with('*') {
                notes.insert(runbooks.say("preflight.any-address", &[]));
            }
            let rule = format!("{} ALL=(root) NOPASSWD: {path} {}", self.user, escaped(arguments));
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let title = runbooks.say("preflight.sudoers-title", &[("host", &self.device.name)]);
        let comments = std::iter::once(title).chain(notes).map(|note| format!("# {note}"));
        let no_terminal =
            self.requires_a_terminal.then(|| format!("Defaults:{} !requiretty", self.user));
        comments.chain(no_terminal).chain(rules).map(|line| line + "\n").collect()
    }

    /// Every form in which a template goes to sudo on this host.
    fn lines(&self, template: &Template, runbooks: &Runbooks) -> Vec<String> {
        let line = elevated(template.as_str());
        let line = match line.split_once(END_OF_OPTIONS) {
            Some((options, _)) => format!("{options}{END_OF_OPTIONS}*"),
            None => line,
        };
        let filled = |blank: &str, value: &str| line.replace(&format!("{{{blank}}}"), value);
        match template.blanks().next() {
            None => vec![line],
            Some("hours") => LOG_SPANS_H.map(|hours| filled("hours", &hours.to_string())).into(),
            Some("bridge") => {
                let bridges = between_gpus_and_nics(&Machine::of(self.device, runbooks));
                bridges.iter().map(|address| filled("bridge", address)).collect()
            }
            Some(_) => {
                let of_port = |port| for_port(line.clone(), template, port, self.device.platform?);
                self.ports.iter().copied().filter_map(of_port).collect()
            }
        }
    }

    /// The in-band queries that this reading sent, for a sudo-rs that knows no `*`.
    fn addressed_queries(&self) -> impl Iterator<Item = String> {
        let sent = self.device.entries.iter().map(|entry| entry.capture.command.as_str());
        let plain = sent.filter(|line| !line.starts_with(SUDO));
        plain.map(elevated).filter(|line| line.contains(END_OF_OPTIONS))
    }
}

/// None where the port lacks a name that the line needs.
fn for_port(
    mut line: String,
    template: &Template,
    port: &Port<'_>,
    platform: &Platform,
) -> Option<String> {
    let names = PortNames {
        netdev: port.interface.as_deref(),
        pci: port.pci.as_deref(),
        rdma: port.rdma.as_deref(),
        ..PortNames::default()
    };
    for blank in template.blanks() {
        let hole = format!("{{{blank}}}");
        if line.contains(&hole) {
            let name = SafeName::new(names.name_for(blank, platform)?).ok()?;
            line = line.replace(&hole, name.as_str());
        }
    }
    Some(line)
}

fn is_plain(path: &str) -> bool {
    path.starts_with('/')
        && !path.ends_with('/')
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c))
}

fn escaped(words: &str) -> String {
    words.replace(',', "\\,").replace(':', "\\:").replace('=', "\\=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_host_cannot_widen_a_rule() {
        assert_eq!(grantee("%net-ops").as_deref(), Some("%net-ops"));
        assert_eq!(grantee("ana@corp.example").as_deref(), Some("\"ana@corp.example\""));
        assert_eq!(grantee("OPS").as_deref(), Some("\"OPS\""));
        for name in ["", "%", "ALL", "a,b", "a ALL=(ALL) ALL #", "a\"", "!a", "#0", "a\nb"] {
            assert_eq!(grantee(name), None, "{name}");
        }
        for path in ["mlxlink", "/usr/bin/", "/bin/sh, /bin/x", "/usr/*/x", "/a\\\n"] {
            assert!(!is_plain(path), "{path}");
        }
    }
}
