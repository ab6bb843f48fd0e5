//! The calls.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use prost::Message;
use tonic::{Code, Response, Status, codec::CompressionEncoding, transport::Channel};

use crate::{
    Address, Batch, Error, LocalServer, MAX_INPUT_BYTES, Request, Retry,
    proto::{self, Report, compiler_client::CompilerClient},
    request::Upload,
    retry::{self, Attempts, GRACE},
    size_limit_report,
};

/// Protobuf's own limit. The server's limits on input and output are the ones that bind.
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;
/// A window limits what is received, so these pace replies. The server's windows pace uploads.
const STREAM_WINDOW_BYTES: u32 = 16 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 64 << 20;
const MAX_FRAME_BYTES: u32 = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A compile can be silent for minutes, so only pings tell a busy server from a vanished one.
const PING_INTERVAL: Duration = Duration::from_secs(30);
/// A smaller message crosses a network in about the time that compressing it would take.
const MIN_COMPRESSED_BYTES: usize = 256 << 10;

type Stub = CompilerClient<Channel>;

/// A connection to a server. Clones share it, and may make calls at the same time.
///
/// Dropping a call's future cancels the work. A broken connection is made anew by the next call.
#[derive(Clone, Debug)]
pub struct Client {
    stub: Stub,
    address: Address,
    local: Option<Arc<LocalServer>>,
    retry: Retry,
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
    pub(crate) fn from_reply(reply: proto::CompileResponse) -> Result<Self, Error> {
        Ok(Self { output: reply.output, report: reply.report.ok_or(Error::NO_REPORT)? })
    }

    pub(crate) fn too_large(request: &Request) -> Self {
        Self { output: Bytes::new(), report: size_limit_report(request.module.name()) }
    }
}

