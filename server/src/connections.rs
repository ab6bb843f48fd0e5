//! Accepts connections and serves them.

use std::{
    convert::Infallible,
    future::pending,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{Stream, stream};
use tokio::{
    net::{TcpListener, UnixListener},
    sync::watch,
    task::JoinSet,
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Server, server::Connected},
};

use crate::{
    loopback,
    socket::{Peer, Socket},
};

/// Out of descriptors, `accept` fails at once for as long as anybody waits.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);

pub fn transport() -> Server {
    Server::builder()
        // With the default of 64 KiB, an upload would wait for a round trip at each step.
        .initial_stream_window_size(8 << 20)
        .initial_connection_window_size(16 << 20)
        .max_frame_size(1 << 20)
        .max_concurrent_streams(1024)
        // Without pings, a client whose host has vanished would keep its work running.
        .http2_keepalive_interval(Some(Duration::from_secs(60)))
        .http2_keepalive_timeout(Some(Duration::from_secs(60)))
}

/// Returns once `closing` is cancelled and every connection has ended.
pub async fn serve_unix(listener: UnixListener, routes: Routes, closing: CancellationToken) {
    let listener = Arc::new(listener);
    let accept = move || {
        let listener = Arc::clone(&listener);
        async move {
            let (stream, _) = listener.accept().await?;
            let peer = stream.connect_info();
            Ok(Socket::new(stream, peer))
        }
    };
    let router = transport().add_routes(routes);
    _ = router.serve_with_incoming_shutdown(incoming(accept, closing), pending()).await;
}

/// The same for TCP. When the transport changes, the connections that were made under the old one
/// finish their calls and close, so that every client shows its certificate again.
pub async fn serve_tcp(
    listener: TcpListener,
    separates_guests: bool,
    mut transports: watch::Receiver<Server>,
    routes: Routes,
    closing: CancellationToken,
) {
    let listener = Arc::new(listener);
    let accept = move || {
        let listener = Arc::clone(&listener);
        async move {
            let (stream, address) = listener.accept().await?;
            _ = stream.set_nodelay(true);
            let guest = match separates_guests {
                true => loopback::guest(address, stream.local_addr()?)?,
                false => None,
            };
            Ok(Socket::new(stream, Peer { address, guest }))
        }
    };
    let mut generations = JoinSet::new();
    while !closing.is_cancelled() {
        let replaced = closing.child_token();
        let router = transports.borrow_and_update().clone().add_routes(routes.clone());
        let incoming = incoming(accept.clone(), replaced.clone());
        generations.spawn(router.serve_with_incoming_shutdown(incoming, pending()));
        tokio::select! {
            Ok(()) = transports.changed() => replaced.cancel(),
            () = closing.cancelled() => {}
        }
        while generations.try_join_next().is_some() {}
    }
    drop(accept);
    generations.join_all().await;
}

/// Its end lets go of the listener, so that newcomers are refused and do not wait out a drain.
fn incoming<C, F: Future<Output = io::Result<C>>>(
    accept: impl Fn() -> F,
    closing: CancellationToken,
) -> impl Stream<Item = Result<C, Infallible>> {
    stream::unfold((accept, closing, None::<Instant>), |(accept, closing, mut warned)| async move {
        loop {
            match closing.run_until_cancelled(accept()).await? {
                Ok(connection) => return Some((Ok(connection), (accept, closing, warned))),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if warned.is_none_or(|last| last.elapsed() >= BETWEEN_WARNINGS) {
                        tracing::warn!(
                            event = "accept-failed", %error,
                            "cannot accept connections"
                        );
                        warned = Some(Instant::now());
                    }
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    })
}
