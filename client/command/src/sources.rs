//! Finding the source lines that diagnostics point at.
//!
//! A module chooses the paths in its debug information, and what is quoted may end in a public
//! log. So a file is read only if, once links are followed, it has a source's extension and lies in a
//! folder that the user chose.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Read,
    path::{Component, Path, PathBuf},
};

use wavesmith_client::proto::Location;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: usize = 4096;
const EXTENSIONS: &str = "c cc cl cpp cu cuh cxx c++ d def f f03 f08 f90 f95 h hh hip hpp hxx inc \
                          inl ipp jl ll mlir mojo py rs tcc tpp zig";

pub struct Sources {
    /// The module, if it is a regular file. This and the folders are canonical.
    module: Option<PathBuf>,
    /// The current folder and the module's.
    folders: Vec<PathBuf>,
    roots: Vec<PathBuf>,
    /// By the name in the debug information.
    texts: HashMap<String, Option<String>>,
}

impl Sources {
    pub fn new(module: &Path, roots: &[PathBuf]) -> Self {
        let module = fs::canonicalize(module).ok().filter(|path| path.is_file());
        let beside = module.as_deref().and_then(Path::parent).map(Path::to_owned);
        let folders = fs::canonicalize(".").into_iter().chain(beside).collect();
        let roots = roots.iter().filter_map(|root| fs::canonicalize(root).ok()).collect();
        Self { module, folders, roots, texts: HashMap::new() }
    }

    pub fn line(&mut self, location: &Location) -> Option<&str> {
        if !self.texts.contains_key(&location.file) {
            let text = self.find(&location.file).and_then(|path| read(&path));
            self.texts.insert(location.file.clone(), text);
        }
        let text = self.texts[&location.file].as_deref()?.trim_start_matches('\u{feff}');
        let line = text.lines().nth((location.line as usize).checked_sub(1)?)?;
        (line.len() <= MAX_LINE_BYTES).then_some(line)
    }

    /// The canonical path of the file that debug information calls `name`. An empty name is the
    /// module's own.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if name.is_empty() {
            return self.module.clone();
        }
        let name = Path::new(name);
        let as_named = self.folders.iter().chain(&self.roots).map(|folder| folder.join(name));
        // The tree may have been elsewhere when the module was built.
        let parts: Vec<_> = name.iter().take(64).collect();
        let tails = (1..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
        let moved = tails.flat_map(|tail| self.roots.iter().map(move |root| root.join(&tail)));
        let module = self.module.as_ref().filter(|module| module.file_stem() == name.file_stem());
        let namesake =
            module.zip(name.file_name()).map(|(module, name)| module.with_file_name(name));

        let candidates = as_named.chain(moved).chain(namesake);
        candidates.filter_map(|path| fs::canonicalize(path).ok()).find(|path| self.may_quote(path))
    }

    /// Hidden files and folders, such as `.env` and `.git`, hold secrets more often than source.
    fn may_quote(&self, path: &Path) -> bool {
        let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
        let folders = self.folders.iter().chain(&self.roots);
        let mut below = folders.filter_map(|folder| path.strip_prefix(folder).ok());
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
            && below.any(|rest| !rest.components().any(is_hidden))
            && path.is_file()
    }
}

fn read(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    // No further than its stated size, which is 0 for the files of /proc.
    let size = Some(file.metadata().ok()?.len()).filter(|&size| size <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_is_quoted_whatever_a_link_is_called() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["k.hip", "K.F90", "secrets.toml", "id_rsa", "link.hip"];
        names[..4].iter().for_each(|name| fs::write(folder.path().join(name), "text").unwrap());
        std::os::unix::fs::symlink("id_rsa", folder.path().join("link.hip")).unwrap();
        let sources = Sources::new(Path::new("-"), &[folder.path().to_owned()]);
        let found = names.map(|name| sources.find(name).is_some());
        assert_eq!(found, [true, true, false, false, false]);
    }
}