impl Client {
    pub async fn connect(address: &Address) -> Result<Self, Error> {
        let channel = address
            .endpoint()?
            .tcp_nodelay(true)
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES)
            .connect()
            .await
            .map_err(|error| Error::no_server(address, &error))?;
        let stub = Stub::new(channel)
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self { stub, address: address.clone(), local: None, retry: Retry::default() })
    }

    /// Connects to a local server, starting it now, and again whenever a call finds it gone.
    /// `status`, `progress` and `shutdown` never start one.
    pub async fn local(server: LocalServer) -> Result<Self, Error> {
        let client = server.connect_or_start().await?;
        Ok(Self { local: Some(Arc::new(server)), ..client })
    }

    /// Sets how calls are repeated. `status`, `progress` and `shutdown` never are.
    #[must_use]
    pub fn with_retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Compiles a module. A refusal is `Ok`, with `report.refused` set.
    pub async fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        if request.input_bytes() > MAX_INPUT_BYTES {
            return Ok(Compiled::too_large(request));
        }
        let attempt = |time_left| self.compile_once(request, time_left);
        self.persist(request.options.timeout_ms, attempt, |compiled| Some(&compiled.report)).await
    }

    async fn compile_once(&self, request: &Request, timeout_ms: u32) -> Result<Compiled, Error> {
        let mut upload = Upload::first(&request.options);
        loop {
            let mut message = request.to_compile(&upload);
            message.options.get_or_insert_default().timeout_ms = timeout_ms;
            let reply =
                self.call(&message, |mut stub, m| async move { stub.compile(m).await }).await?;
            if reply.missing.is_empty() {
                return Compiled::from_reply(reply);
            }
            upload = upload.next(reply.missing).ok_or(Error::STILL_MISSING)?;
        }
    }

    /// Compiles many requests, sending once the modules and libraries that they share.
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
        let attempt = |time_left| self.analyze_once(request, time_left);
        self.persist(request.options.timeout_ms, attempt, |report| Some(report)).await
    }

    async fn analyze_once(&self, request: &Request, timeout_ms: u32) -> Result<Report, Error> {
        let mut upload = Upload::first(&request.options);
        loop {
            let mut message = request.to_analyze(&upload);
            message.options.get_or_insert_default().timeout_ms = timeout_ms;
            let reply =
                self.call(&message, |mut stub, m| async move { stub.analyze(m).await }).await?;
            if reply.missing.is_empty() {
                return reply.report.ok_or(Error::NO_REPORT);
            }
            upload = upload.next(reply.missing).ok_or(Error::STILL_MISSING)?;
        }
    }

    /// Says whether a feature, or an intrinsic call, is legal on a target.
    pub async fn check_legality(
        &self,
        request: &proto::CheckLegalityRequest,
    ) -> Result<proto::CheckLegalityResponse, Error> {
        let timeout_ms = request.options.as_ref().map_or(0, |options| options.timeout_ms);
        let send = |mut stub: Stub, m| async move { stub.check_legality(m).await };
        self.persist(timeout_ms, |_| self.call(request, send), |_| None).await
    }

    /// The server's engines, GPUs and limits.
    pub async fn capabilities(&self) -> Result<proto::GetCapabilitiesResponse, Error> {
        let request = proto::GetCapabilitiesRequest {};
        let send = |mut stub: Stub, m| async move { stub.get_capabilities(m).await };
        self.persist(0, |_| self.call(&request, send), |_| None).await
    }

    /// The server's load and counters.
    pub async fn status(&self) -> Result<proto::GetStatusResponse, Error> {
        self.reply(self.stub.clone().get_status(proto::GetStatusRequest {}).await)
    }

    /// How far the request with this [`Request::request_id`] has come, if it is running.
    pub async fn progress(&self, request_id: &str) -> Result<Option<proto::Progress>, Error> {
        let request = proto::GetProgressRequest { request_id: request_id.to_owned() };
        match self.stub.clone().get_progress(request).await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            result => self.reply(result).map(Some),
        }
    }

    /// Asks a server that was started with `--idle-exit` to finish its requests and exit. It does
    /// not wait for that; [`LocalServer::stop`] does.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.reply(self.stub.clone().shutdown(proto::ShutdownRequest {}).await).map(drop)
    }

    /// Repeats `attempt`, which is given the `timeout_ms` that is left, until its result is final.
    async fn persist<T, F>(
        &self,
        timeout_ms: u32,
        attempt: impl Fn(u32) -> F,
        report: fn(&T) -> Option<&Report>,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut attempts = self.attempts(timeout_ms);
        let repeat = async {
            loop {
                let result = attempt(attempts.time_left_ms().unwrap_or(timeout_ms)).await;
                match attempts.pause_after(result.as_ref().map(report)) {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return result,
                }
            }
        };
        self.within(timeout_ms, repeat).await
    }

    pub(crate) fn attempts(&self, timeout_ms: u32) -> Attempts {
        Attempts::new(self.retry, timeout_ms)
    }

    /// Gives up on a server that lets a request's timeout pass in silence.
    pub(crate) async fn within<T>(
        &self,
        timeout_ms: u32,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let Some(timeout) = retry::timeout(timeout_ms) else { return work.await };
        let result = tokio::time::timeout(timeout + GRACE, work).await;
        result.unwrap_or_else(|_| Err(Error::TimedOut { address: self.address.clone(), timeout }))
    }

    /// Sends a message. If a local server has gone or is going, it goes to the successor.
    pub(crate) async fn call<M: Message + Clone, T, F>(
        &self,
        message: &M,
        send: impl Fn(Stub, M) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut stub = self.stub.clone();
        if !self.address.is_unix() && message.encoded_len() >= MIN_COMPRESSED_BYTES {
            stub = stub.send_compressed(CompressionEncoding::Zstd);
        }
        let server = match (self.reply(send(stub, message.clone()).await), &self.local) {
            (
                Err(Error::NoServer { .. } | Error::Server { code: Code::Unavailable, .. }),
                Some(server),
            ) => server,
            (result, _) => return result,
        };
        // Boxed, so that this rare path does not swell the future of every call.
        let stub = Box::pin(server.connect_or_start()).await?.stub;
        self.reply(send(stub, message.clone()).await)
    }

    fn reply<T>(&self, result: Result<Response<T>, Status>) -> Result<T, Error> {
        result
            .map(Response::into_inner)
            .map_err(|status| Error::from_status(&self.address, &status))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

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
