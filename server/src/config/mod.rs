//! The server's settings: flags over the environment, over a TOML file, over defaults that fit the
//! control group.

mod cgroup;
mod file;
mod tenant;
pub mod tokens;

use std::{convert::Infallible, num::NonZeroUsize, path::PathBuf, str::FromStr, time::Duration};

use bytesize::{ByteSize, GIB, MIB};
use clap::{
    ArgMatches, CommandFactory, FromArgMatches, Parser, ValueEnum, builder::BoolishValueParser,
};

use crate::{cache::SharedUrl, installation::Majors};
pub use tenant::{TenantConfig, TenantLimits};

const MOST_LOCAL_USERS: usize = 4096;
/// Under a limit of memory, what a worker is allowed for, with its part of the server's own.
const MEMORY_FOR_EACH_WORKER: u64 = 768 * MIB;
/// One huge kernel can take minutes, and a client that sets no limit means to wait for it. This is
/// only to end an LLVM that hangs.
const USUAL_STEP_TIME: Duration = Duration::from_secs(600);

/// A compile server for AMD GPUs.
#[derive(Clone, Debug, Parser)]
#[command(name = "wavesmithd", version)]
pub struct Config {
    /// A TOML file whose keys are these flags' names. Flags and the environment override it.
    #[arg(long, env = "WAVESMITH_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Check the settings and the files that they name, and exit.
    #[arg(long)]
    pub check_config: bool,

