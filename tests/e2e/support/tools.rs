//! Finds the files and programs that tests use.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use object::{Object, ObjectSymbol};

use super::Run;

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file that `scripts/test` installs in `.tools/`.
#[track_caller]
pub fn conda_tool(path: &str) -> PathBuf {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    assert!(
        test.contains("needs_conda"),
        "a test that uses .tools/ needs `needs_conda` in its path"
    );
    let path = repository(".tools").join(path);
    assert!(path.exists(), "{} is missing; scripts/test installs it", path.display());
    path
}

/// A file of the conformance suite, which lies beside the repository. Without the suite, this says
/// that the test is skipped, or fails it if `CI` is set.
#[track_caller]
pub fn shared(path: &str) -> Option<PathBuf> {
    let suite = repository("../shared");
    if suite.is_dir() {
        return Some(suite.join(path));
    }
    assert!(std::env::var_os("CI").is_none(), "CI is set, but {} is absent", suite.display());
    // Not `eprintln!`, which the harness hides when a test passes.
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    _ = writeln!(std::io::stderr(), "SKIPPED {test}: {} is absent", suite.display());
    None
}

/// What one of LLVM 22's tools prints for this standard input: `llvm("opt", ["-S"], ir)`.
#[track_caller]
pub fn llvm<const N: usize>(tool: &str, arguments: [&str; N], input: impl AsRef<[u8]>) -> Vec<u8> {
    Command::new(format!("{tool}-22")).args(arguments).run_with_input(input).exited(0).stdout
}

/// Builds a shared library from C, and the folders that lead to it.
#[track_caller]
pub fn shared_library(path: &Path, source: &str, flags: &[&str]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args(["-shared", "-fPIC", "-xc", "-", "-o"]).arg(path).args(flags);
    clang.run_with_input(source).exited(0);
}

/// Builds the system's LLVM 22 as a library that gives this version as its own, with `more` in C.
#[track_caller]
pub fn relabelled_llvm(path: &Path, version: &str, more: &str) {
    let numbers = version.replace('.', ",");
    let source = format!(
        "void LLVMGetVersion(unsigned *a, unsigned *b, unsigned *c) {{
           unsigned v[] = {{{numbers}}}; *a = v[0]; *b = v[1]; *c = v[2];
         }}
         {more}"
    );
    shared_library(path, &source, &["-Wl,--no-as-needed", "-l:libLLVM.so.22.1"]);
}

/// What `llvm-readelf` prints for an ELF file, given a flag such as `--notes`.
#[track_caller]
pub fn readelf(flag: &str, elf: &[u8]) -> String {
    String::from_utf8_lossy(&llvm("llvm-readelf", [flag, "-"], elf)).into_owned()
}

/// The names that a code object exports, sorted. It must leave none undefined.
#[track_caller]
pub fn exported_symbols(code_object: &[u8]) -> Vec<String> {
    let file = object::File::parse(code_object).unwrap();
    let mut names = Vec::new();
    for symbol in file.dynamic_symbols() {
        assert!(!symbol.is_undefined(), "{:?} is undefined", symbol.name());
        names.push(symbol.name().unwrap().to_owned());
    }
    names.sort();
    names
}
