//! Takes off what was put around each line: fences, quoting, timestamps and host prefixes.

use std::collections::HashMap;

use fabric_doctor_parsers::{Timestamp, regex};

use super::marks;
use super::prompt::prompt;

#[derive(Debug, Clone, Copy)]
pub(super) struct Line<'a> {
    /// In the file, from 1.
    pub number: usize,
    /// The number of its last piece, if it was wrapped.
    pub through: usize,
    pub text: &'a str,
    pub kind: LineKind,
    /// The host or port that a prefix named.
    pub tag: Option<&'a str>,
    pub stamp: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LineKind {
    Text,
    /// A fence or a log's header: no output goes on past it.
    Break,
    /// A pager's prompt and nothing else.
    Pager,
}

impl Line<'_> {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

/// The lines in order, except that interleaved hosts are each brought together.
pub(super) fn of(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line<'_>> = (1..)
        .zip(text.lines())
        .map(|(number, text)| Line {
            number,
            through: number,
            text,
            kind: LineKind::Text,
            tag: None,
            stamp: None,
        })
        .collect();
    unwrap(&mut lines);
    if untag(&mut lines) {
        unwrap(&mut lines);
    }
    lines.into_iter().flat_map(without_residue).flatten().collect()
}

fn unwrap(lines: &mut [Line<'_>]) {
    let filled = lines.iter().filter(|line| !unquoted(line.text).trim().is_empty());
    let (stamped, plain): (Vec<&Line<'_>>, Vec<_>) =
        filled.partition(|line| stamp_on(unquoted(line.text)).is_some());
    let is_a_log = stamped.iter().filter(|line| !is_bare_time(line.text)).count() > plain.len();
    for line in lines {
        line.text = unquoted(line.text);
        // Other marks come off later, since a heading or an echo is known by them.
        let has_a_prefix = |text: &&str| {
            prompt(text).is_some()
                || stamp_on(text).is_some()
                || Timestamp::parse(text).is_some()
                || tag_on(text).is_some_and(|(_, rest)| rest.contains(':'))
        };
        line.text = marks::inside(line.text).filter(has_a_prefix).unwrap_or(line.text);
        if let Some((stamp, rest)) = stamp_on(line.text)
            && (is_a_log || !is_bare_time(line.text))
            && !owns_its_time(rest)
        {
            (line.stamp, line.text) = (Some(stamp), unquoted(rest));
        }
    }
}

fn unquoted(text: &str) -> &str {
    regex!(r"^[ \t]*(> ?)+").find(text).and_then(|quote| text.get(quote.end()..)).unwrap_or(text)
}

/// The output of `date`, in a format that loggers use too.
fn is_bare_time(text: &str) -> bool {
    let text = unquoted(text).trim();
    !text.starts_with('[') && Timestamp::parse(text).is_some()
}

fn stamp_on(text: &str) -> Option<(Timestamp, &str)> {
    let stamp = regex!(
        r"(?x)^[\ \t]*\[?(
            (?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T\ _]|[A-Z][a-z]{2}\ [\ 0-9]?[0-9]\ )?
              [0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|\ ?[+-][0-9]{2}:?[0-9]{2}|\ UTC)?
          | [A-Z][a-z]{2}\ [A-Z][a-z]{2}\ [\ 0-9][0-9]\ [0-9:]{8}\.[0-9]+\ [0-9]{4}
          | 1[4-9][0-9]{8}\.[0-9]+
        )\]?:?(?:[\ \t]|$)"
    );
    let found = stamp.captures(text)?;
    Some((Timestamp::parse(found.get(1)?.as_str())?, text.get(found.get(0)?.end()..)?))
}

/// A line of a system's log, whose time is part of what it says.
fn owns_its_time(rest: &str) -> bool {
    let logged = regex!(r"^\S+ (kernel|\S+\[[0-9]+\]):|^(mlx5_core|NVRM:|pcieport) |%[A-Z]+-[0-9]");
    logged.is_match(rest) && stamp_on(rest).is_none() && !rest.starts_with('[')
}

/// `gpu017: `, as `pdsh` and `clush` print it, or `mlx5_0: ` from a loop.
fn tag_on(text: &str) -> Option<(&str, &str)> {
    let prefix = regex!(
        r"^[ \t]*([a-z][a-z0-9.-]*|[A-Z][A-Z0-9.-]*|[0-9]+(?:\.[0-9]+){3}|mlx[45]_[0-9]+):(?: |$)"
    );
    // What is left of syslog's prefix names no host, and nor does the GPU driver's.
    let found = prefix.captures(text).filter(|found| !["kernel", "NVRM"].contains(&&found[1]))?;
    Some((found.get(1)?.as_str(), text.get(found.get(0)?.end()..)?))
}

