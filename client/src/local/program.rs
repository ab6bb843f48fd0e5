//! Finding the server's program, and telling one build of it from another.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use crate::Error;

const NAME: &str = "wavesmithd";
/// This much of a program holds its headers and its build id.
const START_BYTES: u64 = 4096;

pub(super) struct Program {
    pub(super) path: PathBuf,
    /// Changes when the program is upgraded or rebuilt.
    pub(super) stamp: Vec<u8>,
}

impl Program {
    /// The `wavesmithd` beside the running executable, or else on `PATH`.
    pub(super) fn find() -> Result<Self, Error> {
        Self::beside(env::current_exe().ok())
    }

    /// The `wavesmithd` that this `wavesmith` would find.
    pub(super) fn of_command(command: &Path) -> Result<Self, Error> {
        Self::beside(which::which(command).ok().and_then(|path| fs::canonicalize(path).ok()))
    }

    fn beside(executable: Option<PathBuf>) -> Result<Self, Error> {
        let beside = executable.map(|executable| executable.with_file_name(NAME));
        let found = beside.filter(|path| path.is_file()).or_else(|| which::which(NAME).ok());
        let absent =
            || Error::LocalStart(format!("{NAME} is neither beside this program nor on PATH"));
        Self::at(&found.ok_or_else(absent)?)
    }

    pub(super) fn at(path: &Path) -> Result<Self, Error> {
        let failure = |error| Error::LocalStart(format!("{}: {error}", path.display()));
        let path = fs::canonicalize(path).map_err(failure)?;
        let file = fs::metadata(&path).map_err(failure)?;
        let state = format!("{} {}.{:09}\n", file.len(), file.mtime(), file.mtime_nsec());
        Ok(Self { stamp: [state.as_bytes(), path.as_os_str().as_bytes()].concat(), path })
    }

    /// Whether a server with this stamp runs this program, or a copy that is still in its place. So
    /// the virtual environments that have one wheel share one server.
    pub(super) fn can_use(&self, stamp: &[u8]) -> bool {
        let is_copy = || {
            let other = Self::in_place_of(stamp)?;
            Some(other.stamp == stamp && other.build()? == self.build()?)
        };
        self.stamp == stamp || is_copy() == Some(true)
    }

    /// Whether this stamp is of another installation that is still there, and has another build.
    pub(super) fn is_rival(&self, stamp: &[u8]) -> bool {
        Self::in_place_of(stamp).is_some_and(|other| other.path != self.path)
            && !self.can_use(stamp)
    }

    /// Names the installation, whatever its build. It is short, since a socket's path must be.
    pub(super) fn installation(&self) -> String {
        blake3::hash(self.path.as_os_str().as_bytes()).to_hex()[..8].to_owned()
    }

    /// What is now at a stamp's path.
    fn in_place_of(stamp: &[u8]) -> Option<Self> {
        let path = stamp.splitn(2, |&byte| byte == b'\n').nth(1)?;
        Self::at(Path::new(OsStr::from_bytes(path))).ok()
    }

    fn build(&self) -> Option<(u64, Vec<u8>)> {
        let (file, mut start) = (File::open(&self.path).ok()?, Vec::new());
        (&file).take(START_BYTES).read_to_end(&mut start).ok()?;
        Some((file.metadata().ok()?.len(), start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_as_good_until_either_changes() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, contents: &str| {
            fs::write(folder.path().join(name), contents).unwrap();
            Program::at(&folder.path().join(name)).unwrap()
        };
        let (running, copy) = (write("a\nb", "one"), write("copy", "one"));
        assert!(running.can_use(&running.stamp) && copy.can_use(&running.stamp));
        assert!(!write("other", "two").can_use(&running.stamp));
        let upgraded = write("a\nb", "three");
        assert!(!upgraded.can_use(&running.stamp) && !copy.can_use(&running.stamp));
    }
}
