//! Which part of a source's prefix has stayed the same since its last compile, and so is likely to last.
//!
//! A wrong guess here costs only time.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{inputs::Stamp, prefix::Include};

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    prefix: Vec<u8>,
    /// In the order in which they were first read.
    pub headers: Vec<(PathBuf, Option<Stamp>)>,
    /// For how many compiles in a row neither has changed.
    calm: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Outlook {
    /// The length of the part that is worth precompiling.
    pub steady: usize,
    pub calm: u32,
    pub has_changed_header: bool,
}

impl History {
    pub fn outlook(&self, source: &[u8], includes: &[Include]) -> Outlook {
        let common = self.prefix.iter().zip(source).take_while(|(old, new)| old == new).count();
        let changed = self.headers.iter().position(|(path, stamp)| Stamp::of(path) != *stamp);
        let first_read = |include: &Include| {
            self.headers
                .iter()
                .position(|(path, _)| path.ends_with(include.name.trim_start_matches("../")))
        };
        // The include that leads to a header is the last that was reached before it.
        let blamed = |changed| {
            includes.iter().rposition(|it| first_read(it).is_some_and(|at| at <= changed))
        };
        let innocent = changed.map_or(includes.len(), |changed| blamed(changed).unwrap_or(0));
        let ends = includes[..innocent].iter().filter_map(|include| include.end);
        let is_calm = changed.is_none() && common == self.prefix.len() && common > 0;
        Outlook {
            steady: ends.filter(|&end| end <= common).max().unwrap_or(0),
            calm: if is_calm { self.calm.saturating_add(1) } else { 0 },
            has_changed_header: changed.is_some(),
        }
    }

    pub fn new(
        prefix: &[u8],
        headers: impl IntoIterator<Item = PathBuf>,
        outlook: Outlook,
    ) -> Self {
        let stamped = |path: PathBuf| {
            let stamp = Stamp::of(&path);
            (path, stamp)
        };
        Self {
            prefix: prefix.to_vec(),
            headers: headers.into_iter().map(stamped).collect(),
            calm: outlook.calm,
        }
    }
}
