//! All that the files decide about a precompiled header: the contents of those that were read, and
//! the absence of any that would have been read in their place.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::launcher::{driver::Job, flags, records::Digest, words};

/// With these, the result depends on the clock, or on files that only the assembler reads.
const UNTRACEABLE: &[&str] = &["__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", ".include"];
/// The coarsest clock of a file system. A file that is younger could change and keep its stamp.
const TICK: Duration = Duration::from_secs(2);
const SEARCH_FLAGS: &[&str] = &[
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-c-isystem",
    "-cxx-isystem",
    "-internal-isystem",
    "-internal-externc-isystem",
];

/// It changes whenever the file does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    bytes: u64,
    changed: SystemTime,
}

impl Stamp {
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        let time = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
        Some(Self { inode: file.ino(), bytes: file.len(), changed: UNIX_EPOCH + time })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    /// A stamp spares reading the file.
    files: Vec<(PathBuf, Digest, Option<Stamp>)>,
    /// Each with whether it exists.
    sought: Vec<(PathBuf, bool)>,
}

impl Inputs {
    /// `None` if they cannot be told, or if one has changed since `started`. `source` has `prefix`.
    pub fn of(
        job: &Job,
        (source, prefix): (&Path, &[u8]),
        headers: &[PathBuf],
        started: SystemTime,
    ) -> Option<Self> {
        let mut search = Search::new(job);
        search.add_operands(source, prefix);
        let mut files = Vec::new();
        for path in headers {
            let (text, stamp) = read_settled(path, started)?;
            search.add_operands(path, &text);
            search.add_header(path);
            let stamp = (stamp.changed + TICK < started).then_some(stamp);
            files.push((path.clone(), blake3::hash(&text).into(), stamp));
        }
        let texts = job.arguments.iter().map(String::as_bytes);
        texts.chain([prefix]).all(is_traceable).then(|| Self { files, sought: search.finish() })
    }

    pub fn are_unchanged(&self) -> bool {
        let is_same = |(path, digest, stamp): &(PathBuf, Digest, Option<Stamp>)| {
            (stamp.is_some() && *stamp == Stamp::of(path))
                || fs::read(path).is_ok_and(|text| blake3::hash(&text) == *digest)
        };
        self.files.iter().all(is_same)
            && self.sought.iter().all(|(path, was)| path.exists() == *was)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, ..)| path.as_path())
    }
}

/// A file's text, if a compile that began at `started` has seen just that, and nothing through it
/// that is untraceable.
pub fn read_settled(path: &Path, started: SystemTime) -> Option<(Vec<u8>, Stamp)> {
    let text = fs::read(path).ok().filter(|text| is_traceable(text))?;
    Some((text, Stamp::of(path).filter(|stamp| stamp.changed < started)?))
}

fn is_traceable(text: &[u8]) -> bool {
    UNTRACEABLE.iter().all(|word| memmem::find(text, word.as_bytes()).is_none())
}

/// Has a job without flags for dependencies list what it reads in `list`.
pub fn listing(job: &Job, list: &Path) -> Job {
    job.with(&["-dependency-file", &list.to_string_lossy(), "-MT", "x", "-sys-header-deps"])
}

/// The headers in the order in which they were first read.
pub fn listed(list: &Path, is_source: impl Fn(&Path) -> bool) -> Option<Vec<PathBuf>> {
    let text = fs::read_to_string(list).ok()?.replace("\\\n", " ").replace("$$", "$");
    let escaped = text.strip_prefix("x:")?.replace('\'', "\\'").replace('"', "\\\"");
    Some(
        words::split(&escaped).into_iter().map(PathBuf::from).filter(|it| !is_source(it)).collect(),
    )
}

/// The places where the preprocessor may have looked. There are more here than it did look in.
struct Search {
    folders: BTreeSet<PathBuf>,
    /// To be sought in each of those.
    names: BTreeSet<PathBuf>,
    /// A name in quotes is first sought beside the file that has it.
    beside: BTreeSet<(PathBuf, PathBuf)>,
}

impl Search {
    fn new(job: &Job) -> Self {
        let values = |of: &'static [&str]| {
            flags::of(job).filter_map(move |it| it.1.filter(|_| of.contains(&it.0)))
        };
        let joined = flags::of(job).filter_map(|(flag, _)| flag.strip_prefix("-I"));
        let forced = || values(&["-include", "-imacros"]).map(PathBuf::from);
        Self {
            folders: values(SEARCH_FLAGS)
                .chain(joined)
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
                .collect(),
            names: forced().collect(),
            beside: forced().map(|name| (PathBuf::from("."), name)).collect(),
        }
    }

    /// Those of `#include`, `__has_include` and their kin, wherever they stand.
    fn add_operands(&mut self, path: &Path, text: &[u8]) {
        let ends =
            |word: &'static [u8]| memmem::find_iter(text, word).map(move |at| at + word.len());
        for end in ends(b"include").chain(ends(b"embed")) {
            let rest =
                text[end..].strip_prefix(b"_next").unwrap_or(&text[end..]).trim_ascii_start();
            let rest = rest.strip_prefix(b"(").unwrap_or(rest).trim_ascii_start();
            let [opening @ (b'<' | b'"'), rest @ ..] = rest else { continue };
            let name = rest.split(|byte| b">\"\n".contains(byte)).next().unwrap_or_default();
            let name = PathBuf::from(&*String::from_utf8_lossy(name));
            if let (b'"', Some(folder)) = (opening, path.parent()) {
                self.beside.insert((Path::new(".").join(folder), name.clone()));
            }
            self.names.insert(name);
        }
    }

    /// A macro may have named it.
    fn add_header(&mut self, path: &Path) {
        let names = self.folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        self.names.extend(names.map(Path::to_owned));
    }

    /// A folder that is absent stands for all that would be in it.
    fn finish(self) -> Vec<(PathBuf, bool)> {
        let everywhere =
            self.folders.iter().flat_map(|it| self.names.iter().map(move |name| (it, name)));
        let (mut known, mut sought) = (BTreeMap::new(), BTreeMap::new());
        for (folder, name) in
            everywhere.chain(self.beside.iter().map(|(folder, name)| (folder, name)))
        {
            let (mut path, mut parts) = (folder.clone(), name.iter());
            let exists = loop {
                let exists =
                    *known.entry(path.as_os_str().to_owned()).or_insert_with(|| path.exists());
                match parts.next().filter(|_| exists) {
                    Some(part) => path.push(part),
                    None => break exists,
                }
            };
            sought.insert(path.into_os_string(), exists);
        }
        sought.into_iter().map(|(path, exists)| (path.into(), exists)).collect()
    }
}
