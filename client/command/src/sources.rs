//! Finding the source lines that diagnostics point at.
//!
//! A module chooses the paths in its debug information, and what is quoted may end in a public
//! log. So a file is read only if, once links are followed, it lies in a folder that the user chose.
//! It is quoted if it has the checksum that the module gives, or failing one, a source's extension.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    io::Read,
    path::{Component, Path, PathBuf},
};

use md5::{Digest as _, Md5};
use sha1::Sha1;
use sha2::Sha256;
use wavesmith_client::proto::Location;
use wavesmith_ir::location::Checksum;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: usize = 4096;
/// The most lines that one diagnostic asks to be shown with.
const MAX_LINES: usize = 8;
const EXTENSIONS: &str = "c cc cl cpp cu cuh cxx c++ d def f f03 f08 f90 f95 h hh hip hpp hxx inc \
                          inl ipp jl ll mlir mojo py rs tcc tpp zig";

pub struct Sources {
    /// The module, if it is a regular file. This and the folders are canonical.
    module: Option<PathBuf>,
    /// The current folder and the module's.
    folders: Vec<PathBuf>,
    roots: Vec<PathBuf>,
    /// By the name, the directory and the checksum in the debug information.
    files: HashMap<[String; 3], Found>,
}

enum Found {
    /// With its canonical path.
    Text(PathBuf, String),
    /// A source that is no longer what was compiled.
    Changed(PathBuf),
    Nothing,
}

impl Sources {
    pub fn new(module: &Path, roots: &[PathBuf]) -> Self {
        let module = fs::canonicalize(module).ok().filter(|path| path.is_file());
        let beside = module.as_deref().and_then(Path::parent).map(Path::to_owned);
        let folders = fs::canonicalize(".").into_iter().chain(beside).collect();
        let roots = roots.iter().filter_map(|root| fs::canonicalize(root).ok()).collect();
        Self { module, folders, roots, files: HashMap::new() }
    }

    pub fn line(&mut self, location: &Location) -> Option<&str> {
        let (_, text) = self.text(location)?;
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let line = lines.nth((location.line as usize).checked_sub(1)?)?;
        (line.len() <= MAX_LINE_BYTES).then_some(line)
    }

    /// By their numbers: the line at `home`, those of `others` that are in its file, and any single
    /// line between two of these.
    pub fn excerpt<'a>(
        &mut self,
        home: Option<&Location>,
        others: impl Iterator<Item = &'a Location>,
    ) -> BTreeMap<u32, String> {
        let Some(home) = home.filter(|home| !home.file.is_empty()) else { return BTreeMap::new() };
        let mut numbers = BTreeSet::from([home.line]);
        for other in others.filter(|it| (&it.file, &it.directory) == (&home.file, &home.directory))
        {
            numbers.extend((numbers.len() < MAX_LINES).then_some(other.line));
        }
        let next = numbers.iter().filter_map(|line| line.checked_add(1));
        let between = next.filter(|line| numbers.contains(&line.saturating_add(1)));
        let quote = |line| Some((line, self.line(&Location { line, ..home.clone() })?.to_owned()));
        numbers.iter().copied().chain(between).filter_map(quote).collect()
    }

    /// Whether the file is there, but with another checksum.
    pub fn has_changed(&mut self, location: &Location) -> bool {
        matches!(self.found(location), Found::Changed(_))
    }

    /// The canonical path and the whole text of a file that may be quoted.
    pub fn text(&mut self, location: &Location) -> Option<(&Path, &str)> {
        let Found::Text(path, text) = self.found(location) else { return None };
        Some((path, text))
    }

    /// The canonical path of the file, changed or not.
    pub fn path(&mut self, location: &Location) -> Option<&Path> {
        match self.found(location) {
            Found::Text(path, _) | Found::Changed(path) => Some(path),
            Found::Nothing => None,
        }
    }

    fn found(&mut self, location: &Location) -> &Found {
        let key = [&*location.file, location.directory(), location.checksum()].map(str::to_owned);
        if !self.files.contains_key(&key) {
            self.files.insert(key.clone(), self.find(location));
        }
        &self.files[&key]
    }

    /// An empty name is the module's own.
    fn find(&self, location: &Location) -> Found {
        let text = |path, bytes: &[u8]| Found::Text(path, String::from_utf8_lossy(bytes).into());
        if location.file.is_empty() {
            let module = self.module.clone().and_then(|path| Some((read(&path)?, path)));
            return module.map_or(Found::Nothing, |(bytes, path)| text(path, &bytes));
        }
        let mut found = Found::Nothing;
        for path in self.candidates(location) {
            let is_source = has_source_extension(&path);
            let wanted = is_source || location.checksum.is_some();
            let Some(bytes) = wanted.then(|| read(&path)).flatten() else { continue };
            if location.checksum.as_ref().is_none_or(|checksum| matches(checksum, &bytes)) {
                return text(path, &bytes);
            }
            // Of any other file, a log must not even tell that it exists.
            if is_source && matches!(found, Found::Nothing) {
                found = Found::Changed(path);
            }
        }
        found
    }

    fn candidates(&self, location: &Location) -> impl Iterator<Item = PathBuf> {
        let name = PathBuf::from(&location.file);
        let whole = Path::new(location.directory()).join(&name);
        let folders = || self.folders.iter().chain(&self.roots);
        let as_named =
            [&whole, &name].into_iter().flat_map(|it| folders().map(move |at| at.join(it)));
        // The tree may have been elsewhere when the module was built.
        let parts: Vec<_> = whole.iter().take(64).collect();
        let tails = (1..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
        let moved = tails.flat_map(|tail| self.roots.iter().map(move |root| root.join(&tail)));
        let module = self.module.as_ref().filter(|module| module.file_stem() == name.file_stem());
        let beside = module.zip(name.file_name()).map(|(module, name)| module.with_file_name(name));

        let all: Vec<_> = as_named.chain(moved).chain(beside).collect();
        all.into_iter()
            .filter_map(|path| fs::canonicalize(path).ok())
            .filter(|it| self.may_read(it))
    }

    /// Hidden files and folders, such as `.env` and `.git`, hold secrets more often than source.
    fn may_read(&self, path: &Path) -> bool {
        let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
        let folders = self.folders.iter().chain(&self.roots);
        let mut below = folders.filter_map(|folder| path.strip_prefix(folder).ok());
        below.any(|rest| !rest.components().any(is_hidden)) && path.is_file()
    }
}

