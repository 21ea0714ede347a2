//! Lists for people: no item twice, and no more of them than can be read.

use std::borrow::Borrow;
use std::collections::BTreeSet;

/// In the order first seen.
pub fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `a, b and 3 more`.
pub fn first_of<T: Borrow<str>>(items: &[T], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_left_out_is_counted() {
        let items = distinct(["c", "a", "c", "b"]);
        assert_eq!([2, 3].map(|most| first_of(&items, most)), ["c, a and 1 more", "c, a, b"]);
    }
}
