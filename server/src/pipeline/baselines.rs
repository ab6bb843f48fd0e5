//! The modules that were last read whole, so that an edit of one needs only a part read.

use std::sync::Arc;

use bytes::Bytes;
use moka::policy::EvictionPolicy;
use wavesmith_driver::{
    plan::Plan,
    read,
    report::Report,
    revision::{Baseline, Glance},
};
use wavesmith_worker::protocol::Job;

use super::Run;
use crate::{cache::Key, metrics::METRICS, progress::Step, request::CacheUse, workers::Failure};

/// A baseline is at least this many times as large as its module, unless that is mostly data.
const LEAST_GROWTH: u64 = 8;

/// One for each family of modules, tenant, engine and settings. They are only ever in memory.
pub struct Baselines(moka::sync::Cache<Key, Arc<Baseline>>);

/// Where a request's baseline is, or would be.
pub struct Place {
    key: Key,
    glance: Glance,
    module: Bytes,
}

impl Baselines {
    pub fn new(limit: u64) -> Self {
        let builder = moka::sync::Cache::builder().max_capacity(limit);
        let weigh =
            |_: &_, baseline: &Arc<Baseline>| baseline.bytes().try_into().unwrap_or(u32::MAX);
        Self(builder.weigher(weigh).eviction_policy(EvictionPolicy::lru()).build())
    }
}

impl Place {
    /// `None` for a request that has none.
    pub async fn of(run: &Run, sources: &[Bytes]) -> Result<Option<Self>, Failure> {
        let ([module], CacheUse::Full) = (sources, run.cache_use) else { return Ok(None) };
        // Selecting and specialising look at the users of any function, which an excerpt lacks.
        if !run.settings.kernels.is_empty() || !run.settings.specializations.is_empty() {
            return Ok(None);
        }
        if module.len() as u64 * LEAST_GROWTH > run.services.config.baseline_bytes() {
            return Ok(None);
        }
        let bytes = module.clone();
        let glance = run.services.threads.run_if_large(module.len(), move || Glance::at(&bytes));
        Ok(glance.await?.map(|glance| {
            let inputs = (&run.candidates[0].identity, &run.settings, glance.family);
            Self { key: run.tenant().key("baseline", &inputs), glance, module: module.clone() }
        }))
    }

    /// `None` if the whole module must be read. The caller holds a slot.
    pub async fn revise(
        &self,
        run: &Run,
        report: &mut Report,
    ) -> Result<Option<Arc<Plan>>, Failure> {
        let Some(baseline) = run.services.baselines.0.get(&self.key) else { return Ok(None) };
        let (earlier, module, glance) = (Arc::clone(&baseline), self.module.clone(), self.glance);
        let compared = run.on_pool(Step::Read, move |_| Ok(earlier.compare(&module, glance)));
        let Some(edit) = compared.await? else { return Ok(None) };

        let mut read = None;
        if let Some(module) = edit.excerpt.clone() {
            let input =
                read::Input { module, libraries: Vec::new(), settings: run.settings.clone() };
            let mut lease = run.lease(&run.candidates[0].pool);
            read = match run.call(&mut lease, Step::Read, Job::Read(input)).await {
                Err(Failure::Refused(_)) => return Ok(None),
                result => Some(result?),
            };
        }
        let (settings, mut draft) = (run.settings.clone(), report.clone());
        let work = move |cancel: &_| {
            let plan = baseline.revise(&edit, read, &settings, &mut draft, cancel)?;
            Ok(plan.map(|plan| (plan, draft)))
        };
        let Some((plan, draft)) = run.on_pool(Step::Plan, work).await? else { return Ok(None) };
        METRICS.hits.get_or_create(&[("kind", "baseline"), ("tier", "memory")]).inc();
        *report = draft;
        Ok(Some(Arc::new(plan)))
    }

    /// Makes the request's module the baseline, if it was read whole and is fit for that.
    pub fn keep(self, run: &Run, plan: &Arc<Plan>) {
        if let Some(baseline) = Baseline::new(&self.module, self.glance, Arc::clone(plan)) {
            let Baselines(kept) = &run.services.baselines;
            kept.insert(self.key, Arc::new(baseline));
            kept.run_pending_tasks();
        }
    }
}
