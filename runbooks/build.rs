//! Makes a variant of each rule, of each of its sentences, and of each limit.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::PathBuf;

use toml::{Table, Value};

const LIMIT_NAME: &str = r#"/// `limits.toml` says what each one means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LimitName"#;

fn variant(name: &str) -> String {
    name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules\ncargo::rerun-if-changed=limits.toml");
    let (mut rules, mut reasons) = (BTreeSet::new(), BTreeSet::new());
    let paths = fs::read_dir("rules")?.flatten().map(|file| file.path());
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "toml")) {
        for (rule, page) in fs::read_to_string(path)?.parse::<Table>()? {
            let says = page.get("says").and_then(Value::as_table);
            reasons.extend(says.into_iter().flat_map(Table::keys).cloned());
            rules.insert(rule);
        }
    }
    let [rules, reasons] = [rules, reasons].map(|names| {
        names.iter().map(|it| format!("{} = {it:?},", variant(it))).collect::<Vec<_>>().concat()
    });
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let ids = format!("ids! {{ RuleId: {rules} }} ids! {{ Reason: {reasons} }}");
    fs::write(out.join("ids.rs"), ids)?;

    let limits = fs::read_to_string("limits.toml")?.parse::<Table>()?;
    let names =
        limits["limit"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
    let names = Vec::from_iter(names.map(variant).collect::<BTreeSet<_>>()).join(",");
    Ok(fs::write(out.join("limit_name.rs"), format!("{LIMIT_NAME} {{ {names} }}"))?)
}
