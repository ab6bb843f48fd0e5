//! `--reproducers` and `--replay`: the requests that brought LLVM down or met a fault of ours, kept
//! to be run again.
//!
//! A reproducer is a folder with `request.json`, `module` and `library-N`. Only the server's user
//! can open it, since it holds a tenant's code.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use wavesmith_ir::{
    Code, Diagnostic,
    settings::{Goal, Settings},
};

use crate::{
    Config,
    compiler::{Answer, Compiler},
    grpc,
    request::{CacheUse, Request, Source},
    tenants::Tenant,
    workers::Caller,
};

const FORMAT: u32 = 1;
const RECORD: &str = "request.json";
/// For each tenant, so that none can fill the disk or crowd out another's.
const MAX_REPRODUCERS: usize = 100;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// What the client was told.
    failure: String,
    /// The builds that failed.
    wavesmith: String,
    llvm: String,
    llvm_major: Option<u32>,
    libraries: usize,
    settings: Settings,
}

/// A folder that cannot be written should show at start-up, and not at the first crash.
pub fn prepare(root: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(root);
    let tried = made.and_then(|()| tempfile::tempfile_in(root)).map(drop);
    tried.with_context(|| format!("cannot keep reproducers in {}", root.display()))
}

/// The same request is kept once. A failure to keep it costs a line in the log.
pub async fn keep(
    root: &Path,
    tenant: &Tenant,
    request: &Request,
    sources: Vec<Bytes>,
    (failure, compiler): (&Diagnostic, &crate::report::Identity),
) {
    let digests: Vec<_> = request.sources.iter().map(|source| source.digest).collect();
    let key = tenant.key("reproducer", &(digests, &request.settings, request.llvm_major));
    let folder = root.join(tenant.label()).join(&key.to_string()[..16]);
    let record = Record {
        format: FORMAT,
        failure: failure.to_string(),
        wavesmith: compiler.wavesmith.clone(),
        llvm: compiler.llvm.clone(),
        llvm_major: request.llvm_major,
        libraries: sources.len() - 1,
        settings: request.settings.clone(),
    };
    let write = move || write(&folder, &record, &sources).map(|()| folder);
    match tokio::task::spawn_blocking(write).await.map_err(Into::into).and_then(|done| done) {
        Ok(folder) => {
            tracing::warn!("a compile failed; run wavesmithd --replay {}", folder.display())
        }
        Err(error) => tracing::warn!("a compile failed, and no reproducer was kept: {error:#}"),
    }
}

fn write(folder: &Path, record: &Record, sources: &[Bytes]) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    let parent = folder.parent().context("it has no folder")?;
    DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
    let kept: Vec<_> = fs::read_dir(parent)?.flatten().collect();
    let files = kept.iter().filter_map(|each| fs::read_dir(each.path()).ok()).flatten().flatten();
    let sizes = files.filter_map(|file| Some(file.metadata().ok()?.len()));
    let bytes: u64 = sizes.chain(sources.iter().map(|source| source.len() as u64)).sum();
    ensure!(kept.len() < MAX_REPRODUCERS && bytes <= MAX_BYTES, "{} is full", parent.display());

    let private = fs::Permissions::from_mode(0o700);
    let partial = tempfile::Builder::new().permissions(private).tempdir_in(parent)?;
    fs::write(partial.path().join(RECORD), serde_json::to_string_pretty(record)? + "\n")?;
    for (index, source) in sources.iter().enumerate() {
        fs::write(source_path(partial.path(), index), source)?;
    }
    Ok(fs::rename(partial.path(), folder)?)
}

fn source_path(folder: &Path, index: usize) -> PathBuf {
    folder.join(if index == 0 { "module".to_owned() } else { format!("library-{index}") })
}

/// Prints the diagnostics, and fails if the module is refused or meets a fault of ours again.
pub async fn replay(config: Config, folder: &Path) -> Result<()> {
    let read =
        |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
    let record: Record = serde_json::from_slice(&read(folder.join(RECORD))?)
        .with_context(|| format!("{RECORD} is not a reproducer's"))?;
    ensure!(record.format == FORMAT, "the reproducer is from a later Wavesmith");
    let source = |index| Ok(Source::upload(read(source_path(folder, index))?.into()));
    let mut settings = record.settings;
    if settings.goal == Goal::Llvm {
        // IR is returned even if the code generator fails.
        settings.goal = Goal::Assembly;
    }
    // The file may have come from anybody, and some of LLVM's flags name files.
    settings.llvm_flags = crate::flags::canonical(&settings.llvm_flags)
        .map_err(|refusal| anyhow::anyhow!(printable(&refusal.message)))?;
    let request = Request {
        sources: (0..=record.libraries).map(source).collect::<Result<_>>()?,
        settings,
        llvm_major: record.llvm_major,
        cache_use: CacheUse::Off,
        timeout: None,
        id: String::new(),
        caller: Caller::default(),
    };

    let config = Config {
        shared_cache: None,
        disk_cache: ByteSize(0),
        reproducers: None,
        tenants: Vec::new(),
        ..config
    };
    let allow_unsandboxed = config.allow_unsandboxed;
    let compiler = Compiler::start(config, grpc::WIRE, &CancellationToken::new()).await?;
    compiler.toolchain.check_sandbox(false, allow_unsandboxed)?;
    let Answer::Reply(reply) = compiler.answer(request).await? else {
        unreachable!("no cache is in use, and every source has its bytes");
    };
    println!("Then, with LLVM {}:\n{}\n", printable(&record.llvm), printable(&record.failure));
    println!("Now, with LLVM {}:", reply.report.compiler.llvm);
    for diagnostic in reply
        .report
        .diagnostics
        .iter()
        .filter(|each| each.is_error() || each.code == Code::Internal)
    {
        println!("{}", printable(&diagnostic.to_string()));
    }
    ensure!(!reply.report.is_refused(), "the module is refused again");
    ensure!(reply.report.fault().is_none(), "the module compiles only at the second attempt");
    println!("It compiles.");
    Ok(())
}

/// Diagnostics quote the module, which must not reach a terminal as commands.
fn printable(text: &str) -> String {
    let escape = |character: char| match character {
        '\n' | '"' | '\'' | '\\' => character.to_string(),
        other => other.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}
