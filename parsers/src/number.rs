//! Numbers as tools print them. Anything else (`N/A`, `--`, nothing) is `None`, never 0.

use crate::Counting;

/// The whole number that `text` opens with: `1,204` or `77 packets`, but not `1.5`, `-1` or `2K`.
pub(crate) fn count(text: &str) -> Option<u64> {
    let word = text.split_whitespace().next()?.trim_end_matches([',', ';']);
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    word.parse().ok().or_else(|| word.replace(',', "").parse().ok())
}

/// The finite number that `text` opens with, whatever unit follows: `-2.5dBm`, `1.2e-9`, `8X`.
pub(crate) fn decimal(text: &str) -> Option<f64> {
    let number = regex!(r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?");
    let text = text.trim();
    let opening = || number.find(text)?.as_str().parse().ok();
    text.parse().ok().or_else(opening).filter(|n: &f64| n.is_finite())
}

/// A hexadecimal number, with or without its `0x`.
pub(crate) fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.split_whitespace().next()?.trim_start_matches("0x"), 16).ok()
}

/// A lane, priority, queue or bin number.
pub(crate) fn index(text: &str) -> Option<u16> {
    text.trim().parse().ok()
}

/// A bit error ratio. NVIDIA's firmware fills both fields with ones (`15E-255`) for no errors.
pub(crate) fn ber(text: &str) -> Option<f64> {
    let ratio = decimal(text).filter(|ratio| (0.0..=1.0).contains(ratio))?;
    Some(if ratio < 1e-200 { 0.0 } else { ratio })
}

/// A size in bytes, which is `Rounded` if it was printed in units of 1024 (`146.48 KB`).
pub(crate) fn bytes(text: &str) -> Option<(u64, Counting)> {
    let Some(unit) = regex!(r"^\s*[0-9.]+\s*([KMGTPE])i?B\b").captures(text) else {
        return count(text).map(|exact| (exact, Counting::Wide));
    };
    let power = i32::try_from("KMGTPE".find(unit.get(1)?.as_str())?).ok()? + 1;
    let size = format!("{:.0}", decimal(text)? * 1024_f64.powi(power));
    Some((size.parse().ok()?, Counting::Rounded))
}

/// The total of several counters, if every one was reported and the total fits.
pub(crate) fn sum(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().reduce(|total, part| total?.checked_add(part?))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_whole_and_exact() {
        assert_eq!(count(" 18446744073709551615"), Some(u64::MAX));
        assert_eq!(count("1,204 packets"), Some(1204));
        for text in ["N/A", "", "-1", "1.5", "2K", "18446744073709551616"] {
            assert_eq!(count(text), None, "{text}");
        }
    }

    #[test]
    fn a_decimal_ignores_its_unit() {
        assert_eq!(decimal("-2.5dBm"), Some(-2.5));
        assert_eq!(decimal("8X (16X)"), Some(8.0));
        assert_eq!(decimal("-inf"), None);
        assert_eq!(decimal("1e999"), None);
    }

    #[test]
    fn the_all_ones_ber_means_no_errors() {
        assert_eq!(ber("15E-255"), Some(0.0));
        assert_eq!(ber("3E-7"), Some(3e-7));
        assert_eq!(ber("12"), None);
    }

    #[test]
    fn scaled_sizes_are_marked_as_rounded() {
        assert_eq!(bytes("1.50 KB"), Some((1536, Counting::Rounded)));
        assert_eq!(bytes("96 Bytes"), Some((96, Counting::Wide)));
    }

    #[test]
    fn a_sum_needs_every_part() {
        assert_eq!(sum([Some(1), Some(2)]), Some(3));
        assert_eq!(sum([Some(1), None]), None);
        assert_eq!(sum([Some(u64::MAX), Some(1)]), None);
        assert_eq!(sum([]), None);
    }
}
