//! The sudoers rules that allow the catalogue's privileged commands, and no others.
//!
//! sudo's `*` matches blanks too, so `mlxlink -d * -c` would allow `-pc`, which clears the
//! counters. No rule here has one: each name is matched character by character.

use std::collections::BTreeSet;

use crate::collect::Account;
use crate::names::SafeName;
use crate::runbook::{Privilege, Role, Runbooks, Template, program_of};
use crate::topology::{Port, in_band_platform};

/// Where Debian's and Red Hat's sudo both look, and only root may write.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
const ANY_PCI_ADDRESS: &str = "0000:00:00.0";
const ANY_UNIX_TIME: &str = "0000000000";

pub(super) struct Sudoers<'a> {
    pub host: &'a str,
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
        for template in privileged(self.ports, runbooks) {
            let program = program_of(template.as_str());
            let Some(path) = self.account.paths.get(program).filter(|path| is_plain(path)) else {
                continue;
            };
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            if !SYSTEM_FOLDERS.contains(&folder) {
                notes.insert(runbooks.say("preflight.odd-folder", &[("folder", &folder)]));
            }
            for arguments in self.arguments(template) {
                if arguments.starts_with('^') {
                    notes.insert(runbooks.say("preflight.needs-patterns", &[]));
                }
                let rule = format!("{} ALL=(root) NOPASSWD: {path} {arguments}", self.user);
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
        let title = runbooks.say("preflight.sudoers-title", &[("host", &self.host)]);
        let comments = std::iter::once(title).chain(notes).map(|note| format!("# {note}"));
        let no_terminal =
            self.requires_a_terminal.then(|| format!("Defaults:{} !requiretty", self.user));
        comments.chain(no_terminal).chain(rules).map(|line| line + "\n").collect()
    }

    /// The patterns that together match the template's arguments on this host.
    fn arguments(&self, template: &Template) -> Vec<String> {
        // A LID or a route has no fixed length, which only a regular expression can say.
        let is_a_regex = template.blanks().any(|blank| self.shapes(blank).is_none());
        let mut lines = vec![template.as_str().to_owned()];
        for blank in template.blanks() {
            let digits = if blank == "route" { "[0-9,]+" } else { "[0-9]+" };
            let shapes = self.shapes(blank).unwrap_or_else(|| [digits.to_owned()].into());
            let blank = format!("{{{blank}}}");
            let fill = |line: &String| shapes.iter().map(|it| line.replace(&blank, it)).collect();
            lines = lines.iter().flat_map::<Vec<_>, _>(fill).collect();
        }
        let pattern = |line: &String| match line.split_once(' ') {
            None => "\"\"".to_owned(),
            Some((_, words)) if is_a_regex => format!("^{}$", escaped(&words.replace('.', "[.]"))),
            Some((_, words)) => escaped(words),
        };
        lines.iter().map(pattern).collect()
    }

    /// This host's names for a blank, with their digits left open so that its like are covered.
    fn shapes(&self, blank: &str) -> Option<BTreeSet<String>> {
        let ports = self.ports.iter();
        let names: Vec<&str> = match blank {
            "pci" | "bridge" => {
                ports.filter_map(|port| port.pci.as_deref()).chain([ANY_PCI_ADDRESS]).collect()
            }
            "netdev" => ports.filter_map(|port| port.interface.as_deref()).collect(),
            "rdma" => ports.filter_map(|port| Some(port.rdma_port()?.0)).collect(),
            "since" => vec![ANY_UNIX_TIME],
            _ => return None,
        };
        let open = |c: char| match blank {
            "pci" | "bridge" if c.is_ascii_hexdigit() => "[0-9a-f]".to_owned(),
            _ if c.is_ascii_digit() => "[0-9]".to_owned(),
            _ => c.to_string(),
        };
        let safe = names.into_iter().filter(|name| SafeName::new(name).is_ok());
        Some(safe.map(|name| name.chars().map(open).collect()).collect())
    }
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
