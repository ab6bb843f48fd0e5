//! Finds the `wavesmith` command, which starts the local server.

use std::{
    env,
    ffi::{CStr, OsStr, c_void},
    fs,
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
};

/// The one that the variable names, else the one installed with this library, else that on `PATH`.
pub(crate) fn find() -> PathBuf {
    let named = env::var_os("WAVESMITH_COMMAND").filter(|name| !name.is_empty());
    named.map(PathBuf::from).or_else(installed).unwrap_or_else(|| "wavesmith".into())
}

/// From `PREFIX/lib/libwavesmith.so`. Code that was linked statically has no prefix.
fn installed() -> Option<PathBuf> {
    let file = own_file()?;
    let folder = file.parent()?;
    let is_installed = file.file_name()?.as_bytes().starts_with(b"libwavesmith.so")
        && (folder.ends_with("lib") || folder.ends_with("lib64"));
    Some(folder.with_file_name("bin/wavesmith")).filter(|path| is_installed && path.is_file())
}

fn own_file() -> Option<PathBuf> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `found` unless it gives 0. The name lasts while this code is loaded.
    let name = unsafe {
        if libc::dladdr(own_file as *const c_void, found.as_mut_ptr()) == 0 {
            return None;
        }
        let name = found.assume_init().dli_fname;
        (!name.is_null()).then(|| CStr::from_ptr(name))?
    };
    fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
}