fn has_source_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
}

fn matches(checksum: &str, bytes: &[u8]) -> bool {
    match checksum.split_once(':').and_then(|(_, digits)| Checksum::parse(digits.as_bytes())) {
        Some(Checksum::Md5(digest)) => Md5::digest(bytes)[..] == digest,
        Some(Checksum::Sha1(digest)) => Sha1::digest(bytes)[..] == digest,
        Some(Checksum::Sha256(digest)) => Sha256::digest(bytes)[..] == digest,
        None => false,
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let file = File::open(path).ok()?;
    // No further than its stated size, which is 0 for the files of /proc.
    let size = Some(file.metadata().ok()?.len()).filter(|&size| size <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 5] = ["k.hip", "K.F90", "secrets.toml", "id_rsa", "link.hip"];

    /// For each of [`NAMES`], whether it is quoted and whether it is said to have changed.
    fn outcomes(checksum: Option<&str>) -> [(bool, bool); 5] {
        let folder = tempfile::tempdir().unwrap();
        NAMES[..4].iter().for_each(|name| fs::write(folder.path().join(name), "abc").unwrap());
        std::os::unix::fs::symlink("id_rsa", folder.path().join("link.hip")).unwrap();
        let mut sources = Sources::new(Path::new("-"), &[folder.path().to_owned()]);
        NAMES.map(|name| {
            let (file, checksum) = (name.to_owned(), checksum.map(str::to_owned));
            let location = Location { file, line: 1, checksum, ..Location::default() };
            (sources.line(&location) == Some("abc"), sources.has_changed(&location))
        })
    }

    #[test]
    fn only_a_source_is_quoted_whatever_a_link_is_called() {
        assert_eq!(outcomes(None), [true, true, false, false, false].map(|it| (it, false)));
    }

    #[test]
    fn a_checksum_decides_alone() {
        for checksum in [
            "md5:900150983cd24fb0d6963f7d28e17f72",
            "sha1:a9993e364706816aba3e25717850c26c9cd0d89d",
            "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        ] {
            assert_eq!(outcomes(Some(checksum)), [(true, false); 5]);
            let changed = [true, true, false, false, false].map(|it| (false, it));
            assert_eq!(outcomes(Some(&checksum.replace('9', "8"))), changed);
        }
    }
}
