//! What a heading, a caption or a file's path says about the output under it.

use std::path::Path;

use evidence::is_a_switch_port;
use fabric_doctor_parsers::regex;

use super::port_name::kind_of;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Label {
    pub host: Option<String>,
    pub port: Option<String>,
    pub turn: Option<ReadingOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ReadingOrder {
    Earlier,
    Later,
}

fn turn_of(word: &str) -> Option<ReadingOrder> {
    match word.to_ascii_lowercase().as_str() {
        "before" | "earlier" | "pre" | "t0" => Some(ReadingOrder::Earlier),
        "after" | "later" | "post" | "again" | "t1" => Some(ReadingOrder::Later),
        _ => None,
    }
}

fn is_a_port(word: &str) -> bool {
    kind_of(word).is_some() || is_a_switch_port(word)
}

fn is_a_host(word: &str) -> bool {
    regex!(r"^[A-Za-z][A-Za-z.-]*[A-Za-z-][0-9][A-Za-z0-9.-]*$|^[a-z][0-9]{2,}$").is_match(word)
        && !regex!(
            r"(?i)^(port|run|try|test|step|reading|sample|snap|lane|prio|gen|mlx|connectx|cx|l1-)"
        )
        .is_match(word)
        && !is_a_port(word)
}

fn is_a_filler(word: &str) -> bool {
    regex!(
        r"(?i)^(port|device|dev|nic|host|node|interface|on|and|for|shows|says|output|good|bad|healthy|slow|mlxlink|ethtool)$"
    )
    .is_match(word)
}

fn only<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = words.next()?;
    words.all(|word| word == first).then(|| first.to_owned())
}

fn words(line: &str) -> Vec<&str> {
    let words = line.split_whitespace().map(|word| word.trim_start_matches("/dev/mst/"));
    let bare = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.filter(|word| !word.is_empty()).collect()
}

impl Label {
    fn of_words(words: &[&str]) -> Self {
        Self {
            host: only(words.iter().copied().filter(|word| is_a_host(word))),
            port: only(words.iter().copied().filter(|word| is_a_port(word))),
            turn: words.iter().find_map(|word| turn_of(word)),
        }
    }

    /// A line that a script printed between outputs: `=== gpu017 mlx5_3 ===`, or a NIC's name alone.
    pub fn of_heading(line: &str) -> Option<Self> {
        let line = line.trim();
        let is_decorated = regex!(r"^([=#*>-]{2,}|\[)").is_match(line);
        if line.len() > 100
            || (!is_decorated && line.contains(' ') && !line.starts_with(['P', 'D']))
        {
            return None;
        }
        let mut words = words(line);
        words.retain(|word| !is_a_filler(word));
        let is_telling = |word: &&str| {
            kind_of(word).is_some()
                || (is_decorated && (is_a_port(word) || is_a_host(word) || turn_of(word).is_some()))
        };
        (!words.is_empty() && words.iter().all(is_telling)).then(|| Self::of_words(&words))
    }

    /// A sentence that introduces output: "And on gpu018, a minute later:".
    pub fn of_caption(line: &str) -> Self {
        let words = words(line);
        let ends_in_a_colon = line.trim_end_matches([' ', '*']).ends_with(':');
        let introduces = ends_in_a_colon || words.len() <= 4;
        let names_a_host = |pair: &&[&str]| {
            ["on", "from", "host", "node", "switch"]
                .iter()
                .any(|word| word.eq_ignore_ascii_case(pair[0]))
        };
        let introduced = words.windows(2).filter(names_a_host).map(|pair| pair[1]);
        let label = Self::of_words(&words);
        // "password hunter2" is short too, and names no host.
        let is_all_names = words.iter().all(|word| {
            is_a_host(word) || is_a_port(word) || turn_of(word).is_some() || is_a_filler(word)
        });
        let host = if words.len() <= 3
            && is_all_names
            && (words.len() > 1 || ends_in_a_colon || line.starts_with('#'))
        {
            label.host
        } else {
            only(introduced.filter(|word| is_a_host(word)))
        };
        if introduces { Self { host, ..label } } else { Self::default() }
    }

    /// A prefix on every line names a port or else a host.
    pub fn of_tag(tag: &str) -> Self {
        let name = Some(tag.to_owned());
        if is_a_port(tag) {
            Self { port: name, ..Self::default() }
        } else {
            Self { host: name, ..Self::default() }
        }
    }

    /// `gpu017/mlx5_3.json`, `gpu017-mlx5_3-before.txt`. The second value is the path without its
    /// turn and its ending, which the two readings of one thing share.
    pub fn of_path(path: &Path) -> (Self, String) {
        let whole = path.to_string_lossy();
        let stem = regex!(r"\.[a-z]{2,4}$").replace(&whole, "");
        let port = regex!(
            r"(?:^|[^A-Za-z0-9])(mlx[45]_(?:bond_)?[0-9]+|mt[0-9]+_pciconf[0-9]+(?:\.[0-9]\b)?|(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|(?:eth|ib|en[ospP]|swp|Ethernet|rail|roce[pP])[0-9][0-9a-z]*)"
        );
        let found = port.captures_iter(&stem).last().and_then(|found| found.get(1));
        let rest =
            found.map_or_else(|| stem.to_string(), |port| stem.replacen(port.as_str(), "/", 1));
        let turn = stem.split(|c: char| !c.is_alphanumeric()).find_map(turn_of);
        let without_turn = |text: &str| {
            let turn =
                regex!(r"(?i)(^|[/_. -])(before|earlier|pre|t0|after|later|post|t1)($|[/_. -])");
            turn.replace_all(text, "/").trim_matches('/').to_owned()
        };
        let rest = without_turn(&rest);
        let tools = regex!(r"-?(mlxlink|mstlink|ethtool)-?").replace_all(&rest, "/");
        let parts = tools.split(['/', '_', ' ']).map(|part| part.trim_matches(['-', '.']));
        let host = parts.rev().find(|part| is_a_host(part)).map(str::to_owned);
        (Self { host, port: found.map(|port| port.as_str().to_owned()), turn }, without_turn(&stem))
    }

    /// Its own word, and `other`'s where it has none.
    pub fn or(self, other: &Self) -> Self {
        Self {
            host: self.host.or_else(|| other.host.clone()),
            port: self.port.or_else(|| other.port.clone()),
            turn: self.turn.or(other.turn),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(label: &Label) -> (Option<&str>, Option<&str>) {
        (label.host.as_deref(), label.port.as_deref())
    }

    #[test]
    fn a_path_names_its_host_and_port() {
        for path in
            ["gpu017/mlx5_3.json", "gpu017-mlx5_3-before.txt", "after/gpu017_mlxlink_mlx5_3.log"]
        {
            assert_eq!(
                named(&Label::of_path(Path::new(path)).0),
                (Some("gpu017"), Some("mlx5_3")),
                "{path}"
            );
        }
        assert_eq!(Label::of_path(Path::new("port12.after.json")).1, "port12");
    }

    #[test]
    fn a_heading_holds_nothing_but_names() {
        assert_eq!(
            named(&Label::of_heading("=== gpu017 rail3 ===").unwrap()),
            (Some("gpu017"), Some("rail3"))
        );
        for line in [
            "Ethernet1/1",
            "## Summary: 4 nodes checked",
            "----------",
            "mlx5_0 port 1 ==> rail0 (Up)",
        ] {
            assert_eq!(Label::of_heading(line), None, "{line}");
        }
    }
}
