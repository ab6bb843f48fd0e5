//! Why a call to the store failed, and how often it is made again.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

pub(super) struct Fault {
    pub kind: Kind,
    pub error: anyhow::Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The store is up, and asks for fewer calls.
    Busy,
    /// Such as a dropped connection.
    Temporary,
    Lasting,
}

/// How many times a call is repeated for each kind of fault. The pauses double from 20 ms to 1 s,
/// and jitter makes each up to twice as long.
#[derive(Clone, Copy)]
pub(super) struct Retries {
    pub busy: u32,
    pub temporary: u32,
}

impl Retries {
    pub async fn run<T, Call>(self, call: impl FnMut() -> Call) -> Result<T, Fault>
    where
        Call: Future<Output = Result<T, Fault>>,
    {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(20))
            .with_max_delay(Duration::from_secs(1))
            .with_jitter()
            .without_max_times();
        let mut left = self;
        call.retry(pauses).when(move |fault| left.spend(fault.kind)).await
    }

    /// Whether a retry was left.
    fn spend(&mut self, kind: Kind) -> bool {
        let left = match kind {
            Kind::Busy => &mut self.busy,
            Kind::Temporary => &mut self.temporary,
            Kind::Lasting => return false,
        };
        left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self { kind: Kind::Lasting, error }
    }
}
