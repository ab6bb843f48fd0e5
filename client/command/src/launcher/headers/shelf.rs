//! The bounded cache: one folder for each source with its flags. One compile at a time has it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use rustix::fs::FlockOperation::NonBlockingLockExclusive;

use crate::launcher::{
    records::{self, Digest},
    variables,
};

/// Of the new folders, which are small, one in so many makes room too.
const SWEEP_EVERY: u8 = 32;

pub struct Shelf {
    pub folder: PathBuf,
    limit: u64,
    _lock: File,
}

impl Shelf {
    pub fn take(key: Digest, limit: u64) -> Option<Self> {
        let folder =
            variables::folder()?.join("headers").join(&blake3::Hash::from(key).to_hex()[..32]);
        let is_new = !folder.exists();
        records::make_folder(&folder).ok()?;
        let shelf =
            Self { _lock: records::lock(&folder, NonBlockingLockExclusive).ok()?, folder, limit };
        if is_new && key[0].is_multiple_of(SWEEP_EVERY) {
            shelf.make_room();
        }
        Some(shelf)
    }

    /// Removes the folders that were written longest ago. Says whether this one fits at all.
    pub fn make_room(&self) -> bool {
        let own = size(&self.folder);
        let Some(mut room) = self.limit.checked_sub(own) else { return false };
        let others =
            entries(self.folder.parent().unwrap_or(&self.folder)).filter(|it| *it != self.folder);
        let mut dated: Vec<_> = others
            .filter_map(|path| Some((fs::metadata(&path).ok()?.modified().ok()?, path)))
            .collect();
        dated.sort();
        for (_, folder) in dated.iter().rev() {
            match room.checked_sub(size(folder)) {
                Some(left) => room = left,
                None => {
                    room = 0;
                    if let Ok(_lock) = records::lock(folder, NonBlockingLockExclusive) {
                        _ = fs::remove_dir_all(folder);
                    }
                }
            }
        }
        true
    }
}

fn size(folder: &Path) -> u64 {
    const FOLDER_ITSELF: u64 = 4096;
    FOLDER_ITSELF
        + entries(folder).filter_map(|file| fs::metadata(file).ok()).map(|it| it.len()).sum::<u64>()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
