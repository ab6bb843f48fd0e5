//! The files and the locked crates that can change a cached reply.
//!
//! What only works out a part of a key, such as the settings or the choice of an engine, need not
//! be here: a change to it gives another key.

use std::{
    collections::{BTreeMap, BTreeSet},
    error::Error,
    fs,
    path::{Path, PathBuf},
};

use toml::{Table, Value};
use walkdir::WalkDir;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each crate in these folders counts whole, with the crates that it depends on.
const CRATES: &[&str] = &["core", "proto"];

const SERVER_SOURCES: &[&str] = &[
    "server/programs",
    "server/src/grpc/from_proto.rs",
    "server/src/grpc/specialization.rs",
    "server/src/grpc/to_proto.rs",
    "server/src/pipeline",
    // They word the refusal of a module that LLVM gives up on, and name its step.
    "server/src/progress.rs",
    "server/src/workers/failure.rs",
    "server/worker/src/protocol.rs",
    // They decide what assembly can reach, and whether a trial compile has failed.
    "server/worker/src/sandbox.rs",
    "server/worker/src/trial.rs",
];

/// The ends of paths within all those.
const LEFT_OUT: &[&str] = &["tests", "tests.rs", "README.md", "server/programs/daemon.rs"];

/// It encodes keys and cached units.
const SERVER_DEPENDENCIES: &[&str] = &["postcard"];
/// They only carry a reply, and would bring in the runtime, TLS and logging.
const TRANSPORT: &[&str] = &["tonic", "tonic-prost"];

const LOCK: &str = "Cargo.lock";
const WORKSPACE: &str = "Cargo.toml";

/// All that [`digest`] reads is in these.
pub fn watched() -> impl Iterator<Item = &'static str> {
    CRATES.iter().chain(SERVER_SOURCES).copied().chain([LOCK, WORKSPACE])
}

/// `root` is the workspace's folder, whose own path does not count.
pub fn digest(root: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    let mut add = |bytes: &[u8]| _ = hasher.update(blake3::hash(bytes).as_bytes());
    for file in files(root, CRATES.iter().chain(SERVER_SOURCES))? {
        add(file.strip_prefix(root)?.as_os_str().as_encoded_bytes());
        add(&fs::read(&file)?);
    }
    for dependency in dependencies(root)? {
        add(dependency.as_bytes());
    }
    Ok(hasher.finalize().to_hex()[..16].to_owned())
}

fn files<'a>(root: &Path, paths: impl IntoIterator<Item = &'a &'a str>) -> Result<Vec<PathBuf>> {
    let counts = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_an_editors = name.starts_with('.') || name.ends_with('~');
        !is_an_editors && !LEFT_OUT.iter().any(|end| entry.path().ends_with(end))
    };
    let mut files = Vec::new();
    for path in paths {
        let entries = WalkDir::new(root.join(path)).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(counts) {
            let entry = entry.map_err(|error| format!("the compiler's identity: {error}"))?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }
    }
    Ok(files)
}

/// A line for each locked crate, and for the features that the workspace gives it.
///
/// The lock file does not tell a member's dependencies from those of its tests, so the first step
/// is taken from the manifests. It lists no other crate's tests.
fn dependencies(root: &Path) -> Result<BTreeSet<String>> {
    let (lock, workspace) = (read(&root.join(LOCK))?, read(&root.join(WORKSPACE))?);
    let packages = lock.get("package").and_then(Value::as_array).ok_or("the lock is empty")?;
    let inherited = |name: &str| workspace.get("workspace")?.get("dependencies")?.get(name);

    let mut members = BTreeMap::new();
    for path in files(root, CRATES)?.iter().filter(|path| path.ends_with("Cargo.toml")) {
        let manifest = Value::Table(read(path)?);
        let name = manifest.get("package").map(|package| text(package, "name"));
        members.insert(name.unwrap_or_default().to_owned(), manifest);
    }

    let (mut lines, mut pending) = (BTreeSet::new(), SERVER_DEPENDENCIES.to_vec());
    for (member, manifest) in &members {
        let locked = strings(find(packages, member)?, "dependencies");
        for (key, declaration) in declared(manifest) {
            let declarations = [Some(declaration), inherited(key)].into_iter().flatten();
            let renamed = declarations.clone().find_map(|each| each.get("package")?.as_str());
            let name = renamed.unwrap_or(key);
            if members.contains_key(name) || TRANSPORT.contains(&name) {
                continue;
            }
            pending.extend(locked.iter().filter(|each| each.split(' ').next() == Some(name)));
            let features = declarations.flat_map(|each| strings(each, "features"));
            lines.extend(features.map(|feature| format!("{name}/{feature}")));
        }
    }

    while let Some(reference) = pending.pop() {
        let package = find(packages, reference)?;
        if package.get("source").is_none() {
            return Err(format!("{reference} decides replies, but is not in {CRATES:?}").into());
        }
        let fields = ["name", "version", "source", "checksum"].map(|key| text(package, key));
        if lines.insert(fields.join(" ")) {
            pending.extend(strings(package, "dependencies"));
        }
    }
    Ok(lines)
}

/// What a manifest asks for to be built, on any platform.
fn declared(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let platforms = manifest.get("target").and_then(Value::as_table);
    let sections = platforms.into_iter().flat_map(Table::values).chain([manifest]);
    let tables =
        sections.flat_map(|each| [each.get("dependencies"), each.get("build-dependencies")]);
    tables.flatten().filter_map(Value::as_table).flatten()
}

/// A reference is `NAME`, `NAME VERSION` or `NAME VERSION (SOURCE)`, as short as is unambiguous.
fn find<'a>(packages: &'a [Value], reference: &str) -> Result<&'a Value> {
    let parts = || reference.split(' ').map(|part| part.trim_matches(['(', ')']));
    let matches = |package: &&Value| {
        let without_commit = |key| text(package, key).split('#').next();
        parts()
            .zip(["name", "version", "source"])
            .all(|(part, key)| without_commit(key) == Some(part))
    };
    Ok(packages.iter().find(matches).ok_or_else(|| format!("{LOCK} lacks {reference}"))?)
}

fn read(path: &Path) -> Result<Table> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(text.parse()?)
}

fn text<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn strings<'a>(table: &'a Value, key: &str) -> Vec<&'a str> {
    let items = table.get(key).and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).collect()
}
