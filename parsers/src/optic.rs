//! A module's readings, as every vendor prints them.

use crate::{Metric, ModuleLimit, Reading, number};

/// The lowest power that a module can report (0.1 µW), which stands for no light.
const NO_LIGHT_DBM: f64 = -40.0;

/// Optical power in dBm, from `-1.2`, `-inf`, `0.8 mW` or `0.8 mW / -0.97 dBm`. The dBm wins.
pub(crate) fn dbm(text: &str) -> Option<f64> {
    if let Some(bare) = text.trim().parse().ok().filter(|figure: &f64| figure.is_finite()) {
        return Some(bare);
    }
    let text = text.trim().to_ascii_lowercase();
    if text.contains("-inf") || text.contains("- inf") {
        return Some(NO_LIGHT_DBM);
    }
    if let Some(found) = regex!(r"[-+]?[0-9.]+\s*dbm").find(&text) {
        return number::decimal(found.as_str());
    }
    let figure = number::decimal(&text)?;
    Some(if text.contains("mw") { milliwatts_to_dbm(figure) } else { figure })
}

pub(crate) fn milliwatts_to_dbm(milliwatts: f64) -> f64 {
    (10.0 * milliwatts.log10()).max(NO_LIGHT_DBM)
}

/// Which limit a label names, such as `high alarm threshold` or `LowWarn`.
pub(crate) fn limit_named(label: &str) -> Option<ModuleLimit> {
    let label = label.to_ascii_lowercase();
    let has = |word| label.contains(word);
    match (has("high"), has("low"), has("alarm"), has("warn")) {
        (true, false, true, false) => Some(ModuleLimit::HighAlarm),
        (true, false, false, true) => Some(ModuleLimit::HighWarning),
        (false, true, true, false) => Some(ModuleLimit::LowAlarm),
        (false, true, false, true) => Some(ModuleLimit::LowWarning),
        _ => None,
    }
}

/// A value of `optic.cable_type`. "Active cable (active copper / optics)" could be either.
pub(crate) fn cable_type(description: &str) -> Option<&'static str> {
    let description = description.to_ascii_lowercase();
    let copper = regex!(r"copper|passive|\bdac\b").is_match(&description);
    let optical = regex!(r"optic|\baoc\b|vcsel|\b[ms]mf\b|[0-9] ?nm\b").is_match(&description);
    match (copper, optical) {
        (true, false) => Some("copper"),
        (false, true) => Some("optical"),
        _ => None,
    }
}

/// Drops the zeros that one module prints for what it does not measure. Read as they stand, they
/// would show a healthy copper cable as a dark optic, or any light as past its limit.
pub(crate) fn measured_only(mut module: Vec<Reading>) -> Vec<Reading> {
    let value = |metric| module.iter().find(|r| Some(r.metric) == metric).map(|r| &r.value);
    let figure = |metric| value(metric).and_then(crate::Value::as_number);
    let copper = value(Some(Metric::OpticCableType)).and_then(|v| v.as_text()) == Some("copper");
    let unpowered = figure(Some(Metric::OpticVoltageV)).is_some_and(|volts| volts <= 0.0);
    let mut unmeasured = Vec::new();
    for (gauge, needs_light) in [
        (Metric::OpticTemperatureC, false),
        (Metric::OpticVoltageV, false),
        (Metric::OpticRxPowerDbm, true),
        (Metric::OpticTxPowerDbm, true),
        (Metric::OpticBiasMa, true),
        (Metric::OpticRxLos, true),
    ] {
        let absent = unpowered || (copper && needs_light);
        unmeasured.extend(absent.then_some(gauge));
        for pair in [
            [ModuleLimit::LowAlarm, ModuleLimit::HighAlarm],
            [ModuleLimit::LowWarning, ModuleLimit::HighWarning],
        ] {
            let [low, high] = pair.map(|limit| gauge.limit(limit));
            if absent || figure(low).zip(figure(high)).is_some_and(|(low, high)| low >= high) {
                unmeasured.extend(low.into_iter().chain(high));
            }
        }
    }
    module.retain(|reading| !unmeasured.contains(&reading.metric));
    module
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_in_dbm_and_darkness_is_minus_forty() {
        assert_eq!(dbm("0.5012 mW / -3.00 dBm"), Some(-3.0));
        assert_eq!(dbm("1.0000 mW"), Some(0.0));
        assert_eq!(dbm("0.0000 mW"), Some(-40.0));
        assert_eq!(dbm("0.0000 mW / -inf dBm"), Some(-40.0));
        assert_eq!(dbm("N/A"), None);
    }

    #[test]
    fn a_cable_that_could_be_either_has_no_type() {
        assert_eq!(cable_type("Passive copper cable"), Some("copper"));
        assert_eq!(cable_type("Optical Module (separated)"), Some("optical"));
        assert_eq!(cable_type("Active cable (active copper / optics)"), None);
    }
}
