//! Reads a table by its headings, since columns come and go from release to release.

use regex::Regex;

use crate::error::damaged;
use crate::{ParseError, json, number, spelling};

/// Far more than any table has. Each row gets a copy of every heading.
const MAX_COLUMNS: usize = 64;

/// What tells one command's table from another's, and how its lines are laid out.
pub(crate) struct Table {
    /// Headings that every release prints.
    pub marks: &'static [&'static str],
    /// Matches the start of a row. Other lines (titles, reminders, prompts) are passed over.
    pub row: fn() -> &'static Regex,
    pub spacing: Spacing,
    /// Known header lines, for rows whose own was filtered out. The count of cells picks one.
    pub assumed: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spacing {
    /// Two blanks or more part the cells, which may hold single ones.
    Gaps,
    /// The same, aligned left, and a cell may be empty.
    Sparse,
    /// Every heading and cell is one word.
    Words,
}

/// A row's first cell, and the others under their headings.
pub(crate) struct Row {
    pub key: String,
    /// Empty if the header was assumed.
    pub key_heading: String,
    cells: Vec<(String, String)>,
}

impl Row {
    /// A JSON object that is keyed by a table's headings.
    pub fn from_json(key: &str, object: &json::Json) -> Self {
        let cells = json::members(object)
            .filter_map(|(name, cell)| Some((name.to_owned(), json::scalar(cell)?.into_owned())));
        Self { key: key.to_owned(), key_heading: String::new(), cells: cells.collect() }
    }

    /// The cell under this heading, or `""`.
    pub fn cell(&self, heading: &str) -> &str {
        self.cells.iter().find(|(name, _)| name == heading).map_or("", |(_, cell)| cell)
    }

    pub fn count(&self, heading: &str) -> Option<u64> {
        number::count(self.cell(heading))
    }

    /// Every cell that is a count, with its heading.
    pub fn counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.cells.iter().filter_map(|(name, cell)| Some((name.as_str(), number::count(cell)?)))
    }

    /// The counts under headings such as `PFC3`, each with its heading's number.
    pub fn numbered<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = (u16, Option<u64>)> + 'a {
        self.cells.iter().filter_map(move |(name, cell)| {
            Some((number::index(name.strip_prefix(prefix)?)?, number::count(cell)))
        })
    }
}

/// A cell's text and where it starts, counted from the line's first character.
type Cell<'a> = (usize, &'a str);

impl Table {
    pub fn is_in(&self, text: &str) -> bool {
        self.marks.iter().all(|mark| text.contains(mark))
            && text.lines().any(|line| self.heads(line))
    }

    /// The rows of every table of this kind in the text.
    pub fn rows(&self, format: &'static str, text: &str) -> Result<Vec<Row>, ParseError> {
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let has_header = lines.iter().any(|line| self.heads(line));
        let is_row = |line: &str| (self.row)().is_match(line.trim_start());
        let cut = |line: &str| damaged(format, format!("the table is cut at `{}`", line.trim()));
        let mut header = None;
        let mut rows = Vec::new();
        for (at, &line) in lines.iter().enumerate() {
            let next = lines.get(at + 1);
            let unfinished = next.is_none() && !text.trim_end_matches([' ', '\t']).ends_with('\n');
            if self.heads(line) {
                if next.is_none() && unfinished {
                    return Err(cut(line));
                }
                header = Some(self.cells(line));
            } else if unfinished && header.is_some() && is_stump(line, &lines, &rows) {
                return Err(cut(line));
            } else if !is_row(line) {
                // Another table starts.
                header =
                    header.filter(|_| is_rule(line) || !next.is_some_and(|next| is_rule(next)));
            } else if let Some(header) = &header {
                let cells = self.fit(line, header, unfinished).ok_or_else(|| cut(line))?;
                rows.push(row(header, &cells, true));
            } else if !has_header {
                let cells: Vec<&str> = self.cells(line).into_iter().map(|(_, cell)| cell).collect();
                let mut known = self.assumed.iter().map(|header| self.cells(header));
                let header = known.find(|header| header.len() == cells.len());
                rows.extend(header.map(|header| row(&header, &cells, false)));
            }
        }
        Ok(rows)
    }

    fn heads(&self, line: &str) -> bool {
        self.marks.iter().all(|mark| line.contains(mark)) && {
            let cells = self.cells(line);
            cells.len() <= MAX_COLUMNS
                && self.marks.iter().all(|mark| cells.iter().any(|(_, heading)| heading == mark))
        }
    }

