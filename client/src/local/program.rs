//! Finding the server's program, and telling one build of it from another.

use std::{
    env, fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::Error;

const NAME: &str = "wavesmithd";

pub(super) struct Program {
    pub(super) path: PathBuf,
    /// Changes when the program is upgraded or rebuilt.
    pub(super) stamp: String,
}

impl Program {
    /// The `wavesmithd` beside the running executable, or else on `PATH`.
    pub(super) fn find() -> Result<Self, Error> {
        let beside = env::current_exe().ok().map(|executable| executable.with_file_name(NAME));
        let found = beside.filter(|path| path.is_file()).or_else(|| which::which(NAME).ok());
        let absent =
            || Error::LocalStart(format!("{NAME} is neither beside this program nor on PATH"));
        Self::at(&found.ok_or_else(absent)?)
    }

    pub(super) fn at(path: &Path) -> Result<Self, Error> {
        let failure = |error| Error::LocalStart(format!("{}: {error}", path.display()));
        let path = fs::canonicalize(path).map_err(failure)?;
        let file = fs::metadata(&path).map_err(failure)?;
        let stamp = format!("{path:?} {} {}.{:09}\n", file.len(), file.mtime(), file.mtime_nsec());
        Ok(Self { path, stamp })
    }
}
