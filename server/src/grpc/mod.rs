//! The gRPC edge. No protobuf type goes further in than this module.

mod batch;
mod caller;
mod capabilities;
mod from_proto;
mod gate;
mod misses;
mod questions;
mod specialization;
mod store;
mod to_proto;
mod upload;

use std::sync::{Arc, atomic::Ordering};

use tokio::time::Instant;
use tonic::{Request, Response, Status};
use wavesmith_ir::settings::{Goal, MAX_INPUT_BYTES};
use wavesmith_proto::{
    encoded::{
        Encoded,
        compiler_server::{self, CompilerServer},
    },
    v1,
};

use crate::{
    VERSION,
    compiler::{Answer, Compiler},
    lifetime::Lifetime,
    logging::REQUESTS,
    metrics::METRICS,
    pipeline::Services,
    request::Source,
    tenants::TenantId,
    workers::{Caller, Priority},
};
use from_proto::Fields;
use gate::Gate;
pub use to_proto::WIRE;
use wavesmith_driver::report::Reply;

/// The slack is for names and options. A larger message is refused from its length alone.
const MAX_MESSAGE_BYTES: usize = MAX_INPUT_BYTES as usize + (8 << 20);

#[derive(Clone)]
pub struct Service {
    compiler: Arc<Compiler>,
    lifetime: Arc<Lifetime>,
    started: Instant,
}

pub fn service(compiler: Arc<Compiler>, lifetime: Arc<Lifetime>) -> Gate<CompilerServer<Service>> {
    let service = Service {
        compiler: Arc::clone(&compiler),
        lifetime: Arc::clone(&lifetime),
        started: Instant::now(),
    };
    let inner = CompilerServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Gate { inner, compiler, lifetime }
}

fn unpack<T>(request: Request<T>) -> (Caller, T) {
    (caller::of(&request), request.into_inner())
}

/// Nothing that the client wrote goes into the log: no name, and only a target that was parsed.
fn record(answer: &Answer, started: Instant) {
    let reply = match answer {
        Answer::Missing(_) => return,
        Answer::Cached(_) => None,
        Answer::Reply(reply) => Some(&reply.report).filter(|report| !report.stats.cached),
    };
    let time = started.elapsed();
    let seconds = time.as_secs_f64();
    let Some(report) = reply else {
        METRICS.requests.observe(("outcome", "cached"), time);
        return tracing::debug!(target: REQUESTS, outcome = "cached", seconds, "answered");
    };
    let error = report.diagnostics.iter().find(|each| each.is_error());
    let outcome = if error.is_some() { "refused" } else { "compiled" };
    METRICS.requests.observe(("outcome", outcome), time);
    tracing::info!(
        target: REQUESTS,
        outcome,
        seconds,
        gpu = report.target.map(|target| target.gpu.name()),
        code = error.map(|error| error.code.name()),
        units = report.stats.units_total,
        units_compiled = report.stats.units_compiled,
        "answered"
    );
}

impl Service {
    async fn sources(&self, modules: Vec<v1::Module>) -> Result<Vec<Source>, Status> {
        let size = modules.iter().map(from_proto::upload_bytes).sum();
        let hash = move || modules.into_iter().map(from_proto::source).collect();
        self.compiler.threads.run_if_large(size, hash).await.map_err(to_proto::status)?
    }

    async fn module_and_libraries(
        &self,
        module: Option<v1::Module>,
        mut libraries: Vec<v1::Module>,
    ) -> Result<Vec<Source>, Status> {
        libraries.truncate(from_proto::MAX_SOURCES);
        libraries.insert(0, module.unwrap_or_default());
        self.sources(libraries).await
    }

    async fn answer(&self, fields: Fields, caller: Caller) -> Result<Answer, Status> {
        let started = Instant::now();
        let answer = match from_proto::request(fields, caller) {
            Ok(request) => self.compiler.answer(request).await.map_err(to_proto::status)?,
            Err(refusal) => Answer::Reply(Box::new(Reply::refusal(refusal))),
        };
        record(&answer, started);
        Ok(answer)
    }

    /// Of a call with many jobs: enough to keep every worker busy. The rest take no place in the
    /// queue until their turn.
    fn jobs_at_once(&self, caller: Caller) -> usize {
        let Services { config, tenants, .. } = &**self.compiler;
        let places = tenants[caller.tenant].queue.limit().requests.min(config.queue_length.get());
        (2 * config.workers()).min(places.div_ceil(2))
    }

    /// Each job counts against the tenant's rate. The gate has counted the first.
    async fn pace(&self, tenant: TenantId, job: usize) {
        if job > 0 {
            self.compiler.tenants[tenant].pace().await;
        }
    }
}

#[tonic::async_trait]
impl compiler_server::Compiler for Service {
    async fn compile(
        &self,
        request: Request<v1::CompileRequest>,
    ) -> Result<Response<Encoded>, Status> {
        let (caller, request) = unpack(request);
        let fields = Fields {
            goal: from_proto::goal(request.emit)?,
            is_clients: true,
            request_id: from_proto::request_id(request.request_id)?,
            sources: self.module_and_libraries(request.module, request.libraries).await?,
            target: request.target,
            options: request.options.unwrap_or_default(),
            retarget: false,
            code_object: None,
        };
        to_proto::encoded_response(self.answer(fields, caller).await?).map(Response::new)
    }

