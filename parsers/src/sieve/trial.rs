//! Tries edits to a text, and keeps those that a test lets pass.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

/// Each try reads the whole text, so their number is bounded: by this many for a long text,
const FEWEST_TRIES: usize = 400;
/// and by this many bytes in all for a short one.
const BYTES_TO_READ: usize = 20_000_000;

/// A change to one line.
#[derive(Debug, Clone)]
pub struct Edit {
    line: usize,
    text: Option<String>,
}

impl Edit {
    pub fn removing(line: usize) -> Self {
        Self { line, text: None }
    }

    pub fn replacing(line: usize, text: impl Into<String>) -> Self {
        Self { line, text: Some(text.into()) }
    }
}

/// A text with the edits that have passed so far.
#[derive(Debug)]
pub struct Trial<'a> {
    lines: Vec<Option<Cow<'a, str>>>,
    tries_left: usize,
}

impl<'a> Trial<'a> {
    pub fn new(lines: &[&'a str]) -> Self {
        let bytes: usize = lines.iter().map(|line| line.len() + 1).sum();
        Self {
            lines: lines.iter().map(|line| Some(Cow::Borrowed(*line))).collect(),
            tries_left: (BYTES_TO_READ / bytes.max(1)).max(FEWEST_TRIES),
        }
    }

    /// Edits of one kind pass or fail together. All are tried at once, then each half in turn.
    pub fn make<K: Hash + Eq>(
        &mut self,
        edits: impl IntoIterator<Item = (K, Edit)>,
        mut passes: impl FnMut(&str) -> bool,
    ) {
        let (mut positions, mut kinds) = (HashMap::new(), Vec::<Vec<Edit>>::new());
        for (kind, edit) in edits.into_iter().filter(|(_, edit)| edit.line < self.lines.len()) {
            let position = *positions.entry(kind).or_insert(kinds.len());
            kinds.resize_with(kinds.len().max(position + 1), Vec::new);
            kinds[position].push(edit);
        }
        // What is foreign to a text is mostly rare in it, and so is tried before the tries run out.
        kinds.sort_by_key(Vec::len);
        let mut pending = vec![&kinds[..]];
        while let Some(group) = pending.pop().filter(|it| !it.is_empty() && self.tries_left > 0) {
            self.tries_left -= 1;
            let swap = |edit: &Edit| {
                let new = edit.text.clone().map(Cow::Owned);
                (edit.line, std::mem::replace(&mut self.lines[edit.line], new))
            };
            let replaced: Vec<_> = group.iter().flatten().map(swap).collect();
            if passes(&self.text()) {
                continue;
            }
            for (line, text) in replaced.into_iter().rev() {
                self.lines[line] = text;
            }
            if group.len() > 1 {
                let (first, second) = group.split_at(group.len() / 2);
                pending.extend([second, first]);
            }
        }
    }

    pub fn text(&self) -> String {
        self.lines.iter().flatten().flat_map(|line| [line.as_ref(), "\n"]).collect()
    }

    pub(super) fn removed(&self) -> Vec<usize> {
        (0..self.lines.len()).filter(|&line| self.lines[line].is_none()).collect()
    }
}
