//! The files of the disk tier.
//!
//! An entry is `ab/ab….entry`, named for its key, and its modification time is its last use. It is
//! written as `ab/ab….XXXXXX.partial` and renamed, so no reader, in this server or another, sees
//! half of one. Nothing is synced: after a power cut the checksum finds what was lost. A file with
//! any other name is someone else's, and is neither counted nor removed.

use std::fs::{self, DirBuilder, DirEntry, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use rustix::fs::Access;

use crate::cache::{Key, entry};

const ENTRY_SUFFIX: &str = ".entry";
const PARTIAL_SUFFIX: &str = ".partial";
/// A partial file that has not grown for this long has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(10 * 60);
const BLOCK_BYTES: u64 = 4096;

pub(super) struct Folder(PathBuf);

/// An entry as a scan found it. The order is by last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stored {
    last_use: SystemTime,
    key: Key,
    pub bytes: u64,
}

impl Folder {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        create_private_folder(&path)?;
        rustix::fs::access(&path, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK)?;
        Ok(Self(path))
    }

    pub fn read(&self, key: &Key, max_bytes: u64) -> io::Result<Option<Bytes>> {
        let mut file = match File::open(self.path(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let length = file.metadata()?.len();
        if length > max_bytes {
            return Err(io::Error::other("it is larger than the whole cache"));
        }
        let mut contents = vec![0; length as usize];
        file.read_exact(&mut contents)?;
        let value = entry::decode(key, &contents.into()).map_err(io::Error::other)?;
        mark_used(&file);
        Ok(Some(value))
    }

    pub fn write(&self, key: &Key, value: &[u8]) -> io::Result<()> {
        let shard = self.shard(key.as_bytes()[0]);
        create_private_folder(&shard)?;
        let mut file = tempfile::Builder::new()
            .prefix(&format!("{key}."))
            .suffix(PARTIAL_SUFFIX)
            .tempfile_in(shard)?;
        file.write_all(&entry::header(key, value))?;
        file.write_all(value)?;
        mark_used(file.as_file());
        file.persist(self.path(key))?;
        Ok(())
    }

    pub fn touch(&self, key: &Key) {
        if let Ok(file) = File::open(self.path(key)) {
            mark_used(&file);
        }
    }

    /// Whether the entry is gone.
    pub fn remove(&self, stored: &Stored) -> bool {
        remove_file(&self.path(&stored.key))
    }

    /// Lists the entries, and removes abandoned partial files on the way. Files may come and go
    /// meanwhile, so one that cannot be examined is passed over.
    pub fn scan(&self) -> impl Iterator<Item = Stored> {
        (0..=u8::MAX).flat_map(|shard| {
            let files = fs::read_dir(self.shard(shard)).into_iter().flatten();
            files.map_while(Result::ok).filter_map(move |file| examine(shard, &file))
        })
    }

    /// The room left on the volume, if its file system tells.
    pub fn available_bytes(&self) -> Option<u64> {
        let volume = rustix::fs::statvfs(&self.0).ok().filter(|volume| volume.f_blocks > 0)?;
        Some(volume.f_bavail.saturating_mul(volume.f_frsize))
    }

    fn shard(&self, first_byte: u8) -> PathBuf {
        self.0.join(format!("{first_byte:02x}"))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.shard(key.as_bytes()[0]).join(format!("{key}{ENTRY_SUFFIX}"))
    }
}

pub(super) fn space_for_value(value: &[u8]) -> u64 {
    space_for_file((entry::HEADER_BYTES + value.len()) as u64)
}

fn space_for_file(length: u64) -> u64 {
    length.max(1).next_multiple_of(BLOCK_BYTES)
}

fn examine(shard: u8, file: &DirEntry) -> Option<Stored> {
    let name = file.file_name();
    let (hex, suffix) = name.to_str()?.split_at_checked(2 * blake3::OUT_LEN)?;
    let key = Key::from_bytes(blake3::Hash::from_hex(hex).ok()?.into());
    if key.as_bytes()[0] != shard || hex.bytes().any(|digit| digit.is_ascii_uppercase()) {
        return None;
    }
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    let last_use = metadata.modified().ok()?;
    if suffix.ends_with(PARTIAL_SUFFIX) && last_use.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
    {
        remove_file(&file.path());
    }
    (suffix == ENTRY_SUFFIX).then(|| Stored {
        last_use,
        key,
        bytes: space_for_file(metadata.len()),
    })
}

/// The kernel's own stamps are too coarse to order entries by. Failure only hastens eviction.
fn mark_used(file: &File) {
    _ = file.set_modified(SystemTime::now());
}

fn remove_file(path: &Path) -> bool {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            tracing::warn!(
                event = "disk-cache-remove-failed", ?path, %error,
                "cannot remove a file of the disk cache"
            );
            false
        }
        _ => true,
    }
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
