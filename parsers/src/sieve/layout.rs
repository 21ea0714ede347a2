//! How a line is laid out. A tool prints many lines alike, and nobody types like that.

use crate::registry::fitting;
use crate::split::first_document;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    Blank,
    /// A rule, or a title that its place shows to be one.
    Frame,
    /// Part of the JSON or XML.
    Document,
    /// `key   : value`, by the colon's column.
    Aligned(usize),
    /// `key: 12`, by its indent.
    Figure(usize),
    /// `Key 12`, as sysfs lists PCIe errors.
    Listed,
    /// `Key:......12`.
    Dotted,
    /// `/sys/path:value`.
    File,
    /// Of a table, by its number of cells.
    Row(usize),
    /// By its words, with the numbers taken out.
    Other(String),
}

impl Layout {
    /// It holds no one's words.
    pub fn is_frame(&self) -> bool {
        matches!(self, Self::Blank | Self::Frame)
    }

    pub fn is_set_out(&self) -> bool {
        !matches!(self, Self::Blank | Self::Other(_))
    }
}

pub(super) fn of(lines: &[&str], format: &str) -> Vec<Layout> {
    let document = first_document(lines).unwrap_or_default();
    let mut layouts: Vec<Layout> = lines.iter().map(|line| of_line(line)).collect();
    for (at, line) in lines.iter().enumerate() {
        let next = lines.get(at + 1).copied().unwrap_or_default();
        let is_marked_up = |line: &str| line.trim_start().starts_with('<') && line.ends_with('>');
        let is_an_elements_text =
            at > 0 && next.trim_start().starts_with("</") && is_marked_up(lines[at - 1]);
        let is_an_element = is_marked_up(line) || (is_an_elements_text && is_a_figure(line));
        let is_json = document.contains(&at)
            && regex!(r#"^\s*(["{}\[\]]|(-?[0-9.]+|true|false|null),?\s*$)"#).is_match(line);
        if is_json || is_an_element {
            layouts[at] = Layout::Document;
        } else if is_a_title(line, next)
            || heads_columns(&lines[at..])
            || (at == 0 && opens(line, format))
        {
            layouts[at] = Layout::Frame;
        }
    }
    layouts
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_a_rule(line: &str) -> bool {
    line.bytes().all(|byte| b"-=+|_*# \t".contains(&byte))
}

fn cells_in(line: &str) -> usize {
    line.trim().split("  ").filter(|cell| !cell.is_empty()).count()
}

/// Whether the line is no row, and stands between two lines of a table.
pub(super) fn interrupts_a_table(lines: &[&str], at: usize) -> bool {
    let is_tabular = |line: &&str| cells_in(line) > 1 || (is_a_rule(line) && cells_in(line) > 0);
    matches!(
        at.checked_sub(1).and_then(|above| lines.get(above..at + 2)),
        Some([above, line, below]) if is_tabular(above) && cells_in(line) == 1 && !is_a_rule(line) && is_tabular(below)
    )
}

fn is_a_figure(text: &str) -> bool {
    regex!(r"^\s*(-?[0-9][0-9.,]*|0x[[:xdigit:]]+|(?i:yes|no|on|off|n/a))\s*$").is_match(text)
}

fn is_a_title(line: &str, next: &str) -> bool {
    let is_underlined = || is_a_rule(next) && next.trim().len().abs_diff(line.trim().len()) <= 1;
    let heads_fields =
        || (1..indent_of(next)).contains(&indent_of(line)) && aligned_colon(next).is_some();
    !line.contains(':')
        && (is_underlined() || heads_fields())
        && regex!(r"^\s*[A-Z][A-Za-z ()-]*$").is_match(line)
}

/// Whether the first line has a cell for each piece of a rule just under it.
fn heads_columns(lines: &[&str]) -> bool {
    let [heading, below @ ..] = lines else { return false };
    let mut rules = below.iter().take(2).filter(|line| is_a_rule(line));
    rules.any(|rule| cells_in(rule) > 3 && cells_in(rule) == cells_in(heading))
}

fn opens(line: &str, format: &str) -> bool {
    regex!(r"^[A-Za-z]+ [a-z]+:\s*$").is_match(line) && fitting(line).any(|name| name == format)
}

fn aligned_colon(line: &str) -> Option<usize> {
    let (key, value) = line.split_once(" :")?;
    let is_a_field = value.is_empty() || value.starts_with(' ');
    (is_a_field && !key.trim().is_empty() && !key.contains(": ")).then_some(key.len())
}

pub(super) fn of_line(line: &str) -> Layout {
    let has_a_figure = || {
        line.rsplit_once(':').is_some_and(|(key, value)| {
            is_a_figure(value) && key.split_whitespace().count() <= 4 && !key.contains(',')
        })
    };
    if line.trim().is_empty() {
        Layout::Blank
    } else if is_a_rule(line) {
        Layout::Frame
    } else if line.starts_with("/sys/") || line.starts_with("/proc/") {
        Layout::File
    } else if let Some(column) = aligned_colon(line) {
        Layout::Aligned(column)
    } else if line.contains(":..") {
        Layout::Dotted
    } else if has_a_figure() {
        Layout::Figure(indent_of(line))
    } else if cells_in(line) > 2 && line.contains(|c: char| c.is_ascii_digit()) {
        Layout::Row(cells_in(line))
    } else if regex!(r"^[A-Za-z][\w -]{0,30} [0-9]+$").is_match(line) {
        Layout::Listed
    } else {
        Layout::Other(skeleton(line))
    }
}

/// An indented line is known by how it starts. Anyone may have typed one at the margin.
pub(super) fn skeleton(line: &str) -> String {
    let numbers = regex!(r"(?:0x|\b)[[:xdigit:]]*[0-9][[:xdigit:]]*\b|[0-9]+");
    let line = numbers.replace_all(line, "0");
    let start = regex!(r"^\s+[^A-Za-z]*[A-Za-z]\S*").find(&line);
    start.map_or(&*line, |start| start.as_str()).to_owned()
}
