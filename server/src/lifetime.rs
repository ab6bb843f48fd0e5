//! When the server stops: on a signal, when asked to, or after a time with no requests.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub struct Lifetime {
    pub stopping: CancellationToken,
    activity: Mutex<Activity>,
}

struct Activity {
    requests: usize,
    last_end: Instant,
}

/// Keeps the server from counting as idle until it is dropped.
pub struct Busy(Arc<Lifetime>);

impl Lifetime {
    pub fn new() -> Self {
        let activity = Mutex::new(Activity { requests: 0, last_end: Instant::now() });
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
                Activity { requests: 0, last_end } => last_end,
                _ => Instant::now(),
            };
            if since.elapsed() >= period {
                return;
            }
            sleep_until(since + period).await;
        }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = self.0.activity();
        *activity = Activity { requests: activity.requests - 1, last_end: Instant::now() };
    }
}
