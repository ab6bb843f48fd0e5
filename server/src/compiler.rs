//! The front of the request path: the reply cache, identical requests in flight, and admission.
//!
//! The order matters. A hit costs no place in the queue, so a full server still serves it. Joining
//! a flight needs no upload, so it comes before the digests are resolved.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock, atomic::Ordering},
    time::Duration,
};

use anyhow::Result;
use bytes::Bytes;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use wavesmith_driver::report::{Reply, is_repeatable};
use wavesmith_ir::{Code, Diagnostic, say, settings::Goal, settings::MAX_INPUT_BYTES};

use crate::{
    Config,
    cache::{Cache, Flights, Key, SharedStore},
    client_store::ClientStore,
    error::Error,
    history::{History, Place},
    metrics::METRICS,
    pipeline::{self, Baselines, Run, Services},
    progress::{Board, Progress},
    reproducer,
    request::{CacheUse, Digest, Request},
    tenants::Tenants,
    threads::Threads,
    toolchain::{Engine, Toolchain},
    verify::Verifier,
    wire::Wire,
    workers::{Caller, Priority, Scheduler},
};

pub struct Compiler {
    services: Arc<Services>,
    pub wire: Wire,
    pub board: Board,
    pub client_store: ClientStore,
    verifier: Verifier,
    flights: Flights<Result<Answer, Error>, Shared>,
}

#[derive(Clone)]
pub enum Answer {
    Reply(Box<Reply>),
    /// A reply from the cache, in its [`Wire`] form.
    Cached(Bytes),
    /// The client must send these again, with their bytes.
    Missing(Vec<Digest>),
}

/// What those who join a flight know of it.
#[derive(Clone)]
struct Shared {
    progress: Progress,
    step_time: Duration,
}

impl Deref for Compiler {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Compiler {
    pub async fn start(
        config: Config,
        wire: Wire,
        outdated: &CancellationToken,
    ) -> Result<Arc<Self>> {
        let tenants = Tenants::new(&config);
        let limits = || tenants.iter().map(|each| each.workers);
        let express = config.express_workers.into();
        let slots = || Scheduler::new(config.workers(), express, limits(), config.started_bytes());
        let store = match &config.shared_cache {
            Some(url) => Some(SharedStore::open(url).await?),
            None => None,
        };
        Ok(Arc::new(Self {
            client_store: ClientStore::new(&config, store.clone()),
            verifier: Verifier::new(config.verify_cache, wire),
            services: Arc::new(Services {
                toolchain: Toolchain::start(&config, outdated).await?,
                cache: Cache::open(config.memory_cache(), config.disk()).with_shared(store),
                baselines: Baselines::new(config.baseline_bytes()),
                history: History::new(&config),
                unit_flights: Flights::default(),
                threads: Threads::new(config.most_steps().max(2))?,
                llvm_slots: slots(),
                link_slots: slots(),
                tenants: Arc::new(tenants),
                config,
            }),
            board: Board::default(),
            flights: Flights::default(),
            wire,
        }))
    }

    /// Dropping the future stops the work, unless another request waits for it too.
    pub async fn answer(self: &Arc<Self>, mut request: Request) -> Result<Answer, Error> {
        request.settings.keep_ir =
            self.config.keep_ir.is_some() && request.settings.goal == Goal::Hsaco;
        request.settings.is_recorded = self.config.history_bytes() > 0
            && request.cache_use == CacheUse::Full
            && request.variant.is_some();
        let mut answer = match self.toolchain.candidates(&request) {
            Ok(engines) => self.find_and_note(engines, &request).await?,
            Err(refusal) => Answer::Reply(Box::new(Reply::refusal(refusal))),
        };
        if let (Answer::Reply(reply), false) = (&mut answer, request.why) {
            reply.report.misses.clear();
        }
        let is_hit = match &answer {
            Answer::Missing(_) => return Ok(answer),
            Answer::Cached(_) => true,
            Answer::Reply(reply) => reply.report.stats.cached,
        };
        let counters = &self.tenants[request.caller.tenant].counters;
        counters.requests.fetch_add(1, Ordering::Relaxed);
        counters.cache_hits.fetch_add(is_hit.into(), Ordering::Relaxed);
        Ok(answer)
    }

