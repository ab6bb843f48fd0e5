//! The calls.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use prost::Message;
use tonic::{Code, Response, Status, codec::CompressionEncoding};

use crate::{
    Access, Address, Batch, Connector, Error, LocalServer, MAX_INPUT_BYTES, Request, Retry,
    connection::Connection,
    proto::{self, Report, compiler_client::CompilerClient},
    request::Upload,
    retry::{self, Attempts, BusyNotice, GRACE},
    route, size_limit_report,
};

/// Protobuf's own limit. The server's limits on input and output are the ones that bind.
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;
/// A smaller message crosses a network in about the time that compressing it would take.
const MIN_COMPRESSED_BYTES: usize = 256 << 10;

pub(crate) type Stub = CompilerClient<Connection>;

/// A connection to a server. Clones share it, and may make calls at the same time.
///
/// Dropping a call's future cancels the work. A broken connection is made anew by the next call.
#[derive(Clone, Debug)]
pub struct Client {
    connection: Connection,
    local: Option<Arc<LocalServer>>,
    retry: Retry,
    busy_notice: Option<BusyNotice>,
}

/// The answer to [`Client::compile`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compiled {
    /// Empty if `report.refused`.
    pub output: Bytes,
    pub report: Report,
}

impl Compiled {
    pub(crate) fn from_reply(
        request: &Request,
        reply: proto::CompileResponse,
    ) -> Result<Self, Error> {
        request.check_revision(reply.revision)?;
        Ok(Self { output: reply.output, report: reply.report.ok_or(Error::NO_REPORT)? })
    }

    pub(crate) fn too_large(request: &Request) -> Self {
        Self { output: Bytes::new(), report: size_limit_report(request.module.name()) }
    }
}

impl Client {
    /// Connects without credentials. For `https://`, it trusts the system's authorities.
    pub async fn connect(address: &Address) -> Result<Self, Error> {
        Self::connect_with(address, &Access::default()).await
    }

    /// Connects with a token, a client certificate or a private certificate authority.
    pub async fn connect_with(address: &Address, access: &Access) -> Result<Self, Error> {
        Self::connect_through(&Connector::new(address, access)?).await
    }

    /// Connects with credentials that were read earlier.
    pub async fn connect_through(connector: &Connector) -> Result<Self, Error> {
        let connection = Connection::open(connector).await?;
        Ok(Self { connection, local: None, retry: Retry::default(), busy_notice: None })
    }

    /// Connects to a local server, starting it now, and again whenever a call finds it gone or
    /// frozen. `status`, `progress` and `shutdown` never start one.
    pub async fn local(server: LocalServer) -> Result<Self, Error> {
        let client = server.connect_or_start().await?;
        Ok(Self { local: Some(Arc::new(server)), ..client })
    }

    /// Sets how calls are repeated. `status`, `progress` and `shutdown` never are.
    #[must_use]
    pub fn with_retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// Calls `notice` with the server's refusal, each time that a request begins a pause because of
    /// a full queue or a rate limit.
    #[must_use]
    pub fn on_busy(self, notice: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { busy_notice: Some(BusyNotice(Arc::new(notice))), ..self }
    }

    /// Tells the server when the caller will stop waiting, and begins no pause that would end later.
    /// To stop waiting, drop the call's future.
    #[must_use]
    pub fn with_deadline(mut self, deadline: Instant) -> Self {
        self.connection.deadline = Some(deadline.into());
        self
    }

    pub fn address(&self) -> &Address {
        self.connection.address()
    }