fn untag(lines: &mut [Line<'_>]) -> bool {
    let is_in_run = |line: &Line<'_>| line.is_blank() || tag_on(line.text).is_some();
    let (mut fanned_out, mut any) = (false, false);
    for run in lines.chunk_by_mut(|a, b| is_in_run(a) && is_in_run(b)) {
        if !run.iter().all(is_in_run) {
            fanned_out = run.iter().any(|line| regex!(r"\b(pdsh|clush) ").is_match(line.text));
            continue;
        }
        let mut order: HashMap<&str, usize> = HashMap::new();
        let (mut tagged, mut nested) = (0, 0);
        for (tag, rest) in run.iter().filter_map(|line| tag_on(line.text)) {
            let next = order.len();
            order.entry(tag).or_insert(next);
            tagged += 1;
            nested += usize::from(rest.contains(": "));
        }
        // `driver: mlx5_core` is a key and its value. A host's name comes back, or precedes a key.
        let all_numbered = order.keys().all(|tag| tag.contains(|c: char| c.is_ascii_digit()));
        let is_prefix = (all_numbered
            && (tagged > order.len() || (tagged > 1 && nested == tagged)))
            || (tagged >= order.len() * 3 && nested * 2 > tagged);
        if tagged == 0 || !(std::mem::take(&mut fanned_out) || is_prefix) {
            continue;
        }
        let mut current = None;
        for line in run.iter_mut() {
            if let Some((tag, rest)) = tag_on(line.text) {
                (current, line.text) = (Some(tag), rest);
            }
            line.tag = current;
        }
        run.sort_by_key(|line| line.tag.and_then(|tag| order.get(tag)));
        any = true;
    }
    any
}

/// Jira's fences may share a line with what they enclose.
fn without_residue(line: Line<'_>) -> [Option<Line<'_>>; 3] {
    let boundary = regex!(
        r"^\s*((```|~~~)[\w-]*\s*$|Script (started|done) on |=~=~=~=.* PuTTY log |</?details>)"
    );
    let chatter = regex!(
        r"^\s*(\[sudo\] password for |\{(master|backup|primary)[:\w]*\}\s*$|\^C\s*$|logout\s*$|exit\s*$|Connection to \S+ closed|Warning: Permanently added |login as: |\S+'s password:|Time source is )"
    );
    let opening = regex!(r"^\s*(\{(code|noformat)(:[^}]*)?\}|```|<pre>(<code>)?)");
    let closing = regex!(r"(\{(code|noformat)\}|```|(</code>)?</pre>)\s*$");
    let pager = regex!(
        r"^ ?(-- ?More ?--(\([0-9]+%\))?|---\(more( [0-9]+%)?\)---|<--- More --->|lines [0-9]+-[0-9]+(/[0-9]+)?( \(END\))?$|\(END\)$|:$)"
    );
    let fence = Line { text: "", kind: LineKind::Break, ..line };
    if boundary.is_match(line.text) {
        return [Some(fence), None, None];
    }
    if chatter.is_match(line.text) {
        return [None; 3];
    }
    if let Some(prompt) = pager.find(line.text.trim_start()) {
        let rest = line.text.trim_start().get(prompt.end()..).unwrap_or_default();
        let is_alone = rest.trim().is_empty();
        let shown = if is_alone {
            Line { kind: LineKind::Pager, ..line }
        } else {
            Line { text: rest, ..line }
        };
        return [Some(shown), None, None];
    }
    let start = opening.find(line.text).map(|found| found.end());
    let text = line.text.get(start.unwrap_or(0)..).unwrap_or_default();
    let end = closing.find(text).map(|found| found.start());
    let inner = Line { text: end.and_then(|end| text.get(..end)).unwrap_or(text), ..line };
    let is_only_fence = start.or(end).is_some() && inner.is_blank();
    [start.map(|_| fence), (!is_only_fence).then_some(inner), end.map(|_| fence)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<(Option<&str>, &str)> {
        let lines = of(text).into_iter().filter(|line| line.kind == LineKind::Text);
        lines.map(|line| (line.tag, line.text)).collect()
    }

    #[test]
    fn interleaved_hosts_are_brought_together_under_any_wrapping() {
        let text =
            "> {code}\n> [10:00:01] n1:  a: 1\n> [10:00:01] n2:  a: 2\n> [10:00:02] n1:  b: 3\n";
        assert_eq!(
            texts(text),
            [(Some("n1"), " a: 1"), (Some("n1"), " b: 3"), (Some("n2"), " a: 2")]
        );
    }

    #[test]
    fn keys_and_a_logs_own_times_are_left_alone() {
        for text in
            ["driver: a\nversion: 1\ndriver: b\nversion: 1", "Mar 03 10:00:01 n1 kernel: up"]
        {
            assert_eq!(texts(text), text.lines().map(|line| (None, line)).collect::<Vec<_>>());
        }
    }
}
