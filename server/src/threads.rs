//! The thread pool, for work that would hold up tokio's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::sync::oneshot;
use wavesmith_ir::cancel::{Cancel, Cancelled};

use crate::error::Error;

/// As deep as a main thread's. Nothing here recurses over its input.
const STACK_BYTES: usize = 8 << 20;

pub struct Threads(rayon::ThreadPool);

impl Threads {
    pub fn new(count: usize) -> Result<Self, rayon::ThreadPoolBuildError> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
        builder.thread_name(|index| format!("pool-{index}")).build().map(Self)
    }

    /// Dropping the future tells `work` to stop. A panic in it fails only this call.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cancel) -> Result<T, Cancelled> + Send + 'static,
    ) -> Result<T, Error> {
        let guard = CancelOnDrop(Cancel::default());
        let cancel = guard.0.clone();
        let (sender, receiver) = oneshot::channel();
        self.0.spawn_fifo(move || {
            let work = AssertUnwindSafe(|| cancel.check().and_then(|()| work(&cancel)));
            if let Ok(Ok(result)) = catch_unwind(work) {
                _ = sender.send(result);
            }
        });
        receiver.await.map_err(|_| Error::Internal("a pass panicked; see the server's log".into()))
    }

    /// For work that takes about as long as copying `bytes`. A little is not worth the trip.
    pub async fn run_if_large<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        if bytes < 512 << 10 { Ok(work()) } else { self.run(|_| Ok(work())).await }
    }
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
