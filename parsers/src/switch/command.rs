//! Whether a command line asks for an output, in the short forms that people type too.

/// Whether `line` has the words of one of the `commands`, in order, and none marked with `!`.
/// In a `show` command a word may be cut short, as in `sh int`.
pub(crate) fn asks(line: &str, commands: &[&str]) -> bool {
    // Each format asks this of every capture, and a host's lines are long.
    let may_be = |command: &&str| {
        let word = command.split(' ').next().unwrap_or_default();
        line.contains(if word == "show" { "sh" } else { word })
    };
    if !commands.iter().any(may_be) {
        return false;
    }
    let before_filter = line.split(" |").next().unwrap_or_default();
    let typed: Vec<&str> = before_filter
        .split(|c: char| c.is_whitespace() || "'\";|".contains(c))
        .filter_map(|word| if word.starts_with('/') { word.rsplit('/').next() } else { Some(word) })
        .collect();
    // Cumulus has `show` commands of its own.
    let cumulus = typed.iter().any(|word| ["nv", "net"].contains(word));
    !cumulus && commands.iter().any(|command| has_words(&typed, command))
}

fn has_words(typed: &[&str], command: &str) -> bool {
    let may_shorten = command.starts_with("show ");
    let means = |word: &str, wanted: &str| {
        word == wanted || (may_shorten && word.len() > 1 && wanted.starts_with(word))
    };
    let mut rest = typed.iter();
    command.split(' ').all(|wanted| match wanted.strip_prefix('!') {
        Some(unwanted) => !typed.iter().any(|word| means(word, unwanted)),
        None => rest.any(|word| means(word, wanted)),
    })
}

#[cfg(test)]
mod tests {
    use super::asks;

    #[test]
    fn short_forms_paths_and_wrappers_are_understood() {
        assert!(asks("sh int e1/1 count err | i Eth", &["show interfaces counters errors"]));
        assert!(asks("cli -c 'show lldp neighbors | no-more'", &["show lldp neighbors"]));
        assert!(asks("sudo -n /usr/sbin/perfquery -x 4 1", &["perfquery"]));
    }

    #[test]
    fn other_commands_are_not_claimed() {
        assert!(!asks("nv show interface swp1", &["show interfaces"]));
        assert!(!asks("show int transceiver", &["show interfaces !transceiver"]));
        assert!(!asks("dmesg | grep ibstat", &["ibstat"]));
    }
}
