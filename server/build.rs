//! Digests the source that decides what a request compiles to. The digest is part of every cache
//! key, so no build reuses another's results, and replicas built from one commit share theirs.

use std::{error::Error, fs};

const SOURCES: &[&str] = &["../core", "src", "programs", "worker/src", "../Cargo.lock"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = blake3::Hasher::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        let entries = walkdir::WalkDir::new(source).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "tests") {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(entry.path().as_os_str().as_encoded_bytes());
                hasher.update(blake3::hash(&fs::read(entry.path())?).as_bytes());
            }
        }
    }
    println!("cargo::rustc-env=WAVESMITH_SOURCE_DIGEST={}", &hasher.finalize().to_hex()[..16]);
    Ok(())
}
