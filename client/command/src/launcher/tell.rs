//! What the launcher says and writes of its own work.

use std::{fs, path::Path};

use wavesmith_client::Compiled;

use super::{
    counts::Counts,
    declined::{Cause, Declined},
    kept_ir,
    remote::Exchange,
    variables::{self, is_strict, is_verbose},
};
use crate::{
    jobs::{self, Job},
    output::{self, print_error},
    render::{self, escape},
};

pub fn say(message: &str) {
    print_error(&format!("wavesmith: {}\n", escape::message(message)));
}

/// Returns the status to fail with, if the job may not be left to the compiler.
pub fn of_fall_back(Declined { cause, reason, diagnostics }: &Declined) -> Option<u8> {
    Counts::add_fall_back(cause);
    let status = cause.strict_status().filter(|_| is_strict());
    if status.is_some() || is_verbose() {
        print_error(diagnostics);
    }
    if status.is_some() {
        say(&format!("error: {reason}"));
    } else if is_verbose() || is_strict() || *cause == Cause::Denied {
        say(&format!("left to the compiler: {reason}"));
    }
    status
}

/// `exchanges` are those from which `output` was made.
pub fn of_job(source: &str, output: &Path, mut exchanges: Vec<Exchange>, is_precompiled: bool) {
    let replies = exchanges.iter().map(|it| &it.reply);
    Counts::add_job(replies.clone(), is_precompiled);
    for Compiled { report, .. } in replies.filter(|_| is_verbose()) {
        let stats = report.stats.unwrap_or_default();
        let (compiled, total, target) = (stats.units_compiled, stats.units_total, &report.target);
        let llvm = report.compiler.as_ref().map_or(0, |compiler| compiler.llvm_major);
        say(&format!("{source}: {target}: compiled {compiled} of {total} units with LLVM {llvm}"));
        render::misses(report, false).lines().for_each(|line| say(&format!("  {line}")));
    }
    if is_precompiled && is_verbose() {
        say(&format!("{source}: its leading includes were precompiled"));
    }
    if variables::reports().is_none() {
        return;
    }
    let file = std::path::absolute(source).unwrap_or_else(|_| source.into());
    let output_digest = jobs::digest(output);
    if let Err(error) = exchanges.iter_mut().try_for_each(|it| kept_ir::keep(output, it)) {
        say(&format!("warning: cannot keep the IR of {output:?}: {error}"));
    }
    let job = |Exchange { reply: Compiled { report, .. }, .. }| Job {
        file: Some(file.to_string_lossy().into()),
        gpu: report.target.clone(),
        output: Some(output.to_string_lossy().into()),
        output_digest: output_digest.clone(),
        status: 0,
        report,
    };
    let (path, all) = (jobs::beside(output), Vec::from_iter(exchanges.into_iter().map(job)));
    if let Err(error) = output::replace(&path, jobs::json(&all).as_bytes()) {
        say(&format!("warning: cannot write {path:?}: {error}"));
    }
}

/// A report must not outlive the code that it describes.
pub fn forget_report(output: &Path) {
    _ = fs::remove_file(jobs::beside(output));
    kept_ir::forget(output);
}
