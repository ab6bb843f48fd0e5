//! The HTTP/2 connection under the calls, and the headers that go with each.

use std::{
    fmt, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, timeout},
};
use tonic::{
    Code, Status,
    body::Body,
    codegen::{
        StdError,
        http::{self, HeaderValue, StatusCode, header::AUTHORIZATION},
    },
    transport::{Channel, Endpoint},
};
use tower::{Service, service_fn};

use crate::{
    Access, Address, Error,
    error::{HttpStatus, is_from_connecting},
    route::{Route, Tenant},
    tls::{self, Tls},
};

/// A window limits what is received, so these pace replies. The server's windows pace uploads.
const STREAM_WINDOW_BYTES: u32 = 16 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 64 << 20;
const MAX_FRAME_BYTES: u32 = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A compile can be silent for minutes, so only pings tell a busy server from a vanished one.
const PING_INTERVAL: Duration = Duration::from_secs(30);
const GREETING_TIMEOUT: Duration = Duration::from_secs(2);
/// HTTP/2's preface, and an empty SETTINGS frame.
const GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// The header that carries a deadline takes eight digits at most.
const MAX_TIMEOUT_COUNT: u128 = 99_999_999;

/// An address with its credentials, which have been read. It holds no connection and belongs to no
/// runtime, so it can be kept across a `fork`.
#[derive(Clone)]
pub struct Connector {
    address: Address,
    tls: Option<Tls>,
    authorization: Option<HeaderValue>,
    tenant: Tenant,
}

#[derive(Clone)]
pub(crate) struct Connection {
    channel: Channel,
    route: Option<HeaderValue>,
    pub(crate) deadline: Option<Instant>,
    peer: Arc<Connector>,
    has_answered: Arc<AtomicBool>,
}

impl Connection {
    pub(crate) async fn open(peer: &Connector) -> Result<Self, Error> {
        let Connector { address, tls, .. } = peer;
        let endpoint = tune(address.endpoint()?);
        let channel = match tls.clone().zip(address.host_and_port()) {
            None => endpoint.connect().await,
            Some((tls, (host, port))) => {
                let host = host.to_owned();
                let connector = service_fn(move |_| {
                    let (tls, host) = (tls.clone(), host.clone());
                    async move { tls.connect(&host, port).await.map(TokioIo::new) }
                });
                endpoint.connect_with_connector(connector).await
            }
        };
        match channel {
            Ok(channel) => {
                let (peer, has_answered) = (Arc::new(peer.clone()), Arc::default());
                Ok(Self { channel, route: None, deadline: None, peer, has_answered })
            }
            Err(error) => match Error::no_server(address, &error) {
                // TCP connected, and then HTTP/2's first write failed.
                absent @ Error::NoServer { .. } if !is_from_connecting(&error) => {
                    Err(peer.diagnose(absent).await)
                }
                error => Err(error),
            },
        }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.peer.address
    }

    /// The same connection, for calls about this subject.
    pub(crate) fn routed(&self, subject: &[u8], target: &str) -> Self {
        let Route(route) = self.peer.tenant.route(subject, target);
        Self { route: Some(route.try_into().expect("it is hexadecimal")), ..self.clone() }
    }

    pub(crate) async fn explain(&self, status: &Status) -> Error {
        match Error::from_status(self.address(), status) {
            lost @ Error::Disconnected { .. } if !self.has_answered.load(Relaxed) => {
                // Boxed, so that this rare path does not swell the future of every call.
                Box::pin(self.peer.diagnose(lost)).await
            }
            Error::Server { code: Code::Unauthenticated, message, request_id, .. } => {
                let advice = match self.peer.authorization {
                    None => "no token was sent; give one with WAVESMITH_TOKEN or --token-file",
                    Some(_) => "check the token in WAVESMITH_TOKEN or --token-file",
                };
                let (code, message) = (status.code(), format!("{message}; {advice}"));
                Error::Server { code, message, retry_after: None, request_id }
            }
            error => error,
        }
    }
}

impl Connector {
    /// Reads the files that `access` names.
    pub fn new(address: &Address, access: &Access) -> Result<Self, Error> {
        let token = access.read_token()?;
        Ok(Self {
            address: address.clone(),
            tls: address.is_tls().then(|| Tls::new(access)).transpose()?,
            authorization: token.as_deref().map(bearer),
            tenant: Tenant::new(access.tenant.as_deref(), token.as_deref()),
        })
    }

    /// A server that wants TLS, or under TLS 1.3 a client certificate, says so after the client
    /// takes itself for connected, and the call sees only a broken connection. This asks again.
    async fn diagnose(&self, mut error: Error) -> Error {
        let Some((host, port)) = self.address.host_and_port() else { return error };
        let ask = async {
            match &self.tls {
                Some(tls) => greet(tls.connect(host, port).await?).await,
                None => greet(TcpStream::connect((host, port)).await?).await,
            }
        };
        let refusal = match timeout(GREETING_TIMEOUT, ask).await {
            // A TLS alert.
            Ok(Ok([0x15, 0x03])) => Some("it speaks TLS; use https:// in the address".to_owned()),
            Ok(Ok([b'H', b'T'])) => {
                Some("it speaks HTTP/1, so this is not the gRPC port".to_owned())
            }
            Ok(Err(fault)) if self.tls.is_none() && tls::is_hang_up(&fault) => {
                if let Error::Disconnected { reason, .. } | Error::NoServer { reason, .. } =
                    &mut error
                {
                    *reason += "; it never answered, so the address may need https://";
                }
                None
            }
            Ok(Err(fault)) => tls::refusal(&fault),
            _ => None,
        };
        refusal.map_or(error, |reason| Error::Handshake { address: self.address.clone(), reason })
    }
}

/// The first bytes of the server's answer.
async fn greet(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<[u8; 2]> {
    // A server that has hung up already may still have said why.
    let _ = stream.write_all(GREETING).await;
    Ok(stream.read_u16().await?.to_be_bytes())
}

fn tune(endpoint: Endpoint) -> Endpoint {
    endpoint
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
}

/// Sensitive, so that neither HPACK's tables nor `Debug` hold it.
fn bearer(token: &str) -> HeaderValue {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).expect("it is visible ASCII");
    value.set_sensitive(true);
    value
}

impl Service<http::Request<Body>> for Connection {
    type Response = http::Response<Body>;
    type Error = StdError;
    type Future = BoxFuture<'static, Result<Self::Response, StdError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StdError>> {
        self.channel.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        if let Some(authorization) = &self.peer.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        if let Some(route) = &self.route {
            request.headers_mut().insert("wavesmith-route", route.clone());
        }
        if let Some(deadline) = self.deadline {
            // Rounded up, so that the caller's own timer comes first.
            let seconds = u128::from(deadline.duration_since(Instant::now()).as_secs()) + 2;
            let timeout = format!("{}S", seconds.min(MAX_TIMEOUT_COUNT));
            request.headers_mut().insert("grpc-timeout", timeout.try_into().expect("it is ASCII"));
        }
        let has_answered = Arc::clone(&self.has_answered);
        let check = move |response: Result<Self::Response, _>| -> Result<_, StdError> {
            let response = response?;
            has_answered.store(true, Relaxed);
            // A proxy's error page, which tonic would take for a garbled message.
            if response.status() != StatusCode::OK
                && !response.headers().contains_key("grpc-status")
            {
                return Err(HttpStatus(response.status()).into());
            }
            Ok(response)
        };
        self.channel.call(request).map(check).boxed()
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connector").field(&self.address).finish()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(self.address()).finish()
    }
}
