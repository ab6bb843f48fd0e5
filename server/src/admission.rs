//! A bound on a number of requests and on the bytes that they hold.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub requests: usize,
    pub bytes: u64,
}

pub struct Admission {
    limit: Load,
    load: Arc<Mutex<Load>>,
}

/// A place in the queue, given up on drop.
pub struct Place {
    load: Arc<Mutex<Load>>,
    bytes: u64,
}

impl Admission {
    pub fn new(limit: Load) -> Self {
        Self { limit, load: Arc::default() }
    }

    /// Never waits. An idle server takes a request of any size that is allowed at all.
    pub fn admit(&self, bytes: u64) -> Option<Place> {
        let mut load = lock(&self.load);
        let too_large = load.requests > 0 && load.bytes + bytes > self.limit.bytes;
        if too_large || load.requests >= self.limit.requests {
            return None;
        }
        load.requests += 1;
        load.bytes += bytes;
        Some(Place { load: Arc::clone(&self.load), bytes })
    }

    pub fn limit(&self) -> Load {
        self.limit
    }

    pub fn load(&self) -> Load {
        *lock(&self.load)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut load = lock(&self.load);
        load.requests -= 1;
        load.bytes -= self.bytes;
    }
}

fn lock(load: &Mutex<Load>) -> MutexGuard<'_, Load> {
    load.lock().unwrap_or_else(PoisonError::into_inner)
}
