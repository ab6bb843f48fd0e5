//! A command that a report suggests takes a file of IR. So the launcher keeps the IR of such a job,
//! and puts that file and the job's options into the command.

use std::{
    fs, io,
    path::{self, Path, PathBuf},
};

use wavesmith_client::proto::Diagnostic;
use wavesmith_ir::{say, target::Target};

use super::remote::Exchange;
use crate::{arguments, output};

const EXTENSION: &str = "bc";

/// It has a file for each target.
fn folder(output: &Path) -> PathBuf {
    let mut name = output.as_os_str().to_owned();
    name.push(".wavesmith");
    name.into()
}

pub fn keep(output: &Path, Exchange { request, reply }: &mut Exchange) -> io::Result<()> {
    let diagnostics = &mut reply.report.diagnostics;
    if !diagnostics.iter().any(Diagnostic::names_file) {
        return Ok(());
    }
    let folder = path::absolute(folder(output))?;
    let file = folder.join(format!("{}.{EXTENSION}", request.target));
    fs::create_dir_all(folder)?;
    output::replace(&file, request.module.data())?;

    let file = say::file_with_flags(
        file.to_string_lossy().as_ref(),
        arguments::flags_for(&request.options),
    );
    diagnostics.iter_mut().for_each(|each| each.replace_file(&file));
    Ok(())
}

/// Whatever else a user has put there stays.
pub fn forget(output: &Path) {
    let folder = folder(output);
    let Ok(entries) = fs::read_dir(&folder) else { return };
    for file in entries.flatten().map(|entry| entry.path()) {
        let target = file.file_stem().and_then(|stem| Target::parse(stem.to_str()?).ok());
        if target.is_some() && file.extension() == Some(EXTENSION.as_ref()) {
            _ = fs::remove_file(file);
        }
    }
    _ = fs::remove_dir(folder);
}
