//! Other projects' servers, on loopback. The benchmark includes this file too.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, SocketAddr, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tempfile::{TempDir, tempdir};

const START_TIME: Duration = Duration::from_secs(300);

/// It is killed on drop.
pub struct Service {
    child: Child,
    folder: TempDir,
}

impl Service {
    /// Runs the command in the folder, and waits until it is ready.
    pub fn start(
        command: &mut Command,
        folder: TempDir,
        mut is_ready: impl FnMut() -> bool,
    ) -> Result<Self> {
        let log = File::create(folder.path().join("log"))?;
        command.current_dir(&folder).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let name = command.get_program().display().to_string();
        let child = command.spawn();
        let child =
            child.with_context(|| format!("cannot run {name}; scripts/test installs it"))?;
        let (mut service, start) = (Self { child, folder }, Instant::now());
        while !is_ready() {
            let is_starting = service.child.try_wait()?.is_none() && start.elapsed() < START_TIME;
            ensure!(is_starting, "{name} did not start:\n{}", service.log()?);
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(service)
    }

    /// `redis-server` or `valkey-server`, which keeps nothing when it stops.
    pub fn redis(program: &Path, address: SocketAddr, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["--bind", &address.ip().to_string(), "--port", &address.port().to_string()]);
        command.args(["--save", ""]).args(flags);
        Self::start(&mut command, tempdir()?, || is_listening(address))
    }

    /// HAProxy with the configuration that `deploy/` ships. The replicas must be ready.
    pub fn haproxy(address: SocketAddr, replicas: &[ReplicaAddress]) -> Result<Self> {
        let mut command = Command::new("haproxy");
        let path = format!("{}:/usr/sbin", std::env::var("PATH")?);
        command.env_clear().env("PATH", path).env("PROXY_LISTEN", address.to_string());
        for (number, replica) in (1..).zip(replicas) {
            command.env(format!("REPLICA_{number}"), replica.grpc.to_string());
            let port = replica.metrics.port().to_string();
            command.env(format!("REPLICA_{number}_METRICS_PORT"), port);
        }
        let configuration = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/haproxy/haproxy.cfg");
        command.args(["-db", "-f", configuration]);
        Self::start(&mut command, tempdir()?, || is_listening(address))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join("log"))?)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Where HAProxy finds a replica.
#[derive(Clone, Copy)]
pub struct ReplicaAddress {
    pub grpc: SocketAddr,
    pub metrics: SocketAddr,
}

impl ReplicaAddress {
    pub fn reserve() -> Self {
        Self { grpc: reserved_address(), metrics: reserved_address() }
    }

    pub fn flags(self) -> [String; 2] {
        [format!("--listen={}", self.grpc), format!("--metrics-listen={}", self.metrics)]
    }
}

/// An address that stays free while its server is down. Its host is a loopback address made from
/// this process's id, where nothing that binds port 0 of 127.0.0.1 can land.
pub fn reserved_address() -> SocketAddr {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(20_000);
    let host = Ipv4Addr::from_bits(0x7f80_0000 | std::process::id());
    loop {
        let address = SocketAddr::from((host, NEXT_PORT.fetch_add(1, Ordering::Relaxed)));
        // Not a trial bind: a child that another thread forks meanwhile would hold the port.
        if !is_listening(address) {
            return address;
        }
    }
}

pub fn is_listening(address: SocketAddr) -> bool {
    TcpStream::connect(address).is_ok()
}
