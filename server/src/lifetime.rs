//! When the server stops: on a signal, when asked to, or after a time with no requests.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// The kernel still holds the end of a reply that has been written, and an exit can lose it. It
/// gets the time that a slow link needs, for as much as a socket's buffer takes.
const SLOW_BYTES_A_SECOND: f64 = 256e3;
const SOCKET_BYTES: usize = 6 << 20;

pub struct Lifetime {
    pub stopping: CancellationToken,
    activity: Mutex<Activity>,
}

struct Activity {
    requests: usize,
    last_end: Instant,
    delivered_by: Instant,
}

/// Keeps the server from counting as idle until it is dropped.
pub struct Busy(Arc<Lifetime>);

impl Lifetime {
    pub fn new() -> Self {
        let now = Instant::now();
        let activity = Mutex::new(Activity { requests: 0, last_end: now, delivered_by: now });
        Self { stopping: CancellationToken::new(), activity }
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.activity().requests += 1;
        Busy(Arc::clone(self))
    }

    /// Returns once there has been no request for `period`. With `None` it never does.
    pub async fn idle_for(&self, period: Option<Duration>) {
        let Some(period) = period else { return std::future::pending().await };
        loop {
            let since = match *self.activity() {
                Activity { requests: 0, last_end, .. } => last_end,
                _ => Instant::now(),
            };
            if since.elapsed() >= period {
                return;
            }
            sleep_until(since + period).await;
        }
    }

    /// Returns once the replies that have been written should have arrived.
    pub async fn delivered(&self) {
        let delivered_by = self.activity().delivered_by;
        sleep_until(delivered_by).await;
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Busy {
    /// This much of its reply has been written to a network.
    pub fn note_sent(&self, bytes: usize) {
        let time = |bytes: usize| Duration::from_secs_f64(bytes as f64 / SLOW_BYTES_A_SECOND);
        let (mut activity, now) = (self.0.activity(), Instant::now());
        let after_the_rest = activity.delivered_by.max(now) + time(bytes);
        activity.delivered_by = after_the_rest.min(now + time(SOCKET_BYTES));
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = self.0.activity();
        activity.requests -= 1;
        activity.last_end = Instant::now();
    }
}