    fn cells<'a>(&self, line: &'a str) -> Vec<Cell<'a>> {
        let cell = match self.spacing {
            Spacing::Words => regex!(r"[^ \t]+"),
            Spacing::Gaps | Spacing::Sparse => regex!(r"[^ \t]+(?: [^ \t]+)*"),
        };
        cell.find_iter(line.trim_start()).map(|found| (found.start(), found.as_str())).collect()
    }

    /// One cell for each heading, or `None` if the line has too few or too many.
    fn fit<'a>(&self, line: &'a str, header: &[Cell], unfinished: bool) -> Option<Vec<&'a str>> {
        let cells = self.cells(line);
        if cells.len() == header.len() {
            return Some(cells.into_iter().map(|(_, cell)| cell).collect());
        }
        if self.spacing != Spacing::Sparse {
            // Hand-edited text may part cells by one blank. A rate keeps its unit.
            let word = regex!(r"[0-9.]+ [KMGT]?B/?s?|[^ \t]+(?: \([0-9]+%\))?");
            let words: Vec<&str> = word.find_iter(line).map(|found| found.as_str()).collect();
            return (words.len() == header.len()).then_some(words);
        }
        if unfinished && cells.len() < header.len() {
            return None;
        }
        // Cut where each column starts, but never inside a word: a long one pushes the rest right.
        let line = line.trim();
        let word_start = |from: usize| {
            let starts_word = |at: &usize| *at == 0 || line.as_bytes().get(at - 1) == Some(&b' ');
            (from..line.len()).find(starts_word).unwrap_or(line.len())
        };
        let starts: Vec<usize> = header.iter().map(|(start, _)| word_start(*start)).collect();
        let ends = starts.iter().copied().skip(1).chain([line.len()]);
        starts.iter().zip(ends).map(|(start, end)| line.get(*start..end).map(str::trim)).collect()
    }
}

fn row(header: &[Cell], cells: &[&str], header_printed: bool) -> Row {
    let mut cells = header
        .iter()
        .zip(cells)
        .map(|((_, name), cell)| (spelling::shortened(name).to_owned(), (*cell).to_owned()));
    let (heading, key) = cells.next().unwrap_or_default();
    let key_heading = if header_printed { heading } else { String::new() };
    Row { key, key_heading, cells: cells.collect() }
}

fn is_rule(line: &str) -> bool {
    line.contains("---") && line.chars().all(|c| c == '-' || c.is_whitespace())
}

/// Whether the text's last line stops inside the rule, a first cell or a right-aligned number.
fn is_stump(last: &str, lines: &[&str], rows: &[Row]) -> bool {
    if rows.last().is_some_and(|row| row.key.starts_with(last.trim())) {
        return true;
    }
    let width = |line: &str| line.trim_end().len();
    let Some(rule) = lines.iter().rposition(|line| is_rule(line)) else { return false };
    if rows.is_empty() {
        // A cut this early must not pass for an empty table, which can mean "no storms".
        let header = rule.checked_sub(1).and_then(|above| lines.get(above));
        let short_rule = is_rule(last) && header.is_some_and(|header| width(last) < width(header));
        return short_rule
            || (rule + 2 == lines.len() && last.trim().chars().all(char::is_alphabetic));
    }
    let mut above = lines.iter().take(lines.len() - 1).skip(rule.saturating_sub(1));
    let Some(full) = above.next().map(|header| width(header)) else { return false };
    let ends_in_number = last.split_whitespace().last().and_then(number::count).is_some();
    ends_in_number && width(last) < full && above.all(|line| width(line) == full)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNTS: Table = Table {
        marks: &["IFACE", "DROPS"],
        row: || regex!(r"^Ethernet[0-9]"),
        spacing: Spacing::Gaps,
        assumed: &["IFACE  RATE  DROPS"],
    };

    const TEXT: &str = "\
For namespace asic0:
     IFACE       RATE    DROPS
----------  ---------  -------
 Ethernet8  1.50 GB/s       12
Ethernet16   0.00 B/s   34,567
";

    fn drops(text: &str) -> Result<Vec<u64>, ParseError> {
        Ok(COUNTS.rows("test", text)?.iter().filter_map(|row| row.count("DROPS")).collect())
    }

    #[test]
    fn indentation_trailing_blanks_and_a_missing_header_do_not_matter() {
        let shifted: Vec<&str> = TEXT.lines().map(str::trim).collect();
        assert_eq!(drops(&shifted.join("  \n")), Ok(vec![12, 34567]));
        assert_eq!(drops(TEXT.trim_end()), Ok(vec![12, 34567]));
        assert_eq!(drops("Ethernet16\t0.00 B/s\t34,567\n"), Ok(vec![34567]));
        assert_eq!(drops("IFACE  DROPS  NEW\nEthernet8  5  6\n"), Ok(vec![5]));
    }

    #[test]
    fn a_cut_anywhere_in_the_last_row_is_damage() {
        let last_row = TEXT.find("Ethernet16").unwrap();
        for end in last_row + 1..TEXT.len() - 1 {
            assert!(drops(&TEXT[..end]).is_err(), "{:?}", &TEXT[last_row..end]);
        }
    }

    #[test]
    fn a_cut_before_the_first_row_is_no_empty_table() {
        for end in ["DROPS", "----------  ---", " Ether"] {
            assert!(drops(&TEXT[..TEXT.find(end).unwrap() + end.len()]).is_err(), "{end}");
        }
    }

    #[test]
    fn the_next_table_is_not_read_under_this_ones_header() {
        let text = format!("{TEXT}\nPort  A  B\n----  -  -\nEthernet8  1  2\n");
        assert_eq!(drops(&text), Ok(vec![12, 34567]));
    }
}
