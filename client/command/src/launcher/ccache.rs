//! The launcher beside ccache, whichever of the two is written first.
//!
//! ccache must see the real compiler, and run the launcher as its prefix.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::process::parent_id,
    process::Command,
};

use super::words::{Words, name_of};

/// `wavesmith-cc` sets it.
pub const PREFIX_VARIABLE: &str = "WAVESMITH_CC_AS_PREFIX";

pub const ADVICE: &str = "ccache takes Wavesmith for the compiler, and would not notice a change of the real one; write `CCACHE_PREFIX=wavesmith-cc ccache COMPILER ...`";

/// For `wavesmith cc ccache COMPILER ...`: ccache, with the launcher as its prefix. `None` for any
/// other compiler, or if there is a prefix already.
pub fn turned_round(compiler: &OsStr, flags: &[OsString]) -> Option<Command> {
    if name_of(compiler) != "ccache" || env::var_os("CCACHE_PREFIX").is_some() {
        return None;
    }
    let prefix = env::current_exe().ok()?.with_file_name("wavesmith-cc");
    // ccache splits it at spaces, and looks a bare name up.
    let is_usable = prefix.is_file() && !prefix.to_string_lossy().contains(' ');
    let prefix =
        if is_usable { prefix } else { which::which("wavesmith-cc").ok()?.file_name()?.into() };
    let mut command = Command::new(compiler);
    command.args(flags).env("CCACHE_PREFIX", prefix);
    Some(command)
}

/// Whether ccache runs this as if it were the compiler. It does not preprocess through a prefix.
///
/// Once that has failed, ccache caches nothing and replaces itself with the command, which then works.
pub fn mistakes_launcher(words: &Words) -> bool {
    let parent = fs::read_link(format!("/proc/{}/exe", parent_id()));
    parent.is_ok_and(|parent| parent.ends_with("ccache"))
        && (env::var_os(PREFIX_VARIABLE).is_none() || words.has("-E"))
}
