//! One hash of a whole JSON text, which spacing, escapes and the order of keys do not change.
//!
//! Tickets quote it, so how it is made must never change. RFC 8785 would round 64-bit counters.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// Down to a round's rows the text is only cut up, so that a large record is never all unpacked.
const LEVELS_CUT: usize = 4;

pub(super) fn of(json: &str) -> serde_json::Result<String> {
    let mut hash = Sha256::new();
    add_text(&mut hash, serde_json::from_str(json)?, LEVELS_CUT)?;
    Ok(hex::encode(hash.finalize()))
}

fn add_text(hash: &mut Sha256, json: &RawValue, levels: usize) -> serde_json::Result<()> {
    let json = json.get();
    if levels > 0 && json.starts_with('{') {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json)?;
        open(hash, "{", fields.len());
        for (key, field) in fields {
            add_word(hash, "\"", &key);
            add_text(hash, field, levels - 1)?;
        }
    } else if levels > 0 && json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json)?;
        open(hash, "[", items.len());
        items.into_iter().try_for_each(|item| add_text(hash, item, levels - 1))?;
    } else {
        add(hash, &serde_json::from_str(json)?);
    }
    Ok(())
}

fn add(hash: &mut Sha256, value: &Value) {
    match value {
        Value::Object(fields) => {
            open(hash, "{", fields.len());
            for (key, field) in fields.iter().collect::<BTreeMap<_, _>>() {
                add_word(hash, "\"", key);
                add(hash, field);
            }
        }
        Value::Array(items) => {
            open(hash, "[", items.len());
            for item in items {
                add(hash, item);
            }
        }
        Value::String(text) => add_word(hash, "\"", text),
        // Other programs write 400.0 as 400.
        other => match other.as_f64().filter(|_| other.is_f64()) {
            Some(number) => add_word(hash, "=", &(number + 0.0).to_string()),
            None => add_word(hash, "=", &other.to_string()),
        },
    }
}

fn add_word(hash: &mut Sha256, kind: &str, word: &str) {
    open(hash, kind, word.len());
    hash.update(word);
}

fn open(hash: &mut Sha256, kind: &str, length: usize) {
    hash.update(kind);
    hash.update((length as u64).to_be_bytes());
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn only_the_values_count() {
        let digest = of(r#"{"a":[[[[{"y":400.0,"x":"é"}]]]],"b":18446744073709551615}"#).unwrap();
        let laid_out =
            "{ \"b\": 18446744073709551615,\n \"a\": [[[[{\"x\": \"\\u00e9\", \"y\": 4e2}]]]]}\n";
        assert_eq!(of(laid_out).unwrap(), digest);
        assert_eq!(of(&laid_out.replace("4e2", "400")).unwrap(), digest);
        for (old, new) in [("615", "614"), ("4e2", "\"400\""), ("\"x\"", "\"z\"")] {
            assert_ne!(of(&laid_out.replace(old, new)).unwrap(), digest, "{new}");
        }
        assert_eq!(digest, "8a12f7f7a980846806b610030de0bc1c7db2e956541d60ebab31ad38b6f19fe3");
    }
}
