//! Each folder uses only those below it, and can be taken in at a glance.

use std::fs;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 16;

/// Lowest first.
const ENGINE: &[&str] = &[
    "base",
    "store",
    "formats",
    "directory",
    "accounts",
    "index",
    "writer",
    "delivery",
    "ingest",
    "webhooks",
    "queries",
    "resend",
    "recovery",
    "alerts",
    "support",
    "maintenance",
    "runtime",
    "demo",
    "engine",
    "lib",
];
const DOMAIN: &[&str] = &["base", "webhook", "delivery", "view", "access", "money", "wire", "explain", "lib"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let files = entries.iter().filter(|path| path.is_file()).count();
    assert!(files <= MOST_FILES, "{} has {files} files", folder.display());
    entries
}

/// Tests may use anything.
fn code_in(path: &Path) -> String {
    if path.is_dir() {
        entries(path).iter().map(|entry| code_in(entry)).collect()
    } else if path.ends_with("tests.rs") {
        String::new()
    } else {
        fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").take(1).collect()
    }
}

/// Gives the names that each layer takes from the crate's root.
fn check(source: &str, layers: &[&str]) -> Vec<String> {
    let mut from_the_root = Vec::new();
    for path in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source)) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let height = layers.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} has no layer"));
        for rest in code_in(&path).split("crate::").skip(1) {
            let used: String = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
            match layers.iter().position(|layer| *layer == used) {
                Some(other) => assert!(other <= height, "{source}/{name} uses {used}, which is above it"),
                None => from_the_root.push(format!("{name} uses crate::{used}")),
            }
        }
    }
    from_the_root
}

#[test]
fn the_engines_folders_depend_one_way() {
    // The root exports from every layer, so a name taken from it could hide a way up.
    assert_eq!(check("src/engine/src", ENGINE), [""; 0]);
}

#[test]
fn the_domains_folders_depend_one_way() {
    // The root has only units of time and what it takes from `base`, the lowest layer.
    check("src/domain/src", DOMAIN);
}
