//! `--reproducers`: the requests that brought LLVM down or met a fault of ours, kept to be run again.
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
use serde::{Deserialize, Serialize};
use wavesmith_driver::report::Identity;
use wavesmith_ir::{Diagnostic, settings::Settings};

use crate::{
    request::{Request, Source},
    tenants::Tenant,
};

const FORMAT: u32 = 1;
const RECORD: &str = "request.json";
/// For each tenant, so that none can fill the disk or crowd out another's.
const MAX_REPRODUCERS: usize = 100;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// What the client was told.
    pub failure: String,
    /// The builds that failed.
    wavesmith: String,
    pub llvm: String,
    pub llvm_major: Option<u32>,
    #[serde(default)]
    pub rocm_llvm: bool,
    libraries: usize,
    pub settings: Settings,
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
    (failure, compiler): (&Diagnostic, &Identity),
) {
    let digests: Vec<_> = request.sources.iter().map(|source| source.digest).collect();
    let key = tenant
        .key("reproducer", &(digests, &request.settings, request.llvm_major, request.rocm_llvm));
    let folder = root.join(tenant.label()).join(&key.to_string()[..16]);
    let record = Record {
        format: FORMAT,
        failure: failure.to_string(),
        wavesmith: compiler.wavesmith.clone(),
        llvm: compiler.llvm.clone(),
        llvm_major: request.llvm_major,
        rocm_llvm: request.rocm_llvm,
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

/// The record in `folder`, with the module and its libraries.
pub fn load(folder: &Path) -> Result<(Record, Vec<Source>)> {
    let read =
        |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
    let record: Record = serde_json::from_slice(&read(folder.join(RECORD))?)
        .with_context(|| format!("{RECORD} is not a reproducer's"))?;
    ensure!(record.format == FORMAT, "the reproducer is from a later Wavesmith");
    let source = |index| Ok(Source::upload(read(source_path(folder, index))?.into()));
    let sources = (0..=record.libraries).map(source).collect::<Result<_>>()?;
    Ok((record, sources))
}
