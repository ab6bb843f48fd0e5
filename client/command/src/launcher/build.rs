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
    fs,
    io::{self, IsTerminal, Write},
    mem,
    num::NonZeroUsize,
    process::{ExitCode, Output},
    thread,
    time::SystemTime,
};

use futures::{StreamExt, future::OptionFuture, stream};

use super::{
    declined::{Cause, Declined},
    driver::{self, Clang},
    fat_binary::{self, Slot},
    headers::{Headers, Parsed},
    plan::Plan,
    remote::{Exchange, Remote},
    tell, warnings,
    words::Words,
};
use crate::{arguments::ServerArguments, output};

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

pub async fn run(
    server: &ServerArguments,
    compiler: &OsStr,
    flags: &[OsString],
    words: &Words,
) -> Result<ExitCode, Declined> {
    let started = SystemTime::now();
    words.output().into_iter().for_each(tell::forget_report);
    let listing = driver::ask(compiler, flags, words).await?;
    let mut plan = Plan::new(&listing.jobs)?;
    if is_coloured(words) {
        plan.add_flag("-fcolor-diagnostics");
    }

    let headers = Headers::open(&plan, &listing.clang, started);
    let mut messages = listing.warnings.into_bytes();
    let device_side = device_side(server, &plan, &listing.clang, &headers, &mut messages);
    let host_side = async {
        let host = OptionFuture::from(plan.host.as_ref().map(|job| headers.compile_host(job)));
        Ok(host.await.transpose()?)
    };
    let ((exchanges, device_code), host) = match tokio::try_join!(device_side, host_side) {
        Ok(both) => both,
        Err(Stop::Errors) => return Ok(finish(&messages, ExitCode::FAILURE)),
        Err(Stop::Declined(declined)) => return Err(declined),
    };

    let mut object = device_code;
    if let Some(mut host) = host {
        messages.append(&mut host.stderr);
        if found_errors(&host)? {
            // As the driver does.
            _ = fs::remove_file(&plan.output);
            return Ok(finish(&messages, ExitCode::FAILURE));
        }
        let bundle = mem::replace(&mut object, host.stdout);
        Slot::find(&object)?.iter().for_each(|slot| slot.fill(&mut object, &bundle));
    }
    if let Err(error) = output::replace(&plan.output, &object) {
        return Cause::Files.decline(format!("cannot write {:?}: {error}", plan.output));
    }
    let status = finish(&messages, ExitCode::SUCCESS);
    tell::of_job(&plan.source, &plan.output, exchanges, headers.have_helped());
    Ok(status)
}

/// Returns the bundle too, or else the one code object.
async fn device_side(
    server: &ServerArguments,
    plan: &Plan,
    clang: &Clang,
    headers: &Headers<'_>,
    messages: &mut Vec<u8>,
) -> Result<(Vec<Exchange>, Vec<u8>), Stop> {
    let back_ends = || plan.devices.iter().map(|device| &device.back_end);
    let connected = async {
        let remote = Remote::connect(server, clang).await?;
        back_ends().try_for_each(|back_end| remote.check(back_end))?;
        Ok(remote)
    };
    let (parsed, remote) = tokio::try_join!(front_ends(plan, headers, messages), connected)?;
    let (modules, trials): (Vec<_>, Vec<_>) =
        parsed.into_iter().map(|Parsed { output, trial }| (output.stdout, trial)).unzip();
    let exchanges = remote.compile(&plan.source, &plan.output, back_ends().zip(modules)).await?;

    for (index, trial) in trials.into_iter().enumerate() {
        let (device, reply) = (&plan.devices[index], &exchanges[index].reply);
        if let Some(mut trial) = trial {
            let module = (&device.back_end, mem::take(&mut trial.module));
            match remote.compile(&plan.source, &plan.output, [module]).await {
                Ok(again) => trial.conclude(again[0].reply.output == reply.output),
                Err(Declined { cause: Cause::Refused, .. }) => trial.conclude(false),
                Err(_) => {}
            }
        }
        let mut warnings = warnings::chosen(Some(&device.front_end), reply)?;
        if warnings.iter().any(warnings::lacks_place) {
            warnings::place(&mut warnings, &headers.with_lines(index).await?);
        }
        messages.extend(warnings::text(&warnings, &plan.source).bytes());
    }
    let code = match &plan.bundler {
        Some(bundler) => fat_binary::bundle(bundler, &exchanges).await?,
        None => exchanges[0].reply.output.to_vec(),
    };
    Ok((exchanges, code))
}

/// Like the driver, it says nothing of the jobs after the first that fails.
async fn front_ends(
    plan: &Plan,
    headers: &Headers<'_>,
    messages: &mut Vec<u8>,
) -> Result<Vec<Parsed>, Stop> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = (0..plan.devices.len()).map(|index| headers.parse_device(index));
    let (mut running, mut all) = (stream::iter(jobs).buffered(cores), Vec::new());
    while let Some(parsed) = running.next().await {
        let mut parsed = parsed?;
        messages.append(&mut parsed.output.stderr);
        if found_errors(&parsed.output)? {
            return Err(Stop::Errors);
        }
        all.push(parsed);
    }
    Ok(all)
}

/// A crash is left to the driver, which reports it in its own way.
fn found_errors(finished: &Output) -> Result<bool, Declined> {
    match finished.status.code() {
        Some(0) => Ok(false),
        Some(1) => Ok(true),
        _ => Cause::Compiler.decline(format!("a job of clang's ended with {}", finished.status)),
    }
}

/// The driver decides this by its own standard error, which was a pipe.
fn is_coloured(words: &Words) -> bool {
    let chooses = |flag: &str| flag.starts_with("-f") && flag.contains("color");
    io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && !words.0.iter().any(|flag| chooses(flag))
}

fn finish(messages: &[u8], status: ExitCode) -> ExitCode {
    _ = io::stderr().write_all(messages);
    status
}
