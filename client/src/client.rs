//! The calls.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tonic::{Code, Response, Status, transport::Channel};

use crate::{
    Address, Batch, Error, LocalServer, MAX_INPUT_BYTES, Request,
    proto::{self, Report, compiler_client::CompilerClient},
    request::Upload,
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
/// The pause before each attempt to replace a local server that went away during a call. They are
/// few, because the request itself may be what brings the server down.
const RESTART_PAUSES: [Duration; 3] =
    [Duration::ZERO, Duration::from_millis(50), Duration::from_millis(250)];

type Stub = CompilerClient<Channel>;

/// A connection to a server. Clones share it, and may make calls at the same time.
///
/// Dropping a call's future cancels the work. A broken connection is made anew by the next call.
#[derive(Clone, Debug)]
pub struct Client {
    stub: Stub,
    address: Address,
    local: Option<Arc<LocalServer>>,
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
        Ok(Self { stub, address: address.clone(), local: None })
    }

    /// Connects to a local server, starting it now, and again whenever a call finds it gone.
    /// `status`, `progress` and `shutdown` never start one.
    pub async fn local(server: LocalServer) -> Result<Self, Error> {
        let client = server.connect_or_start().await?;
        Ok(Self { local: Some(Arc::new(server)), ..client })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Compiles a module. A refusal is `Ok`, with `report.refused` set.
    pub async fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        if request.input_bytes() > MAX_INPUT_BYTES {
            return Ok(Compiled::too_large(request));
        }
        let mut upload = Upload::first(&request.options);
        loop {
            let sent = &upload;
            let reply = self
                .call(|mut stub| async move { stub.compile(request.to_compile(sent)).await })
                .await?;
            if reply.missing.is_empty() {
                return Compiled::from_reply(reply);
            }
            upload = upload.next(reply.missing).ok_or(Error::STILL_MISSING)?;
        }
    }

    /// Compiles many requests, sending once the modules and libraries that they share.
    ///
    /// Each request gets exactly one item, with its index in `requests`, and fails alone. If the
    /// connection breaks, each that it leaves unanswered gets that error.
    pub fn compile_batch(&self, requests: &[Request]) -> Batch {
        Batch::new(self.clone(), requests)
    }

    /// Reports on a module without generating its code.
    pub async fn analyze(&self, request: &Request) -> Result<Report, Error> {
        if request.input_bytes() > MAX_INPUT_BYTES {
            return Ok(size_limit_report(request.module.name()));
        }
        let mut upload = Upload::first(&request.options);
        loop {
            let sent = &upload;
            let reply = self
                .call(|mut stub| async move { stub.analyze(request.to_analyze(sent)).await })
                .await?;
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
        self.call(|mut stub| async move { stub.check_legality(request.clone()).await }).await
    }

    /// The server's engines, GPUs and limits.
    pub async fn capabilities(&self) -> Result<proto::GetCapabilitiesResponse, Error> {
        let request = proto::GetCapabilitiesRequest {};
        self.call(|mut stub| async move { stub.get_capabilities(request).await }).await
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

    /// Makes a call that is safe to repeat, replacing a local server that has gone away.
    pub(crate) async fn call<T, F>(&self, send: impl Fn(Stub) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut stub = self.stub.clone();
        let mut pauses = RESTART_PAUSES.into_iter();
        loop {
            let error = match self.reply(send(stub).await) {
                Err(error) if error.is_departure() => error,
                result => return result,
            };
            let (Some(server), Some(pause)) = (&self.local, pauses.next()) else {
                return Err(error);
            };
            tokio::time::sleep(pause).await;
            // Boxed, so that this rare path does not swell the future of every call.
            stub = Box::pin(server.connect_or_start()).await?.stub;
        }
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
