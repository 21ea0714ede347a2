//! What to call a node. Its description is anyone's text, and need not be its own alone.

use evidence::{SafeName, same_device};

/// The size of the description's field.
const LONGEST_DESCRIPTION: usize = 64;

/// The description where it is a plain name that nothing else has; otherwise the GUID goes with it.
pub(super) fn label(guid: &str, description: Option<&str>, other_names: &[&str]) -> String {
    let Some(description) = description else { return guid.to_owned() };
    let is_taken = other_names.iter().any(|name| same_device(name, description));
    if SafeName::new(description).is_ok() && !is_taken && !description.starts_with("0x") {
        return description.to_owned();
    }
    let printable = description.chars().map(|c| if c.is_ascii_graphic() { c } else { ' ' });
    let printable: String = printable.take(LONGEST_DESCRIPTION).collect();
    printable.split_whitespace().chain([guid]).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::label;

    #[test]
    fn only_a_plain_name_of_its_own_stands_without_the_guid() {
        assert_eq!(label("0x1", Some("leaf1"), &["leaf2"]), "leaf1");
        assert_eq!(label("0x1", Some("gpu01"), &["ops@gpu01.example"]), "gpu01 0x1");
        assert_eq!(label("0x1", Some("0x2"), &[]), "0x2 0x1");
        assert_eq!(label("0x1", Some("Quantum  \x1b[2J\nswitch"), &[]), "Quantum [2J switch 0x1");
        assert_eq!(label("0x1", None, &[]), "0x1");
    }
}
