//! What Prometheus scrapes. No label holds anything that a client chose.

use std::{sync::LazyLock, time::Duration};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use wavesmith_ir::miss::Kind;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::at_zero);

type Labels<const N: usize> = [(&'static str, &'static str); N];
type OfTenant<M> = Family<[(&'static str, String); 1], M>;

#[derive(Default)]
pub struct Metrics {
    pub queue_wait: Latency,
    pub steps: Latencies,
    pub requests: Latencies,
    pub hits: Family<Labels<2>, Counter>,
    pub misses: Family<Labels<1>, Counter>,
    pub kernels_compiled: Family<Labels<1>, Counter>,
    pub rejected: Family<Labels<1>, Counter>,
    pub internal_faults: Family<Labels<1>, Counter>,
    pub worker_restarts: Counter,
    pub log_lines_dropped: Counter,
    pub batch_backlog: Gauge,
}

/// What is read off the server for one scrape.
#[derive(Default)]
pub struct Readings {
    pub queue_depth: Gauge,
    pub queue_bytes: Gauge,
    pub upload_bytes: Gauge,
    pub workers: Gauge,
    pub workers_busy: Gauge,
    pub memory_limit: Gauge,
    pub cache_bytes: Family<Labels<1>, Gauge>,
    pub shared_cache_up: Gauge,
    pub sandbox: Family<Labels<1>, Gauge>,
    pub units_compiled: Counter,
    pub worker_failures: Counter,
    pub cache_mismatches: Counter,
    pub tenant_requests: OfTenant<Counter>,
    pub tenant_queue_depth: OfTenant<Gauge>,
}

pub struct Latency(Histogram);
pub struct Latencies(Family<Labels<1>, Histogram>);

/// From a hit's quarter of a millisecond to over two minutes.
fn histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.000_25, 2.0, 20))
}

impl Default for Latency {
    fn default() -> Self {
        Self(histogram())
    }
}

impl Default for Latencies {
    fn default() -> Self {
        Self(Family::new_with_constructor(histogram))
    }
}

impl Latency {
    pub fn observe(&self, time: Duration) {
        self.0.observe(time.as_secs_f64());
    }
}

impl Latencies {
    pub fn observe(&self, label: (&'static str, &'static str), time: Duration) {
        self.0.get_or_create(&[label]).observe(time.as_secs_f64());
    }
}

impl Metrics {
    /// A counter that first appears at 1 shows no increase, so each is there from the start.
    fn at_zero() -> Self {
        let metrics = Self::default();
        for reason in ["unauthenticated", "rate", "tenant-queue", "queue", "size", "unavailable"] {
            metrics.rejected.get_or_create_owned(&[("reason", reason)]);
        }
        for kind in Kind::ALL {
            metrics.kernels_compiled.get_or_create_owned(&[("reason", kind.name())]);
        }
        for outcome in ["recovered", "refused"] {
            metrics.internal_faults.get_or_create_owned(&[("outcome", outcome)]);
        }
        for kind in ["reply", "unit", "client"] {
            metrics.misses.get_or_create_owned(&[("kind", kind)]);
            for tier in ["memory", "disk", "shared"] {
                metrics.hits.get_or_create_owned(&[("kind", kind), ("tier", tier)]);
            }
        }
        metrics
    }

    /// In OpenMetrics' text format.
    pub fn render(&self, now: Readings) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("wavesmith");
        macro_rules! register {
            ($($name:literal, $metric:expr, $help:literal;)*) => {
                $(registry.register($name, $help, $metric.clone());)*
            };
        }
        register! {
            "queue_depth", now.queue_depth, "Requests and jobs of batches, running or waiting";
            "queue_bytes", now.queue_bytes, "The input that they hold";
            "upload_bytes", now.upload_bytes, "Large messages that are being received or answered";
            "queue_wait_seconds", self.queue_wait.0, "A request's wait for its first worker";
            "request_seconds", self.requests.0, "The time of a request, by outcome";
            "step_seconds", self.steps.0, "The time of a step";
            "rejected", self.rejected, "Calls and jobs that were turned away";
            "cache_hits", self.hits, "Replies, units and clients' entries that a cache had";
            "cache_misses", self.misses, "Those that no cache had";
            "cache_bytes", now.cache_bytes, "The size of a cache";
            "cache_mismatches", now.cache_mismatches, "Hits that differed from a fresh compile";
            "shared_cache_up", now.shared_cache_up, "1 while a shared cache is in use";
            "units_compiled", now.units_compiled, "Units that went through the code generator";
            "kernels_compiled", self.kernels_compiled, "Kernels that no cache had, by what changed";
            "workers", now.workers, "How many steps can run at once";
            "workers_busy", now.workers_busy, "How many do";
            "worker_restarts", self.worker_restarts, "Workers that were replaced, for any reason";
            "worker_failures", now.worker_failures, "Workers that died or were stopped in a step";
            "log_lines_dropped", self.log_lines_dropped, "Lines that the log's reader missed";
            "internal_faults", self.internal_faults, "Requests that met a fault in Wavesmith";
            "memory_limit_bytes", now.memory_limit, "The limit that the server keeps to, or 0";
            "sandbox", now.sandbox, "1 where a layer of the workers' sandbox is enforced";
            "tenant_requests", now.tenant_requests, "Requests that were answered";
            "tenant_queue_depth", now.tenant_queue_depth, "Requests that are running or waiting";
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text)
    }
}
