//! Lines, labels and tables for a terminal. All text passes through [`printable`] here.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{ColumnConstraint, ContentArrangement, Table};

const WIDEST: usize = 100;
const NARROWEST: usize = 60;
const LABEL_WIDTH: usize = 12;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

/// Shows control characters as escapes, so that a device or a ticket cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let shown = |c: char| match c {
        '\n' | '\t' => " ".to_owned(),
        c if is_unsafe(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    Cow::Owned(text.chars().map(shown).collect())
}

/// Text being laid out. It holds colour codes, which the output stream drops where it must.
pub struct Screen {
    width: usize,
    text: String,
}

impl Screen {
    /// As wide as the terminal, up to 100 columns.
    pub fn new(terminal_width: Option<usize>) -> Self {
        Self {
            width: terminal_width.unwrap_or(WIDEST).clamp(NARROWEST, WIDEST),
            text: String::new(),
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub(super) fn blank(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A coloured word, what it is about, and a remark at the right edge.
    pub(super) fn headline(&mut self, style: Style, word: &str, about: &str, remark: &str) {
        let about = printable(about);
        let used =
            [word, &about, remark].map(textwrap::core::display_width).iter().sum::<usize>() + 2;
        if let Some(gap) = self.width.checked_sub(used).filter(|gap| *gap >= 2) {
            let gap = if remark.is_empty() { 0 } else { gap };
            self.push(format_args!(
                "{style}{word}{style:#}  {BOLD}{about}{BOLD:#}{}{remark}",
                " ".repeat(gap)
            ));
        } else {
            self.push(format_args!("{style}{word}{style:#}  {remark}"));
            self.styled(BOLD, &about);
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.styled(Style::new(), text);
    }

    pub(super) fn styled(&mut self, style: Style, text: &str) {
        for line in textwrap::wrap(&printable(text), wrapping(self.width)) {
            self.push(format_args!("{style}{line}{style:#}"));
        }
    }

    /// Lines to copy into a file, so never wrapped.
    pub(super) fn verbatim(&mut self, text: &str) {
        for line in text.lines() {
            self.push(format_args!("{}", printable(line)));
        }
    }

    /// Text that hangs beside its label. An empty label continues the one above.
    pub fn labelled(&mut self, label: &str, text: &str) {
        let mut label = label;
        for line in textwrap::wrap(&printable(text), wrapping(self.width - LABEL_WIDTH)) {
            self.push(format_args!(
                "{BOLD}{:LABEL_WIDTH$}{BOLD:#}{line}",
                std::mem::take(&mut label)
            ));
        }
    }

    /// Lists the first few items under one label, and counts the rest.
    pub(super) fn list(&mut self, label: &str, items: &[String], most: usize) {
        for (position, item) in items.iter().take(most).enumerate() {
            self.labelled(if position == 0 { label } else { "" }, item);
        }
        if let Some(rest) = items.len().checked_sub(most).filter(|rest| *rest > 0) {
            self.labelled("", &format!("and {rest} more in the record"));
        }
    }

    /// A command to copy. Where it is too long it breaks as a shell allows.
    pub(super) fn command(&mut self, label: &str, words: &[String]) {
        let (mut label, mut line) = (label, String::new());
        for word in words.iter().map(|word| printable(word)) {
            if !line.is_empty()
                && LABEL_WIDTH + line.chars().count() + word.chars().count() + 2 > self.width
            {
                self.push(format_args!(
                    "{BOLD}{:LABEL_WIDTH$}{BOLD:#}{line}\\",
                    std::mem::take(&mut label)
                ));
                "  ".clone_into(&mut line);
            }
            line.extend([&word, " "]);
        }
        self.push(format_args!("{BOLD}{label:LABEL_WIDTH$}{BOLD:#}{}", line.trim_end()));
    }

    /// The first `fixed` columns never wrap.
    pub(super) fn table(
        &mut self,
        header: &[&str],
        fixed: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let mut table = Table::new();
        table
            .load_style(comfy_table::presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(u16::try_from(self.width).unwrap_or(u16::MAX))
            .set_header(header);
        for row in rows {
            table.add_row(row.iter().map(|cell| printable(cell)));
        }
        for column in table.column_iter_mut().take(fixed) {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
        for (position, line) in table.lines().enumerate() {
            let style = if position == 0 { DIM } else { Style::new() };
            self.push(format_args!("{style}{}{style:#}", line.trim_end()));
        }
    }

    fn push(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").ok();
    }
}

/// Breaks at blanks only, so that flags and names stay whole.
pub fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(
            printable("leaf\x1b]0;owned\x07\u{202e}03"),
            "leaf\\u{1b}]0;owned\\u{7}\\u{202e}03"
        );
    }
}
