//! A real `wavesmithd` on loopback, and timed requests that check what they timed.

use std::{
    env,
    fs::{self, File},
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;
use wavesmith_client::{Bytes, Client, Compiled, Request, proto::Stats};

use crate::{code_object, control_group::ControlGroup, engine::Engine, generate, usage::Family};

/// The targets are stated for this many, whatever the machine has.
pub const WORKERS: usize = 2;

const DAEMON: &str = env!("CARGO_BIN_EXE_wavesmithd");
const START_TIME: Duration = Duration::from_secs(60);
/// Beyond the seeds that any section uses.
static WARM_UP_SEED: AtomicUsize = AtomicUsize::new(1 << 30);

/// Dropping it kills the server and removes its cache.
pub struct Server {
    pub client: Client,
    pub engine: Engine,
    pub family: Family,
    _process: Process,
    _folder: TempDir,
}

/// A request that was not refused.
pub struct Timed {
    pub seconds: f64,
    pub stats: Stats,
    pub output: Bytes,
}

impl Server {
    /// A server with an empty cache, which has compiled one unrelated tiny kernel.
    pub async fn start_with(engine: Engine) -> Result<Self> {
        Self::launch(Command::new(DAEMON), engine, &[]).await
    }

    /// The same with Debian's LLVM, and these flags.
    pub async fn start(flags: &[&str]) -> Result<Self> {
        Self::launch(Command::new(DAEMON), Engine::Debian, flags).await
    }

    pub async fn start_each(engines: &[Engine]) -> Result<Vec<Self>> {
        stream::iter(engines).then(|&engine| Self::start_with(engine)).try_collect().await
    }

    /// With Debian's LLVM and one worker, and confined with its children to one core.
    pub async fn start_on_core(core: u32, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", &core.to_string(), DAEMON, "--workers=1"]);
        Self::launch(command, Engine::Debian, flags).await
    }

    /// With Debian's LLVM, under the group's limit.
    pub async fn start_in(group: &ControlGroup) -> Result<Self> {
        Self::launch(group.command(DAEMON), Engine::Debian, &[]).await
    }

    async fn launch(mut command: Command, engine: Engine, flags: &[&str]) -> Result<Self> {
        // Not in the system's temporary folder, which may be tmpfs: the cache pays for a real disk.
        let folder = TempDir::with_prefix_in("wavesmith-bench-", env!("CARGO_TARGET_TMPDIR"))?;
        let log = folder.path().join("log");
        // The user's settings would change what is measured.
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("WAVESMITH_") {
                command.env_remove(name);
            }
        }
        let library = engine.library()?;
        command.arg("--llvm-library").arg(&library).arg("--find-llvm=none");
        // A flag outranks its variable.
        command
            .env("WAVESMITH_LISTEN", "127.0.0.1:0")
            .env("WAVESMITH_WORKERS", WORKERS.to_string());
        command.args(flags);
        command.arg("--cache-dir").arg(folder.path().join("cache"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        let mut process = Process(command.spawn().context("cannot start wavesmithd")?);

        let client = Client::connect(&process.address(&log).await?.parse()?).await?;
        // Another for each server, since they may share a cache.
        miss(&client, &generate::small(WARM_UP_SEED.fetch_add(1, Ordering::Relaxed))).await?;
        let family = Family::of(process.0.id())?;
        let mut loaded = family.llvm_libraries()?;
        ensure!(loaded.remove(&library), "no worker has loaded {}", library.display());
        // The linker is built against Debian's.
        loaded.remove(&Engine::Debian.library()?);
        ensure!(loaded.is_empty(), "the workers have also loaded {loaded:?}");
        Ok(Self { client, engine, family, _process: process, _folder: folder })
    }

    pub fn url(&self) -> String {
        self.client.address().to_string()
    }

    /// While this thread waits for a long build, it answers no ping, and the server hangs up.
    pub async fn units_compiled(&self) -> Result<u64> {
        Ok(self.client.status_with_retries().await?.units_compiled)
    }
}

/// Times a request of which every unit must be compiled.
pub async fn miss(client: &Client, request: &Request) -> Result<Timed> {
    let timed = compile(client, request).await?;
    let Stats { cached, units_compiled, units_total, .. } = timed.stats;
    ensure!(
        !cached && units_compiled > 0 && units_compiled == units_total,
        "{} was to be compiled in full: {:?}",
        request.module.name(),
        timed.stats
    );
    Ok(timed)
}

/// Times a request whose whole reply must come from the cache.
pub async fn hit(client: &Client, request: &Request) -> Result<Timed> {
    let timed = compile(client, request).await?;
    ensure!(
        timed.stats.cached && timed.stats.units_compiled == 0 && !timed.output.is_empty(),
        "{} was to be a cache hit: {:?}",
        request.module.name(),
        timed.stats
    );
    Ok(timed)
}

/// Times a request, from the offer of its digest to the last byte of its code.
pub async fn compile(client: &Client, request: &Request) -> Result<Timed> {
    let start = Instant::now();
    let Compiled { output, report, .. } = client.compile(request).await?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(!report.refused, "{} was refused: {:?}", request.module.name(), report.diagnostics);
    Ok(Timed { seconds, stats: report.stats.context("the report has no stats")?, output })
}

/// Sends the requests, `callers` at a time. Gives the seconds for all, and the answers in order.
pub async fn send_all(
    requests: &[Request],
    callers: usize,
    send: impl AsyncFn(&Request) -> Result<Timed>,
) -> Result<(f64, Vec<Timed>)> {
    let start = Instant::now();
    let numbered = async |(index, request)| anyhow::Ok((index, send(request).await?));
    let calls = stream::iter(requests.iter().enumerate()).map(numbered);
    let mut answers: Vec<_> = calls.buffer_unordered(callers).try_collect().await?;
    let seconds = start.elapsed().as_secs_f64();
    answers.sort_by_key(|(index, _)| *index);
    Ok((seconds, answers.into_iter().map(|(_, timed)| timed).collect()))
}

impl Timed {
    /// Holds the output to what the peers' is held to.
    pub fn checked(self, gpu: &str, kernels: usize) -> Result<Self> {
        code_object::check(&self.output, gpu, kernels).context("the server's output is wrong")?;
        Ok(self)
    }
}

struct Process(Child);

impl Process {
    async fn address(&mut self, log: &Path) -> Result<String> {
        let listening = regex::Regex::new("wavesmith::listening.*?((?:https?://|unix:).+)\n")?;
        let start = Instant::now();
        loop {
            let exit = self.0.try_wait()?;
            let text = fs::read_to_string(log)?;
            if let Some(found) = listening.captures(&text) {
                return Ok(found[1].to_owned());
            }
            if exit.is_some() || start.elapsed() > START_TIME {
                bail!("wavesmithd did not start:\n{text}");
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

impl Drop for Process {
    /// The workers exit with it.
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
