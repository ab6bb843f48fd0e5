//! The small files in which the launcher remembers things. One that is damaged is one that is absent.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use rustix::fs::{FlockOperation, flock};
use serde::{Serialize, de::DeserializeOwned};

pub type Digest = [u8; 32];

pub fn digest(value: &impl Serialize) -> Digest {
    blake3::hash(&encode(value)).into()
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (seal, contents) = bytes.split_first_chunk()?;
    (blake3::hash(contents) == *seal).then(|| postcard::from_bytes(contents).ok())?
}

/// A failure costs only time, so it is not reported.
pub fn save(path: &Path, value: &impl Serialize) {
    let contents = encode(value);
    let sealed = [blake3::hash(&contents).as_bytes(), &contents[..]].concat();
    _ = crate::output::replace(path, &sealed);
}

/// What it holds comes from the user's sources, so it is the user's alone.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The lock lasts as long as the file is open.
pub fn lock(folder: &Path, how: FlockOperation) -> io::Result<File> {
    let file = File::open(folder)?;
    flock(&file, how)?;
    Ok(file)
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("postcard can encode every record")
}
