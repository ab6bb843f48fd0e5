//! Whether a batch is getting anywhere.
//!
//! A server with limits turns most jobs of a large batch away, again and again, while it serves the
//! others. Those jobs are only waiting their turn, and must not use up their retries.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    now: Moment,
    open_calls: BTreeSet<u64>,
}

/// How many replies had come, and how many calls had begun.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    replies: u64,
    calls: u64,
}

/// A call that is under way until this is dropped.
pub(super) struct OpenCall(Activity, u64);

impl Activity {
    pub(super) fn open_call(&self) -> OpenCall {
        let mut state = self.lock();
        let number = state.now.calls;
        state.now.calls += 1;
        state.open_calls.insert(number);
        OpenCall(self.clone(), number)
    }

    pub(super) fn count_reply(&self) {
        self.lock().now.replies += 1;
    }

    /// Whether the server has since replied to a job, or has been working on one all along. Moves
    /// `moment` to the present.
    pub(super) fn has_advanced_since(&self, moment: &mut Moment) -> bool {
        let state = self.lock();
        let then = std::mem::replace(moment, state.now);
        state.now.replies > then.replies
            || state.open_calls.first().is_some_and(|&oldest| oldest < then.calls)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.lock().open_calls.remove(&self.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_and_lasting_calls_are_progress_but_refused_calls_are_not() {
        let (activity, mut moment) = (Activity::default(), Moment::default());
        let lasting = activity.open_call();
        assert!(!activity.has_advanced_since(&mut moment));
        assert!(activity.has_advanced_since(&mut moment));
        drop(lasting);
        activity.count_reply();
        assert!(activity.has_advanced_since(&mut moment));
        let _refused = activity.open_call();
        assert!(!activity.has_advanced_since(&mut moment));
    }
}
