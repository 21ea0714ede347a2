//! JSON has no NaN or infinity: it writes null, which cannot be read back where a number is due.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_value::Value;

/// An optional figure that is not finite becomes absent; any other, the largest number there is.
pub(super) fn keep_finite<T: Serialize + DeserializeOwned>(item: &mut T) {
    let Ok(mut value) = serde_value::to_value(&*item) else { return };
    if mend(&mut value)
        && let Ok(mended) = value.deserialize_into()
    {
        *item = mended;
    }
}

/// Returns whether anything was changed.
fn mend(value: &mut Value) -> bool {
    let mend_all = |values: &mut dyn Iterator<Item = &mut Value>| {
        values.map(mend).filter(|changed| *changed).count() > 0
    };
    match value {
        Value::F64(number) if !number.is_finite() => {
            *number = if *number < 0.0 { f64::MIN } else { f64::MAX };
            true
        }
        Value::Option(Some(inner)) if matches!(**inner, Value::F64(number) if !number.is_finite()) =>
        {
            *value = Value::Option(None);
            true
        }
        Value::Option(Some(inner)) | Value::Newtype(inner) => mend(inner),
        Value::Seq(items) => mend_all(&mut items.iter_mut()),
        Value::Map(fields) => mend_all(&mut fields.values_mut()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::{Bound, Measure};
    use crate::units::Ber;

    #[test]
    fn any_number_survives_being_saved() {
        for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 5e-324, 1.1e-255, 0.1 + 0.2] {
            let measure = Measure {
                metric: "m".into(),
                value: number,
                shown: "s".into(),
                bound: Bound::AtMost(number),
            };
            let mut figures = (measure, Some(Ber(number)));
            keep_finite(&mut figures);
            let saved = serde_json::to_string(&figures).unwrap();
            assert_eq!(serde_json::from_str::<(Measure, Option<Ber>)>(&saved).unwrap(), figures);
            assert_eq!(figures.1, Some(Ber(number)).filter(|_| number.is_finite()));
        }
    }
}
