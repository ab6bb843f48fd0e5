//! CPU time and memory, from `/proc`. Times are in seconds, and sizes in bytes.

use std::{fs, pin::pin, time::Duration};

use anyhow::Result;
use procfs::process::{Process, Stat, Status};

/// Only a worker that exits can take a peak with it, so sampling need not be frequent.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);

/// A server and its workers. Pages that they share, such as LLVM's code, count once for each.
pub struct Family {
    server: Process,
}

/// The CPU time of the commands that this process has waited for, and of theirs.
pub fn finished_children_cpu() -> Result<f64> {
    let stat = Process::myself()?.stat()?;
    Ok(seconds((stat.cutime + stat.cstime) as f64))
}

impl Family {
    pub fn of(pid: u32) -> Result<Self> {
        Ok(Self { server: Process::new(pid.try_into()?)? })
    }

    /// It includes workers that have exited.
    pub fn cpu(&self) -> Result<f64> {
        let ticks =
            |stat: Stat| (stat.utime + stat.stime) as f64 + (stat.cutime + stat.cstime) as f64;
        let workers: f64 = self.workers()?.iter().flat_map(Process::stat).map(ticks).sum();
        Ok(seconds(ticks(self.server.stat()?) + workers))
    }

    pub fn server_resident(&self) -> Result<f64> {
        Ok(resident(self.server.status()?))
    }

    pub fn workers_resident(&self) -> Result<f64> {
        Ok(self.workers()?.iter().flat_map(Process::status).map(resident).sum())
    }

    pub fn resident(&self) -> Result<f64> {
        Ok(self.server_resident()? + self.workers_resident()?)
    }

    /// Awaits `work`, and gives the sum of each process's peak meanwhile. The peaks need not
    /// coincide, so this is an upper bound.
    pub async fn peak_during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, f64)> {
        for process in self.workers()?.iter().chain([&self.server]) {
            // Resets the kernel's record of the peak.
            fs::write(format!("/proc/{}/clear_refs", process.pid), "5")?;
        }
        let (mut work, mut peak) = (pin!(work), 0.0);
        loop {
            let result = tokio::time::timeout(SAMPLE_INTERVAL, &mut work).await;
            peak = self.peak()?.max(peak);
            if let Ok(result) = result {
                return Ok((result?, peak));
            }
        }
    }

    fn peak(&self) -> Result<f64> {
        let peak = |status: Status| bytes(status.vmhwm);
        let workers: f64 = self.workers()?.iter().flat_map(Process::status).map(peak).sum();
        Ok(peak(self.server.status()?) + workers)
    }

    /// A worker may exit at any moment, so one that cannot be read is left out, here and above.
    fn workers(&self) -> Result<Vec<Process>> {
        let is_worker =
            |process: &Process| process.stat().is_ok_and(|stat| stat.ppid == self.server.pid);
        Ok(procfs::process::all_processes()?.flatten().filter(is_worker).collect())
    }
}

fn resident(status: Status) -> f64 {
    bytes(status.vmrss)
}

/// A process that has exited has no sizes.
fn bytes(kibibytes: Option<u64>) -> f64 {
    (kibibytes.unwrap_or(0) * 1024) as f64
}

fn seconds(ticks: f64) -> f64 {
    ticks / procfs::ticks_per_second() as f64
}
