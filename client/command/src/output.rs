//! Writing to files and to the standard streams.

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    io::{self, ErrorKind, IsTerminal, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{exit::Failure, input::is_dash, render::escape};

/// Where the code or the report goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    Stdout,
    /// A regular file, by its canonical path. It is replaced whole or not at all.
    File(PathBuf),
    /// A device, a pipe or an open descriptor, which must be written to and never replaced.
    InPlace(PathBuf),
}

/// The files that no output may overwrite.
pub struct Inputs<'a>(HashMap<(u64, u64), &'a Path>);

impl<'a> Inputs<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(paths.into_iter().filter_map(|path| Some((identity(path)?, path))).collect())
    }

    /// Settles where `path` leads, so that a mistake shows before any work is done.
    pub fn destination(&self, path: &Path) -> Result<Destination, Failure> {
        if is_dash(path) {
            return Ok(Destination::Stdout);
        }
        if let Some(input) = identity(path).and_then(|file| self.0.get(&file)) {
            return Err(Failure::Usage(format!("{path:?} would overwrite the input {input:?}")));
        }
        Destination::resolve(path).map_err(|error| Failure::file("write", path, error))
    }
}

impl Destination {
    /// [`Inputs::destination`], for a single output.
    pub fn new<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, Failure> {
        Inputs::new(inputs).destination(path)
    }

    fn resolve(path: &Path) -> io::Result<Self> {
        if path == Path::new("/dev/stdout") {
            return Ok(Self::Stdout);
        }
        let is_descriptor =
            ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
        match fs::metadata(path) {
            Ok(file) if file.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(file) if file.is_file() && !is_descriptor => fs::canonicalize(path).map(Self::File),
            Ok(_) => Ok(Self::InPlace(path.to_owned())),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            // Writing through a dangling link makes its target.
            Err(_) if path.is_symlink() => Ok(Self::InPlace(path.to_owned())),
            Err(error) => {
                let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
                let path = std::path::absolute(path)?;
                match (path.parent(), path.file_name()) {
                    (Some(folder), Some(name)) if !names_folder => {
                        Ok(Self::File(fs::canonicalize(folder)?.join(name)))
                    }
                    _ => Err(error),
                }
            }
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        let (path, result) = match self {
            Self::Stdout if io::stdout().is_terminal() => {
                return print(&escape::text(&String::from_utf8_lossy(bytes)));
            }
            Self::Stdout => return write_stdout(bytes),
            Self::File(path) => (path, replace(path, bytes)),
            Self::InPlace(path) => (path, fs::write(path, bytes)),
        };
        result.map_err(|error| Failure::file("write", path, error))
    }
}

pub fn print(text: &str) -> Result<(), Failure> {
    write_stdout(text.as_bytes())
}

/// Whether standard error takes colour, by `--color`, `NO_COLOR` and what it leads to.
pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}

pub fn choose_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

pub fn print_failure(message: &str) {
    print_error(&format!("error: {}\n", escape::message(message)));
}

/// There is nowhere to report a failure of standard error.
pub fn print_error(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn write_stdout(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(Failure::Usage(format!("cannot write to standard output: {error}"))),
        Ok(()) => Ok(()),
    }
}

/// Whole or not at all.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(".wavesmith-")
        // The umask narrows this, as for any new file.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// What makes a regular file the same under any of its names.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let path = if is_dash(path) { Path::new("/dev/stdin") } else { path };
    fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn an_input_is_safe_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let [input, soft, hard] = ["k.ll", "soft", "hard"].map(|name| folder.path().join(name));
        fs::write(&input, "").unwrap();
        symlink(&input, &soft).unwrap();
        fs::hard_link(&input, &hard).unwrap();
        for path in [&input, &soft, &hard] {
            assert!(Destination::new(path, [input.as_path()]).is_err(), "{path:?}");
        }
    }

    #[test]
    fn a_device_is_not_replaced() {
        let null = Path::new("/dev/null");
        assert_eq!(Destination::new(null, [null]).unwrap(), Destination::InPlace(null.into()));
    }

    #[test]
    fn writes_through_a_link_with_normal_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        let normal = fs::metadata(&file).unwrap().mode();
        symlink(&file, &link).unwrap();

        Destination::new(&link, []).unwrap().write(b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().mode(), normal);
    }
}
