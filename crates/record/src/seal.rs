//! Ties each round to the facts around it that no capture shows, so that an edit of one is caught.

use sha2::{Digest, Sha256};

use super::{Record, Round, Stored};

/// What a record says of where it comes from.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub simulated: bool,
    pub redacted: bool,
}

impl Record {
    pub(super) fn marks(&self) -> Marks {
        Marks { simulated: self.simulated, redacted: self.redacted }
    }

    /// Every build checks every other's seals, so what goes into one must never change.
    pub(super) fn seal_of(&self, position: usize, round: &Round, marks: Marks) -> String {
        let facts = serde_json::json!([
            self.id,
            marks.simulated,
            marks.redacted,
            position,
            round.kind.to_wire(),
            round.started_at,
            round.complete,
            round.built_in_procedures,
            self.change_in(position),
            round.comparison.as_ref().map(|comparison| &comparison.compared_with),
        ]);
        hex::encode(Sha256::digest(facts.to_string()))
    }

    pub(super) fn seal(&mut self, position: usize) {
        let seal = self.seal_of(position, &self.rounds[position], self.marks());
        self.rounds[position].seal = Some(seal);
        self.saved.outdate(Some(position));
    }

    /// Changes what a record says of itself. Only for one that this process made.
    pub fn relabel(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        self.saved.outdate(None);
        for position in 0..self.rounds.len() {
            if self.rounds[position].seal.is_some() {
                self.seal(position);
            }
        }
    }
}
