//! A module uses only those above it.

use std::fs;
use std::path::Path;

use crate::support::files_under;

const ORDER: [&str; 20] = [
    "error",
    "limits",
    "units",
    "note",
    "engine",
    "formats",
    "formula",
    "scenario",
    "model",
    "control",
    "sim",
    "study",
    "inputs",
    "platforms",
    "draft",
    "diagnose",
    "advise",
    "report",
    "cli",
    "api",
];

/// Each source file's module, with the text after each path that leaves that module.
fn outward_paths() -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut paths = Vec::new();
    for file in files_under(&source, "rs") {
        let relative = file.strip_prefix(&source).unwrap();
        let module =
            Path::new(relative.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let depth = relative.iter().count() - usize::from(file.ends_with("mod.rs"));
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        assert!(
            !code.contains(&"super::".repeat(depth)),
            "{} leaves its module by `super`",
            relative.display()
        );
        if ORDER.contains(&module) {
            paths.extend(
                text.split("crate::")
                    .skip(1)
                    .map(|path| (module.to_owned(), path.split(';').next().unwrap().to_owned())),
            );
        }
    }
    paths
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn dependencies_point_one_way() {
    let place = |module: &str| {
        ORDER.iter().position(|it| *it == module).unwrap_or_else(|| panic!("{module} has no place"))
    };
    let paths = outward_paths();
    assert!(paths.len() > 100);
    for (module, path) in paths {
        assert!(!path.starts_with('{'), "{module}: import from one module at a time");
        assert!(place(words(&path).next().unwrap()) <= place(&module), "{module} uses {path}");
    }
}

#[test]
fn controllers_take_only_ids_and_loads_from_the_model() {
    // A `Tenant` is one of two ids, and `NodeNews` is what a watch on the nodes would tell.
    const PLAIN_VALUES: [&str; 3] = ["Load", "Tenant", "NodeNews"];
    for (_, path) in outward_paths()
        .iter()
        .filter(|(module, path)| module == "control" && path.starts_with("model"))
    {
        assert!(
            words(path).skip(1).all(|item| item.ends_with("Id")
                || item.ends_with("Ref")
                || PLAIN_VALUES.contains(&item)),
            "control uses {path}"
        );
    }
}

#[test]
fn each_module_of_advise_uses_only_those_above_it() {
    let advise = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/advise");
    let root = fs::read_to_string(advise.join("mod.rs")).unwrap();
    let order: Vec<&str> =
        root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(order.len() > 10);
    for file in files_under(&advise, "rs").into_iter().filter(|file| *file != advise.join("mod.rs"))
    {
        let relative = file.strip_prefix(&advise).unwrap();
        let own = Path::new(relative.iter().next().unwrap()).file_stem().unwrap();
        let above: Vec<&str> = order.iter().copied().take_while(|module| own != *module).collect();
        let way_out =
            if relative.iter().count() == 1 { "use super::" } else { "use crate::advise::" };
        for path in fs::read_to_string(&file).unwrap().split(way_out).skip(1) {
            let path = path.split(';').next().unwrap();
            let modules = words(path).take(if path.starts_with('{') { usize::MAX } else { 1 });
            for module in modules.filter(|_| path != "*") {
                assert!(above.contains(&module), "{} uses {module}", relative.display());
            }
        }
    }
}

#[test]
fn each_owner_in_the_model_uses_only_those_above_it() {
    const OWNERS: [&str; 9] = [
        "accounts", "context", "market", "cluster", "faults", "runners", "schedule", "work",
        "world",
    ];
    let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/model");
    for (place, owner) in OWNERS.iter().enumerate().filter(|(_, owner)| model.join(owner).is_dir())
    {
        for file in files_under(&model.join(owner), "rs") {
            let text = fs::read_to_string(&file).unwrap();
            for below in &OWNERS[place + 1..] {
                let uses_it = text.contains(&format!("model::{below}::"))
                    || text.contains(&format!("super::{below}::"));
                assert!(!uses_it, "{} uses {below}", file.display());
            }
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    // Each command has its `Args`, and the library shows its own `Scenario`.
    const SHARED: [&str; 2] = ["Args", "Scenario"];
    let mut homes = std::collections::HashMap::new();
    let files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "rs");
    let is_test = |file: &&std::path::PathBuf| {
        file.iter().rev().take(3).any(|part| part == "tests" || part == "tests.rs")
    };
    for file in files.iter().filter(|file| !is_test(file)) {
        let text = fs::read_to_string(file).unwrap();
        for line in text.lines().filter(|line| !line.starts_with([' ', '/'])) {
            let mut words = line.split([' ', '<', '(', ';', ':']);
            let name = words.find(|word| ["struct", "enum", "trait", "type"].contains(word));
            let Some(name) = name.and(words.next()).filter(|it| !SHARED.contains(it)) else {
                continue;
            };
            assert_eq!(homes.insert(name.to_owned(), file), None, "{name} is in {file:?} too");
        }
    }
    assert!(homes.len() > 100);
}
