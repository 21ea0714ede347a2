//! Which lines of the ssh config files apply to a name. What the lines mean is left to ssh.

use std::net::Ipv4Addr;

use wildmatch::WildMatch;

/// Config files that choose their lines by `Host` patterns alone.
pub(super) struct Outline {
    files: Vec<Vec<Block>>,
    /// `Match final` makes ssh read the files again, for the name that `HostName` gave.
    is_read_twice: bool,
}

struct Block {
    /// `None` where the lines hold for every host.
    patterns: Option<Vec<Pattern>>,
    lines: Vec<Line>,
}

struct Pattern {
    is_negated: bool,
    as_written: WildMatch,
    /// For a pattern with capitals, which not every ssh need treat alike.
    in_lower_case: Option<WildMatch>,
}

struct Line {
    keyword: String,
    value: String,
}

/// What the files hold for one name.
pub(super) struct Reading {
    /// Names for which this is equal get equal settings, but for their own two names.
    pub lines: String,
    pub hostname: String,
}

impl Outline {
    /// `None` if anything but a host's name could decide which lines apply.
    pub fn new(texts: &[String]) -> Option<Self> {
        let mut outline = Self { files: Vec::new(), is_read_twice: false };
        for text in texts {
            let mut blocks = vec![Block { patterns: None, lines: Vec::new() }];
            let lines = text.lines().map(|line| line.trim_matches(BLANKS));
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let line = Line::read(line)?;
                match (&*line.keyword, &*line.value) {
                    ("host", patterns) => blocks
                        .push(Block { patterns: Some(read_patterns(patterns)?), lines: vec![] }),
                    ("match", criteria @ ("all" | "final all")) => {
                        outline.is_read_twice |= criteria != "all";
                        blocks.push(Block { patterns: None, lines: vec![line] });
                    }
                    ("match", _) => return None,
                    ("include", files) if files.contains(['%', '$']) => return None,
                    _ => blocks.last_mut()?.lines.push(line),
                }
            }
            outline.files.push(blocks);
        }
        Some(outline)
    }

    /// `given` is a host name from the command line, which wins over the files.
    /// `None` if the settings might be this host's alone.
    pub fn read(&self, name: &str, given: Option<&str>) -> Option<Reading> {
        let (mut lines, mut set) = (String::new(), Vec::new());
        for blocks in &self.files {
            set.extend(gather(blocks, name, &mut lines)?);
        }
        let hostname = match (given, set.as_slice()) {
            (Some(given), _) => given.to_owned(),
            (None, []) => name.to_owned(),
            (None, [only]) => only.replace("%h", name),
            // Which comes first depends on where the files are included.
            (None, _) => return None,
        };
        // Then ssh's answer would not show whether the file with that line is in force.
        if hostname == name {
            lines.extend(set.iter().copied().chain(["\nits own name\n"]));
        }
        for blocks in self.files.iter().filter(|_| self.is_read_twice) {
            gather(blocks, &hostname, &mut lines)?;
        }
        (is_kept_as_written(name) && is_kept_as_written(&hostname))
            .then_some(Reading { lines, hostname })
    }
}

const BLANKS: [char; 2] = [' ', '\t'];

impl Line {
    fn read(line: &str) -> Option<Self> {
        let (keyword, rest) = line.split_at(line.find([' ', '\t', '='])?);
        let rest = rest.trim_start_matches(BLANKS);
        let value = rest.strip_prefix('=').unwrap_or(rest).trim_start_matches(BLANKS);
        let is_word = !keyword.is_empty() && keyword.chars().all(|c| c.is_ascii_alphanumeric());
        is_word.then(|| Self { keyword: keyword.to_lowercase(), value: value.to_owned() })
    }
}

/// Quotes and trailing comments are read differently from one release to the next.
fn read_patterns(text: &str) -> Option<Vec<Pattern>> {
    let read = |word: &str| {
        let (pattern, is_negated) = word.strip_prefix('!').map_or((word, false), |it| (it, true));
        let lower = pattern.to_lowercase();
        pattern.chars().all(|c| c.is_ascii_alphanumeric() || "*?.,_-+:@/[]".contains(c)).then(
            || Pattern {
                is_negated,
                as_written: WildMatch::new(pattern),
                in_lower_case: (lower != pattern).then(|| WildMatch::new(&lower)),
            },
        )
    };
    text.split(BLANKS).filter(|word| !word.is_empty()).map(read).collect()
}

impl Block {
    fn applies_to(&self, name: &str) -> Option<bool> {
        let Some(patterns) = &self.patterns else { return Some(true) };
        let mut applies = false;
        for Pattern { is_negated, as_written, in_lower_case } in patterns {
            if in_lower_case.as_ref().is_some_and(|pattern| pattern.matches(name)) {
                return None;
            }
            match (as_written.matches(name), is_negated) {
                (true, true) => return Some(false),
                (matches, _) => applies |= matches,
            }
        }
        Some(applies)
    }
}

/// Adds one file's lines for `name` to `lines`, and gives the value of its first `HostName`, if any.
fn gather<'a>(blocks: &'a [Block], name: &str, lines: &mut String) -> Option<Vec<&'a str>> {
    let mut hostnames = Vec::new();
    for block in blocks {
        if !block.applies_to(name)? {
            continue;
        }
        // Lines after `Match final` are passed over at first, and those after the next `Host` are not.
        let is_final = block.lines.first().is_some_and(|line| line.value == "final all");
        lines.push_str("block\n");
        for Line { keyword, value } in &block.lines {
            if keyword == "hostname" && !is_final {
                hostnames.push(&**value);
                lines.push_str("hostname\n");
            } else if keyword.starts_with("canonical") || value.contains('%') {
                return None;
            } else {
                lines.extend([keyword, " ", value, "\n"]);
            }
        }
    }
    lines.push_str("end of file\n");
    hostnames.truncate(1);
    Some(hostnames)
}

/// ssh lowers capitals and respells addresses, such as `127.1`.
fn is_kept_as_written(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
    name.parse::<Ipv4Addr>().is_ok()
        || (name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.ends_with('.')
            && name.chars().all(is_plain))
}
