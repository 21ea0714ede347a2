//! `nvidia-imex-ctl -N`, as text and as JSON: the daemons that let a rack's trays share GPU memory.

use std::collections::BTreeMap;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading, json, number, spelling, text};

pub(super) const FORMAT: Format = Format {
    name: "nvidia-imex",
    asked_by: |command| text::runs(command, "nvidia-imex-ctl"),
    recognises: |text| {
        text.contains("Domain State:")
            || text.contains("Nodes From\\To")
            || json::has_keys(text, &["nodes", "connections"])
    },
    parse,
};

/// Each cell that tells of a mismatch, and the word in its JSON status. Those words are unverified.
const MISMATCHES: [(&str, &str, &str); 3] = [
    ("!V!", "VERSION", "version"),
    ("!M!", "MAP", "node list"),
    ("!A!", "AUTHENTICATION", "authentication"),
];

#[derive(Default)]
struct Node {
    name: String,
    state: String,
    version: String,
    /// How it differs from each other node that it does.
    mismatches: BTreeMap<u16, &'static str>,
    connected: usize,
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    let mut nodes = if json::is_json(text) {
        from_json(text, &mut sheet)?
    } else {
        from_text(text, &mut sheet)
    };
    // Only one side of a pair may have noticed.
    let pairs = nodes
        .iter()
        .flat_map(|(own, node)| node.mismatches.iter().map(|(other, kind)| (*other, *own, *kind)));
    for (own, other, kind) in pairs.collect::<Vec<_>>() {
        nodes.entry(own).and_modify(|node| _ = node.mismatches.insert(other, kind));
    }
    // Where one pair alone disagrees, the odd one is that with fewer connections.
    let oddness = |node: &Node| (node.mismatches.len(), std::cmp::Reverse(node.connected));
    let most = nodes.values().map(oddness).max();
    for (number, node) in &nodes {
        let at = Index::Node(*number);
        sheet.put_at(Metric::ImexNode, at, spelling::reported(&node.name));
        sheet.put_at(
            Metric::ImexNodeState,
            at,
            spelling::reported(&node.state).map(str::to_lowercase),
        );
        sheet.put_at(Metric::ImexVersion, at, spelling::reported(&node.version));
        // In a split, the smaller side disagrees with more nodes.
        let kind = node.mismatches.values().next().filter(|_| Some(oddness(node)) == most);
        sheet.put_at(Metric::ImexMismatch, at, kind.copied());
    }
    Ok(sheet.finish())
}

fn from_text(text: &str, sheet: &mut Sheet) -> BTreeMap<u16, Node> {
    let listed = regex!(r"^Node #([0-9]+)\s+([-*])\s+(\S+)[\s*]+-\s+([A-Z_]+)(.*)");
    let mut nodes = BTreeMap::<u16, Node>::new();
    let mut columns: Vec<u16> = Vec::new();
    for line in text.lines().map(str::trim) {
        let mut words = line.split_whitespace();
        if let Some((_, [number, star, address, state, rest])) =
            listed.captures(line).map(|it| it.extract())
        {
            let Some(number) = number::index(number) else { continue };
            let after =
                |key| Some(text::word_after(rest, key)).filter(|word| !["", "-"].contains(word));
            let name = after("Hostname:").unwrap_or(address).to_owned();
            let version = after("Version:").unwrap_or_default().to_owned();
            nodes
                .insert(number, Node { name, state: state.to_owned(), version, ..Node::default() });
            sheet.put(Metric::ImexOwnNode, (star == "*").then_some(u64::from(number)));
        } else if let Some(numbers) = line.strip_prefix("Nodes From\\To") {
            columns = numbers.split_whitespace().filter_map(number::index).collect();
        } else if let Some(state) = line.strip_prefix("Domain State:") {
            sheet.put(Metric::ImexDomain, spelling::reported(state.trim()).map(str::to_lowercase));
        } else if let Some(row) =
            words.next().and_then(number::index).filter(|_| !columns.is_empty())
        {
            let kind = |(column, cell): (&u16, &str)| {
                Some((*column, MISMATCHES.iter().find(|it| it.0 == cell)?.2))
            };
            let node = nodes.entry(row).or_default();
            node.connected = words.clone().filter(|cell| *cell == "C").count();
            node.mismatches = columns.iter().zip(words).filter_map(kind).collect();
        }
    }
    nodes
}

fn from_json(text: &str, sheet: &mut Sheet) -> Result<BTreeMap<u16, Node>, ParseError> {
    let report = json::parse(FORMAT.name, text)?;
    sheet.put(
        Metric::ImexDomain,
        spelling::reported(&json::text(&report, "/status")).map(str::to_lowercase),
    );
    let node = |(number, node): (&str, &serde_json::Value)| {
        let field = |pointer| json::text(node, pointer).into_owned();
        let name = Some(field("/hostName")).filter(|it| spelling::reported(it).is_some());
        let mismatch = |(other, connection)| {
            let status = json::text(connection, "/status");
            Some((number::index(other)?, MISMATCHES.iter().find(|it| status.contains(it.1))?.2))
        };
        let mismatches = json::members(&node["connections"]).filter_map(mismatch).collect();
        let connections = json::members(&node["connections"]);
        let connected = connections.filter(|it| json::text(it.1, "/status") == "CONNECTED").count();
        let name = name.unwrap_or_else(|| field("/host"));
        Some((
            number::index(number)?,
            Node {
                name,
                state: field("/status"),
                version: field("/version"),
                mismatches,
                connected,
            },
        ))
    };
    Ok(json::members(&report["nodes"]).filter_map(node).collect())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_smaller_side_of_a_split_is_the_mismatch_though_the_domain_is_up() {
        let text = "Nodes:
Node #0   * 192.0.2.1 *   - READY   - Version: 575.10   - Hostname: tray01
Node #1   - 192.0.2.2     - READY   - Version: 575.10
Node #2   - 192.0.2.3     - READY   - Version: 570.20   - Hostname: tray03

 Nodes From\\To  0   1   2
       0        C   C  !V!
       1        C   C  !V!
       2        N   N   C
Domain State: UP\n";
        read("nvidia-imex", text)
            .has(&["imex.domain = up", "imex.own_node = 0", "imex.node[node 1] = 192.0.2.2"])
            .has(&[
                "imex.node[node 2] = tray03",
                "imex.mismatch[node 2] = version",
                "imex.version[node 2] = 570.20",
            ])
            .lacks(&["imex.mismatch[node 0]", "imex.mismatch[node 1]"]);
    }

    #[test]
    fn json_gives_the_same() {
        let text = r#"{"nodes": {"4": {"status": "UNAVAILABLE", "host": "192.0.2.5", "version": "", "connections": {}}}, "status": "DEGRADED"}"#;
        read("nvidia-imex", text)
            .has(&["imex.domain = degraded", "imex.node_state[node 4] = unavailable"])
            .lacks(&["imex.version"]);
    }
}
