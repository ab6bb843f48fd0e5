//! A replica at a fixed address, with the logs and counters of all its lives.

use std::{
    fs::File,
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
    time::Duration,
};

use rustix::process::Signal;

use super::traffic::Traffic;
use crate::support::{services::ReplicaAddress, volume::SmallVolume, *};

pub struct Replica {
    pub address: ReplicaAddress,
    server: Server,
    volume: SmallVolume,
    earlier_logs: String,
    earlier_hits: Vec<(String, u64)>,
}

/// What a replica believes of the shared store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Store {
    Up,
    Down,
}

impl Replica {
    pub fn start(store_url: &str) -> Self {
        let address = ReplicaAddress::reserve();
        let [listen, metrics] = address.flags();
        let volume = SmallVolume::of(64 << 20);
        let flags = [
            &volume.cache_flag(),
            "--queue-length=48",
            &listen,
            &metrics,
            &format!("--shared-cache={store_url}"),
            // Far less than the traffic needs, so that the disk and Valkey are read all the time.
            "--memory-cache=1MiB",
            // Longer than HAProxy takes to see that it is not ready.
            "--drain-delay=2",
        ];
        // The test reads the log over and over, so it goes without a line for each request.
        let level = ("WAVESMITH_LOG", "info,wavesmith::requests=warn".as_ref());
        let server = Server::with_log_reader(flags, &[level]);
        Self { address, server, volume, earlier_logs: String::new(), earlier_hits: Vec::new() }
    }

    /// Kills them all at a moment when one is computing. It may still be starting, and have no job.
    pub fn kill_workers(&self, traffic: &Traffic) {
        let mut workers = Vec::new();
        traffic.until("a worker is busy", || {
            workers = self.server.workers();
            let Some(busy) = workers.iter().position(|&each| is_computing(each)) else {
                return false;
            };
            workers.swap(0, busy);
            true
        });
        workers.into_iter().for_each(Process::kill);
    }

    pub fn kill(&mut self, traffic: &Traffic) {
        assert!(!self.stop_at_work(traffic, Signal::KILL));
    }

    pub fn terminate(&mut self, traffic: &Traffic) {
        assert!(self.stop_at_work(traffic, Signal::TERM), "it should drain and exit with success");
    }

    fn stop_at_work(&mut self, traffic: &Traffic, signal: Signal) -> bool {
        self.earlier_hits = self.hits();
        traffic.until("the replica is at work", || self.server.status().requests_in_flight >= 4);
        self.server.stop(signal)
    }

    /// Returns once HAProxy sends it requests again.
    pub fn start_again(&mut self, traffic: &Traffic) {
        self.earlier_logs = self.log();
        self.server.restart(Signal::KILL);
        traffic.until("the new replica has answered", || self.server.status().requests > 0);
    }

    pub fn store(&self) -> Store {
        let log = self.server.log();
        let last = |event| events(&log, event).last().and_then(|line| log.rfind(line));
        match last("shared-cache-down") > last("shared-cache-up") {
            true => Store::Down,
            false => Store::Up,
        }
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.volume.path().join("cache")
    }

    pub fn fill_disk(&self) -> File {
        self.volume.fill()
    }

    pub fn stall_log(&self) -> Process {
        self.server.stall_log()
    }

    /// The requests that it holds must be answered elsewhere before it goes on.
    pub fn freeze_until_left(&self, traffic: &Traffic) {
        traffic.until("the replica is at work", || self.server.status().requests_in_flight >= 4);
        let before = self.server.status().requests;
        self.server.process().pause();
        traffic.wait_for_those_under_way();
        traffic.pass(50, "the replica goes on");
        self.server.process().resume();
        let is_back =
            || block_on(self.server.client.status()).is_ok_and(|now| now.requests > before + 50);
        traffic.until("it gets requests again", is_back);
    }

    pub fn log(&self) -> String {
        self.earlier_logs.clone() + &self.server.log()
    }

    pub fn logged(&self, event: &str) -> usize {
        events(&self.log(), event).len()
    }

    /// The labels and value of each series of cache hits, once for each life.
    pub fn hits(&self) -> Vec<(String, u64)> {
        let mut stream = TcpStream::connect(self.address.metrics).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).unwrap();
        let series = page.lines().filter_map(|line| {
            let (labels, value) =
                line.strip_prefix("wavesmith_cache_hits_total")?.rsplit_once(' ')?;
            Some((labels.to_owned(), value.parse().unwrap()))
        });
        self.earlier_hits.iter().cloned().chain(series).collect()
    }
}

/// Whether a thread goes for a millisecond without waiting. One that was just woken has no job yet.
fn is_computing(worker: Process) -> bool {
    let sample = || {
        let threads = procfs::process::Process::new(worker.0 as i32).ok()?.tasks().ok()?;
        let mut statuses = threads.flatten().flat_map(|thread| thread.status());
        statuses.find(|status| status.state.starts_with('R'))?.voluntary_ctxt_switches
    };
    let Some(before) = sample() else { return false };
    std::thread::sleep(Duration::from_millis(1));
    sample() == Some(before)
}
