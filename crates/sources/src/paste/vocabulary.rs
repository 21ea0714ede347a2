//! Tells a command by its words: that it is one, and whether it matters.

use fabric_doctor_parsers::{is_known_command, regex};

use super::shell;

/// Commands whose output says nothing of a link.
pub(super) const IRRELEVANT: [&str; 22] = [
    "ls",
    "ll",
    "pwd",
    "whoami",
    "id",
    "uname",
    "uptime",
    "which",
    "env",
    "printenv",
    "history",
    "ofed_info",
    "lsb_release",
    "module",
    "squeue",
    "sinfo",
    "df",
    "free",
    "nproc",
    "mst",
    "terminal",
    "set",
];
pub(super) const SILENT: [&str; 16] = [
    "cd", "export", "clear", "exit", "logout", "quit", "enable", "su", "bash", "true", "wait",
    "mkdir", "done", "fi", "}", "",
];
/// With the two lists above, the words that mark a line as a command where its prompt does not.
const TOOLS: [&str; 32] = [
    "show",
    "sh",
    "sho",
    "display",
    "sudo",
    "for",
    "while",
    "date",
    "sleep",
    "echo",
    "cat",
    "grep",
    "ssh",
    "pdsh",
    "clush",
    "watch",
    "hostname",
    "nv",
    "net",
    "ip",
    "rdma",
    "dcb",
    "ethtool",
    "mlxlink",
    "mstlink",
    "lspci",
    "dmesg",
    "journalctl",
    "nvidia-smi",
    "mpirun",
    "srun",
    "diff",
];

pub(super) fn program_of(command: &str) -> &str {
    shell::keyword(command).unwrap_or_default().rsplit('/').next().unwrap_or_default()
}

pub(super) fn starts_with_a_tool(line: &str) -> bool {
    let word = program_of(line);
    let is_a_word = word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains(':');
    is_a_word
        && ([&TOOLS[..], &IRRELEVANT, &SILENT].iter().any(|list| list.contains(&word))
            || ["ib", "perf", "smp", "lldp", "mlnx", "pfc", "l1-", "port", "queue", "sonic-"]
                .iter()
                .any(|start| word.starts_with(start) && is_known_command(line)))
}

/// With no prompt to vouch for it, a row of a table must not pass for a command.
pub(super) fn is_certainly_a_command(line: &str) -> bool {
    let is_plain = regex!(r"^(date( [+-].*)?|sleep [0-9]+[sm]?|hostname|for \w+ in .*\bdo\b.*)$");
    let has_columns = line.contains("   ") || line.contains('\t') || line.ends_with([':', '.']);
    !has_columns && (is_plain.is_match(line) || is_known_command(line))
}

pub(super) fn clears_counters(command: &str) -> bool {
    regex!(
        r"^(\S*m(lx|st)link\b[^|]* (-pc|--pc)\b|\S*perfquery\b[^|]* (-R|--Reset_only)\b|sonic-clear |clear (counters|interfaces? )|nv action clear |ibclear|(port|pfc|queue)stat -c)"
    )
    .is_match(command)
}
