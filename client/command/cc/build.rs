//! Runs a plan.
//!
//! ```text
//! front end for each GPU ──→ server ──→ bundler ──┐
//! host job ───────────────────────────────────────┴─→ object file
//! ```
//!
//! Diagnostics are held back until the outcome is known, so that none is printed twice when the
//! real compiler takes over.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, Permissions},
    io::{self, IsTerminal, Write},
    mem,
    num::NonZeroUsize,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{ExitCode, Output},
    thread,
};

use futures::{StreamExt, stream};
use wavesmith_client::{Compiled, proto::Diagnostic};

use super::{
    Declined, driver,
    driver::Job,
    fat_binary::{self, PLACEHOLDER, Slot},
    is_verbose,
    plan::Plan,
    remote::Remote,
    say, unsupported,
    words::Words,
};
use crate::{arguments::ServerArguments, printer};

/// What ends a job early.
enum Stop {
    /// A device front end found errors in the source.
    Errors,
    Declined(Declined),
}

impl From<Declined> for Stop {
    fn from(declined: Declined) -> Self {
        Self::Declined(declined)
    }
}

struct DeviceCode {
    replies: Vec<Compiled>,
    bundle: Vec<u8>,
}

pub async fn run(
    server: &ServerArguments,
    compiler: &OsStr,
    flags: &[OsString],
    words: &Words,
) -> Result<ExitCode, Declined> {
    let listing = driver::ask(compiler, flags, words).await?;
    let mut plan = Plan::new(&listing.jobs)?;
    if is_coloured(words) {
        plan.add_flag("-fcolor-diagnostics");
    }

    let mut messages = listing.warnings.into_bytes();
    let device_side = device_side(server, &plan, listing.major, &mut messages);
    let host_side = async { Ok(plan.host.run(PLACEHOLDER).await?) };
    let (device_code, mut host) = match tokio::try_join!(device_side, host_side) {
        Ok(both) => both,
        Err(Stop::Errors) => return Ok(finish(&messages, ExitCode::FAILURE)),
        Err(Stop::Declined(declined)) => return Err(declined),
    };
    if let Ok(code) = &device_code {
        messages.extend(warnings(&plan, &code.replies)?.bytes());
    }
    messages.append(&mut host.stderr);
    if found_errors(&host)? {
        // As the driver does.
        _ = fs::remove_file(&plan.output);
        return Ok(finish(&messages, ExitCode::FAILURE));
    }

    let mut object = host.stdout;
    let mut replies = Vec::new();
    if let Some(slot) = Slot::find(&object)? {
        let code = device_code?;
        slot.fill(&mut object, &code.bundle);
        replies = code.replies;
    }
    if let Err(error) = replace(&plan.output, &object) {
        return unsupported(format!("cannot write {:?}: {error}", plan.output));
    }
    let status = finish(&messages, ExitCode::SUCCESS);
    for Compiled { report, .. } in replies.iter().filter(|_| is_verbose()) {
        let stats = report.stats.unwrap_or_default();
        let (compiled, total) = (stats.units_compiled, stats.units_total);
        let llvm = report.compiler.as_ref().map_or(0, |compiler| compiler.llvm_major);
        let (source, target) = (&plan.source, &report.target);
        say(&format!("{source}: {target}: compiled {compiled} of {total} units with LLVM {llvm}"));
    }
    Ok(status)
}

/// A refusal is the inner error. It does not stop the host's job, since a file that has no device
/// code is refused, and needs none.
async fn device_side(
    server: &ServerArguments,
    plan: &Plan,
    clang: u32,
    messages: &mut Vec<u8>,
) -> Result<Result<DeviceCode, Declined>, Stop> {
    let connected = async { Ok(Remote::connect(server, plan, clang).await?) };
    let (modules, remote) = tokio::try_join!(front_ends(plan, messages), connected)?;
    let replies = match remote.compile(plan, modules).await {
        Err(refusal @ Declined::Refused(_)) => return Ok(Err(refusal)),
        other => other?,
    };
    let bundle = fat_binary::bundle(&plan.bundler, &replies).await?;
    Ok(Ok(DeviceCode { replies, bundle }))
}

/// Like the driver, it says nothing of the jobs after the first that fails.
async fn front_ends(plan: &Plan, messages: &mut Vec<u8>) -> Result<Vec<Vec<u8>>, Stop> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = plan.devices.iter().map(|device| device.front_end.run(b""));
    let (mut running, mut modules) = (stream::iter(jobs).buffered(cores), Vec::new());
    while let Some(finished) = running.next().await {
        let mut finished = finished?;
        messages.append(&mut finished.stderr);
        if found_errors(&finished)? {
            return Err(Stop::Errors);
        }
        modules.push(mem::take(&mut finished.stdout));
    }
    Ok(modules)
}

/// A crash is left to the driver, which reports it in its own way.
fn found_errors(finished: &Output) -> Result<bool, Declined> {
    match finished.status.code() {
        Some(0) => Ok(false),
        Some(1) => Ok(true),
        _ => unsupported(format!("a job of clang's ended with {}", finished.status)),
    }
}

/// The warnings that clang's back end would have given. Wavesmith's own would be news to a build,
/// so they are shown only on request.
fn warnings(plan: &Plan, replies: &[Compiled]) -> Result<String, Declined> {
    let mut text = String::new();
    for (device, reply) in plan.devices.iter().zip(replies) {
        for warning in reply.report.diagnostics.iter().filter(|each| each.severity == "warning") {
            let is_llvms = ["llvm", "link", "invalid-ir"].contains(&warning.code.as_str());
            let is_shown = is_llvms && !is_silenced(warning, &device.front_end);
            if is_shown && may_be_error(&device.front_end) {
                return unsupported(format!("this may be an error: {}", warning.message));
            }
            if is_shown || (!is_llvms && is_verbose()) {
                text += &printer::text(warning, &plan.source);
            }
        }
    }
    Ok(text)
}

fn is_silenced(warning: &Diagnostic, job: &Job) -> bool {
    let last = job.arguments.iter().rfind(|flag| flag.ends_with("pass-failed"));
    job.has("-w")
        || (warning.message.contains("loop not ")
            && last.is_some_and(|flag| flag == "-Wno-pass-failed"))
}

/// Only clang knows which group a warning belongs to. The driver adds the one exception itself.
fn may_be_error(job: &Job) -> bool {
    let mut flags = job.arguments.iter();
    flags.any(|flag| flag.starts_with("-Werror") && flag != "-Werror=atomic-alignment")
}

/// The driver decides this by its own standard error, which was a pipe.
fn is_coloured(words: &Words) -> bool {
    let chooses = |flag: &str| flag.starts_with("-f") && flag.contains("color");
    io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && !words.0.iter().any(|flag| chooses(flag))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    let mut file = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn finish(messages: &[u8], status: ExitCode) -> ExitCode {
    _ = io::stderr().write_all(messages);
    status
}
