//! The engines and the linker, each with its pool of workers.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use futures::future::{try_join, try_join_all};
use tokio_util::sync::CancellationToken;
use wavesmith_ir::{Code, Diagnostic};
use wavesmith_worker::protocol::{Ready, Startup};

use crate::{
    Config, VERSION,
    cache::Key,
    installation::{self, SUPPORTED_LLVMS},
    report::Identity,
    workers::Pool,
};

/// More are started when there is work for them.
const WARM_WORKERS: usize = 4;
/// About 300 bytes each.
const MAX_VERDICTS: u64 = 50_000;

pub struct Toolchain {
    /// In the order in which they are tried. Never empty.
    pub engines: Vec<Arc<Engine>>,
    pub linker: Arc<Pool>,
    pub device_libraries: Vec<String>,
    /// Stands for the device libraries' contents in cache keys.
    pub device_libraries_key: Key,
}

/// One LLVM.
pub struct Engine {
    pub major: u32,
    pub version: String,
    pub build: String,
    pub identity: Identity,
    pub pool: Arc<Pool>,
    pub prober: Arc<Pool>,
    /// What the prober has found out.
    pub verdicts: moka::sync::Cache<Key, bool>,
}

impl Toolchain {
    pub async fn start(config: &Config, outdated: &CancellationToken) -> Result<Self> {
        let libraries = match config.llvm_library.is_empty() {
            true => installation::llvm_libraries()?,
            false => config.llvm_library.clone(),
        };
        let device_libraries = config.device_libs.as_deref().map(installation::device_libraries);
        let device_libraries = device_libraries.transpose()?.unwrap_or_default();
        let memory_bytes = config.worker_memory.0;
        let start = async |program: &str, startup: Startup| {
            let program = installation::program(program)?;
            let (pool, ready) =
                Pool::start(program, startup, config.workers(), outdated.clone()).await?;
            check_sandbox(config, &ready)?;
            anyhow::Ok((pool, ready.version))
        };
        let start_engine = async |library: PathBuf| {
            let library = std::path::absolute(library)?;
            let build = installation::build_of(&library)?;
            let startup = Startup { memory_bytes, library, ..Startup::default() };
            let compiler =
                Startup { device_libraries: device_libraries.clone(), ..startup.clone() };
            let prober = Startup { probes: true, ..startup };
            let program = "wavesmith-llvm-worker";
            let (compiler, prober) =
                try_join(start(program, compiler), start(program, prober)).await?;
            anyhow::Ok((compiler, prober.0, build))
        };
        let ((linker, linker_version), started) = try_join(
            start("wavesmith-link-worker", Startup { memory_bytes, ..Startup::default() }),
            try_join_all(libraries.into_iter().map(start_engine)),
        )
        .await?;

        let mut engines: Vec<Arc<Engine>> = Vec::new();
        for ((pool, version), prober, build) in started {
            let major = version.split('.').next().unwrap_or_default().parse()?;
            ensure!(
                SUPPORTED_LLVMS.contains(&major),
                "LLVM {version} is not one of {SUPPORTED_LLVMS:?}"
            );
            ensure!(
                engines.iter().all(|other| other.major != major),
                "LLVM {major} is named twice"
            );
            let identity = Identity {
                wavesmith: format!("{VERSION} ({})", env!("WAVESMITH_SOURCE_DIGEST")),
                llvm: format!("{version} ({build})"),
                linker: linker_version.clone(),
            };
            let verdicts = moka::sync::Cache::new(MAX_VERDICTS);
            engines.push(Arc::new(Engine {
                major,
                version,
                build,
                identity,
                pool,
                prober,
                verdicts,
            }));
        }
        engines.sort_by_key(|engine| engine.major);
        (1..config.workers().min(WARM_WORKERS)).for_each(|_| engines[0].pool.warm());
        Ok(Self {
            engines,
            linker,
            device_libraries_key: Key::of("device libraries", &device_libraries),
            device_libraries: device_libraries.into_iter().map(|(name, _)| name).collect(),
        })
    }

    pub fn engine(&self, major: Option<u32>) -> Result<&Arc<Engine>, Diagnostic> {
        let wanted =
            self.engines.iter().find(|engine| major.is_none_or(|major| engine.major == major));
        wanted.ok_or_else(|| {
            let at_hand: Vec<_> =
                self.engines.iter().map(|engine| engine.version.as_str()).collect();
            let (major, at_hand) = (major.unwrap_or_default(), at_hand.join(", "));
            let message = format!("this server has no LLVM {major}; it has {at_hand}");
            Diagnostic::error(Code::InvalidOption, message)
        })
    }

    pub fn worker_failures(&self) -> u64 {
        self.linker.failures()
            + self.engines.iter().map(|engine| engine.pool.failures()).sum::<u64>()
    }
}

/// Seccomp alone denies LLVM every file. Landlock is a second wall, and the linker's only one.
fn check_sandbox(config: &Config, ready: &Ready) -> Result<()> {
    ensure!(
        ready.sandbox.seccomp || config.allow_unsandboxed,
        "this kernel cannot confine the workers (no seccomp), so a module could read the server's \
         files; pass --allow-unsandboxed if every client is trusted"
    );
    if !ready.sandbox.seccomp || !ready.sandbox.landlock {
        tracing::warn!(sandbox = ?ready.sandbox, "the workers' sandbox is incomplete");
    }
    Ok(())
}