    /// Where to listen: HOST:PORT, or unix:PATH. Port 0 picks a free port. May be repeated.
    #[arg(
        long,
        env = "WAVESMITH_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:50942"
    )]
    pub listen: Vec<Listen>,

    /// Open the Unix sockets to every user of this machine, each with a cache of their own or all
    /// with one. With `joined`, they also share one on loopback.
    #[arg(long, env = "WAVESMITH_LOCAL_USERS", value_name = "HOW")]
    pub local_users: Option<LocalUsers>,

    /// The folder of the disk cache [default: wavesmith in the user's cache folder]
    #[arg(long, env = "WAVESMITH_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,

    /// The size of the disk cache. 0 turns it off.
    #[arg(long, env = "WAVESMITH_DISK_CACHE", value_name = "SIZE", default_value = "10GiB")]
    pub disk_cache: ByteSize,

    /// The size of the cache in memory [default: 256MiB, or a sixteenth of the memory limit]
    #[arg(long, env = "WAVESMITH_MEMORY_CACHE", value_name = "SIZE")]
    pub memory_cache: Option<ByteSize>,

    /// The size of the client store on disk, beside the disk cache [default: a quarter of that]
    #[arg(long, env = "WAVESMITH_CLIENT_STORE", value_name = "SIZE")]
    pub client_store: Option<ByteSize>,

    /// The memory for the history of requests, which explains misses. 0 turns it off [default: 32MiB,
    /// or a 128th of the memory limit]
    #[arg(long, env = "WAVESMITH_HISTORY", value_name = "SIZE")]
    pub history: Option<ByteSize>,

    /// Let every client store GPU code, which other clients then run. Where there are tenants, only
    /// the key of this name in a tenant's table counts.
    #[arg(long, env = "WAVESMITH_ALLOW_CLIENT_STORES", value_parser = BoolishValueParser::new())]
    pub allow_client_stores: bool,

    /// What the server and its workers may hold together [default: the control group's limit]
    #[arg(long, env = "WAVESMITH_MEMORY_LIMIT", value_name = "SIZE", value_parser = at_least::<256>)]
    pub memory_limit: Option<ByteSize>,

    /// A cache that replicas share: redis[s]://HOST, s3://BUCKET/PREFIX or file:///PATH.
    #[arg(long, env = "WAVESMITH_SHARED_CACHE", value_name = "URL", hide_env_values = true)]
    pub shared_cache: Option<SharedUrl>,

    /// How many LLVM workers run at once [default: one for each core, as memory allows]
    #[arg(long, env = "WAVESMITH_WORKERS", value_name = "N")]
    pub workers: Option<NonZeroUsize>,

    /// How many more may run for small interactive requests, when all of those are busy.
    #[arg(long, env = "WAVESMITH_EXPRESS_WORKERS", value_name = "N", default_value = "1")]
    pub express_workers: u16,

    /// How many requests may be running or waiting. More are turned away at once.
    #[arg(long, env = "WAVESMITH_QUEUE_LENGTH", value_name = "N", default_value = "256")]
    pub queue_length: NonZeroUsize,

    /// How much input those requests may hold between them [default: 2GiB, or an eighth of the
    /// memory limit]
    #[arg(long, env = "WAVESMITH_QUEUE_BYTES", value_name = "SIZE", value_parser = at_least::<1>)]
    pub queue_bytes: Option<ByteSize>,

    /// A libLLVM to compile with. May be repeated. Other versions are looked for in the usual places.
    #[arg(long, env = "WAVESMITH_LLVM_LIBRARY", value_name = "PATH", value_delimiter = ':')]
    pub llvm_library: Vec<PathBuf>,

    /// Look only for these versions, such as 22 or 22,23, or for none [default: all]
    #[arg(long, env = "WAVESMITH_FIND_LLVM", value_name = "MAJORS")]
    pub find_llvm: Option<Majors>,

    /// The folder of ROCm's device libraries (ocml.bc, ockl.bc), or the ROCm folder above it.
    #[arg(long, env = "WAVESMITH_DEVICE_LIBS", value_name = "DIR")]
    pub device_libs: Option<PathBuf>,

    /// The address space of one worker.
    #[arg(long, env = "WAVESMITH_WORKER_MEMORY", value_name = "SIZE", default_value = "4GiB", value_parser = at_least::<1536>)]
    pub worker_memory: ByteSize,

    /// How long one step of a request may run in a worker [default: 600, or --max-step-time if
    /// that is less]
    #[arg(long, env = "WAVESMITH_STEP_TIME", value_name = "SECONDS", value_parser = seconds)]
    pub step_time: Option<Duration>,

    /// How far a request's own timeout or deadline can raise that.
    #[arg(long, env = "WAVESMITH_MAX_STEP_TIME", value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    pub max_step_time: Duration,

    /// Compile this share of the cache's hits again in the background, and log any difference.
    #[arg(long, env = "WAVESMITH_VERIFY_CACHE", value_name = "FRACTION", default_value = "0", value_parser = fraction)]
    pub verify_cache: f64,

    /// Write the final IR of each code object's units into this folder. It holds clients' code.
    #[arg(long, env = "WAVESMITH_KEEP_IR", value_name = "DIR")]
    pub keep_ir: Option<PathBuf>,

    /// Exit after this long without a request, and let clients stop the server.
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub idle_exit: Option<Duration>,

    /// Run even where the kernel cannot confine the workers. A module can then read any file that
    /// the server can.
    #[arg(long, env = "WAVESMITH_ALLOW_UNSANDBOXED", value_parser = BoolishValueParser::new())]
    pub allow_unsandboxed: bool,

    /// Listen beyond loopback although no token or certificate is asked of clients.
    #[arg(long, env = "WAVESMITH_ALLOW_UNAUTHENTICATED", value_parser = BoolishValueParser::new())]
    pub allow_unauthenticated: bool,

    /// The server's certificate and its chain, in PEM. Every TCP listener then speaks TLS.
    #[arg(long, env = "WAVESMITH_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// That certificate's private key, in PEM.
    #[arg(long, env = "WAVESMITH_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,

    /// Take only clients whose certificate comes from one of these authorities, in PEM.
    #[arg(long, env = "WAVESMITH_TLS_CLIENT_CA", value_name = "FILE")]
    pub tls_client_ca: Option<PathBuf>,

    /// Where to serve /metrics, /ready and /live, over plain HTTP and to anybody.
    #[arg(long, env = "WAVESMITH_METRICS_LISTEN", value_name = "HOST:PORT", value_parser = tcp_address)]
    pub metrics_listen: Option<String>,

    /// The form of the log on standard error. WAVESMITH_LOG sets its level.
    #[arg(long, env = "WAVESMITH_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    /// After SIGTERM, go on taking calls for this long while readiness fails.
    #[arg(long, env = "WAVESMITH_DRAIN_DELAY", value_name = "SECONDS", default_value = "0", value_parser = delay)]
    pub drain_delay: Duration,

    /// Keep each request that crashes LLVM in this folder. They hold clients' modules.
    #[arg(long, env = "WAVESMITH_REPRODUCERS", value_name = "DIR")]
    pub reproducers: Option<PathBuf>,

    /// Run one such reproducer again, and exit.
    #[arg(long, value_name = "DIR", conflicts_with = "check_config")]
    pub replay: Option<PathBuf>,

    /// From the file. With none, no token is asked for.
    #[arg(skip)]
    pub tenants: Vec<TenantConfig>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum LocalUsers {
    Separate,
    Joined,
}

