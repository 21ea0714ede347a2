//! Reads NVUE's three kinds of text: key and value tables, tables of records, and `key : value`.

use super::tree::Leaf;
use crate::spelling::shortened;

/// The columns of a key and value table, best first. `applied` is only the configuration.
const VALUE_COLUMNS: [&str; 2] = ["operational", "applied"];
/// Far more than any table has. Each cell of a row is compared with every column.
const MAX_COLUMNS: usize = 64;

/// A run of words, and the offset in characters at which it starts.
struct Cell<'a> {
    start: usize,
    text: &'a str,
}

/// Cells are at least two blanks apart.
fn cells(line: &str) -> Vec<Cell<'_>> {
    let mut start = 0;
    let mut cells = Vec::new();
    for piece in line.split_inclusive("  ") {
        let text = piece.trim();
        if !text.is_empty() {
            cells.push(Cell { start: start + indent(piece), text });
        }
        start += piece.chars().count();
    }
    cells
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).count()
}

fn is_rule(line: &str, mark: char) -> bool {
    line.matches(mark).count() > 2 && line.chars().all(|c| c == mark || c == ' ')
}

/// Each column's name, and where it starts. The first column may have no name.
struct Columns<'a>(Vec<Cell<'a>>);

impl<'a> Columns<'a> {
    fn read(header: &'a str, dashes: &'a str) -> Self {
        let names =
            cells(header).into_iter().map(|cell| cell.text).rev().chain(std::iter::repeat(""));
        let mut columns: Vec<Cell> = cells(dashes)
            .iter()
            .rev()
            .zip(names)
            .map(|(dash, text)| Cell { start: dash.start, text })
            .collect();
        columns.reverse();
        columns.truncate(MAX_COLUMNS);
        Self(columns)
    }

    fn value_column(&self) -> Option<&'static str> {
        VALUE_COLUMNS.into_iter().find(|name| self.0.iter().any(|column| column.text == *name))
    }

    /// The cells after the first, each with its column's name.
    fn name(&self, row: &[Cell<'a>]) -> Vec<(&'a str, &'a str)> {
        let full = row.len() == self.0.len();
        // A row with an empty cell goes by position. The nearest allows for lost indentation.
        let nearest =
            |cell: &Cell| self.0.iter().skip(1).min_by_key(|c| c.start.abs_diff(cell.start));
        let named = row.iter().enumerate().skip(1).filter_map(|(n, cell)| {
            let column = if full { self.0.get(n) } else { nearest(cell) };
            Some((column?.text, cell.text))
        });
        named.collect()
    }
}

/// The headings above the current row, each with its indentation.
#[derive(Default)]
struct Headings<'a> {
    open: Vec<(usize, &'a str)>,
    /// Pasting has stripped the indentation, so a heading lasts until the next one.
    flat: bool,
    has_rows: bool,
}

impl<'a> Headings<'a> {
    /// Gives the row's path, and opens it as a heading if it holds nothing.
    fn row(&mut self, depth: usize, key: &'a str, empty: bool) -> Vec<String> {
        let heading = empty && !key.starts_with('[');
        if !self.flat {
            self.open.retain(|(outer, _)| *outer < depth);
        } else if heading && (self.has_rows || self.open.len() > 3) {
            self.open.pop();
        }
        let path = path(self.open.iter().map(|(_, outer)| *outer).chain([key]));
        self.has_rows = !heading;
        if heading {
            self.open.push((depth, key));
        }
        path
    }
}

fn path<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<String> {
    keys.map(|key| shortened(key).to_owned()).collect()
}

pub(super) fn leaves(text: &str) -> Vec<Leaf> {
    let text = text.replace('\t', "    ");
    let lines: Vec<&str> =
        text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let flat =
        lines.iter().all(|line| lines.first().is_some_and(|first| indent(first) == indent(line)));
    let mut headings = Headings { flat, ..Headings::default() };
    let (mut title, mut columns) = (None, None);
    let mut leaves = Vec::new();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        if lines.next_if(|next| is_rule(next, '=')).is_some() {
            (title, columns) = (Some(line.trim()), None);
            continue;
        }
        if let Some(dashes) = lines.next_if(|next| is_rule(next, '-')) {
            columns = Some(Columns::read(line, dashes));
            continue;
        }
        let row = cells(line);
        let Some(first) = row.first() else { continue };
        let mut add = |path, value: &str| {
            // An ellipsis marks a value that was cut to fit its column.
            let value = if value.ends_with('…') { "" } else { value };
            leaves.push(Leaf { path, value: value.to_owned() });
        };
        match columns.as_ref().map(|columns| (columns, columns.value_column())) {
            Some((columns, None)) => {
                for (column, value) in columns.name(&row) {
                    add(path(title.into_iter().chain([first.text, column])), value);
                }
            }
            Some((columns, Some(wanted))) => {
                let value = columns.name(&row).into_iter().find(|(column, _)| *column == wanted);
                add(
                    headings.row(first.start, first.text, row.len() == 1),
                    value.map_or("", |(_, v)| v),
                );
            }
            None => {
                let (key, value) = key_and_value(line.trim_start());
                add(headings.row(first.start, key, value.is_empty()), value);
            }
        }
    }
    leaves
}

/// A row with no table around it: `key : value`, or one that grep took out of its table.
fn key_and_value(line: &str) -> (&str, &str) {
    let (key, rest) = line.split_once([' ', ':']).unwrap_or((line, ""));
    let rest = rest.trim_start().trim_start_matches(':').trim_start();
    (key, rest.split("  ").next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::leaves;

    fn read(text: &str) -> Vec<String> {
        let given = leaves(text).into_iter().filter(|leaf| !leaf.value.is_empty());
        given.map(|leaf| format!("{}={}", leaf.path.join("/"), leaf.value)).collect()
    }

    const TABLE: &str = "          operational  applied\n\
        --------  -----------  -------\n\
        link\n  fec                  auto\n  mtu     9216         1500\n";

    #[test]
    fn an_empty_operational_cell_is_not_filled_from_applied() {
        assert_eq!(read(TABLE), ["link/mtu=9216"]);
    }

    #[test]
    fn indentation_may_be_added_or_lost() {
        let each_line =
            |change: fn(&str) -> String| TABLE.lines().map(change).collect::<Vec<_>>().join("\n");
        assert_eq!(read(&each_line(|line| format!("    {line}  "))), ["link/mtu=9216"]);
        assert_eq!(read(&each_line(|line| line.trim().to_owned())), ["link/mtu=9216"]);
    }

    #[test]
    fn a_record_keeps_its_columns_past_an_empty_cell() {
        let text = "Ports\n=====\nName  Speed  MTU   Peer\n----  -----  ----  -----\nswp1         9216  leaf…\n";
        assert_eq!(read(text), ["Ports/swp1/MTU=9216"]);
    }
}
