//! Takes off the marks with which people point at a line: bold, colour, backticks and arrows.
//!
//! No tool prints these. What a tool might, the parsers' `without_remarks` takes off.

use std::borrow::Cow;

use fabric_doctor_parsers::regex;

use super::transcript::indent_of;

/// `indent` is that of the lines around, for a line whose own an arrow has replaced.
pub(super) fn without(line: &str, indent: impl Fn() -> usize) -> Cow<'_, str> {
    let may_be_marked = |byte: u8| b"*`<>{[=~+:".contains(&byte) || !byte.is_ascii();
    let is_bare_count = line.split_once(": ").is_some_and(|(key, value)| {
        !key.trim_start().starts_with('_')
            && !key.bytes().any(may_be_marked)
            && value.bytes().all(|byte| byte.is_ascii_digit())
    });
    if is_bare_count || !(line.contains('_') || line.bytes().any(may_be_marked)) {
        return Cow::Borrowed(line);
    }
    let mut plain = Cow::Borrowed(line);
    for (mark, kept) in [
        // HTML, BBCode and Jira.
        (
            regex!(
                r"(?i)</?(b|strong|em|i|u|mark|code|tt|ins)>|</?(span|font)( [^<>]*)?>|<br ?/?>|\[/?(b|i|u|color(=[^\]]*)?)\]|\{(color(:[^}]*)?|\*|_|\+)\}"
            ),
            "",
        ),
        (
            regex!(
                r"\s*(<[-=—]{2,}([^-=—>]|$)|<[-=—] *[A-Za-z]|<[-=—]\s*$|<{2,}|&lt;[-=]|[←⇐⟵⬅◀◄👈⚠❗‼🔴🚨🔥❌]|\s:[a-z_]{4,}:(\s|$)).*$"
            ),
            "",
        ),
        (regex!(r"\*{2,3}([^*]*[^*\s][^*]*)\*{2,3}"), "$1"),
        (regex!(r"`+([^`]+)`+"), "$1"),
        (regex!(r"\{\{([^{}]+)\}\}"), "$1"),
        (regex!(r"(^|[\s:.])\*([^*\s](?:[^*]*[^*\s])?)\*($|[\s:,])"), "$1$2$3"),
        (
            regex!(r#"^(\s*)(?:__?|==|\+|\*)(\s*[\w"/\[].*?[^_=+*\s])\s*(?:__?|==|\+|\*)\s*$"#),
            "$1$2",
        ),
        (regex!(r"([\s:.])(?:__?|==|\+)([0-9A-Za-z][\w.,-]*?)(?:__?|==|\+)($|[\s,])"), "$1$2$3"),
    ] {
        if let Cow::Owned(changed) = mark.replace_all(&plain, kept) {
            plain = Cow::Owned(changed);
        }
    }
    let pointer = regex!(
        r"^(\s*)(?:[-=]+>+|>{2,}|\*{2,}|!{2,}|[→⇒⟶➡➔▶►👉]\u{FE0F}?|:[a-z_]{4,}:) ?(.*\w.*)$"
    );
    if let Some((_, [margin, own])) = pointer.captures(&plain).map(|found| found.extract()) {
        let is_indented = !margin.is_empty() || indent_of(own) > 0;
        let margin = if is_indented { margin.to_owned() } else { " ".repeat(indent()) };
        return Cow::Owned(margin + own);
    }
    plain
}

/// What stands between the marks that enclose a whole line.
pub(super) fn inside(line: &str) -> Option<&str> {
    let pairs = [("**", "**"), ("*", "*"), ("`", "`"), ("__", "__"), ("{{", "}}"), ("<b>", "</b>")];
    let line = line.trim();
    pairs.iter().find_map(|(open, close)| line.strip_prefix(open)?.strip_suffix(close))
}

#[cfg(test)]
mod tests {
    use super::without;

    #[test]
    fn what_tools_print_is_left_alone() {
        for line in [
            "mlx5_0 port 1 ==> rail0 (Up)",
            "4: rail0: <BROADCAST,UP> mtu 9000",
            "\t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+",
            "<name>et-0/0/1</name>",
            "{\"a\": {\"b\": 1}}",
            "[  12.000000] __alloc_pages+0x10/0x20",
            "   GUID 0x1 port 3: [PortXmitWait == 5] [VL15Dropped == 2]",
            "==============NVSMI LOG==============",
            "         Link 0: <inactive>",
        ] {
            assert_eq!(without(line, || 4), line);
        }
    }
}
