//! Clean-up and small readers that every vendor's parser shares.

use std::borrow::Cow;

/// A pattern compiled once, on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*COMPILED
    }};
}

/// Removes what a terminal or an editor adds: a BOM, colour codes, CRs and non-breaking spaces.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains(['\x1b', '\r', '\u{a0}']) {
        return Cow::Borrowed(text);
    }
    let plain = regex!(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\r+$|\r+(\n)").replace_all(text, "$1");
    Cow::Owned(plain.replace('\r', "\n").replace('\u{a0}', " "))
}
