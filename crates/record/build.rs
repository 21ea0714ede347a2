//! Gives each build a fingerprint of its source, so that `verify` can tell whose rules made a record.

use std::error::Error;
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// All that a verdict depends on. A published package has only its own, and pins the others.
const SOURCES: [&str; 8] = [
    "src",
    "../diagnose/src",
    "../evidence/src",
    "../sources/src",
    "../basics/src",
    "../../parsers/src",
    "../../runbooks",
    "../../Cargo.lock",
];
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
    println!("cargo::rustc-env=SOURCE_FINGERPRINT={fingerprint:010x}");
    Ok(())
}
