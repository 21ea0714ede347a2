//! Makes a variant of each rule and of each of its sentences.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let (mut rules, mut reasons) = (BTreeSet::new(), BTreeSet::new());
    for file in std::fs::read_dir("rules")? {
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
