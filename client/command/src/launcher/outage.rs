//! Lets the jobs of a build tell each other that the server is not worth waiting for.

use std::{fs, path::PathBuf, time::Duration};

use super::{records::make_folder, variables};

/// How long one job's finding holds for the others.
const TIME: Duration = Duration::from_secs(60);

/// An empty file in the user's cache folder, whose time is that of the last failure.
pub struct Outage(Option<PathBuf>);

impl Outage {
    /// `server` is as the user named it.
    pub fn of(server: &str) -> Self {
        let name = blake3::hash(server.as_bytes()).to_hex();
        Self(variables::folder().map(|folder| folder.join("outages").join(name.as_str())))
    }

    pub fn is_recent(&self) -> bool {
        let age = |note| fs::metadata(note).ok()?.modified().ok()?.elapsed().ok();
        self.0.as_ref().and_then(age).is_some_and(|age| age < TIME)
    }

    /// Without the note, other jobs only lose time.
    pub fn note(&self) {
        if let Some((note, folder)) = self.0.as_ref().and_then(|it| Some((it, it.parent()?))) {
            _ = make_folder(folder).and_then(|()| fs::write(note, ""));
        }
    }

    pub fn end(&self) {
        _ = self.0.as_ref().map(fs::remove_file);
    }
}
