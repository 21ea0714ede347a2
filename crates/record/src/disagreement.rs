//! Names each place where what a record says differs from what follows from its evidence.

use serde::Serialize;
use serde_json::Value;

use super::Stored;

/// Logarithms and powers differ in their last digits from one platform to another.
const TOLERANCE: f64 = 1e-9;
const LONGEST_QUOTE: usize = 160;
/// The fields that say what a row is about.
const NAMING_FIELDS: [&str; 4] = ["rule", "device", "port", "metric"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Disagreement {
    /// As jq spells it: `rounds[0].counters[12].delta`.
    pub path: String,
    /// The rule, port or metric of the row that it is in.
    pub about: String,
    pub recorded: String,
    pub recomputed: String,
}

pub(super) fn between<T: Stored>(path: &str, recorded: &T, recomputed: &T) -> Vec<Disagreement> {
    let (recorded, recomputed) = (recorded.to_wire(), recomputed.to_wire());
    if recorded == recomputed {
        return Vec::new();
    }
    let json = |side| serde_json::to_value(side).unwrap_or_default();
    in_json(path, &json(recorded), &json(recomputed))
}

pub(super) fn in_json(path: &str, recorded: &Value, recomputed: &Value) -> Vec<Disagreement> {
    let mut found = Vec::new();
    walk(path, "", recorded, recomputed, &mut found);
    found
}

fn walk(
    path: &str,
    about: &str,
    recorded: &Value,
    recomputed: &Value,
    found: &mut Vec<Disagreement>,
) {
    let mut note = |recorded, recomputed| {
        let (path, about) = (path.to_owned(), about.to_owned());
        found.push(Disagreement { path, about, recorded, recomputed });
    };
    match (recorded, recomputed) {
        _ if recorded == recomputed => {}
        (Value::Object(old), Value::Object(new)) => {
            let names: Vec<&str> =
                NAMING_FIELDS.iter().filter_map(|field| old.get(*field)?.as_str()).collect();
            let about = if about.is_empty() && path.ends_with(']') {
                names.join(" ")
            } else {
                about.to_owned()
            };
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                walk(&path, &about, &recorded[key], &recomputed[key], found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (position, (old, new)) in old.iter().zip(new).enumerate() {
                walk(&format!("{path}[{position}]"), about, old, new, found);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            note(format!("{} entries", old.len()), format!("{} entries", new.len()))
        }
        (Value::Number(old), Value::Number(new))
            if old.is_f64() && is_close(old.as_f64(), new.as_f64()) => {}
        _ => note(quote(recorded), quote(recomputed)),
    }
}

fn is_close(a: Option<f64>, b: Option<f64>) -> bool {
    a.zip(b).is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()))
}

fn quote(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(LONGEST_QUOTE).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{start}…"),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_count_must_be_exact_and_a_float_need_only_be_close() {
        let row = |count: u64, rate: f64| json!([{"port": "mlx5_3", "metric": "rx.bytes", "delta": count, "rate": rate}]);
        assert_eq!(in_json("rows", &row(1 << 60, 0.3), &row(1 << 60, 0.1 + 0.2)), []);
        let found = in_json("rows", &row((1 << 60) + 1, 0.3), &row(1 << 60, 0.300_001));
        let named: Vec<_> = found.iter().map(|it| (it.path.as_str(), it.about.as_str())).collect();
        assert_eq!(
            named,
            [("rows[0].delta", "mlx5_3 rx.bytes"), ("rows[0].rate", "mlx5_3 rx.bytes")]
        );
    }
}
