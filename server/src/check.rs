//! `--check-config`: finds what would fail at the start, and leaves nothing behind.

use std::{io, path::Path};

use anyhow::{Context, Result};

use crate::{
    Config,
    cache::SharedStore,
    installation,
    listen::{self, Plan},
};

pub async fn check(config: &Config) -> Result<()> {
    let plan = Plan::new(config).await?;
    if let Some(address) = &config.metrics_listen {
        listen::resolve(address).await?;
    }
    let shared = config.shared_cache.as_ref().map(SharedStore::check).transpose()?.flatten();
    config.llvm_library.iter().try_for_each(|library| installation::build_of(library).map(drop))?;
    config.device_libs.as_deref().map(installation::device_libraries).transpose()?;
    let sockets = plan.unix.iter().filter_map(|path| Some(("--listen", path.parent()?.to_owned())));
    let shared = shared.map(|folder| ("--shared-cache", folder));
    for (flag, folder) in config.folders().chain(sockets).chain(shared) {
        can_be_made(&folder).with_context(|| format!("{flag}: cannot use {}", folder.display()))?;
    }
    println!("The configuration is valid.");
    Ok(())
}

/// Tries it in the nearest folder that exists. Permissions alone say nothing of a read-only volume.
fn can_be_made(folder: &Path) -> io::Result<()> {
    let folder = Path::new(".").join(folder);
    let nearest = folder.ancestors().find(|each| each.symlink_metadata().is_ok());
    tempfile::tempdir_in(nearest.unwrap_or(&folder)).map(drop)
}
