//! Reading a module and its libraries.

use std::{
    fs::File,
    io::{self, Read},
    os::fd::AsFd,
    path::Path,
};

use wavesmith_client::{MAX_INPUT_BYTES, Module, Request};

use crate::{arguments::Job, exit::Failure};

/// The job's request, or `None` if its files are over the size limit together.
pub fn read_request(file: &Path, job: &Job) -> Result<Option<Request>, Failure> {
    let Some(mut modules) = read_modules(paths(file, job))? else { return Ok(None) };
    let mut targets = job.gpu.iter().cloned();
    let mut request = Request::new(modules.remove(0), targets.next().unwrap_or_default());
    request.more_targets = targets.collect();
    request.libraries = modules;
    request.options = job.options.to_proto();
    Ok(Some(request))
}

/// `None` if the files are over the size limit together.
pub fn read_modules(
    paths: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<Option<Vec<Module>>, Failure> {
    let mut room = MAX_INPUT_BYTES;
    let mut modules = Vec::new();
    for path in paths {
        let Some(module) = read_module(path.as_ref(), room)? else { return Ok(None) };
        room -= module.data().len() as u64;
        modules.push(module);
    }
    Ok(Some(modules))
}

/// `None` if the file holds more than `limit` bytes.
pub fn read_module(path: &Path, limit: u64) -> Result<Option<Module>, Failure> {
    let data = read(path, limit).map_err(|error| Failure::file("read", path, error))?;
    Ok(data.map(|data| Module::new(name(path), data)))
}

/// The module, then its libraries.
pub fn paths<'a>(file: &'a Path, job: &'a Job) -> impl Iterator<Item = &'a Path> {
    [file].into_iter().chain(job.link.iter().map(|path| path.as_path()))
}

/// What diagnostics call the file.
pub fn name(path: &Path) -> String {
    if is_dash(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let file = if is_dash(path) {
        File::from(io::stdin().as_fd().try_clone_to_owned()?)
    } else {
        File::open(path)?
    };
    let size = file.metadata()?.len();
    if size > limit {
        return Ok(None);
    }
    // A pipe or a device states no size, and may never end.
    let mut data = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut data)?;
    Ok((data.len() as u64 <= limit).then_some(data))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_up_to_the_limit_and_no_further() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "1234").unwrap();
        assert_eq!(read(file.path(), 4).unwrap(), Some(b"1234".to_vec()));
        assert_eq!(read(file.path(), 3).unwrap(), None);
        assert_eq!(read(Path::new("/dev/zero"), 100).unwrap(), None);
    }
}
