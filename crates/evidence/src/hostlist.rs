//! Expands Slurm's host lists, such as `gpu[001-004,010],login1`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::names::{SafeName, UnsafeName};

/// More than any cluster has. It stops a slip such as `gpu[1-1000000000]` from filling memory.
const MOST_HOSTS: usize = 65_536;
/// A DNS name's limit, applied before a long pattern is multiplied by its ranges.
const LONGEST_NAME: usize = 253;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HostListError {
    #[error("the host list is empty; write it as gpu[001-004,010]")]
    Empty,
    #[error("the brackets in {0:?} do not pair up; write it as gpu[001-004,010]")]
    Brackets(String),
    #[error("{0:?} is not a number or a rising range such as 001-004")]
    Range(String),
    #[error("the host list names more than {MOST_HOSTS} hosts; check its ranges")]
    TooMany,
    #[error(transparent)]
    Unsafe(#[from] UnsafeName),
}

/// The names in Slurm's short form: `gpu[001-003,007],login`.
pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut families: BTreeMap<(&str, usize), BTreeSet<u64>> = BTreeMap::new();
    for name in names {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match name[stem.len()..].parse::<u64>() {
            Ok(number) => {
                families.entry((stem, name.len() - stem.len())).or_default().insert(number)
            }
            Err(_) => families.entry((name, 0)).or_default().is_empty(),
        };
    }
    let family = |((stem, width), numbers): ((&str, usize), BTreeSet<u64>)| {
        let numbers = Vec::from_iter(numbers);
        let runs = numbers.chunk_by(|a, b| b - a == 1).map(|run| match run {
            [first, .., last] => format!("{first:0width$}-{last:0width$}"),
            _ => format!("{:0width$}", run[0]),
        });
        let runs = runs.collect::<Vec<_>>().join(",");
        if numbers.len() > 1 { format!("{stem}[{runs}]") } else { format!("{stem}{runs}") }
    };
    families.into_iter().map(family).collect::<Vec<_>>().join(",")
}

/// The hosts in the order written, each once. Commas or blanks divide the names.
pub fn expand(list: &str) -> Result<Vec<String>, HostListError> {
    let mut in_brackets = false;
    let patterns = list.split(|c: char| {
        in_brackets = c == '[' || in_brackets && c != ']';
        !in_brackets && (c == ',' || c.is_whitespace())
    });
    let mut hosts = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        hosts.extend(expand_pattern(pattern, MOST_HOSTS - hosts.len())?);
    }
    let mut seen = HashSet::new();
    hosts.retain(|host| seen.insert(host.clone()));
    if hosts.is_empty() { Err(HostListError::Empty) } else { Ok(hosts) }
}

fn expand_pattern(pattern: &str, room: usize) -> Result<Vec<String>, HostListError> {
    let unpaired = || HostListError::Brackets(pattern.to_owned());
    let mut names = vec![String::new()];
    for (position, part) in pattern.split('[').enumerate() {
        let (numbers, text) = if position == 0 {
            (vec![String::new()], part)
        } else {
            let (ranges, text) = part.split_once(']').ok_or_else(unpaired)?;
            (numbers_in(ranges)?, text)
        };
        if text.contains(']') {
            return Err(unpaired());
        }
        if names.len().saturating_mul(numbers.len()) > room {
            return Err(HostListError::TooMany);
        }
        if names.iter().any(|name| name.len() + text.len() > LONGEST_NAME) {
            return Err(UnsafeName(pattern.to_owned()).into());
        }
        names = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |number| format!("{name}{number}{text}")))
            .collect();
    }
    names.iter().try_for_each(|name| SafeName::new(name).map(drop))?;
    Ok(names)
}

/// A range's first number sets the width of all of them.
fn numbers_in(ranges: &str) -> Result<Vec<String>, HostListError> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |digits: &str| {
            let plain =
                digits.len() <= LONGEST_NAME && digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse::<u64>().ok().filter(|_| plain)
        };
        let bounds = number(first).zip(number(last)).filter(|(low, high)| low <= high);
        let (low, high) = bounds.ok_or_else(|| HostListError::Range(range.to_owned()))?;
        let width = first.len();
        numbers.extend((low..=high).take(MOST_HOSTS + 1).map(|number| format!("{number:0width$}")));
        if numbers.len() > MOST_HOSTS {
            return Err(HostListError::TooMany);
        }
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compressed_list_expands_to_its_names() {
        let names = ["gpu001", "gpu002", "gpu003", "gpu007", "login", "n9", "n10"];
        assert_eq!(compress(names), "gpu[001-003,007],login,n9,n10");
        assert_eq!(expand(&compress(names)).unwrap(), names);
    }

    #[test]
    fn names_that_end_in_twenty_digits_come_back_too() {
        let names = ["n10429223372036854775", "n11429223372036854775"];
        assert_eq!(expand(&compress(names)).unwrap(), names);
    }

    #[test]
    fn ranges_keep_their_width_and_multiply() {
        for (list, hosts) in [
            ("gpu[008-010,042]", "gpu008 gpu009 gpu010 gpu042"),
            ("n[9-10],login n9", "n9 n10 login"),
            ("r[1-2]n[01,03].dc", "r1n01.dc r1n03.dc r2n01.dc r2n03.dc"),
        ] {
            assert_eq!(expand(list).unwrap().join(" "), hosts);
        }
    }

    #[test]
    fn slips_are_named() {
        for (list, complaint) in [
            (" , ", "is empty"),
            ("gpu[1-4", "do not pair up"),
            ("gpu1-4]", "do not pair up"),
            ("gpu[[1]]", "do not pair up"),
            ("gpu[4-1]", "rising range"),
            ("gpu[]", "rising range"),
            ("gpu[0-9999999999999999999]", "more than 65536"),
            ("r[1-300]n[1-300]", "more than 65536"),
            ("a[1-40000],b[1-40000]", "more than 65536"),
            ("-oProxy[1-2]", "not safe"),
        ] {
            let error = expand(list).unwrap_err().to_string();
            assert!(error.contains(complaint), "{list}: {error}");
        }
    }
}
