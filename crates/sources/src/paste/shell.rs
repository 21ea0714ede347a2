//! As much of the shell's grammar as pasted commands use. Nothing is ever run.

use std::collections::HashMap;

use fabric_doctor_parsers::regex;

/// No list is written out beyond this many words.
const LONGEST_LIST: usize = 1024;
const WIDEST_NUMBER: usize = 10;

pub(super) type Variables = HashMap<String, String>;

/// A command line, cut wherever one command ends and the next begins. A pipeline stays whole.
#[derive(Debug, Default)]
pub(super) struct Cut<'a> {
    pub commands: Vec<&'a str>,
    /// A quote or a bracket is still open.
    open: bool,
}

pub(super) fn cut(line: &str) -> Cut<'_> {
    let (mut commands, mut start) = (Vec::new(), 0);
    let (mut quote, mut depth, mut previous) = (None, 0_usize, ' ');
    let mut end = line.len();
    for (at, character) in line.char_indices() {
        match (quote, character) {
            _ if previous == '\\' => {}
            (Some(open), _) => quote = quote.filter(|_| open != character),
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '(') if previous == '$' || depth > 0 => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            (None, '#') if previous == ' ' && depth == 0 => {
                end = at;
                break;
            }
            (None, ';' | '\n' | '&') if depth == 0 && previous != '>' => {
                commands.extend(line.get(start..at));
                start = at + 1;
            }
            _ => {}
        }
        previous = character;
    }
    commands.extend(line.get(start..end));
    let commands = commands.into_iter().map(str::trim).filter(|command| !command.is_empty());
    Cut { commands: commands.collect(), open: quote.is_some() || depth > 0 }
}

/// Whether the shell would ask for another line.
pub(super) fn is_unfinished(line: &str) -> bool {
    let cut = cut(line);
    let count = |words: &[&str]| {
        let first_words = cut.commands.iter().filter_map(|command| keyword(command));
        first_words.filter(|word| words.contains(word)).count()
    };
    cut.open
        || line.ends_with(['\\', '|'])
        || line.ends_with("&&")
        || count(&["for", "while"]) > count(&["done"])
}

/// A command without the `do`, `then` or bracket that opens it.
pub(super) fn bare(command: &str) -> &str {
    let opening = regex!(r"^(?:(?:do|then|else|\{)(?:\s+|$)|\(\s*)*");
    command.get(opening.find(command).map_or(0, |found| found.end())..).unwrap_or(command)
}

pub(super) fn keyword(command: &str) -> Option<&str> {
    bare(command).split([' ', '|', '>', ')', '(']).next()
}

/// The words of a pipeline's first command, unquoted.
pub(super) fn words(command: &str) -> Vec<String> {
    let split = || command.split_whitespace().map(str::to_owned).collect();
    let mut words: Vec<String> = shlex::split(command).unwrap_or_else(split);
    let is_the_end = |word: &String| regex!(r"^(\||[0-9&]?>)").is_match(word);
    words.truncate(words.iter().position(is_the_end).unwrap_or(words.len()));
    let piped = words.iter().position(|word| word.contains('|') && !word.contains(' '));
    if let Some(position) = piped {
        words.truncate(position + 1);
        words
            .iter_mut()
            .last()
            .into_iter()
            .for_each(|word| word.truncate(word.find('|').unwrap_or(0)));
    }
    words
}

pub(super) fn variable() -> &'static regex::Regex {
    regex!(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")
}

pub(super) fn name_of<'a>(variable: &regex::Captures<'a>) -> &'a str {
    variable.get(1).or(variable.get(2)).map_or("", |name| name.as_str())
}

/// Fills in the variables that are known, and leaves the others as written.
pub(super) fn substitute(text: &str, variables: &Variables) -> String {
    let value = |found: &regex::Captures<'_>| {
        variables.get(name_of(found)).cloned().unwrap_or_else(|| found[0].to_owned())
    };
    variable().replace_all(text, value).into_owned()
}

/// The words that a loop runs over. None where only the machine knew them.
pub(super) fn list(text: &str) -> Option<Vec<String>> {
    let sequence = regex!(r"(?:\$\(|`)seq (?:([0-9]+) )?([0-9]+)[)`]");
    let text = sequence.replace_all(text, |found: &regex::Captures<'_>| {
        format!("{{{}..{}}}", found.get(1).map_or("1", |first| first.as_str()), &found[2])
    });
    if text.contains(['$', '`', '*', '?', '[']) {
        return None;
    }
    let mut pending = words(&text);
    pending.reverse();
    let mut list = Vec::new();
    // An empty range leaves no word behind, so the turns need a limit of their own.
    for _ in 0..4 * LONGEST_LIST {
        let Some(word) = pending.pop() else { return Some(list) };
        match alternatives(&word) {
            Some(words) => pending.extend(words.into_iter().rev()),
            None => list.push(word),
        }
        if pending.len() + list.len() > LONGEST_LIST {
            return None;
        }
    }
    None
}

/// What the first `{a,b}` or `{0..7}` of a word stands for.
fn alternatives(word: &str) -> Option<Vec<String>> {
    let braces = regex!(r"^(.*?)\{([^{}]*(?:,|\.\.)[^{}]*)\}(.*)$").captures(word)?;
    let (_, [before, inside, after]) = braces.extract();
    let whole = |part: &str| format!("{before}{part}{after}");
    let Some((first, last)) = inside.split_once("..") else {
        return Some(inside.split(',').map(whole).collect());
    };
    let width = if first.starts_with('0') { first.len().min(WIDEST_NUMBER) } else { 0 };
    let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
    Some(numbers.take(LONGEST_LIST + 1).map(|n| whole(&format!("{n:0width$}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_end_outside_quotes_and_substitutions() {
        let line = "a 'x;y' 2>&1 | b && c $(d; e) # f; g";
        assert_eq!(cut(line).commands, ["a 'x;y' 2>&1 | b", "c $(d; e)"]);
    }

    #[test]
    fn a_loop_is_unfinished_until_its_done() {
        assert!(is_unfinished("for d in a b; do"));
        assert!(!is_unfinished("for d in a b\ndo echo $d\ndone | tee x"));
    }

    #[test]
    fn lists_are_written_out_where_they_can_be() {
        assert_eq!(list("n{08..10} p{a,b}").unwrap(), ["n08", "n09", "n10", "pa", "pb"]);
        assert_eq!(list("$(seq 0 2)").unwrap(), ["0", "1", "2"]);
        assert_eq!(list("$(ibstat -l)"), None);
        assert_eq!(list("{1..999}{1..999}"), None);
        assert_eq!(list(&("{a,b}".repeat(40) + "{2..1}")), None);
        assert_eq!(list(&format!("{{{}..0}}", "0".repeat(70_000))).unwrap(), ["0000000000"]);
    }
}