    type CompileBatchStream = batch::Results;

    async fn compile_batch(
        &self,
        request: Request<v1::CompileBatchRequest>,
    ) -> Result<Response<batch::Results>, Status> {
        let (caller, batch) = unpack(request);
        let caller = Caller { priority: Priority::Batch, ..caller };
        batch::start(self.clone(), batch, caller).await.map(Response::new)
    }

    async fn analyze(
        &self,
        request: Request<v1::AnalyzeRequest>,
    ) -> Result<Response<v1::AnalyzeResponse>, Status> {
        let (caller, request) = unpack(request);
        let fields = Fields {
            goal: Goal::Analysis { values: request.values },
            is_clients: true,
            code_object: from_proto::code_object(&request)?,
            request_id: from_proto::request_id(request.request_id)?,
            sources: self.module_and_libraries(request.module, request.libraries).await?,
            target: request.target,
            options: request.options.unwrap_or_default(),
            retarget: false,
        };
        questions::analyse_targets(self, fields, request.more_targets, caller)
            .await
            .map(Response::new)
    }

    async fn check_legality(
        &self,
        request: Request<v1::CheckLegalityRequest>,
    ) -> Result<Response<v1::CheckLegalityResponse>, Status> {
        let (caller, request) = unpack(request);
        questions::check_legality(self, request, caller).await.map(Response::new)
    }

    async fn get_capabilities(
        &self,
        _: Request<v1::GetCapabilitiesRequest>,
    ) -> Result<Response<v1::GetCapabilitiesResponse>, Status> {
        let Services { config, toolchain, .. } = &**self.compiler;
        Ok(Response::new(capabilities::capabilities(config, toolchain)))
    }

    async fn get_progress(
        &self,
        request: Request<v1::GetProgressRequest>,
    ) -> Result<Response<v1::Progress>, Status> {
        let (caller, request) = unpack(request);
        let position = self.compiler.board.find(caller.tenant, request.request_id);
        let position = position.ok_or_else(|| Status::not_found("no such request is running"))?;
        Ok(Response::new(to_proto::progress(position)))
    }

    async fn get_status(
        &self,
        request: Request<v1::GetStatusRequest>,
    ) -> Result<Response<v1::GetStatusResponse>, Status> {
        let compiler = &self.compiler;
        let id = caller::of(&request).tenant;
        let tenant = &compiler.tenants[id];
        // Totals would tell one tenant what the others do.
        let total = |figure: u64| (!compiler.tenants.is_apart(id)).then_some(figure);
        let own_failures = tenant.counters.worker_failures.load(Ordering::Relaxed);
        Ok(Response::new(v1::GetStatusResponse {
            version: VERSION.to_owned(),
            pid: std::process::id(),
            uptime_seconds: self.started.elapsed().as_secs(),
            workers: compiler.config.workers() as u32,
            requests_in_flight: tenant.queue.load().requests as u32,
            requests: tenant.counters.requests.load(Ordering::Relaxed),
            cache_hits: tenant.counters.cache_hits.load(Ordering::Relaxed),
            units_compiled: tenant.counters.units_compiled.load(Ordering::Relaxed),
            worker_failures: total(compiler.toolchain.worker_failures()).unwrap_or(own_failures),
            memory_cache_bytes: total(compiler.cache.memory_bytes()).unwrap_or(0),
            disk_cache_bytes: total(compiler.cache.disk_bytes()).unwrap_or(0),
            cache_hits_verified: tenant.counters.cache_hits_verified.load(Ordering::Relaxed),
            cache_mismatches: tenant.counters.cache_mismatches.load(Ordering::Relaxed),
            store_hits: tenant.counters.store_hits.load(Ordering::Relaxed),
            store_misses: tenant.counters.store_misses.load(Ordering::Relaxed),
            store_writes: tenant.counters.store_writes.load(Ordering::Relaxed),
            store_bytes: total(compiler.client_store.disk_bytes()).unwrap_or(0),
            misses: misses::counts(&tenant.counters),
        }))
    }

    async fn shutdown(
        &self,
        request: Request<v1::ShutdownRequest>,
    ) -> Result<Response<v1::ShutdownResponse>, Status> {
        let is_apart = self.compiler.tenants.is_apart(caller::of(&request).tenant);
        if self.compiler.config.idle_exit.is_none() || is_apart {
            return Err(Status::permission_denied("this server stops only on a signal"));
        }
        self.lifetime.stopping.cancel();
        Ok(Response::new(v1::ShutdownResponse {}))
    }

    async fn fetch(
        &self,
        request: Request<v1::FetchRequest>,
    ) -> Result<Response<v1::FetchResponse>, Status> {
        let (caller, request) = unpack(request);
        store::fetch(self, request, caller.tenant).await.map(Response::new)
    }

    type ClaimStream = store::Claims;

    async fn claim(
        &self,
        request: Request<v1::ClaimRequest>,
    ) -> Result<Response<store::Claims>, Status> {
        store::claim(self, request).await.map(Response::new)
    }

    async fn store(
        &self,
        request: Request<v1::StoreRequest>,
    ) -> Result<Response<v1::StoreResponse>, Status> {
        store::store(self, request).await.map(Response::new)
    }
}
