//! Runs identical work once, however many callers want it at the same time.
//!
//! The callers own the work jointly, and whichever of them is polled drives it. So no caller is
//! special, and the work is dropped with the last of them. The map holds only weak references:
//! nothing done under its locks can run a caller's code, which is why flights may nest.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll};

use dashmap::DashMap;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};

use super::Key;

/// The work under way that gives a `T`. A `C` is what its callers share meanwhile, such as progress.
pub struct Flights<T, C = ()> {
    map: Arc<Map<T, C>>,
}

/// One caller's claim on a piece of work. If the work panics, so does awaiting this.
#[must_use = "the work is cancelled when no flight is left"]
pub struct Flight<T, C = ()> {
    outcome: Outcome<T>,
    work: Arc<Work<T, C>>,
    is_leader: bool,
}

type Map<T, C> = DashMap<Key, Weak<Work<T, C>>>;
/// `None` after a panic.
type Outcome<T> = Shared<BoxFuture<'static, Option<T>>>;

struct Work<T, C> {
    key: Key,
    map: Arc<Map<T, C>>,
    started: OnceLock<(C, Outcome<T>)>,
}

impl<T: Clone + Send + Sync + 'static, C: Clone + Send + Sync + 'static> Flights<T, C> {
    pub fn new() -> Self {
        Self { map: Arc::default() }
    }

    /// Joins the work for `key`, calling `start` only if there is none. Others who join the same
    /// key block until `start` returns, so it should only build the future.
    pub fn join<F>(&self, key: Key, start: impl FnOnce() -> (C, F)) -> Flight<T, C>
    where
        F: Future<Output = T> + Send + 'static,
    {
        let work = self.find_or_add(key);
        let mut is_leader = false;
        let (_, outcome) = work.started.get_or_init(|| {
            is_leader = true;
            let (context, future) = start();
            let work = Arc::downgrade(&work);
            let outcome = AssertUnwindSafe(future).catch_unwind().map(move |result| {
                if let Some(work) = work.upgrade() {
                    work.leave_map();
                }
                result.ok()
            });
            (context, outcome.boxed().shared())
        });
        Flight { outcome: outcome.clone(), work, is_leader }
    }

    /// The number of keys in flight.
    pub fn len(&self) -> usize {
        self.map.len()
    }

    pub fn is_empty(&self) -> bool {
        self.map.is_empty()
    }

    fn find_or_add(&self, key: Key) -> Arc<Work<T, C>> {
        let mut slot = self.map.entry(key).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let work = Arc::new(Work { key, map: self.map.clone(), started: OnceLock::new() });
            *slot = Arc::downgrade(&work);
            work
        })
    }
}

impl<T: Clone + Send + Sync + 'static, C: Clone + Send + Sync + 'static> Default for Flights<T, C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, C> Flight<T, C> {
    /// What the leader's `start` gave.
    pub fn context(&self) -> &C {
        &self.work.started.get().expect("a flight is made only for started work").0
    }

    /// Whether this caller's `start` ran.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}

impl<T: Clone, C> Future for Flight<T, C> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        self.outcome.poll_unpin(context).map(|outcome| outcome.expect("the shared work panicked"))
    }
}

impl<T, C> Work<T, C> {
    /// The key may have passed to newer work by now.
    fn leave_map(&self) {
        self.map.remove_if(&self.key, |_, current| std::ptr::eq(current.as_ptr(), self));
    }
}

impl<T, C> Drop for Work<T, C> {
    fn drop(&mut self) {
        self.leave_map();
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use tokio::sync::oneshot;
    use tokio::task::yield_now;

    use super::*;

    fn key(number: u32) -> Key {
        Key::of("test", &number)
    }

    #[tokio::test]
    async fn work_outlives_its_leader() {
        let flights = Flights::new();
        let (send, receive) = oneshot::channel();
        let leader = flights.join(key(0), || ("first", async { receive.await.unwrap() }));
        let follower = flights.join(key(0), || ("second", ready(0)));
        assert!(leader.is_leader() && !follower.is_leader());
        assert_eq!(*follower.context(), "first");

        let (follower, leader) = (tokio::spawn(follower), tokio::spawn(leader));
        yield_now().await;
        leader.abort();
        assert!(leader.await.unwrap_err().is_cancelled());
        send.send(7).unwrap();
        assert_eq!(follower.await.unwrap(), 7);
        assert!(flights.is_empty());
    }

    #[test]
    fn the_last_caller_to_leave_cancels_nested_work() {
        let flights = Arc::new(Flights::new());
        let (send, receive) = oneshot::channel::<()>();
        // More keys than the map has shards, so that some share a lock.
        let mut first = flights.join(key(0), || {
            let nested = (1..2000).map(|n| flights.join(key(n), || ((), pending())));
            let nested = Vec::from_iter(nested);
            ((), receive.map(move |_| drop(nested)))
        });
        let second = flights.join(key(0), || ((), ready(())));
        assert!((&mut first).now_or_never().is_none());
        drop(first);
        assert!(!send.is_closed());
        assert_eq!(flights.len(), 2000);
        drop(second);
        assert!(send.is_closed() && flights.is_empty());
    }

    #[tokio::test]
    async fn finished_work_is_never_joined() {
        let flights = Flights::new();
        let first = flights.join(key(0), || ((), ready(1)));
        let straggler = flights.join(key(0), || ((), ready(2)));
        assert_eq!(first.await, 1);
        let next = flights.join(key(0), || ((), ready(3)));
        assert_eq!(straggler.await, 1);
        assert_eq!(flights.len(), 1);
        assert_eq!(next.await, 3);
    }

    #[tokio::test]
    async fn a_panic_reaches_every_caller_and_frees_the_key() {
        let flights = Flights::<u32>::new();
        let doomed = || ((), yield_now().map(|()| panic!("in the work")));
        for caller in [(); 3].map(|()| tokio::spawn(flights.join(key(0), doomed))) {
            assert!(caller.await.unwrap_err().is_panic());
        }
        let start = || -> ((), std::future::Ready<u32>) { panic!("in start") };
        assert!(
            std::panic::catch_unwind(AssertUnwindSafe(|| flights.join(key(0), start))).is_err()
        );
        assert!(flights.is_empty());
        assert_eq!(flights.join(key(0), || ((), ready(1))).await, 1);
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
    async fn racing_callers_get_their_own_answers() {
        let flights = Arc::new(Flights::new());
        let callers = [0, 1, 2, 3, 4, 5, 6, 7].map(|seed| {
            let (flights, mut rng) = (flights.clone(), fastrand::Rng::with_seed(seed));
            tokio::spawn(async move {
                for _ in 0..2000 {
                    let number = rng.u32(..3);
                    let flight =
                        flights.join(key(number), || ((), yield_now().map(move |()| number)));
                    let answer =
                        if rng.bool() { Some(flight.await) } else { flight.now_or_never() };
                    assert!(answer.is_none_or(|answer| answer == number));
                }
            })
        });
        for caller in callers {
            caller.await.unwrap();
        }
        assert!(flights.is_empty());
    }
}