    /// A hit goes into the history too, or an edit would be compared with one that had been undone.
    async fn find_and_note(
        self: &Arc<Self>,
        engines: &[Arc<Engine>],
        request: &Request,
    ) -> Result<Answer, Error> {
        let digests: Vec<_> = request.sources.iter().map(|source| source.digest).collect();
        let identities: Vec<_> = engines.iter().map(|engine| &engine.identity).collect();
        let inputs = (identities, self.toolchain.device_libraries_key, digests);
        let tenant = request.caller.tenant;
        let key = self.tenants[tenant].key("reply", &(inputs, &request.settings));
        let place = Place::of(request, &self.tenants[tenant], key);
        let answer = self.find_or_compile(engines, request, key, place).await?;
        match (&answer, place) {
            (Answer::Cached(_), Some(place)) => self.history.visit(place),
            (Answer::Reply(reply), Some(place)) if reply.report.stats.units_total > 0 => {
                self.history.visit(place)
            }
            _ => {}
        }
        Ok(answer)
    }

    async fn find_or_compile(
        self: &Arc<Self>,
        engines: &[Arc<Engine>],
        request: &Request,
        key: Key,
        place: Option<Place>,
    ) -> Result<Answer, Error> {
        let tenant = request.caller.tenant;
        if request.cache_use == CacheUse::Full
            && let Some(entry) = self.cache.get(&key).await
        {
            if self.verifier.picks(&key) {
                match self.resolve(request).await {
                    Ok(sources) => self.verify(engines, request, sources, key, entry.clone()),
                    Err(missing) => {
                        self.verifier.await_upload(key);
                        return Ok(Answer::Missing(missing));
                    }
                }
            }
            return Ok(Answer::Cached(entry));
        }

        let deadline = request.timeout.map(|timeout| Instant::now() + timeout);
        let step_time = self.step_time(request);
        loop {
            let start = || {
                let shared = Shared { progress: Progress::default(), step_time };
                let work = Arc::clone(self).compile(
                    engines.to_vec(),
                    request.clone(),
                    key,
                    place,
                    shared.progress.clone(),
                );
                (shared, work)
            };
            let flight = match request.cache_use == CacheUse::Full {
                true => self.flights.join(key, start),
                false => Flights::default().join(key, start),
            };
            let (shared, is_leader) = (flight.context().clone(), flight.is_leader());
            let _posted = self.board.post(tenant, &request.id, &shared.progress);
            let answer = match deadline {
                None => flight.await?,
                Some(deadline) => match timeout_at(deadline, flight).await {
                    Ok(answer) => answer?,
                    Err(_) => return Ok(out_of_time(&engines[0], request, &shared.progress)),
                },
            };
            // A follower does not pay for its leader's missing upload, impatience or bad luck.
            match answer {
                answer if is_leader => return Ok(answer),
                Answer::Cached(_) => return Ok(answer),
                Answer::Missing(_) => {}
                Answer::Reply(reply) if reply.report.has(Code::WorkerKilled) => {}
                Answer::Reply(reply)
                    if reply.report.has(Code::TimeLimit) && shared.step_time < step_time => {}
                Answer::Reply(reply) if !is_repeatable(&reply.report.diagnostics) => {
                    return Ok(Answer::Reply(reply));
                }
                Answer::Reply(reply) => return Ok(Answer::Reply(Box::new(reply.reused()))),
            }
        }
    }

