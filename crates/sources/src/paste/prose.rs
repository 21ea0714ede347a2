//! Tells people's own words from a tool's. In doubt it is a tool's, and so must be accounted for.

use fabric_doctor_parsers::regex;

/// Words that sentences have and commands do not.
const GRAMMAR: [&str; 46] = [
    "a", "an", "the", "is", "are", "was", "were", "be", "been", "has", "have", "i", "we", "you",
    "it", "our", "my", "this", "that", "these", "here", "and", "but", "of", "with", "from", "on",
    "to", "shows", "says", "gives", "looks", "output", "please", "thanks", "hi", "hello", "any",
    "after", "before", "again", "later", "below", "above", "can", "what",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace();
    words
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
}

/// Whether words outside a pipe's filters and outside quotes are those of a sentence.
pub(super) fn has_grammar(text: &str) -> bool {
    let unquoted = text.split(['|', '\'', '"', ';', '>']).next().unwrap_or_default();
    unquoted.split_whitespace().any(|word| {
        let word = word.trim_end_matches([',', '.', ':', '!', '?']);
        GRAMMAR.iter().any(|known| known.eq_ignore_ascii_case(word))
    })
}

/// A line of some device's log.
pub(super) fn is_logged(line: &str) -> bool {
    regex!(
        r"^\s*[%*<]?([A-Z][a-z]{2} +[0-9]+ [0-9: ]{8}|[0-9]{4}[- ]\w+[- ]+[0-9]+[T ][0-9:]{8})|%+[0-9]*[A-Z_]+[-/][0-9][-/][A-Z_]+"
    )
    .is_match(line)
}

/// Whether a line speaks of errors, drops or a link that is down, and is no one's sentence.
pub(super) fn tells_of_trouble(line: &str) -> bool {
    let trouble = regex!(
        r"(?i)(\b|_)(down|errs?|errors?|fail\w*|alarms?|faults?|fatal|critical|drop\w*|discard\w*|bad|lost|loss|flap\w*|crc|fcs|uncorr\w*|timeouts?|degraded|unhealthy)(\b|_)"
    );
    let mut counts = line.split([' ', '\t', ':', '=', ',']).filter_map(|it| it.parse::<u64>().ok());
    let counts_none = counts.next().is_some_and(|first| first == 0) && counts.all(|it| it == 0);
    trouble.is_match(line) && !counts_none && !is_prose(line)
}

pub(super) fn is_prose(line: &str) -> bool {
    let line = line.trim();
    let markup =
        regex!(r"^(On .* wrote:|(From|To|Cc|Subject|Date|Sent): .*|[-=*_]{2,4}|https?://\S+)$");
    if markup.is_match(line) {
        return true;
    }
    let has_columns = line.contains("   ") || line.contains('\t');
    let states_a_port = regex!(r"(?i)^((interface|port) )?\S*[0-9]\S* (is|current|changed?) ");
    let is_a_field = regex!(r"^[\w ()/-]{1,40} ?[:=] ?\S+( \S+)?$");
    let is_a_count = regex!(r"^[0-9]+ \w+( \w+)?,");
    if has_columns
        || is_logged(line)
        || [states_a_port, is_a_field, is_a_count].iter().any(|tool| tool.is_match(line))
    {
        return false;
    }
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphabetic() || "'-".contains(c));
    let (all, plain) = (words(line).count(), words(line).filter(is_plain).count());
    let ends_a_sentence = line.ends_with(['.', '?', '!', ':', ',', '。', '？', '：']);
    let has_grammar =
        words(line).any(|word| GRAMMAR.iter().any(|known| known.eq_ignore_ascii_case(word)));
    let alarms = regex!(r"(?i)\b(down|err|fail|alarm|fault|crit|drop|warn|bad|los)").is_match(line);
    let is_personal =
        regex!(r"(?i)\b(the|i|we|you|our|my|this|here|please|any|it)\b|\?$").is_match(line);
    let is_caption = all <= 4 && (line.ends_with(':') || line.starts_with('#') || plain == all);
    let is_sentence = plain * 2 >= all && (has_grammar || ends_a_sentence || plain >= 6);
    all > 0 && (is_caption || is_sentence) && (!alarms || is_personal || line.ends_with(':'))
}

#[cfg(test)]
mod tests {
    use super::is_prose;

    #[test]
    fn what_people_write_around_output_is_prose() {
        for line in [
            "Hi team,",
            "Job 88121 on gpu017 has been 30% slower since Tuesday.",
            "We see errors on the second rail, any idea?",
            "After 60 s:",
            "## Output",
            "Ana",
            "Danke für die schnelle Hilfe.",
        ] {
            assert!(is_prose(line), "{line}");
        }
    }

    #[test]
    fn an_unknown_tools_sentences_are_not() {
        for line in [
            "HundredGigE0/0/0/1 is down, line protocol is down",
            "Mar  4 10:00:01 agg1 %LINK-3-UPDOWN: the state has changed",
            "Link failure detected on port 7.",
            "CRC: 88121",
            "412 input errors, 412 CRC, 0 frame",
            "port   state   errors",
        ] {
            assert!(!is_prose(line), "{line}");
        }
    }
}
