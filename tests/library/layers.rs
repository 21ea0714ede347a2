//! Imports follow the data: a module uses only those that come before it.

use std::fs;

use regex::Regex;

/// docs/architecture.md draws the same order.
const LAYERS: &str = "units lists parallel saved_text runbook names hostlist inventory transport \
    correlate evidence topology window diagnose collect paste saved judge investigation preflight sweep record store report cli";

#[test]
fn no_module_imports_a_later_one() {
    let rank = |module: &str| {
        let rank = LAYERS.split_whitespace().position(|layer| layer == module);
        rank.unwrap_or_else(|| panic!("{module} has no place among the layers"))
    };
    let import = Regex::new(r"crate::(?:(\w+)|\{([^}]*)\})").unwrap();
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let mut imports = 0;
    for file in walkdir::WalkDir::new(root).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(root).unwrap().to_str().unwrap();
        let module = path.split(['/', '.']).next().unwrap();
        let is_a_layer = !["lib", "main"].contains(&module) && !path.contains("tests");
        if !is_a_layer || file.path().extension().is_none_or(|ending| ending != "rs") {
            continue;
        }
        for found in import.captures_iter(&fs::read_to_string(file.path()).unwrap()) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(',') {
                assert!(rank(used.trim()) <= rank(module), "{path} imports {used}");
                imports += 1;
            }
        }
    }
    assert!(imports > 500, "only {imports} imports were found");
}
