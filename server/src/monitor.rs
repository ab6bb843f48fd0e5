//! The plain HTTP side: metrics, and the probes of an orchestrator or a load balancer.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use axum::{Router, routing::get};
use http::{StatusCode, Uri, header::CONTENT_TYPE};
use tokio_util::sync::CancellationToken;

use crate::{
    compiler::Compiler,
    metrics::{METRICS, Readings},
    pipeline::Services,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(compiler: Arc<Compiler>, draining: CancellationToken) -> Router {
    let metrics = async move || match METRICS.render(read(&compiler)) {
        Ok(text) => Ok(([(CONTENT_TYPE, OPEN_METRICS)], text)),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    };
    // Neither a full queue nor a lost shared cache fails this: it would fail every replica at once.
    let ready = async move |uri: Uri| match draining.is_cancelled() {
        // By this status HAProxy tells a replica that will finish its calls from one that is down.
        true if uri.query() == Some("draining=404") => (StatusCode::NOT_FOUND, "draining\n"),
        true => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
        false => (StatusCode::OK, "ready\n"),
    };
    Router::new()
        .route("/metrics", get(metrics))
        .route("/ready", get(ready))
        .route("/live", get(async || "live\n"))
}

fn read(compiler: &Compiler) -> Readings {
    let Services { config, cache, tenants, toolchain, .. } = &**compiler;
    let (now, load) = (Readings::default(), tenants.queue.load());
    now.queue_depth.set(load.requests as i64 + METRICS.batch_backlog.get());
    now.upload_bytes.set(tenants.uploads.load().bytes as i64);
    now.queue_bytes.set(load.bytes as i64);
    now.workers.set(config.workers() as i64);
    now.workers_busy.set((config.workers() - compiler.llvm_slots.free()) as i64);
    now.memory_limit.set(config.memory_limit.map_or(0, |limit| limit.0 as i64));
    now.shared_cache_up.set(cache.is_sharing().into());
    now.worker_failures.inc_by(toolchain.worker_failures());
    let stored = ("client-store", compiler.client_store.disk_bytes());
    for (tier, bytes) in [("memory", cache.memory_bytes()), ("disk", cache.disk_bytes()), stored] {
        now.cache_bytes.get_or_create(&[("tier", tier)]).set(bytes as i64);
    }
    let sandbox = toolchain.sandbox;
    for (layer, is_on) in [("seccomp", sandbox.seccomp), ("landlock", sandbox.landlock)] {
        now.sandbox.get_or_create(&[("layer", layer)]).set(is_on.into());
    }
    for tenant in tenants.iter() {
        let (label, counters) = ([("tenant", tenant.label().to_owned())], &tenant.counters);
        now.units_compiled.inc_by(counters.units_compiled.load(Relaxed));
        now.cache_mismatches.inc_by(counters.cache_mismatches.load(Relaxed));
        now.tenant_requests.get_or_create(&label).inc_by(counters.requests.load(Relaxed));
        now.tenant_queue_depth.get_or_create(&label).set(tenant.queue.load().requests as i64);
    }
    now
}
