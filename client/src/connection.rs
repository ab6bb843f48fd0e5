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
    time::timeout,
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
    Access, Address, Error, Module,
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

#[derive(Clone)]
pub(crate) struct Connection {
    channel: Channel,
    route: Option<HeaderValue>,
    peer: Arc<Peer>,
}

struct Peer {
    address: Address,
    tls: Option<Tls>,
    authorization: Option<HeaderValue>,
    tenant: Tenant,
    has_answered: AtomicBool,
}

impl Connection {
    pub(crate) async fn open(address: &Address, access: &Access) -> Result<Self, Error> {
        let token = access.read_token()?;
        let tls = address.is_tls().then(|| Tls::new(access)).transpose()?;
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
        let peer = Peer {
            address: address.clone(),
            tls,
            authorization: token.as_deref().map(bearer),
            tenant: Tenant::new(access.tenant.as_deref(), token.as_deref()),
            has_answered: AtomicBool::new(false),
        };
        match channel {
            Ok(channel) => Ok(Self { channel, route: None, peer: Arc::new(peer) }),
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

    /// The same connection, for calls about this module.
    pub(crate) fn routed(&self, module: &Module, target: &str) -> Self {
        let Route(route) = self.peer.tenant.route(module, target);
        Self { route: Some(route.try_into().expect("it is hexadecimal")), ..self.clone() }
    }

    pub(crate) async fn explain(&self, status: &Status) -> Error {
        match Error::from_status(self.address(), status) {
            lost @ Error::Disconnected { .. } if !self.peer.has_answered.load(Relaxed) => {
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

impl Peer {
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
        let peer = Arc::clone(&self.peer);
        let check = move |response: Result<Self::Response, _>| -> Result<_, StdError> {
            let response = response?;
            peer.has_answered.store(true, Relaxed);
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

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(self.address()).finish()
    }
}
