//! Gives each build a fingerprint of its source, so that `verify` can tell whose rules made a record.

use std::error::Error;
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The published package has no `parsers` folder. Its lock file pins that crate instead.
const SOURCES: [&str; 4] = ["src", "runbooks", "parsers/src", "Cargo.lock"];
/// Editors leave other files about.
const ENDINGS: [&str; 3] = ["rs", "toml", "lock"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut hash = Sha256::new();
    for source in SOURCES.into_iter().filter(|source| Path::new(source).exists()) {
        println!("cargo::rerun-if-changed={source}");
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() && path.extension().is_some_and(|it| ENDINGS.iter().any(|e| it == *e))
            {
                hash.update(Sha256::digest(std::fs::read(path)?));
            }
        }
    }
    let fingerprint =
        hash.finalize().iter().take(5).fold(0, |all, byte| all << 8 | u64::from(*byte));
    write_ids()?;
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={fingerprint:010x}");
    Ok(())
}

/// Makes a variant of each rule and of each of its sentences.
fn write_ids() -> Result<(), Box<dyn Error>> {
    use std::collections::BTreeSet;
    let (mut rules, mut reasons) = (BTreeSet::new(), BTreeSet::new());
    for file in std::fs::read_dir("runbooks/rules")? {
        let path = file?.path();
        if path.extension().is_none_or(|ending| ending != "toml") {
            continue;
        }
        for (rule, page) in std::fs::read_to_string(path)?.parse::<toml::Table>()? {
            let says = page.get("says").and_then(toml::Value::as_table);
            reasons.extend(says.into_iter().flat_map(toml::Table::keys).cloned());
            rules.insert(rule);
        }
    }
    let list = |names: BTreeSet<String>| {
        let variant = |name: &str| -> String {
            name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
        };
        names
            .iter()
            .map(|name| format!("{} = {name:?},", variant(name)))
            .collect::<Vec<_>>()
            .concat()
    };
    let code = format!("ids! {{ RuleId: {} }} ids! {{ Reason: {} }}", list(rules), list(reasons));
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("ids.rs"), code)?)
}
