//! An NVUE output as a list of values, each with the keys that lead to it.

use super::tables;
use crate::json::{self, Json};
use crate::{ParseError, number, spelling};

pub(crate) struct Leaf {
    pub path: Vec<String>,
    /// Empty for a member of a set, which NVUE prints as an empty object.
    pub value: String,
}

impl Leaf {
    pub fn key(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn ends_with(&self, keys: &[&str]) -> bool {
        keys.len() <= self.path.len()
            && self.path.iter().rev().zip(keys.iter().rev()).all(|(a, b)| same_key(a, b))
    }
}

/// One key is spelt both `ECN Marked Packets` and `ecn-marked-packets`.
fn same_key(printed: &str, wanted: &str) -> bool {
    let folded =
        printed.bytes().map(|byte| if byte == b' ' { b'-' } else { byte.to_ascii_lowercase() });
    folded.eq(wanted.bytes())
}

#[derive(Default)]
pub(crate) struct Tree {
    pub leaves: Vec<Leaf>,
}

impl Tree {
    pub fn parse(format: &'static str, text: &str) -> Result<Self, ParseError> {
        if !json::is_json(text) {
            return Ok(Self { leaves: tables::leaves(text) });
        }
        let mut tree = Self::default();
        tree.gather(&mut Vec::new(), &json::parse(format, text)?);
        Ok(tree)
    }

    fn gather(&mut self, path: &mut Vec<String>, node: &Json) {
        if json::members(node).next().is_none() {
            let items: Vec<_> = json::items(node).iter().filter_map(json::scalar).collect();
            self.leaves.push(Leaf { path: path.clone(), value: items.join(",") });
        }
        for (key, member) in json::members(node) {
            path.push(spelling::shortened(key).to_owned());
            self.gather(path, member);
            path.pop();
        }
    }

    /// The first value whose path ends with these keys, or `""`.
    pub fn get(&self, keys: &[&str]) -> &str {
        self.find(|leaf| leaf.ends_with(keys))
    }

    /// The value at exactly this path, or `""`.
    pub fn at(&self, keys: &[&str]) -> &str {
        self.find(|leaf| leaf.path.len() == keys.len() && leaf.ends_with(keys))
    }

    fn find(&self, wanted: impl Fn(&Leaf) -> bool) -> &str {
        let found = self.leaves.iter().find(|leaf| !leaf.value.is_empty() && wanted(leaf));
        found.map_or("", |leaf| &leaf.value)
    }

    /// A column of a table whose rows are numbered by priority or traffic class.
    pub fn column(&self, key: &str) -> impl Iterator<Item = (u16, &str)> {
        self.leaves.iter().filter_map(move |leaf| match &leaf.path[..] {
            [.., row, column] if same_key(column, key) => {
                Some((number::index(row)?, leaf.value.as_str()))
            }
            _ => None,
        })
    }

    /// The subtree below each top key, in the order printed.
    pub fn branches(&self) -> Vec<(&str, Self)> {
        let groups = self.leaves.chunk_by(|a, b| a.path.first() == b.path.first());
        groups
            .filter_map(|group| {
                Some((group.first()?.path.first()?.as_str(), Self::below(group, 1)))
            })
            .collect()
    }

    /// The subtree below these top keys.
    pub fn under(&self, keys: &[&str]) -> Self {
        let inside = |leaf: &&Leaf| leaf.path.iter().take(keys.len()).eq(keys);
        Self::below(self.leaves.iter().filter(inside), keys.len())
    }

    fn below<'a>(leaves: impl IntoIterator<Item = &'a Leaf>, depth: usize) -> Self {
        let shortened = leaves.into_iter().map(|leaf| Leaf {
            path: leaf.path.iter().skip(depth).cloned().collect(),
            value: leaf.value.clone(),
        });
        Self { leaves: shortened.collect() }
    }
}
