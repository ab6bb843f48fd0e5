//! The command's parts depend one way.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

/// A part may use only those after it.
const PARTS: &[&str] = &[
    "lib",
    "command_line",
    "subcommands",
    "launcher",
    "report",
    "printer",
    "html",
    "sarif",
    "jobs",
    "server",
    "progress",
    "sources",
    "manual",
    "output",
    "input",
    "arguments",
    "specializing",
    "exit",
    "render",
];

#[test]
fn no_part_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let innermost_braces = Regex::new(r"\{[^{}]*\}").unwrap();
    let rank = |part: &str| {
        PARTS
            .iter()
            .position(|each| *each == part)
            .unwrap_or_else(|| panic!("{part} is not listed"))
    };
    for file in WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap());
        let own = rank(top.file_stem().unwrap().to_str().unwrap());
        for path in paths.captures_iter(&fs::read_to_string(&file).unwrap()) {
            let mut list = path.get(1).or(path.get(2)).unwrap().as_str().to_owned();
            while innermost_braces.is_match(&list) {
                list = innermost_braces.replace_all(&list, "").into_owned();
            }
            let used = list.split(',').map(|each| each.split("::").next().unwrap().trim());
            for part in used.filter(|part| !part.is_empty()) {
                assert!(rank(part) >= own, "{} uses {part}", file.display());
            }
        }
    }
}
