//! The gRPC edge. No protobuf type goes further in than this module.

mod from_proto;
mod to_proto;

use std::sync::{Arc, atomic::Ordering};

use tokio::time::Instant;
use tonic::{Request, Response, Status};
use wavesmith_ir::settings::{Goal, MAX_INPUT_BYTES};
use wavesmith_proto::v1::{self, compiler_server::CompilerServer};

use crate::{
    VERSION,
    compiler::{Answer, Compiler},
    lifetime::Lifetime,
    report::Reply,
    workers::Caller,
};
use from_proto::{Fields, Rejection};

pub struct Service {
    compiler: Arc<Compiler>,
    lifetime: Arc<Lifetime>,
    started: Instant,
}

pub fn service(compiler: Arc<Compiler>, lifetime: Arc<Lifetime>) -> CompilerServer<Service> {
    // The slack is for names and options. A larger message is refused from its length alone.
    let limit = MAX_INPUT_BYTES as usize + (1 << 20);
    CompilerServer::new(Service { compiler, lifetime, started: Instant::now() })
        .max_decoding_message_size(limit)
}

impl Service {
    async fn answer(&self, fields: Fields, caller: Caller) -> Result<v1::CompileResponse, Status> {
        let _busy = self.lifetime.busy();
        let convert = (fields.upload_bytes(), move || from_proto::request(fields, caller));
        let request = self.compiler.threads.run_if_large(convert.0, convert.1).await;
        let answer = match request.map_err(to_proto::status)? {
            Ok(request) => self.compiler.answer(request).await.map_err(to_proto::status)?,
            Err(Rejection::Refused(refusal)) => Answer::Reply(Box::new(Reply::refusal(*refusal))),
            Err(Rejection::Malformed(problem)) => return Err(Status::invalid_argument(problem)),
        };
        Ok(to_proto::response(answer))
    }
}

#[tonic::async_trait]
impl v1::compiler_server::Compiler for Service {
    async fn compile(
        &self,
        request: Request<v1::CompileRequest>,
    ) -> Result<Response<v1::CompileResponse>, Status> {
        let caller = from_proto::caller(&request);
        let v1::CompileRequest { module, target, emit, options, libraries, request_id } =
            request.into_inner();
        let goal = from_proto::goal(emit).map_err(Status::invalid_argument)?;
        let fields = Fields { module, libraries, target, goal, options, request_id };
        self.answer(fields, caller).await.map(Response::new)
    }

    async fn analyze(
        &self,
        request: Request<v1::AnalyzeRequest>,
    ) -> Result<Response<v1::AnalyzeResponse>, Status> {
        let caller = from_proto::caller(&request);
        let v1::AnalyzeRequest { module, target, options, libraries, request_id, values } =
            request.into_inner();
        let goal = Goal::Analysis { values };
        let fields = Fields { module, libraries, target, goal, options, request_id };
        let v1::CompileResponse { report, missing, .. } = self.answer(fields, caller).await?;
        Ok(Response::new(v1::AnalyzeResponse { report, missing }))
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