impl Config {
    /// Exits with status 2 if anything is wrong with the flags, the environment or the file.
    pub fn load() -> Self {
        // Templates set a variable to nothing where they mean to leave it unset.
        let command = Self::command().mut_args(|flag| {
            let is_empty =
                flag.get_env().and_then(std::env::var_os).is_some_and(|text| text.is_empty());
            if is_empty { flag.env(None) } else { flag }
        });
        let parse =
            |given: &ArgMatches| Self::from_arg_matches(given).unwrap_or_else(|error| error.exit());
        let given = command.clone().get_matches();
        let mut config = parse(&given);
        if let Some(path) = &config.config {
            let file = file::read(path, &command, &given).unwrap_or_else(|error| {
                eprintln!("wavesmithd: {}: {error:#}", path.display());
                std::process::exit(2)
            });
            let arguments = std::env::args_os().chain(file.arguments);
            config = Self { tenants: file.tenants, ..parse(&command.get_matches_from(arguments)) };
        }
        config.memory_limit = config.memory_limit.or_else(|| cgroup::memory_limit().map(ByteSize));
        config.workers = NonZeroUsize::new(config.workers());
        config
    }

    /// The standard library's count of cores heeds the control group's quota.
    pub fn workers(&self) -> usize {
        let usual = || {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            cores.min((self.share_of_memory(1) / MEMORY_FOR_EACH_WORKER) as usize).max(1)
        };
        self.workers.map_or_else(usual, usize::from)
    }

    /// How many steps can be running, the express ones among them.
    pub fn most_steps(&self) -> usize {
        self.workers() + usize::from(self.express_workers)
    }

    /// The limit on each step of a request whose client will wait for `patience`, if it has said.
    pub fn step_time(&self, patience: Option<Duration>) -> Duration {
        let least = self.step_time.unwrap_or(USUAL_STEP_TIME.min(self.max_step_time));
        least.max(patience.unwrap_or_default().min(self.max_step_time))
    }

    pub fn memory_cache(&self) -> u64 {
        self.memory_cache.map_or(self.share_of_memory(16).min(256 * MIB), |size| size.0)
    }

    /// What is kept of modules for their next edit.
    pub fn baseline_bytes(&self) -> u64 {
        self.memory_cache() / 2
    }

    pub fn history_bytes(&self) -> u64 {
        self.history.map_or(self.share_of_memory(128).min(32 * MIB), |size| size.0)
    }

    pub fn queue_bytes(&self) -> u64 {
        self.queue_bytes.map_or(self.share_of_memory(8).min(2 * GIB), |size| size.0)
    }

    /// What the requests that have been read may hold before newcomers wait.
    pub fn started_bytes(&self) -> u64 {
        self.share_of_memory(8).min(256 * MIB * self.workers() as u64)
    }

    /// Whether each user at a Unix socket is a tenant. Where there are tokens, they decide.
    pub fn separates_users(&self) -> bool {
        self.local_users == Some(LocalUsers::Separate) && self.tenants.is_empty()
    }

    /// Whether each other user who calls over TCP is a tenant. Such a server listens on loopback alone.
    pub fn separates_guests(&self) -> bool {
        self.local_users != Some(LocalUsers::Joined)
            && self.tenants.is_empty()
            && self.tls_client_ca.is_none()
            && !self.allow_unauthenticated
    }

