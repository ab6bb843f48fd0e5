//! Opens sockets to a server, and asks whether it is alive.
//!
//! A host's name may stand for several replicas. They are tried in turn, each a moment after the
//! last, and the first to succeed wins.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpStream, UnixStream, lookup_host},
    time::timeout,
};

use crate::{
    Address, Error,
    error::Silence,
    tls::{self, Tls},
};

/// For the socket, and then again for TLS.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HEAD_START: Duration = Duration::from_millis(250);
pub(crate) const GREETING_TIMEOUT: Duration = Duration::from_secs(2);
/// One address may be a balancer of connections, with only one of its replicas frozen.
const MIN_GREETINGS: usize = 4;
/// HTTP/2's preface, and an empty SETTINGS frame.
const GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

#[derive(Clone)]
pub(crate) struct Dialer {
    pub(crate) address: Address,
    tls: Option<Tls>,
    /// The replica that last answered a greeting. Nobody waits for the lock, which a `fork` may
    /// leave held.
    favourite: Arc<Mutex<Option<SocketAddr>>>,
}

impl Dialer {
    pub(crate) fn new(address: Address, tls: Option<Tls>) -> Self {
        Self { address, tls, favourite: Arc::default() }
    }

    pub(crate) async fn connect(&self) -> io::Result<Box<dyn Socket>> {
        if let Some(path) = self.address.socket_path() {
            return Ok(Box::new(UnixStream::connect(path).await?));
        }
        race(self.replicas().await?, |replica| self.connect_to(replica)).await
    }

    /// Whether a new connection gets nothing at all, not even a refusal. If some replica answers,
    /// the next connection goes there.
    pub(crate) async fn is_silent(&self) -> bool {
        let ask = async {
            if self.address.is_unix() {
                return greet(self.connect().await?).await.map(drop);
            }
            let replicas = self.replicas().await?;
            let tries = replicas.iter().cycle().take(replicas.len().max(MIN_GREETINGS));
            let alive = race(tries.copied().collect(), |replica| async move {
                greet(self.connect_to(replica).await?).await.map(|_| replica)
            });
            let alive = alive.await?;
            if let Ok(mut favourite) = self.favourite.try_lock() {
                *favourite = Some(alive);
            }
            Ok(())
        };
        timeout(GREETING_TIMEOUT, ask).await.is_err()
    }

    /// A server that wants TLS, or under TLS 1.3 a client certificate, says so after the client
    /// takes itself for connected, and the call sees only a broken connection. This asks again.
    pub(crate) async fn diagnose(&self, mut error: Error) -> Error {
        if self.address.is_unix() {
            return error;
        }
        let ask = async { greet(self.connect().await?).await };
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

    fn host_and_port(&self) -> (&str, u16) {
        self.address.host_and_port().expect("it is no Unix socket")
    }

    async fn replicas(&self) -> io::Result<Vec<SocketAddr>> {
        let mut replicas: Vec<_> = lookup_host(self.host_and_port()).await?.collect();
        let favourite = self.favourite.try_lock().ok().and_then(|favourite| *favourite);
        replicas.sort_by_key(|&replica| Some(replica) != favourite);
        Ok(replicas)
    }

    async fn connect_to(&self, replica: SocketAddr) -> io::Result<Box<dyn Socket>> {
        let socket = timeout(CONNECT_TIMEOUT, TcpStream::connect(replica)).await??;
        socket.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(socket)) };
        match timeout(CONNECT_TIMEOUT, tls.connect(self.host_and_port().0, socket)).await {
            Ok(stream) => Ok(Box::new(stream?)),
            Err(_) => Err(io::Error::other(Silence)),
        }
    }
}

/// The first bytes of the server's answer.
pub(crate) async fn greet(mut socket: impl Socket) -> io::Result<[u8; 2]> {
    // A server that has hung up already may still have said why.
    let _ = socket.write_all(GREETING).await;
    Ok(socket.read_u16().await?.to_be_bytes())
}

/// The first success. An attempt begins when the one before has failed, or has had its head start.
async fn race<T, F: Future<Output = io::Result<T>>>(
    replicas: Vec<SocketAddr>,
    attempt: impl Fn(SocketAddr) -> F,
) -> io::Result<T> {
    let (mut waiting, mut running) = (replicas.into_iter(), FuturesUnordered::new());
    let mut failure: Option<io::Error> = None;
    loop {
        running.extend(waiting.next().map(&attempt));
        match timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(success))) => return Ok(success),
            // What a server said tells more than the system's word on an address without one.
            Ok(Some(Err(error))) if failure.is_none() || error.raw_os_error().is_none() => {
                failure = Some(error);
            }
            Ok(Some(Err(_))) | Err(_) => {}
            Ok(None) => {
                return Err(failure.unwrap_or_else(|| io::Error::other("its name has no address")));
            }
        }
    }
}
