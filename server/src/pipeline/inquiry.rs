//! Records a request, and finds out why its units were compiled. That runs beside the link, and its
//! failure costs the request nothing but its reasons.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;
use wavesmith_driver::{
    misses::{self, Inputs, Record},
    plan::Plan,
    report::Report,
    study::CompiledUnit,
};
use wavesmith_ir::miss::{Kind, Miss};

use super::Run;
use crate::{metrics::METRICS, request::CacheUse};

/// The search for the earlier request. It begins with the request, so that two which start together
/// are not compared with each other.
pub struct Inquiry(Option<AbortOnDropHandle<Option<Bytes>>>);

impl Inquiry {
    pub fn open(run: &Run) -> Self {
        Self(run.place.map(|place| {
            let history = Arc::clone(&run.services.history);
            AbortOnDropHandle::new(tokio::spawn(async move { history.earlier(place).await }))
        }))
    }

    pub fn conclude(
        self,
        run: &Arc<Run>,
        plan: &Arc<Plan>,
        units: &[CompiledUnit],
        report: &Report,
    ) -> impl Future<Output = Vec<Miss>> + use<> {
        let compiled = Vec::from_iter((0..units.len()).filter(|&unit| units[unit].is_new));
        let (run, plan) = (Arc::clone(run), Arc::clone(plan));
        let search = self.0.map(|search| (search, inputs(&run, report)));
        async move {
            let misses = match search {
                Some((search, inputs)) => {
                    let earlier = search.await.ok().flatten();
                    compare(&run, plan, inputs, earlier, compiled).await.unwrap_or_default()
                }
                None if !run.is_clients => Vec::new(),
                None if run.cache_use == CacheUse::Off => {
                    misses::all_for(Kind::Uncached, &plan, &compiled)
                }
                None => misses::all_for(Kind::NoRecord, &plan, &compiled),
            };
            if !run.settings.goal.is_analysis() {
                count(&run, &misses);
            }
            misses
        }
    }
}

async fn compare(
    run: &Run,
    plan: Arc<Plan>,
    inputs: Inputs,
    earlier: Option<Bytes>,
    compiled: Vec<usize>,
) -> Option<Vec<Miss>> {
    let (history, place) = (&run.services.history, run.place?);
    let limit = history.largest_record();
    let work = run.services.threads.run(move |cancel| {
        let started = Instant::now();
        let record = Record::new(&plan, &inputs, cancel)?;
        let earlier = earlier.filter(|_| !compiled.is_empty());
        let misses = match earlier.and_then(|bytes| Record::decode(&bytes, &inputs.compiler)) {
            Some(earlier) => misses::explain(&earlier, &record, &compiled),
            None => misses::all_for(Kind::NoRecord, &plan, &compiled),
        };
        let record = record.encode(limit);
        METRICS.steps.observe(("step", "explain"), started.elapsed());
        Ok((record, misses))
    });
    let (record, misses) = tokio::time::timeout(run.step_time, work).await.ok()?.ok()?;
    record.into_iter().for_each(|record| history.keep(place, record));
    Some(misses)
}

fn inputs(run: &Run, report: &Report) -> Inputs {
    let names = run.names[1..].iter().map(|name| name.to_string());
    Inputs {
        settings: run.settings.clone(),
        compiler: report.compiler.clone(),
        assumed: report.assumed.clone(),
        module: run.digests[0],
        libraries: names.zip(run.digests[1..].iter().copied()).collect(),
        device_libraries: *run.services.toolchain.device_libraries_key.as_bytes(),
    }
}

/// Each kernel counts once, under its first reason.
fn count(run: &Run, misses: &[Miss]) {
    for Miss { kernels, reasons, .. } in misses.iter().filter(|miss| !miss.kernels.is_empty()) {
        let (kind, count) = (reasons[0].kind, kernels.len() as u64);
        run.tenant().counters.misses[kind as usize].fetch_add(count, Ordering::Relaxed);
        METRICS.kernels_compiled.get_or_create(&[("reason", kind.name())]).inc_by(count);
    }
}
