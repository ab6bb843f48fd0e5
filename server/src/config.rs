//! The server's settings, from flags and the environment.

use std::{convert::Infallible, num::NonZeroUsize, path::PathBuf, str::FromStr, time::Duration};

use bytesize::ByteSize;
use clap::Parser;

use crate::cache::SharedUrl;

/// A compile server for AMD GPUs.
#[derive(Clone, Debug, Parser)]
#[command(name = "wavesmithd", version)]
pub struct Config {
    /// Where to listen: HOST:PORT, or unix:PATH. Port 0 picks a free port. May be repeated.
    #[arg(
        long,
        env = "WAVESMITH_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:50942"
    )]
    pub listen: Vec<Listen>,

    /// The folder of the disk cache [default: wavesmith in the user's cache folder]
    #[arg(long, env = "WAVESMITH_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,

    /// The size of the disk cache. 0 turns it off.
    #[arg(long, env = "WAVESMITH_DISK_CACHE", value_name = "SIZE", default_value = "10GiB")]
    pub disk_cache: ByteSize,

    /// The size of the cache in memory.
    #[arg(long, env = "WAVESMITH_MEMORY_CACHE", value_name = "SIZE", default_value = "256MiB")]
    pub memory_cache: ByteSize,

    /// A cache that replicas share: redis://HOST, s3://BUCKET/PREFIX or file:///PATH.
    #[arg(long, env = "WAVESMITH_SHARED_CACHE", value_name = "URL", hide_env_values = true)]
    pub shared_cache: Option<SharedUrl>,

    /// How many LLVM workers run at once [default: one for each core]
    #[arg(long, env = "WAVESMITH_WORKERS", value_name = "N")]
    pub workers: Option<NonZeroUsize>,

    /// How many requests may be running or waiting. More are turned away at once.
    #[arg(long, env = "WAVESMITH_QUEUE_LENGTH", value_name = "N", default_value = "256")]
    pub queue_length: NonZeroUsize,

    /// How much input those requests may hold between them.
    #[arg(long, env = "WAVESMITH_QUEUE_BYTES", value_name = "SIZE", default_value = "2GiB")]
    pub queue_bytes: ByteSize,

    /// A libLLVM to compile with. May be repeated. Other versions are looked for in the usual places.
    #[arg(long, env = "WAVESMITH_LLVM_LIBRARY", value_name = "PATH", value_delimiter = ':')]
    pub llvm_library: Vec<PathBuf>,

    /// The folder of ROCm's device libraries (ocml.bc, ockl.bc), or the ROCm folder above it.
    #[arg(long, env = "WAVESMITH_DEVICE_LIBS", value_name = "DIR")]
    pub device_libs: Option<PathBuf>,

    /// The address space of one worker.
    #[arg(long, env = "WAVESMITH_WORKER_MEMORY", value_name = "SIZE", default_value = "4GiB")]
    pub worker_memory: ByteSize,

    /// How long one step of a request may run in a worker.
    #[arg(long, env = "WAVESMITH_STEP_TIME", value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub step_time: Duration,

    /// How far a request's own timeout can raise that.
    #[arg(long, env = "WAVESMITH_MAX_STEP_TIME", value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    pub max_step_time: Duration,

    /// Compile this share of the cache's hits again in the background, and log any difference.
    #[arg(long, env = "WAVESMITH_VERIFY_CACHE", value_name = "FRACTION", default_value = "0", value_parser = fraction)]
    pub verify_cache: f64,

    /// Exit after this long without a request, and let clients stop the server.
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub idle_exit: Option<Duration>,

    /// Run even where the kernel cannot confine the workers. A module can then read any file that
    /// the server can.
    #[arg(long, env = "WAVESMITH_ALLOW_UNSANDBOXED")]
    pub allow_unsandboxed: bool,
}

impl Config {
    pub fn workers(&self) -> usize {
        self.workers.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    /// The disk cache's folder and size, if there is to be one.
    pub fn disk(&self) -> Option<(PathBuf, u64)> {
        let folder =
            self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("wavesmith")))?;
        (self.disk_cache.0 > 0).then_some((folder, self.disk_cache.0))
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
