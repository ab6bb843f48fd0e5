//! This program under the name of lld. It asks the launcher that runs the driver what to do.
//!
//! ```text
//! FOLDER/lld      a link to this program, which the driver finds through COMPILER_PATH
//! FOLDER/real     a link to the lld that it would have found
//! FOLDER/socket   takes the arguments, each with a NUL behind it, and answers with one byte
//! ```

use std::{
    env, fs,
    io::{self, Read, Write},
    net::Shutdown,
    os::unix::{ffi::OsStrExt, fs::symlink, net::UnixStream},
    path::{Path, PathBuf},
    process::Command,
};

/// Under the old offload driver and under the new.
pub const NAMES: [&str; 2] = ["lld", "ld.lld"];
const REAL: &str = "real";
const SOCKET: &str = "socket";

#[derive(Clone, Copy)]
pub enum Verdict {
    Linked,
    Failed,
    /// The real linker is to do it.
    Declined,
}

/// Returns the path of the socket.
pub fn install(folder: &Path, name: &str, real: &Path) -> io::Result<PathBuf> {
    symlink(env::current_exe()?, folder.join(name))?;
    symlink(real, folder.join(REAL))?;
    Ok(folder.join(SOCKET))
}

/// `None` if this process is no stand-in.
pub fn ask() -> Option<Verdict> {
    let own = own_path();
    NAMES.iter().find(|name| own.ends_with(name))?;
    let exchange = || {
        let (mut socket, mut answer) = (UnixStream::connect(own.with_file_name(SOCKET))?, [0]);
        for argument in env::args_os().skip(1) {
            socket.write_all(&[argument.as_bytes(), b"\0"].concat())?;
        }
        socket.shutdown(Shutdown::Write)?;
        socket.read_exact(&mut answer).map(|()| answer[0])
    };
    let answer = exchange().ok();
    let mut given = [Verdict::Linked, Verdict::Failed].into_iter();
    Some(given.find(|&verdict| Some(verdict as u8) == answer).unwrap_or(Verdict::Declined))
}

pub fn real_linker() -> Command {
    // lld goes by the name that it is started under.
    let link = own_path().with_file_name(REAL);
    let mut command = Command::new(fs::read_link(&link).unwrap_or(link));
    command.args(env::args_os().skip(1));
    command
}

fn own_path() -> PathBuf {
    env::args_os().next().unwrap_or_default().into()
}
