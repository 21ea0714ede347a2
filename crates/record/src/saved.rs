//! A record's JSON as it was read. A change is laid over that text, so whatever else it holds stays.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Record, Stored, digest, wire};

const ROUNDS: &str = "rounds";
/// What tells one row of a list from another.
const NAMING_FIELDS: [&str; 7] =
    ["/rule", "/kind", "/device", "/place", "/round", "/near/device", "/near/port"];

#[derive(Debug, Clone, Default)]
pub(super) struct SavedJson {
    /// None for a record that was never read, or that has changed since.
    text: Option<Arc<String>>,
    /// The positions of the rounds that were put since.
    put: BTreeSet<usize>,
}

/// It is no part of what a record says.
impl PartialEq for SavedJson {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl SavedJson {
    pub fn outdate(&mut self, round: Option<usize>) {
        self.text = None;
        self.put.extend(round);
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonPart<'a> {
    Kept(&'a RawValue),
    Changed(Value),
    Round(Box<wire::Round>),
    List(Vec<JsonPart<'a>>),
}

impl Record {
    pub fn from_json(text: String) -> serde_json::Result<Self> {
        let record = Self::from_wire(serde_json::from_str(&text)?);
        Ok(Self {
            saved: SavedJson { text: Some(Arc::new(text)), ..SavedJson::default() },
            ..record
        })
    }

    /// With the fields that this build does not know, which plain serialising leaves out.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.saved.text {
            Some(text) => out.write_all(text.trim_end().as_bytes())?,
            None => serde_json::to_writer_pretty(&mut *out, &self.to_wire())?,
        }
        writeln!(out)
    }

    /// The SHA-256 of all that the record holds, however its JSON is laid out.
    pub fn digest(&self) -> serde_json::Result<String> {
        match &self.saved.text {
            Some(text) => digest::of(text),
            None => digest::of(&serde_json::to_string(&self.to_wire())?),
        }
    }

    /// Makes a change, and keeps every value that it does not touch exactly as it was read.
    pub fn amend(
        &mut self,
        change: impl FnOnce(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Some(text) = std::mem::take(&mut self.saved).text else { return change(self) };
        let before = self.top()?;
        change(self)?;
        let (after, put) = (self.top()?, std::mem::take(&mut self.saved.put));

        let mut read: BTreeMap<String, &RawValue> = serde_json::from_str(&text)?;
        let mut fields = Vec::new();
        for (key, new) in after.as_object().into_iter().flatten() {
            let part = match read.remove(key) {
                Some(rounds) if key == ROUNDS => self.rounds_over(rounds, &put)?,
                Some(kept) if before.get(key) == Some(new) => JsonPart::Kept(kept),
                Some(old) => JsonPart::Changed(laid_over(
                    serde_json::from_str(old.get())?,
                    &before[key],
                    new,
                )),
                None => JsonPart::Changed(new.clone()),
            };
            fields.push((key.clone(), part));
        }
        fields.extend(read.into_iter().map(|(key, unknown)| (key, JsonPart::Kept(unknown))));
        let mut merged = serde_json::Serializer::pretty(Vec::with_capacity(text.len()));
        merged.collect_map(fields)?;
        self.saved.text = Some(Arc::new(String::from_utf8(merged.into_inner())?));
        Ok(())
    }

    fn top(&mut self) -> serde_json::Result<Value> {
        let rounds = std::mem::take(&mut self.rounds);
        let top = serde_json::to_value(self.to_wire());
        self.rounds = rounds;
        top
    }

    fn rounds_over<'a>(
        &'a self,
        read: &'a RawValue,
        put: &BTreeSet<usize>,
    ) -> serde_json::Result<JsonPart<'a>> {
        let read: Vec<&RawValue> = serde_json::from_str(read.get())?;
        let part = |(position, round): (usize, &super::Round)| match read.get(position) {
            Some(kept) if !put.contains(&position) => JsonPart::Kept(kept),
            _ => JsonPart::Round(round.to_wire().into()),
        };
        Ok(JsonPart::List(self.rounds.iter().enumerate().map(part).collect()))
    }
}

/// What was read, changed as `before` became `after`. Those two hold only the known fields.
fn laid_over(read: Value, before: &Value, after: &Value) -> Value {
    match (read, before, after) {
        (read, ..) if before == after => read,
        (Value::Object(mut fields), Value::Object(old), Value::Object(new)) => {
            fields.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
            for (key, new) in new.iter().filter(|(key, new)| old.get(*key) != Some(new)) {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = laid_over(field.take(), &before[key], new);
            }
            Value::Object(fields)
        }
        (Value::Array(rows), Value::Array(old), Value::Array(new)) => {
            let name = |row: &Value| format!("{:?}", NAMING_FIELDS.map(|it| row.pointer(it)));
            let mut by_name: BTreeMap<String, Vec<_>> = BTreeMap::new();
            for (row, old) in rows.into_iter().zip(old).rev() {
                by_name.entry(name(old)).or_default().push((row, old));
            }
            let row = |new: &Value| match by_name.get_mut(&name(new)).and_then(Vec::pop) {
                Some((row, old)) => laid_over(row, old, new),
                None => new.clone(),
            };
            new.iter().map(row).collect()
        }
        _ => after.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::laid_over;

    #[test]
    fn an_unknown_field_stays_with_its_own_row() {
        let read =
            json!([{"rule": "a", "n": 1, "gone": 1, "x": "of a"}, {"rule": "b", "x": "of b"}]);
        let before = json!([{"rule": "a", "n": 1, "gone": 1}, {"rule": "b"}]);
        let after = json!([{"rule": "c"}, {"rule": "a", "n": 2}]);
        assert_eq!(
            laid_over(read, &before, &after),
            json!([{"rule": "c"}, {"rule": "a", "n": 2, "x": "of a"}])
        );
    }
}
