//! A module reduced to the kernels that a request names. It is cached, so that a request for the same
//! kernels with other values reads only them.

use bytes::Bytes;
use wavesmith_driver::{
    read::{Input, Read},
    report::is_repeatable,
    select::Selection,
};
use wavesmith_worker::protocol::Job;

use super::Run;
use crate::{
    metrics::METRICS, progress::Step, request::CacheUse, toolchain::Engine, workers::Failure,
};

const KIND: &str = "selection";

/// In place of reading the whole module. The caller holds a slot.
pub async fn read(run: &Run, engine: &Engine, input: &Input) -> Result<Read, Failure> {
    let selection = find_or_select(run, engine, input).await?;
    let job = Job::ReadSelection(selection, input.settings.clone());
    run.call(&mut run.lease(&engine.pool), Step::Read, job).await
}

async fn find_or_select(run: &Run, engine: &Engine, input: &Input) -> Result<Selection, Failure> {
    let (services, settings) = (&run.services, input.settings.for_selection());
    let compiler = (&engine.identity, services.toolchain.device_libraries_key);
    let key = run.tenant().key(KIND, &(compiler, &run.digests, &settings));
    let is_cached = run.cache_use == CacheUse::Full;
    if is_cached {
        let entry = services.cache.get_many(KIND, &[key]).await.pop().flatten();
        let size = entry.as_ref().map_or(0, Bytes::len);
        let decode = move || postcard::from_bytes(&entry?).ok();
        if let Some(selection) = services.threads.run_if_large(size, decode).await? {
            return Ok(selection);
        }
        METRICS.misses.get_or_create(&[("kind", KIND)]).inc();
    }

    let job = Job::Select(Input { settings, ..input.clone() });
    let selection: Selection = run.call(&mut run.lease(&engine.pool), Step::Read, job).await?;
    if run.cache_use != CacheUse::Off
        && is_repeatable(&selection.diagnostics)
        && let Ok(entry) = postcard::to_stdvec(&selection)
    {
        services.cache.put(key, entry.into());
    }
    Ok(selection)
}
