//! The gRPC edge. No protobuf type goes further in than this module.

mod batch;
mod from_proto;
mod questions;
mod to_proto;

use std::sync::{Arc, atomic::Ordering};

use tokio::time::Instant;
use tonic::{Request, Response, Status, codec::CompressionEncoding};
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
    report::Reply,
    request::Source,
    workers::{Caller, Priority},
};
use from_proto::Fields;
pub use to_proto::WIRE;

#[derive(Clone)]
pub struct Service {
    compiler: Arc<Compiler>,
    lifetime: Arc<Lifetime>,
    started: Instant,
}

pub fn service(compiler: Arc<Compiler>, lifetime: Arc<Lifetime>) -> CompilerServer<Service> {
    // The slack is for names and options. A larger message is refused from its length alone.
    let limit = MAX_INPUT_BYTES as usize + (8 << 20);
    CompilerServer::new(Service { compiler, lifetime, started: Instant::now() })
        .max_decoding_message_size(limit)
        .accept_compressed(CompressionEncoding::Zstd)
        .accept_compressed(CompressionEncoding::Gzip)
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
        let _busy = self.lifetime.busy();
        match from_proto::request(fields, caller) {
            Ok(request) => self.compiler.answer(request).await.map_err(to_proto::status),
            Err(refusal) => Ok(Answer::Reply(Box::new(Reply::refusal(refusal)))),
        }
    }
}

#[tonic::async_trait]
impl compiler_server::Compiler for Service {
    async fn compile(
        &self,
        request: Request<v1::CompileRequest>,
    ) -> Result<Response<Encoded>, Status> {
        let (caller, request) = (from_proto::caller(&request), request.into_inner());
        let fields = Fields {
            goal: from_proto::goal(request.emit)?,
            request_id: from_proto::request_id(request.request_id)?,
            sources: self.module_and_libraries(request.module, request.libraries).await?,
            target: request.target,
            options: request.options.unwrap_or_default(),
            retarget: false,
        };
        to_proto::encoded_response(self.answer(fields, caller).await?).map(Response::new)
    }

    type CompileBatchStream = batch::Results;

    async fn compile_batch(
        &self,
        request: Request<v1::CompileBatchRequest>,
    ) -> Result<Response<batch::Results>, Status> {
        let caller = Caller { priority: Priority::Batch, ..from_proto::caller(&request) };
        batch::start(self.clone(), request.into_inner(), caller).await.map(Response::new)
    }

    async fn analyze(
        &self,
        request: Request<v1::AnalyzeRequest>,
    ) -> Result<Response<v1::AnalyzeResponse>, Status> {
        let (caller, request) = (from_proto::caller(&request), request.into_inner());
        let fields = Fields {
            goal: Goal::Analysis { values: request.values },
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
        let caller = from_proto::caller(&request);
        questions::check_legality(self, request.into_inner(), caller).await.map(Response::new)
    }

    async fn get_capabilities(
        &self,
        _: Request<v1::GetCapabilitiesRequest>,
    ) -> Result<Response<v1::GetCapabilitiesResponse>, Status> {
        Ok(Response::new(to_proto::capabilities(&self.compiler)))
    }

    async fn get_progress(
        &self,
        request: Request<v1::GetProgressRequest>,
    ) -> Result<Response<v1::Progress>, Status> {
        let position = self.compiler.board.find(&request.get_ref().request_id);
        let position = position.ok_or_else(|| Status::not_found("no such request is running"))?;
        Ok(Response::new(to_proto::progress(position)))
    }

    async fn get_status(
        &self,
        _: Request<v1::GetStatusRequest>,
    ) -> Result<Response<v1::GetStatusResponse>, Status> {
        let compiler = &self.compiler;
        Ok(Response::new(v1::GetStatusResponse {
            version: VERSION.to_owned(),
            pid: std::process::id(),
            uptime_seconds: self.started.elapsed().as_secs(),
            workers: compiler.config.workers() as u32,
            requests_in_flight: compiler.admission.load().requests as u32,
            requests: compiler.counters.requests.load(Ordering::Relaxed),
            cache_hits: compiler.counters.cache_hits.load(Ordering::Relaxed),
            units_compiled: compiler.counters.units_compiled.load(Ordering::Relaxed),
            worker_failures: compiler.toolchain.worker_failures(),
            memory_cache_bytes: compiler.cache.memory_bytes(),
            disk_cache_bytes: compiler.cache.disk_bytes(),
            cache_hits_verified: compiler.counters.cache_hits_verified.load(Ordering::Relaxed),
            cache_mismatches: compiler.counters.cache_mismatches.load(Ordering::Relaxed),
        }))
    }

    async fn shutdown(
        &self,
        _: Request<v1::ShutdownRequest>,
    ) -> Result<Response<v1::ShutdownResponse>, Status> {
        if self.compiler.config.idle_exit.is_none() {
            return Err(Status::permission_denied("this server stops only on a signal"));
        }
        self.lifetime.stopping.cancel();
        Ok(Response::new(v1::ShutdownResponse {}))
    }
}