    /// Compiles a module. A refusal is `Ok`, with `report.refused` set.
    pub async fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        if request.input_bytes() > MAX_INPUT_BYTES {
            return Ok(Compiled::too_large(request));
        }
        let send = |mut stub: Stub, m| async move { stub.compile(m).await };
        let reply = self.submit(request, Request::to_compile, send, |reply| {
            (&reply.missing, reply.report.as_ref())
        });
        Compiled::from_reply(request, reply.await?)
    }

    /// Compiles many requests, which share their uploads. Over TCP each module has its own calls,
    /// so that a load balancer can spread them.
    ///
    /// Each request gets exactly one item, with its index in `requests`, and fails alone. If the
    /// connection breaks, those that it leaves unanswered are retried.
    pub fn compile_batch(&self, requests: &[Request]) -> Batch {
        Batch::new(self.clone(), requests)
    }

    /// Reports on a module without generating its code.
    pub async fn analyze(&self, request: &Request) -> Result<Report, Error> {
        if request.input_bytes() > MAX_INPUT_BYTES {
            return Ok(size_limit_report(request.module.name()));
        }
        let send = |mut stub: Stub, m| async move { stub.analyze(m).await };
        let reply = self.submit(request, Request::to_analyze, send, |reply| {
            (&reply.missing, reply.report.as_ref())
        });
        let reply = reply.await?;
        request.check_revision(reply.revision)?;
        reply.report.ok_or(Error::NO_REPORT)
    }

    /// Says whether a feature, or an intrinsic call, is legal on a target.
    pub async fn check_legality(
        &self,
        request: &proto::CheckLegalityRequest,
    ) -> Result<proto::CheckLegalityResponse, Error> {
        let timeout_ms = request.options.as_ref().map_or(0, |options| options.timeout_ms);
        let send = |mut stub: Stub, m| async move { stub.check_legality(m).await };
        self.persist(timeout_ms, request, send).await
    }

    /// The server's engines, GPUs and limits.
    pub async fn capabilities(&self) -> Result<proto::GetCapabilitiesResponse, Error> {
        let request = proto::GetCapabilitiesRequest {};
        let send = |mut stub: Stub, m| async move { stub.get_capabilities(m).await };
        self.persist(0, &request, send).await
    }

    /// The server's load and counters.
    pub async fn status(&self) -> Result<proto::GetStatusResponse, Error> {
        let result = self.stub().get_status(proto::GetStatusRequest {}).await;
        self.reply(result).await.map(Response::into_inner)
    }

    /// Like [`Client::status`], but repeated as other calls are.
    pub async fn status_with_retries(&self) -> Result<proto::GetStatusResponse, Error> {
        let send = |mut stub: Stub, m| async move { stub.get_status(m).await };
        self.persist(0, &proto::GetStatusRequest {}, send).await
    }

    /// How far the request with this [`Request::request_id`] has come, if it is running.
    pub async fn progress(&self, request_id: &str) -> Result<Option<proto::Progress>, Error> {
        let request = proto::GetProgressRequest { request_id: request_id.to_owned() };
        match self.stub().get_progress(request).await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            result => Ok(Some(self.reply(result).await?.into_inner())),
        }
    }

    /// Like [`Client::progress`], but a load balancer sends it where it would send the request.
    pub async fn progress_of(&self, request: &Request) -> Result<Option<proto::Progress>, Error> {
        self.routed(request).progress(&request.request_id).await
    }

    /// Asks a server that was started with `--idle-exit` to finish its requests and exit. It does
    /// not wait for that; [`LocalServer::stop`] does.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.reply(self.stub().shutdown(proto::ShutdownRequest {}).await).await.map(drop)
    }

    /// Offers digests, uploads what is missing, and retries until the result is final.
    ///
    /// A retry does not go back to digests: under a rate limit, they could use up every turn.
    async fn submit<M: Message + Clone, T, F>(
        &self,
        request: &Request,
        message: fn(&Request, &Upload, u32) -> M,
        send: impl Fn(Stub, M) -> F + Copy,
        missing_and_report: fn(&T) -> (&[Bytes], Option<&Report>),
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let (client, timeout_ms) = (self.routed(request), request.options.timeout_ms);
        let mut attempts = self.attempts(timeout_ms);
        let mut upload = Upload::first(&request.options);
        let repeat = async {
            loop {
                let message =
                    message(request, &upload, attempts.time_left_ms().unwrap_or(timeout_ms));
                let result = client.call(&message, send).await.map(Response::into_inner);
                let pause = match result.as_ref().map(missing_and_report) {
                    Ok((missing, _)) if !missing.is_empty() => {
                        upload = upload.next(missing.to_vec()).ok_or(Error::STILL_MISSING)?;
                        continue;
                    }
                    answer => attempts.pause_after(answer.map(|(_, report)| report)),
                };
                match pause {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return result,
                }
            }
        };
        self.within(timeout_ms, repeat).await
    }

    /// Repeats a call that has no module until its result is final.
    pub(crate) async fn persist<M: Message + Clone, T, F>(
        &self,
        timeout_ms: u32,
        message: &M,
        send: impl Fn(Stub, M) -> F + Copy,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut attempts = self.attempts(timeout_ms);
        let repeat = async {
            loop {
                let result = self.call(message, send).await.map(Response::into_inner);
                match attempts.pause_after(result.as_ref().map(|_| None)) {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return result,
                }
            }
        };
        self.within(timeout_ms, repeat).await
    }

    /// A client whose calls carry this request's route.
    pub(crate) fn routed(&self, request: &Request) -> Self {
        let connection = self.connection.routed(route::subject(&request.module), &request.target);
        Self { connection, ..self.clone() }
    }

    pub(crate) fn routed_by_key(&self, key: Option<&Bytes>) -> Self {
        let start = key.and_then(|key| key.get(..8)).unwrap_or_default();
        Self { connection: self.connection.routed(start, ""), ..self.clone() }
    }

    pub(crate) fn attempts(&self, timeout_ms: u32) -> Attempts {
        Attempts::new(self.retry, timeout_ms)
            .until(self.connection.deadline)
            .telling(self.busy_notice.clone())
    }

    /// Gives up on a server that lets a request's timeout pass in silence.
    pub(crate) async fn within<T>(
        &self,
        timeout_ms: u32,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let Some(timeout) = retry::timeout(timeout_ms) else { return work.await };
        if let Ok(result) = tokio::time::timeout(timeout + GRACE, work).await {
            return result;
        }
        // Or a user whose timeouts are all shorter than the pings' would never get another.
        if let Some(server) = &self.local {
            Box::pin(server.end_if_frozen()).await;
        }
        Err(Error::TimedOut { address: self.address().clone(), timeout })
    }

    /// Sends a message. If a local server has gone or is going, it goes to the successor.
    pub(crate) async fn call<M: Message + Clone, T, F>(
        &self,
        message: &M,
        send: impl Fn(Stub, M) -> F,
    ) -> Result<Response<T>, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut stub = self.stub();
        if !self.address().is_unix() && message.encoded_len() >= MIN_COMPRESSED_BYTES {
            stub = stub.send_compressed(CompressionEncoding::Zstd);
        }
        let server = match (self.reply(send(stub, message.clone()).await).await, &self.local) {
            (
                Err(Error::NoServer { .. } | Error::Server { code: Code::Unavailable, .. }),
                Some(server),
            ) => server,
            (result, _) => return result,
        };
        // Boxed, so that this rare path does not swell the future of every call.
        let stub = Box::pin(server.connect_or_start()).await?.stub();
        self.reply(send(stub, message.clone()).await).await
    }

    fn stub(&self) -> Stub {
        Stub::new(self.connection.clone())
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    async fn reply<T>(&self, result: Result<T, Status>) -> Result<T, Error> {
        match result {
            Ok(response) => Ok(response),
            // Boxed, as above.
            Err(status) => Err(Box::pin(self.explain(&status, Duration::ZERO)).await),
        }
    }

    /// A frozen local server is killed here, so that the retry starts another.
    pub(crate) async fn explain(&self, status: &Status, quiet: Duration) -> Error {
        match (self.connection.explain(status, quiet).await, &self.local) {
            (Error::Unresponsive { address }, Some(server)) => {
                server.end_if_frozen().await;
                Error::Disconnected { address, reason: "it stopped answering".to_owned() }
            }
            (error, _) => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

    #[test]
    fn a_reply_from_a_server_that_passed_over_the_kernels_is_an_error() {
        let report = Some(Report::default());
        let reply = |revision| proto::CompileResponse {
            report: report.clone(),
            revision,
            ..Default::default()
        };
        let mut request = Request::new(Module::new("empty.ll", ""), "gfx942");
        assert!(Compiled::from_reply(&request, reply(0)).is_ok());
        request.options.kernels.push("k".to_owned());
        assert!(Compiled::from_reply(&request, reply(0)).is_err());
        assert!(Compiled::from_reply(&request, reply(proto::REVISION)).is_ok());
    }

    /// The spawning is part of the test: it compiles only while the futures are `Send`.
    #[tokio::test]
    async fn a_socket_that_is_not_there_is_no_server() {
        let folder = tempfile::tempdir().unwrap();
        let address = format!("unix:{}/absent", folder.path().display()).parse().unwrap();
        let task = tokio::spawn(async move {
            let client = Client::connect(&address).await?;
            let request = Request::new(Module::new("empty.ll", ""), "gfx942");
            client.analyze(&request).await?;
            client.compile(&request).await
        });
        assert!(matches!(task.await.unwrap(), Err(Error::NoServer { .. })));
    }
}
