//! The prompts that a switch's pager leaves in a copied terminal.

use std::borrow::Cow;

/// The prompt, then the backspaces and blanks that erase it.
fn prompt() -> &'static regex::Regex {
    regex!(r"(?:-- ?More ?--(?:\([0-9]+%\))?|---\(more(?: [0-9]+%)?\)---)(?: *\x08+)*")
}

/// Whether nothing follows the last page but, at most, the switch's own prompt.
pub(super) fn stops_at_prompt(text: &str) -> bool {
    let Some(last) = prompt().find_iter(text).last() else { return false };
    let rest = text.get(last.end()..).unwrap_or_default().trim();
    let switch_prompt = regex!(r"^(\{[a-z]+(:[0-9]+)?\}\s*)?([0-9A-Za-z_@.:~()-]+[#>$])?$");
    !last.as_str().contains("100%") && switch_prompt.is_match(rest)
}

pub(super) fn without_prompts(text: &str) -> Cow<'_, str> {
    prompt().replace_all(text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_that_was_not_paged_to_its_end_is_noticed() {
        assert!(stops_at_prompt("a\n --More-- "));
        assert!(stops_at_prompt("a\n--More--\nleaf07#"));
        assert!(stops_at_prompt("a\n---(more 41%)---\n\n{master:0}\nops@leaf07> "));
        assert!(!stops_at_prompt("a\n---(more 100%)---\n"));
        assert!(!stops_at_prompt("a\n---(more)---\n</rpc-reply>\n"));
    }

    #[test]
    fn prompts_between_pages_are_dropped() {
        assert_eq!(without_prompts("a\n--More--\x08\x08  \x08\x08b\n---(more)---c"), "a\nb\nc");
    }
}
