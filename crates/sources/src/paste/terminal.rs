//! Undoes what a terminal, a mail client or a word processor did to the characters.

use std::borrow::Cow;

use fabric_doctor_parsers::{regex, without_escapes};

/// The text as it looked on the screen. Every line keeps its number.
pub(crate) fn as_seen(text: &str) -> Cow<'_, str> {
    let is_plain = |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().all(is_plain) && !text.contains("[0m") && !text.contains("^M") {
        return Cow::Borrowed(text);
    }
    // `cat -v` spells the escape and the carriage return out.
    let spelt = regex!(r"(?m)\^M$").replace_all(text, "").replace("^[[", "\x1b[");
    let mut text = without_escapes(&spelt);
    // A web form drops the escape character and keeps the rest.
    if text.contains("[0m") {
        text = Cow::Owned(regex!(r"\[[0-9;]{1,12}m").replace_all(&text, "").into_owned());
    }
    let ends_lines_with_cr = text.matches('\n').count() < 2 && text.contains('\r');
    if ends_lines_with_cr {
        text = Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"));
    }
    let mut seen = String::with_capacity(text.len());
    for line in text.split('\n') {
        // A carriage return writes over the line, as a pager does to its prompt.
        let last = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
        type_out(last, &mut seen);
        seen.push('\n');
    }
    seen.pop();
    Cow::Owned(seen)
}

fn type_out(line: &str, seen: &mut String) {
    let start = seen.len();
    for character in line.chars() {
        match character {
            '\x08' | '\x7f' if seen.len() > start => drop(seen.pop()),
            // U+FFFD stands for a byte that was not UTF-8: in Latin-1, mostly a blank or a degree sign.
            '\u{fffd}' | '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => {
                seen.push(' ')
            }
            '‘' | '’' => seen.push('\''),
            '“' | '”' => seen.push('"'),
            '−' | '–' | '‑' => seen.push('-'),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => {}
            control if control.is_control() && control != '\t' => {}
            other => seen.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::as_seen;

    #[test]
    fn a_typescript_reads_as_the_screen_did() {
        let typed = "\x1b]0;ops@n1: ~\x07\x1b[01;32mops@n1\x1b[00m:~$ ibstx\x08\x1b[Kat\r\n\x1b[?2004l\rCA\u{a0}'a'\r\n";
        assert_eq!(as_seen(typed), "ops@n1:~$ ibstat\nCA 'a'\n");
    }

    #[test]
    fn a_rubbed_out_pager_prompt_leaves_nothing() {
        assert_eq!(as_seen("a\n--More--\r        \rb\n"), "a\nb\n");
    }
}
