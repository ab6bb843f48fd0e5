//! Serves, and drains at the end.

use std::{io::Write, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use futures::future::join;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    runtime::Runtime,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};
use wavesmith_proto::v1::compiler_server::SERVICE_NAME;

use crate::{
    Config, VERSION,
    check::check,
    compiler::Compiler,
    config::LogFormat,
    connections, grpc,
    lifetime::Lifetime,
    listen::{self, Plan, SocketFile},
    logging::{self, LISTENING, MONITORING},
    loopback, monitor, reload, reproducer,
};

/// How long connections get to close once no request is running.
const LINGER: Duration = Duration::from_secs(1);
/// How long the caches get to write what is left.
const FLUSH_TIME: Duration = Duration::from_secs(10);

/// Runs the server until it is told to stop, or does the one thing that the flags ask for.
pub fn run(config: Config) -> ExitCode {
    let format = config.log_format;
    let log = logging::start(format);
    // The allocator asks for huge pages. They speed nothing up, and clearing them can take a fifth of a
    // new worker's first large job. Workers inherit this, and a kernel that refuses it costs only time.
    _ = rustix::thread::disable_transparent_huge_pages(true);
    let work = async {
        match config.replay.clone() {
            Some(folder) => crate::replay::replay(config, &folder).await,
            None if config.check_config => check(&config).await,
            None => serve(config).await,
        }
    };
    let result = Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(work));
    match (&result, format) {
        (Ok(()), _) => {}
        (Err(error), LogFormat::Text) => {
            _ = (&*log).write_all(format!("wavesmithd: {error:#}\n").as_bytes());
        }
        (Err(error), LogFormat::Json) => tracing::error!("{error:#}"),
    }
    log.finish();
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn serve(config: Config) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // The usual 1,024 is a few hundred clients.
    let files = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let plan = Plan::new(&config).await?;
    config.reproducers.as_deref().map(reproducer::prepare).transpose()?;
    let (outdated, draining) = (CancellationToken::new(), CancellationToken::new());
    let compiler = Compiler::start(config.clone(), grpc::WIRE, &outdated).await?;
    compiler.toolchain.check_sandbox(config.allow_unsandboxed)?;
    tracing::info!(
        event = "starting",
        version = VERSION,
        workers = config.workers(),
        express_workers = config.express_workers,
        memory_limit = config.memory_limit.map(tracing::field::display),
        memory_cache = %ByteSize(config.memory_cache()),
        queue_bytes = %ByteSize(config.queue_bytes()),
        tenants = config.tenants.len(),
        "starting"
    );

    // Bound first and served last, so that no probe finds it ready too early.
    let mut probes = None;
    if let Some(address) = &config.metrics_listen {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        tracing::info!(target: MONITORING, "metrics on http://{}", listener.local_addr()?);
        probes = Some(listener);
    }
    let lifetime = Arc::new(Lifetime::new());
    let (routes, health) = routes(&compiler, &lifetime).await?;
    reload::follow_tokens(&config, Arc::clone(&compiler.tenants));
    let closing = CancellationToken::new();
    let (servers, sockets) = open(&config, plan, routes, &closing).await?;
    if let Some(listener) = probes {
        let routes = monitor::routes(Arc::clone(&compiler), draining.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
    }

    let delay = tokio::select! {
        _ = terminate.recv() => config.drain_delay,
        _ = interrupt.recv() => Duration::ZERO,
        () = lifetime.stopping.cancelled() => Duration::ZERO,
        () = lifetime.idle_for(config.idle_exit) => Duration::ZERO,
        () = outdated.cancelled() => Duration::ZERO,
    };
    tracing::info!(event = "stopping", "stopping");
    draining.cancel();
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, ServingStatus::NotServing).await;
    }
    let drain = async {
        // Load balancers go on sending until they have seen that it is not ready.
        if !delay.is_zero() {
            sleep(delay).await;
        }
        // Now and not later: a successor may take the path while this server drains.
        drop(sockets);
        lifetime.stopping.cancel();
        closing.cancel();
        tracing::info!(event = "closed", "taking no more calls");
        let lingered = async {
            sleep(LINGER).await;
            lifetime.idle_for(Some(LINGER)).await;
            lifetime.delivered().await;
        };
        tokio::select! {
            _ = servers.join_all() => {}
            () = lingered => {}
        }
    };
    tokio::select! {
        () = drain => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    let stores = join(compiler.client_store.flush(), compiler.history.flush());
    _ = timeout(FLUSH_TIME, join(compiler.cache.flush(), stores)).await;
    ensure!(!outdated.is_cancelled(), "the workers or LLVM were replaced on disk; start it again");
    Ok(())
}

/// Health and reflection need no token: they tell nothing of any tenant.
async fn routes(
    compiler: &Arc<Compiler>,
    lifetime: &Arc<Lifetime>,
) -> Result<(Routes, HealthReporter)> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_service_status(SERVICE_NAME, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(wavesmith_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    const SMALL: usize = 4096;
    let routes = Routes::new(grpc::service(Arc::clone(compiler), Arc::clone(lifetime)))
        .add_service(health_service.max_decoding_message_size(SMALL))
        .add_service(reflection().build_v1()?.max_decoding_message_size(SMALL))
        .add_service(reflection().build_v1alpha()?.max_decoding_message_size(SMALL));
    Ok((routes, health))
}

async fn open(
    config: &Config,
    plan: Plan,
    routes: Routes,
    closing: &CancellationToken,
) -> Result<(JoinSet<()>, Vec<SocketFile>)> {
    let (mut servers, mut sockets) = (JoinSet::new(), Vec::new());
    let (scheme, transports) = match plan.tls {
        Some(files) => ("https", reload::follow_tls(config, files, plan.transport)),
        None => ("http", watch::channel(plan.transport).1),
    };
    for addresses in &plan.tcp {
        let listener = TcpListener::bind(&addresses[..]).await;
        let listener = listener.with_context(|| format!("cannot listen on {}", addresses[0]))?;
        let address = listener.local_addr()?;
        tracing::info!(target: LISTENING, "listening on {scheme}://{address}");
        let separates_guests = config.separates_guests()
            && loopback::probe(address)
                .inspect_err(|error| {
                    tracing::warn!(%error, "cannot tell local users apart, so they share one cache");
                })
                .is_ok();
        let transports = transports.clone();
        servers.spawn(connections::serve_tcp(
            listener,
            separates_guests,
            transports,
            routes.clone(),
            closing.clone(),
        ));
    }
    for path in &plan.unix {
        let bound = listen::bind_unix(path, config.local_users.is_some()).await;
        let (listener, file) =
            bound.with_context(|| format!("cannot listen on {}", path.display()))?;
        sockets.push(file);
        tracing::info!(target: LISTENING, "listening on unix:{}", path.display());
        servers.spawn(connections::serve_unix(listener, routes.clone(), closing.clone()));
    }
    Ok((servers, sockets))
}
