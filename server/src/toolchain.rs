//! The engines and the linker, each with its pool of workers.

mod choice;

use std::{
    cmp::Reverse,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Result, ensure};
use futures::future::{join, try_join};
use tokio::{sync::OnceCell, task::spawn_blocking};
use tokio_util::sync::CancellationToken;
use wavesmith_driver::report::Identity;
use wavesmith_ir::{Code, Diagnostic, say};
use wavesmith_worker::{
    protocol::{ROCM, Startup},
    sandbox::Enforcement,
};

use self::choice::{Choice, PassedOver};
use crate::{
    Config, VERSION,
    cache::Key,
    flags,
    installation::{self, SUPPORTED_LLVMS, Version},
    request::Request,
    workers::{Policy, Pool, Watch},
};

/// More are started when there is work for them.
const WARM_WORKERS: usize = 4;
/// Each keeps idle workers of its own.
const MAX_FLAG_SETS: usize = 4;
/// Workers are not shared between tenants, so a pool keeps a set idle for up to this many.
const WARM_TENANTS: usize = 4;
/// About 300 bytes each.
const MAX_VERDICTS: u64 = 50_000;

pub struct Toolchain {
    /// Newest first, which is the order in which they are tried. Never empty.
    pub engines: Vec<Arc<Engine>>,
    /// AMD's own builds, newest first. One may be among `engines` too.
    pub rocm_engines: Vec<Arc<Engine>>,
    pub passed_over: Vec<PassedOver>,
    pub linker: Arc<Pool>,
    /// The layers that every kind of worker has.
    pub sandbox: Enforcement,
    pub device_libraries: Vec<String>,
    /// Stands for the device libraries' contents in cache keys.
    pub device_libraries_key: Key,
}

/// One LLVM.
pub struct Engine {
    pub major: u32,
    pub version: Version,
    pub build: String,
    pub is_rocm: bool,
    /// Whether a request gets it without asking for ROCm's.
    is_general: bool,
    /// The allowed `cl::opt` flags that it does not have, once a request has needed to know.
    lacking_flags: OnceCell<Vec<&'static str>>,
    pub library: PathBuf,
    /// Why this library is the one for its major version.
    pub reason: String,
    pub identity: Identity,
    pub pool: Arc<Pool>,
    /// For the sets of `cl::opt` flags in recent use, the latest last. Flags are process-wide.
    flagged: Mutex<Vec<(Vec<String>, Arc<Pool>)>>,
    pub prober: Arc<Pool>,
    /// What the prober has found out.
    pub verdicts: moka::sync::Cache<Key, bool>,
}

impl Engine {
    /// A warning for each of a request's flags that this LLVM does not have.
    pub async fn ignored(&self, flags: &[String]) -> Vec<Diagnostic> {
        if flags.is_empty() {
            return Vec::new();
        }
        let library = self.library.clone();
        let search = async || spawn_blocking(move || flags::lacking_in(&library)).await?;
        // A library that is gone can no longer be asked.
        let Ok(lacking) = self.lacking_flags.get_or_try_init(search).await else {
            return Vec::new();
        };
        let ignored = flags.iter().filter(|flag| lacking.contains(&flags::name_of(flag)));
        let warn = |flag: &String| say::flag_ignored(self.version.to_string(), flag);
        ignored.map(|flag| Diagnostic::warning(Code::IgnoredFlag, warn(flag))).collect()
    }

    pub fn pool_with(&self, flags: &[String]) -> Arc<Pool> {
        if flags.is_empty() {
            return Arc::clone(&self.pool);
        }
        let mut pools = self.flagged.lock().unwrap_or_else(PoisonError::into_inner);
        let known = pools.iter().position(|(known, _)| known == flags).map(|at| pools.remove(at).1);
        let pool = known.unwrap_or_else(|| self.pool.with_flags(flags.to_vec()));
        if pools.len() == MAX_FLAG_SETS {
            pools.remove(0);
        }
        pools.push((flags.to_vec(), Arc::clone(&pool)));
        pool
    }
}