    async fn compile(
        self: Arc<Self>,
        engines: Vec<Arc<Engine>>,
        mut request: Request,
        key: Key,
        place: Option<Place>,
        progress: Progress,
    ) -> Result<Answer, Error> {
        // An identical flight may have landed between the look-up and the start of this one.
        if request.cache_use == CacheUse::Full
            && let Some(entry) = self.cache.get_local(&key).await
        {
            return Ok(Answer::Cached(entry));
        }
        let sources = match self.resolve(&request).await {
            Ok(sources) => sources,
            Err(missing) => {
                // A client that would be turned away is spared its upload.
                self.tenants.admit(request.caller.tenant, 0)?;
                self.cache.expect_again(key);
                return Ok(Answer::Missing(missing));
            }
        };
        let size: u64 = sources.iter().map(|source| source.len() as u64).sum();
        if size > MAX_INPUT_BYTES {
            let message = say::input_too_large(size, MAX_INPUT_BYTES);
            let refusal = Reply::refusal(Diagnostic::error(Code::SizeLimit, message));
            return Ok(Answer::Reply(Box::new(refusal)));
        }
        let given = request.settings.code_object.as_ref().map_or(0, |code| code.len() as u64);
        let _room = self.tenants.admit(request.caller.tenant, size + given)?;
        METRICS.misses.get_or_create(&[("kind", "reply")]).inc();

        request.caller = request.caller.with_module(&sources[0]);
        let run = Arc::new(Run { place, ..self.run(&engines, &request, progress) });
        let reply = pipeline::run(Arc::clone(&run), sources.clone()).await?;
        // Another engine may have read what the first gave up on.
        let crash = run
            .crash
            .get()
            .filter(|crash| reply.report.is_refused() || reply.report.has(crash.code));
        if let (Some(folder), Some(failure)) =
            (&self.config.reproducers, reply.report.fault().or(crash))
        {
            let failure = (failure, &reply.report.compiler);
            reproducer::keep(folder, run.tenant(), &request, sources.clone(), failure).await;
        }
        if request.cache_use == CacheUse::Full && is_repeatable(&reply.report.diagnostics) {
            let (entry, encode) = (reply.clone().reused(), self.wire.encode);
            // Listings outweigh the code.
            let size = if request.settings.details { usize::MAX } else { reply.output.len() };
            let entry = self.threads.run_if_large(size, move || encode(entry)).await?;
            self.cache.put(key, entry.clone());
            let stats = reply.report.stats;
            let reused_units = !reply.output.is_empty() && stats.units_compiled < stats.units_total;
            if reused_units && self.verifier.picks(&key) {
                self.verify(&engines, &request, sources, key, entry);
            }
            self.cache.settle().await;
        }
        Ok(Answer::Reply(Box::new(reply)))
    }

    fn step_time(&self, request: &Request) -> Duration {
        self.config.step_time(request.timeout.max(request.caller.patience))
    }

    fn run(
        self: &Arc<Self>,
        engines: &[Arc<Engine>],
        request: &Request,
        progress: Progress,
    ) -> Run {
        Run {
            services: Arc::clone(&self.services),
            candidates: engines.to_vec(),
            chosen: OnceLock::new(),
            crash: OnceLock::new(),
            asking: Default::default(),
            digests: request.sources.iter().map(|source| source.digest).collect(),
            names: request.sources.iter().map(|source| Arc::clone(&source.name)).collect(),
            place: None,
            is_clients: request.variant.is_some(),
            settings: request.settings.clone(),
            caller: request.caller,
            ticket: self.llvm_slots.ticket(request.caller),
            cache_use: request.cache_use,
            step_time: self.step_time(request),
            progress,
        }
    }

    fn verify(
        self: &Arc<Self>,
        engines: &[Arc<Engine>],
        request: &Request,
        sources: Vec<Bytes>,
        key: Key,
        served: Bytes,
    ) {
        let caller = Caller { client: 0, priority: Priority::Background, ..request.caller };
        let again =
            Request { caller, cache_use: CacheUse::Refresh, variant: None, ..request.clone() };
        self.verifier.start(self.run(engines, &again, Progress::default()), sources, key, served);
    }

    /// The bytes of the module and its libraries, or the digests of those that are not at hand.
    /// Uploads stay in memory for a while, since the same files often come back for another GPU.
    async fn resolve(&self, request: &Request) -> Result<Vec<Bytes>, Vec<Digest>> {
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for source in &request.sources {
            let key = self.tenants[request.caller.tenant].key("upload", &source.digest);
            let bytes = match (&source.bytes, request.cache_use == CacheUse::Full) {
                (Some(bytes), true) if bytes.len() as u64 <= self.config.memory_cache() / 32 => {
                    self.cache.put_in_memory(key, bytes.clone());
                    Some(bytes.clone())
                }
                (None, true) => self.cache.get_local(&key).await,
                (bytes, _) => bytes.clone(),
            };
            match bytes {
                Some(bytes) => found.push(bytes),
                None => missing.push(source.digest),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(missing) }
    }
}

fn out_of_time(engine: &Engine, request: &Request, progress: &Progress) -> Answer {
    let message = say::request_timed_out(
        request.timeout.unwrap_or_default().as_secs_f64().to_string(),
        progress.position().step.name(),
    );
    let mut reply = Reply::refusal(Diagnostic::error(Code::TimeLimit, message));
    reply.report.target = Some(request.settings.target);
    reply.report.compiler = engine.identity.clone();
    Answer::Reply(Box::new(reply))
}
