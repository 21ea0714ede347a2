//! The part of a pasted command that a record keeps: the tool, and the words known to be its own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evidence::{LEFT_OUT, is_a_switch_port};
use fabric_doctor_parsers::{asks_for, is_known_command, regex};
use runbooks::{Runbooks, Template, program_of};

use super::port_name::{in_command, kind_of};

/// Programs that the catalogue never sends, and that people read the same things with.
const OTHER_TOOLS: [&str; 10] =
    ["sh", "sho", "mst", "redis-cli", "readlink", "realpath", "tail", "head", "less", "pfcwd"];

struct Catalogue {
    programs: BTreeSet<&'static str>,
    words: BTreeSet<&'static str>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let reads = Runbooks::built_in().platforms.values().flat_map(|platform| &platform.read);
    let lines = reads.flat_map(|read| &read.commands).map(Template::as_str);
    Catalogue {
        programs: lines
            .clone()
            .map(program_of)
            .chain(OTHER_TOOLS)
            .filter(|it| *it != "cli")
            .collect(),
        words: lines.flat_map(|line| line.split([' ', '\'', '|', '=', ','])).collect(),
    }
});

/// Empty where no tool that is known was run. `format` is that of its output, if that was read.
pub(super) fn recognised(typed: &str, format: Option<&str>) -> String {
    let asks = |line: &str| {
        format
            .filter(|it| asks_for(typed, it))
            .map_or(is_known_command(line), |it| asks_for(line, it))
    };
    // A quoted `|` is part of a SONiC key.
    let stage = regex!(r#"(?:'\w+\|[\w/]+'|"\w+\|[\w/]+"|[^|;&\n])+"#);
    let mut stages = stage.find_iter(typed);
    let Some((end, mut kept)) =
        stages.find_map(|stage| Some((stage.end(), of_one_program(stage.as_str(), &asks)?)))
    else {
        return String::new();
    };
    let rest = typed.get(end..).unwrap_or_default().split([';', '\n']).next().unwrap_or_default();
    for filter in rest.split('|').skip(1).map(str::trim) {
        let is_plain =
            regex!(r"^(json(-pretty)?|no-more|display (xml|json|set))$").is_match(filter);
        kept = format!("{kept} | {}", if is_plain { filter } else { LEFT_OUT });
        if !is_plain {
            break;
        }
    }
    kept
}

fn of_one_program(stage: &str, asks: &impl Fn(&str) -> bool) -> Option<String> {
    let words = stage.split_whitespace().take_while(|word| !word.contains('>') && *word != "#");
    let words: Vec<&str> = words.map(|word| word.trim_matches(['\'', '"'])).collect();
    let start = words.iter().position(|word| {
        let name = base_name(word);
        CATALOGUE.programs.contains(name) || (is_plain(name) && is_known_command(name))
    })?;
    let mut words = words[start..].to_vec();
    words[0] = base_name(words[0]);
    let port = in_command(&words.join(" "), None);
    let may_shorten = ["show", "sh", "sho", "ip", "rdma"].contains(&words[0]);
    for position in 1..words.len() {
        let word = words[position];
        if Some(word) == port.as_deref() || is_allowed(word, may_shorten) {
            continue;
        }
        words[position] = LEFT_OUT;
        // The parsers know more commands than the catalogue has.
        if !asks(&words.join(" ")) {
            words[position] = Some(base_name(word)).filter(|name| is_plain(name))?;
        }
    }
    words.dedup_by(|a, b| *a == LEFT_OUT && *b == LEFT_OUT);
    Some(words.join(" ")).filter(|line| asks(line))
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_plain(word: &str) -> bool {
    regex!(r"^[\w.-]+$").is_match(word)
}

fn is_allowed(word: &str, may_shorten: bool) -> bool {
    if let Some((option, values)) = word.split_once('=') {
        let is_own =
            |value: &str| is_allowed(value, false) || (option == "--query-gpu" && is_plain(value));
        return option.starts_with("--")
            && is_allowed(option, false)
            && values.split(',').all(is_own);
    }
    let is_shortened = || {
        let mut longer = CATALOGUE.words.range(word..);
        longer.next().is_some_and(|known| known.starts_with(word))
    };
    let is_harmless = regex!(
        r"(?x)^(
            -[A-Za-z]{1,4} | --[a-z][a-z_-]* | [0-9]{1,5}([KMG]|([,/][0-9]{1,3})*) | (?i:pcie|network) | 0x[[:xdigit:]]{16}
          | (lid-|[eE](t|th)?)[0-9/]{1,8}
          | (/sys|/proc|/dev/mst|(hw_)?counters)/[\w./:*?{},\[\]-]*
          | /var/log/(kern\.log|messages|syslog)
          | COUNTERS:oid:0x[[:xdigit:]]+ | PORT_QOS_MAP\|Ethernet[0-9]+ | (15b3|10de):[[:xdigit:]]{0,4}
        )$"
    );
    CATALOGUE.words.contains(word)
        || is_harmless.is_match(word)
        || kind_of(word.trim_end_matches("/1").trim_end_matches("/2")).is_some()
        || is_a_switch_port(word)
        || (may_shorten && is_shortened())
}

#[cfg(test)]
mod tests {
    use super::recognised;

    #[test]
    fn only_the_tool_and_its_own_words_are_kept() {
        for (typed, kept) in [
            ("/opt/ana/mlxlink -d mlx5_3 -m -c", "mlxlink -d mlx5_3 -m -c"),
            ("env A='x tulip7' ethtool -S bond_a | grep tulip7", "ethtool -S bond_a | …"),
            ("sh int e1/7 counters err | json", "sh int e1/7 counters err | json"),
            ("mpirun -x KEY=tulip7 ./all_reduce_perf -g 1 tulip7", "all_reduce_perf -g 1 …"),
            ("journalctl -k --grep=tulip7 > tulip7", "journalctl -k …"),
            ("cat /home/tulip7/kern.log", "cat kern.log"),
            (
                "redis-cli -a tulip7 HGETALL COUNTERS:oid:0x1002",
                "redis-cli -a … HGETALL COUNTERS:oid:0x1002",
            ),
            ("for i in a b; do ethtool -S $i; done", "ethtool -S …"),
            ("./check.sh --key tulip7", ""),
            ("curl https://ana:tulip7@example.org/x", ""),
        ] {
            assert_eq!(recognised(typed, None), kept, "{typed}");
        }
    }
}