impl Toolchain {
    pub async fn start(config: &Config, outdated: &CancellationToken) -> Result<Self> {
        let device_libraries = config.device_libs.as_deref().map(installation::device_libraries);
        let device_libraries = device_libraries.transpose()?.unwrap_or_default();
        let memory_bytes = config.worker_memory.0;
        let most_busy = config.most_steps();
        let policy = Policy {
            capacity: most_busy * config.expected_tenants().min(WARM_TENANTS),
            spare_below: 0,
            idle_bytes: config.idle_worker_bytes(),
            watch: Watch::start(config.memory_limit.map(|limit| limit.0), most_busy)?,
            outdated: outdated.clone(),
        };
        // An express slot is of little use if its worker has yet to start.
        let spare_below = if config.express_workers > 0 { most_busy } else { 0 };
        let compilers_policy = Policy { spare_below, ..policy.clone() };
        let sandboxes = Mutex::new(Vec::new());
        let start = async |program: &str, startup: Startup, policy: &Policy| {
            let program = installation::program(program)?;
            let (pool, ready) = Pool::start(program, startup, policy.clone()).await?;
            sandboxes.lock().unwrap_or_else(PoisonError::into_inner).push(ready.sandbox);
            anyhow::Ok((pool, ready.version))
        };
        let start_engine = async |library: PathBuf| {
            let library = std::path::absolute(library)?;
            let startup = Startup { memory_bytes, library: library.clone(), ..Startup::default() };
            let compiler =
                Startup { device_libraries: device_libraries.clone(), ..startup.clone() };
            let prober = Startup { probes: true, ..startup };
            let program = "wavesmith-llvm-worker";
            let workers = try_join(
                start(program, compiler, &compilers_policy),
                start(program, prober, &policy),
            );
            // Without a build id, this takes as long as the workers do.
            let file = library.clone();
            let build = async { spawn_blocking(move || installation::build_of(&file)).await? };
            let (build, workers) = join(build, workers).await;
            let (build, ((pool, version), (prober, _))) = (build?, workers?);
            let (version, fork) = version.split_once(' ').unwrap_or((&version, ""));
            let version: Version = version.parse()?;
            anyhow::Ok(Engine {
                major: version.major,
                version,
                build,
                is_rocm: fork == ROCM,
                is_general: true,
                lacking_flags: OnceCell::new(),
                library,
                reason: String::new(),
                identity: Identity::default(),
                pool,
                flagged: Mutex::default(),
                prober,
                verdicts: moka::sync::Cache::new(MAX_VERDICTS),
            })
        };
        let start_linker =
            start("wavesmith-link-worker", Startup { memory_bytes, ..Startup::default() }, &policy);
        let ((linker, linker_version), Choice { engines, passed_over }) =
            try_join(start_linker, choice::choose(config, &start_engine)).await?;
        ensure!(
            engines.iter().any(|engine| engine.is_general),
            "found no libLLVM: install one of {SUPPORTED_LLVMS:?} where --find-llvm lets the server \
             look for it, or name one with --llvm-library"
        );

        let identify = |engine: Engine| {
            let identity = Identity {
                wavesmith: format!("{VERSION} ({})", env!("WAVESMITH_SOURCE_DIGEST")),
                llvm: format!("{} ({})", engine.version, engine.build),
                linker: linker_version.clone(),
                llvm_major: engine.major,
            };
            Arc::new(Engine { identity, ..engine })
        };
        let mut engines: Vec<_> = engines.into_iter().map(identify).collect();
        engines.sort_by_key(|engine| Reverse(engine.major));
        let rocm_engines = engines.iter().filter(|engine| engine.is_rocm).cloned().collect();
        engines.retain(|engine| engine.is_general);
        (1..most_busy.min(WARM_WORKERS)).for_each(|_| engines[0].pool.warm());
        let sandboxes = sandboxes.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Self {
            sandbox: Enforcement {
                landlock: sandboxes.iter().all(|each| each.landlock),
                seccomp: sandboxes.iter().all(|each| each.seccomp),
            },
            engines,
            rocm_engines,
            passed_over,
            linker,
            device_libraries_key: Key::of("device libraries", &device_libraries),
            device_libraries: device_libraries.into_iter().map(|(name, _)| name).collect(),
        })
    }

    /// Seccomp alone denies the workers every file. Landlock is a second wall.
    pub fn check_sandbox(&self, is_waived: bool) -> Result<()> {
        let Enforcement { seccomp, landlock } = self.sandbox;
        ensure!(
            is_waived || seccomp,
            "the workers cannot be confined here (no seccomp), so a module could read the \
             server's files; pass --allow-unsandboxed if every client is trusted"
        );
        if !seccomp || !landlock {
            tracing::warn!(
                event = "sandbox-incomplete",
                seccomp,
                landlock,
                "the workers' sandbox is incomplete"
            );
        }
        Ok(())
    }

    /// The engines that a request may get: the one that it names, or all that know its GPU.
    pub fn candidates(&self, request: &Request) -> Result<&[Arc<Engine>], Diagnostic> {
        let gpu = request.settings.target.gpu;
        let (engines, first) = (self.named(request)?, gpu.first_llvm());
        let knowing = engines.partition_point(|engine| engine.major >= first);
        if knowing > 0 {
            return Ok(&engines[..knowing]);
        }
        let (obstacle, advice) = match self.engines[0].major >= first {
            true => {
                (say::gpu_after_named_llvm(gpu, first, engines[0].major), say::leave_llvm_out())
            }
            false => (say::gpu_after_engines(gpu, first, engines[0].major), say::ask_doctor()),
        };
        Err(Diagnostic::error(Code::InvalidTarget, obstacle).note(advice))
    }

    fn named(&self, request: &Request) -> Result<&[Arc<Engine>], Diagnostic> {
        let (engines, whose) = match request.rocm_llvm {
            true => (&self.rocm_engines, Some(say::of_rocm())),
            false => (&self.engines, None),
        };
        let wanted = match request.llvm_major {
            None => Some(&engines[..]).filter(|all| !all.is_empty()),
            Some(major) => engines.iter().find(|it| it.major == major).map(std::slice::from_ref),
        };
        wanted.ok_or_else(|| {
            let major = request.llvm_major.map(say::of_version);
            let at_hand: Vec<_> = engines.iter().map(|engine| engine.version.to_string()).collect();
            let at_hand =
                if at_hand.is_empty() { say::no_engines() } else { say::engines(at_hand) };
            let message = say::no_such_engine(major, whose, at_hand);
            Diagnostic::error(Code::InvalidOption, message)
        })
    }

    /// Each engine once.
    pub fn all_engines(&self) -> impl Iterator<Item = &Arc<Engine>> {
        self.engines.iter().chain(self.rocm_engines.iter().filter(|engine| !engine.is_general))
    }

    pub fn worker_failures(&self) -> u64 {
        self.linker.failures()
            + self
                .all_engines()
                .map(|each| each.pool.failures() + each.prober.failures())
                .sum::<u64>()
    }
}
