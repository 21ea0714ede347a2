//! No import circle passes through a folder. Cargo sees to the same between crates.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

const PATH: &str = r"((?:\w+::)+)(\{[^}]*\}|\w+)";
static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATH).unwrap());
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?m)^(?:pub\S* )?use {PATH}")).unwrap());

fn source_of(module: &Path) -> Option<PathBuf> {
    let files = [module.with_extension("rs"), module.join("mod.rs"), module.join("lib.rs")];
    files.into_iter().find(|file| file.is_file())
}

/// The paths that a module's code names, each as its segments.
fn paths_in(module: &Path, path: &Regex) -> Vec<Vec<String>> {
    let text = fs::read_to_string(source_of(module).unwrap()).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let paths = path.captures_iter(code).flat_map(|found| {
        let ends = found[2].trim_matches(['{', '}']).split(',');
        let whole = ends.map(|end| format!("{}{}", &found[1], end.trim()));
        whole.map(|path| path.split("::").map(str::to_owned).collect()).collect::<Vec<_>>()
    });
    paths.collect()
}

/// The module that defines what `path` names, through any `use` on the way.
fn home_of(path: &[String], from: &Path, root: &Path) -> PathBuf {
    let mut module = from.to_owned();
    for segment in path {
        match segment.as_str() {
            "crate" => root.clone_into(&mut module),
            "super" => assert!(module.pop()),
            name if source_of(&module.join(name)).is_some() => module.push(name),
            name => {
                let uses = paths_in(&module, &USE);
                let used = uses.into_iter().find(|used| used.last().is_some_and(|it| it == name));
                let is_ours = |used: &Vec<String>| {
                    ["crate", "super"].contains(&&*used[0])
                        || source_of(&module.join(&used[0])).is_some()
                };
                return used
                    .filter(is_ours)
                    .map_or(module.clone(), |it| home_of(&it, &module, root));
            }
        }
    }
    module
}

/// From each file or folder to those beside it that it imports from.
fn imports(root: &Path) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let mut imports: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root) {
        let module = entry.unwrap().path().with_extension("");
        let is_left_out = ["mod", "lib", "main"].iter().any(|name| module.ends_with(name))
            || module.strip_prefix(root).unwrap().iter().any(|name| name == "tests");
        if is_left_out || source_of(&module).is_none() {
            continue;
        }
        let paths = paths_in(&module, &ANYWHERE).into_iter();
        for path in paths.filter(|path| ["crate", "super"].contains(&&*path[0])) {
            let home = home_of(&path, &module, root);
            if let Some(shared) = module.iter().zip(&home).position(|(a, b)| a != b) {
                let [from, to] = [&module, &home].map(|it| it.iter().take(shared + 1).collect());
                imports.entry(from).or_default().insert(to);
            }
        }
    }
    imports
}

#[test]
fn no_folder_is_in_an_import_circle() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = fs::read_dir(repository.join("crates")).unwrap().map(|it| it.unwrap().path());
    let roots = crates.chain(["", "runbooks"].map(|name| repository.join(name)));
    let imports: BTreeMap<_, _> = roots.flat_map(|root| imports(&root.join("src"))).collect();
    assert!(imports.len() > 150, "only {} modules were found", imports.len());
    let mut circles = Vec::new();
    for folder in imports.keys().filter(|module| module.is_dir()) {
        let (mut seen, mut trails) =
            (BTreeSet::new(), std::collections::VecDeque::from([vec![folder]]));
        while let Some(trail) = trails.pop_front() {
            for next in imports.get(*trail.last().unwrap()).into_iter().flatten() {
                if next == folder {
                    circles.push(trail.clone());
                } else if seen.insert(next) {
                    trails.push_back([&trail[..], &[next]].concat());
                }
            }
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_diagnosis_builds_without_a_transport_or_a_terminal() {
    let tree = "tree --locked --offline -p fabric-doctor-diagnose -e normal --prefix none";
    let tree = std::process::Command::new(env!("CARGO")).args(tree.split(' ')).output().unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    let crates: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains("fabric-doctor-parsers"), "{tree}");
    for barred in
        ["fabric-doctor-transport", "ssh2", "rustix", "libc", "clap", "console", "anstream"]
    {
        assert!(!crates.contains(barred), "{barred} is in\n{tree}");
    }
}
