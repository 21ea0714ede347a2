//! The rows that the `rdma` tool prints, one for each port, as text or JSON.

use crate::json::{self, Json};
use crate::rdma_port::RdmaNames;
use crate::sheet::Sheet;
use crate::{ParseError, Reading, number, text};

pub(super) struct Row {
    device: String,
    port: u16,
    pub pairs: Vec<(String, String)>,
}

impl Row {
    pub fn get(&self, key: &str) -> &str {
        self.pairs.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }
}

/// Whether the text has a row, which opens with `link DEVICE/PORT`.
pub(super) fn has_row(text: &str) -> bool {
    text.lines().any(|line| opening(line).is_some()) || json::has_keys(text, &["ifname", "port"])
}

fn opening(line: &str) -> Option<(&str, u16)> {
    let name = line.trim_start().strip_prefix("link ")?.split_whitespace().next()?;
    let (device, port) = name.split_once('/')?;
    Some((device, number::index(port.trim_end_matches(':'))?))
}

/// Calls `read_row` for each row, with the sheet on that row's port.
pub(super) fn read(
    format: &'static str,
    text: &str,
    read_row: fn(&Row, &mut Sheet),
) -> Result<Vec<Reading>, ParseError> {
    let rows: Vec<Row> = if json::is_json(text) {
        json::items(&json::parse(format, text)?).iter().filter_map(json_row).collect()
    } else {
        let blocks = text::blocks_opening_with(text, |line| opening(line).is_some());
        blocks.iter().filter_map(|block| text_row(block)).collect()
    };
    let names = RdmaNames::of(rows.iter().map(|row| (row.device.as_str(), row.port)));
    let mut sheet = Sheet::default();
    for row in &rows {
        names.enter(&mut sheet, &row.device, row.port);
        read_row(row, &mut sheet);
    }
    Ok(sheet.finish())
}

fn json_row(item: &Json) -> Option<Row> {
    let pairs = json::members(item)
        .map(|(key, value)| (key.to_owned(), json::text(value, "").into_owned()));
    Some(Row {
        device: item.get("ifname")?.as_str()?.to_owned(),
        port: number::index(&json::text(item, "/port"))?,
        pairs: pairs.collect(),
    })
}

/// Keys and values alternate. With `-p` they are spread over the following lines.
fn text_row(block: &[&str]) -> Option<Row> {
    let (device, port) = opening(block.first()?)?;
    let words: Vec<&str> = block.iter().flat_map(|line| line.split_whitespace()).skip(2).collect();
    let pairs =
        words.as_chunks().0.iter().map(|[key, value]| ((*key).to_owned(), (*value).to_owned()));
    Some(Row { device: device.to_owned(), port, pairs: pairs.collect() })
}
