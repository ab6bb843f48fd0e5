//! `wavesmith-cc`: `wavesmith cc` in one word, as `CCACHE_PREFIX` needs it.
#![forbid(unsafe_code)]

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let program = env::current_exe().unwrap_or_default().with_file_name("wavesmith");
    let mut command = Command::new(&program);
    command.arg("cc").args(env::args_os().skip(1)).env("WAVESMITH_CC_AS_PREFIX", "1");
    eprintln!("wavesmith-cc: cannot run {program:?}: {}", command.exec());
    ExitCode::from(127)
}
