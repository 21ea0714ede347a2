//! Collects what the operator should know about the inputs, once for each kind.

use std::collections::BTreeMap;
use std::fmt::Display;

use evidence::{Remark, RemarkKind};
use runbooks::Runbooks;

use super::output::PastedOutput;

pub(super) struct Remarks<'a> {
    runbooks: &'a Runbooks,
    /// The first of each kind, and how many more there were.
    made: BTreeMap<RemarkKind, (String, usize)>,
}

impl<'a> Remarks<'a> {
    pub fn new(runbooks: &'a Runbooks) -> Self {
        Self { runbooks, made: BTreeMap::new() }
    }

    /// For remarks that are not to be kept.
    pub fn unheard(&self) -> Self {
        Self::new(self.runbooks)
    }

    pub fn make(&mut self, kind: RemarkKind, figures: &[(&str, &dyn Display)]) {
        let say = || (self.runbooks.say(&format!("remark.{kind}"), figures), 0);
        self.made.entry(kind).and_modify(|(_, more)| *more += 1).or_insert_with(say);
    }

    pub fn on_pair(&mut self, kind: RemarkKind, first: &PastedOutput, second: &PastedOutput) {
        self.make(kind, &[("first", &first.place()), ("second", &second.place())]);
    }

    pub fn finish(self) -> Vec<Remark> {
        let remark = |(kind, (text, more))| {
            let likewise =
                || self.runbooks.say("remark.likewise", &[("text", &text), ("more", &more)]);
            Remark { kind, text: if more == 0 { String::clone(&text) } else { likewise() } }
        };
        self.made.into_iter().map(remark).collect()
    }
}
