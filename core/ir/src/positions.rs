//! Stand-ins for places in the source, which keep keys the same when a comment or a folder changes.
//!
//! Units are compiled with a number in place of each file, line and column. Two lines have the same
//! number just if they are one line of one file, and a column's number counts within its line. Zero,
//! which means no line or no column, stays zero. [`Positions`] puts the real ones back.

use std::{borrow::Cow, collections::BTreeMap, fmt::Write, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use crate::location::SourceFile;
use crate::{Diagnostic, Location, Phrase, location::Frame, phrase::Subject};

/// Opens the name that stands in for a file. It is of Unicode's private use area.
const MARK: char = '\u{F8F0}';

/// What the stand-ins of one compile stand for. A stand-in that it lacks gives zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Positions {
    pub files: BTreeMap<u32, Arc<SourceFile>>,
    pub lines: FxHashMap<u32, u32>,
    /// By the stand-ins of the line and of the column.
    pub columns: FxHashMap<(u32, u32), u32>,
}

/// One stand-in, as a unit was compiled with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StandIn {
    File(u32),
    Line(u32),
    Column { line: u32, column: u32 },
}

/// Where the positions of one version of a module are in a later one.
#[derive(Default)]
pub struct Moves {
    /// Each with the number that it goes by here.
    pub files: FxHashMap<SourceFile, (u32, SourceFile)>,
    /// By the file, if there is one, and the old line.
    pub lines: FxHashMap<(Option<u32>, u32), u32>,
    /// By the key of the line, and the old column.
    pub columns: FxHashMap<((Option<u32>, u32), u32), u32>,
}

impl Moves {
    /// The new location of a function, if that is known.
    pub fn of_function(&self, old: &Location) -> Option<Location> {
        let [old] = old.frames() else { return None };
        let (number, file) = self.files.get(&*old.file)?;
        let line = *self.lines.get(&(Some(*number), old.line))?;
        Some(Frame { file: Arc::new(file.clone()), line, ..old.clone() }.into())
    }
}

/// A place within a name. The line and the column come with where their digits are.
pub struct SpeltPlace {
    pub path: Range<usize>,
    pub line: (Range<usize>, u32),
    pub column: (Range<usize>, u32),
}

/// Clang calls a type without a name `(lambda at FILE:LINE:COLUMN)` or the like.
pub fn spelt_places(name: &[u8]) -> impl Iterator<Item = SpeltPlace> {
    const AT: &[u8] = b" at ";
    let mut end = 0;
    let bracketed = std::iter::from_fn(move || {
        let mut spaces = memchr::memchr_iter(b' ', &name[end..]).map(|at| end + at);
        let start = spaces.find(|&at| name[at..].starts_with(AT))? + AT.len();
        end = start + memchr::memchr(b')', &name[start..])?;
        Some(start..end)
    });
    bracketed.filter_map(|Range { start, end }| {
        let number_before = |end: usize| {
            let digits = start + memchr::memrchr(b':', &name[start..end])? + 1..end;
            let number = str::from_utf8(&name[digits.clone()]).ok()?.parse().ok()?;
            (number > 0).then_some((digits, number))
        };
        let column = number_before(end)?;
        let line = number_before(column.0.start - 1)?;
        Some(SpeltPlace { path: start..line.0.start - 1, line, column })
    })
}

/// The name that stands in for the file with this number. It has no directory and no checksum.
pub fn file_stand_in(number: u32) -> String {
    format!("{MARK}{number}")
}

impl Positions {
    /// `None` if `name` is no stand-in.
    pub fn file(&self, name: &[u8]) -> Option<&Arc<SourceFile>> {
        self.files.get(&str::from_utf8(name).ok()?.strip_prefix(MARK)?.parse().ok()?)
    }

    pub fn line(&self, line: u32) -> u32 {
        self.lines.get(&line).copied().unwrap_or(0)
    }

    pub fn column(&self, line: u32, column: u32) -> u32 {
        self.columns.get(&(line, column)).copied().unwrap_or(0)
    }

    pub fn restore(&self, location: &mut Location) {
        for frame in &mut location.frames {
            let Some(file) = self.file(&frame.file.name) else { continue };
            (frame.line, frame.column) =
                (self.line(frame.line), self.column(frame.line, frame.column));
            frame.file = file.clone();
        }
    }

    pub fn restore_in(&self, diagnostic: &mut Diagnostic) {
        diagnostic.location.iter_mut().for_each(|location| self.restore(location));
        diagnostic.phrases_mut().for_each(|phrase| self.restore_in_phrase(phrase));
    }

    pub fn restore_in_phrase(&self, phrase: &mut Phrase) {
        phrase.visit_locations(&mut |location| self.restore(location));
        phrase.visit(&mut |subject| {
            if let Subject::Quote(text) = subject
                && let Cow::Owned(restored) = self.text(text)
            {
                *text = restored;
            }
        });
    }

    /// Restores each `FILE:LINE:COLUMN` in LLVM's words, or in a name such as a lambda's.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some((start, places)) = text.split_once(MARK) else { return text.into() };
        let mut restored = start.to_owned();
        for place in places.split(MARK) {
            let found = number(place).and_then(|(file, rest)| Some((self.files.get(&file)?, rest)));
            let Some((file, mut rest)) = found else {
                _ = write!(restored, "{MARK}{place}");
                continue;
            };
            restored += &String::from_utf8_lossy(&file.name);
            if let Some((line, after)) = rest.strip_prefix(':').and_then(number) {
                _ = write!(restored, ":{}", self.line(line));
                rest = after;
                if let Some((column, after)) = rest.strip_prefix(':').and_then(number) {
                    _ = write!(restored, ":{}", self.column(line, column));
                    rest = after;
                }
            }
            restored += rest;
        }
        restored.into()
    }
}

/// The number that `text` starts with, and the rest.
fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}