    pub fn tokens(&self) -> tokens::AllTokens {
        self.tenants.iter().map(|each| (each.name.clone(), each.tokens.clone())).collect()
    }

    /// How many tenants the server is set up for. Guests are not among them.
    pub fn expected_tenants(&self) -> usize {
        self.tenants.len().max(1) + if self.separates_users() { MOST_LOCAL_USERS } else { 0 }
    }

    /// How many tenants there can be.
    pub fn most_tenants(&self) -> usize {
        if self.separates_guests() { 1 + MOST_LOCAL_USERS } else { self.expected_tenants() }
    }

    /// The folders that the server writes to, each with its flag.
    pub fn folders(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let cache = self.disk().or(self.client_store_disk()).map(|(folder, _)| folder);
        let named = [
            ("--cache-dir", cache),
            ("--keep-ir", self.keep_ir.clone()),
            ("--reproducers", self.reproducers.clone()),
        ];
        named.into_iter().filter_map(|(flag, folder)| Some((flag, folder?)))
    }

    /// LLVM keeps the memory that a large job took. A worker that holds more is replaced.
    pub fn idle_worker_bytes(&self) -> u64 {
        (self.share_of_memory(6) / self.most_steps() as u64).clamp(64 * MIB, 768 * MIB)
    }

    fn share_of_memory(&self, parts: u64) -> u64 {
        self.memory_limit.map_or(u64::MAX, |limit| limit.0 / parts)
    }

    /// The disk cache's folder and size, if there is to be one.
    pub fn disk(&self) -> Option<(PathBuf, u64)> {
        self.cache_folder().zip(Some(self.disk_cache.0).filter(|&size| size > 0))
    }

    /// The same for the client store.
    pub fn client_store_disk(&self) -> Option<(PathBuf, u64)> {
        let size = self.client_store.map_or(self.disk_cache.0 / 4, |size| size.0);
        (size > 0).then_some((self.cache_folder()?.join("client-store"), size))
    }

    /// The same for the history of requests, which a small cache does without.
    pub fn history_disk(&self) -> Option<(PathBuf, u64)> {
        let size = self.disk_cache.0 / 32;
        let is_kept = self.history_bytes() > 0 && size >= MIB;
        is_kept.then_some((self.cache_folder()?.join("history"), size))
    }

    fn cache_folder(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("wavesmith")))
    }
}

#[derive(Clone, Debug)]
pub enum Listen {
    Tcp(String),
    Unix(PathBuf),
}

impl FromStr for Listen {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.strip_prefix("unix:") {
            Some(path) => Self::Unix(path.strip_prefix("//").unwrap_or(path).into()),
            None if text.starts_with('/') => Self::Unix(text.into()),
            // A bare port stays on loopback.
            None => match text.trim_start_matches(':').parse::<u16>() {
                Ok(port) => Self::Tcp(format!("127.0.0.1:{port}")),
                Err(_) => Self::Tcp(text.trim_start_matches("http://").to_owned()),
            },
        })
    }
}

fn tcp_address(text: &str) -> Result<String, &'static str> {
    match text.parse() {
        Ok(Listen::Tcp(address)) => Ok(address),
        Ok(Listen::Unix(_)) => Err("expected HOST:PORT"),
    }
}

fn at_least<const MEBIBYTES: u64>(text: &str) -> Result<ByteSize, String> {
    let size: ByteSize = text.parse()?;
    (size.0 >= MEBIBYTES * MIB).then_some(size).ok_or(format!("expected {MEBIBYTES}MiB or more"))
}

fn delay(text: &str) -> Result<Duration, String> {
    if text.parse() == Ok(0.0) { Ok(Duration::ZERO) } else { seconds(text) }
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    let year = Duration::from_secs(365 * 24 * 3600);
    let seconds = seconds.filter(|seconds| !seconds.is_zero() && *seconds <= year);
    seconds.ok_or_else(|| "expected a number of seconds, above 0 and at most a year".to_owned())
}

fn fraction(text: &str) -> Result<f64, String> {
    let fraction = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    fraction.ok_or_else(|| "expected a number from 0 to 1".to_owned())
}
