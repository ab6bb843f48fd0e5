//! Listens, serves, and drains at the end.

use std::{
    io::IsTerminal,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use tokio::{
    net::{TcpListener, UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::timeout,
};
use tokio_stream::wrappers::UnixListenerStream;
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::ServingStatus;
use tracing_subscriber::EnvFilter;
use wavesmith_proto::v1::compiler_server::SERVICE_NAME;

use crate::{Config, compiler::Compiler, config::Listen, grpc, lifetime::Lifetime};

/// How long connections get to close once no request is running.
const LINGER: Duration = Duration::from_secs(1);
/// How long the caches get to write what is left.
const FLUSH_TIME: Duration = Duration::from_secs(10);

/// Runs the server until it is told to stop.
pub fn run(config: Config) -> Result<()> {
    let filter = EnvFilter::try_from_env("WAVESMITH_LOG").unwrap_or_else(|_| "info".into());
    // The signer of S3 requests logs what it signs, session tokens included.
    let filter = filter.add_directive("reqsign=off".parse()?);
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).init();
    tokio::runtime::Runtime::new()?.block_on(serve(config))
}

async fn serve(config: Config) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let outdated = CancellationToken::new();
    let compiler = Compiler::start(config.clone(), grpc::WIRE, &outdated).await?;
    let lifetime = Arc::new(Lifetime::new());

    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_service_status(SERVICE_NAME, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(wavesmith_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = Routes::new(grpc::service(Arc::clone(&compiler), Arc::clone(&lifetime)))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    let (mut servers, mut sockets) = (JoinSet::new(), Vec::new());
    for address in &config.listen {
        let router = transport().add_routes(routes.clone());
        let stopping = lifetime.stopping.clone().cancelled_owned();
        match address {
            Listen::Tcp(address) => {
                let listener = TcpListener::bind(address).await;
                let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
                tracing::info!("listening on http://{}", listener.local_addr()?);
                let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
                servers.spawn(router.serve_with_incoming_shutdown(incoming, stopping));
            }
            Listen::Unix(path) => {
                let listener = bind_unix(path).await;
                let listener =
                    listener.with_context(|| format!("cannot listen on {}", path.display()))?;
                sockets.push(SocketFile(path.clone()));
                tracing::info!("listening on unix:{}", path.display());
                let incoming = UnixListenerStream::new(listener);
                servers.spawn(router.serve_with_incoming_shutdown(incoming, stopping));
            }
        }
    }

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = lifetime.stopping.cancelled() => {}
        () = lifetime.idle_for(config.idle_exit) => {}
        () = outdated.cancelled() => {}
    }
    tracing::info!("stopping");
    // Now and not later: a successor may take the path while this server drains.
    drop(sockets);
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, ServingStatus::NotServing).await;
    }
    lifetime.stopping.cancel();
    let lingered = async {
        tokio::time::sleep(LINGER).await;
        lifetime.idle_for(Some(LINGER)).await;
    };
    tokio::select! {
        _ = servers.join_all() => {}
        () = lingered => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    _ = timeout(FLUSH_TIME, compiler.cache.flush()).await;
    ensure!(!outdated.is_cancelled(), "the workers or LLVM were replaced on disk; start it again");
    Ok(())
}

fn transport() -> Server {
    Server::builder()
        // With the default of 64 KiB, an upload would wait for a round trip at each step.
        .initial_stream_window_size(8 << 20)
        .initial_connection_window_size(16 << 20)
        .max_frame_size(1 << 20)
        // Without pings, a client whose host has vanished would keep its work running.
        .http2_keepalive_interval(Some(Duration::from_secs(60)))
        .http2_keepalive_timeout(Some(Duration::from_secs(60)))
}

/// Takes over the socket that a killed server left behind, but no other file.
async fn bind_unix(path: &Path) -> Result<UnixListener> {
    if std::fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket()) {
        if UnixStream::connect(path).await.is_ok() {
            bail!("another server is listening there");
        }
        std::fs::remove_file(path)?;
    }
    Ok(UnixListener::bind(path)?)
}

struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}
