//! When a call is made again, and when it is given up.

use std::{fmt, sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{Error, proto::Report};

/// How long past a request's own timeout the server has to say so, with the step that it was in.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// The request itself may be what brings a server or a worker down, so those get few repeats.
const MAX_CASUALTIES: u32 = 3;
/// Over TCP, though, one death can break several calls, until a proxy learns of it.
const MAX_NETWORK_LOSSES: u32 = 7;

/// A server that asks for a longer pause is waited for only if it is busy, and patience lasts.
const MAX_ASKED: Duration = Duration::from_secs(60);

/// How a [`Client`](crate::Client) repeats work after a lost connection, a busy server or a killed
/// worker. Start with [`Retry::default`], then set fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retry {
    /// The most times that one request is sent again, beside those that `patience` covers.
    pub retries: u32,
    /// The first pause. Each later one doubles, and each is cut by up to half at random.
    pub first_pause: Duration,
    /// Where the doubling ends. A server may ask for a longer pause.
    pub max_pause: Duration,
    /// For this long, being turned away by a busy server does not count among the retries.
    pub patience: Duration,
}

impl Retry {
    pub const NEVER: Self = Self::times(0);

    /// The usual pauses, with this many retries. Unless that is 0, patience has no end.
    pub const fn times(retries: u32) -> Self {
        let (first_pause, max_pause) = (Duration::from_millis(50), Duration::from_secs(2));
        let patience = if retries == 0 { Duration::ZERO } else { Duration::MAX };
        Self { retries, first_pause, max_pause, patience }
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::times(12)
    }
}

/// Whom to tell that a request waits for a busy server.
#[derive(Clone)]
pub(crate) struct BusyNotice(pub(crate) Arc<dyn Fn(&Error) + Send + Sync>);

impl fmt::Debug for BusyNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BusyNotice(..)")
    }
}

/// One request's history.
#[derive(Clone, Debug)]
pub(crate) struct Attempts {
    policy: Retry,
    deadline: Option<Instant>,
    /// The caller's own, which is no part of the request.
    last_moment: Option<Instant>,
    notice: Option<BusyNotice>,
    busy_since: Option<Instant>,
    retries: u32,
    /// The retries that do not count against the policy's.
    forgiven: u32,
    casualties: u32,
    network_losses: u32,
}

impl Attempts {
    pub(crate) fn new(policy: Retry, timeout_ms: u32) -> Self {
        let deadline = timeout(timeout_ms).map(|timeout| Instant::now() + timeout);
        Self {
            policy,
            deadline,
            last_moment: None,
            notice: None,
            busy_since: None,
            retries: 0,
            forgiven: 0,
            casualties: 0,
            network_losses: 0,
        }
    }

    pub(crate) fn until(self, last_moment: Option<Instant>) -> Self {
        Self { last_moment, ..self }
    }

    pub(crate) fn telling(self, notice: Option<BusyNotice>) -> Self {
        Self { notice, ..self }
    }

    /// The `timeout_ms` for a retry of a request that has a deadline. Never 0, which is no limit.
    pub(crate) fn time_left_ms(&self) -> Option<u32> {
        let left = self.deadline.filter(|_| self.retries > 0)?.duration_since(Instant::now());
        Some((left.as_millis() as u32).max(1))
    }

    /// How long to pause before the next attempt, or `None` if this result is final.
    pub(crate) fn pause_after(
        &mut self,
        result: Result<Option<&Report>, &Error>,
    ) -> Option<Duration> {
        let mut asked = Duration::ZERO;
        match result {
            Err(Error::Disconnected { address, .. }) if !address.is_unix() => {
                self.network_losses += 1
            }
            Ok(Some(Report { retryable: true, .. })) | Err(Error::Disconnected { .. }) => {
                self.casualties += 1;
            }
            // A service comes back. A server on a socket is likely to only if it was just there.
            Err(Error::NoServer { address, .. }) if self.retries > 0 || !address.is_unix() => {}
            Err(error) => asked = error.retry_after()?,
            Ok(_) => return None,
        }
        let Retry { retries, first_pause, max_pause, patience } = self.policy;
        let busy = result.err().filter(|error| error.is_busy());
        let is_forgiven = busy.is_some()
            && self.busy_since.get_or_insert_with(Instant::now).elapsed().saturating_add(asked)
                < patience;
        let is_spent = !is_forgiven && self.retries - self.forgiven >= retries;
        let is_harmful =
            self.casualties > MAX_CASUALTIES || self.network_losses > MAX_NETWORK_LOSSES;
        if is_spent || is_harmful || (!is_forgiven && asked > max_pause.max(MAX_ASKED)) {
            return None;
        }
        let full = first_pause.saturating_mul(2u32.saturating_pow(self.retries)).min(max_pause);
        // Added to what the server asks, so that clients turned away together come back apart.
        let pause = (full / 2).max(asked).saturating_add((full / 2).mul_f64(fastrand::f64()));
        let mut ends = self.deadline.into_iter().chain(self.last_moment);
        if ends.any(|end| end.duration_since(Instant::now()) <= pause) {
            return None;
        }
        if let Some((BusyNotice(tell), error)) = self.notice.as_ref().zip(busy) {
            tell(error);
        }
        self.retries += 1;
        self.forgiven += u32::from(is_forgiven);
        Some(pause)
    }
}

pub(crate) fn timeout(timeout_ms: u32) -> Option<Duration> {
    (timeout_ms > 0).then(|| Duration::from_millis(timeout_ms.into()))
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;
    use crate::Code;

    const IMPATIENT: Retry = Retry { patience: Duration::ZERO, ..Retry::times(12) };

    fn busy(milliseconds: u64) -> Error {
        let retry_after = Some(Duration::from_millis(milliseconds));
        Error::Server {
            code: Code::ResourceExhausted,
            message: String::new(),
            retry_after,
            request_id: None,
        }
    }

    fn pauses(attempts: &mut Attempts, error: &Error) -> Vec<u128> {
        iter::from_fn(|| attempts.pause_after(Err(error))).map(|pause| pause.as_millis()).collect()
    }

    #[test]
    fn pauses_grow_within_bounds_and_respect_the_servers_advice() {
        let pauses = pauses(&mut Attempts::new(IMPATIENT, 0), &busy(200));
        assert_eq!(pauses.len(), 12);
        assert!(pauses.iter().all(|pause| (200..=2000).contains(pause)), "{pauses:?}");
        assert!(pauses[0] <= 225 && pauses[7] >= 1000, "{pauses:?}");
    }

    #[test]
    fn patience_outlasts_the_retries_but_only_with_a_busy_server() {
        let patient = Retry::times(2);
        let mut attempts = Attempts::new(patient, 0);
        assert!((0..100).all(|_| attempts.pause_after(Err(&busy(1))).is_some()));
        assert!(attempts.pause_after(Err(&busy(3_600_000))) >= Some(Duration::from_secs(3600)));
        let address = "localhost:1".parse().unwrap();
        assert_eq!(
            pauses(&mut attempts, &Error::NoServer { address, reason: String::new() }).len(),
            2
        );
        let mut late = Attempts::new(patient, 0).until(Some(Instant::now()));
        assert_eq!(late.pause_after(Err(&busy(1))), None);
    }

    #[test]
    fn some_failures_are_final() {
        for (policy, timeout_ms, error) in [
            (Retry::NEVER, 0, busy(1)),
            (Retry::default(), 100, busy(200)),
            (IMPATIENT, 0, busy(3_600_000)),
            (Retry::default(), 0, Error::Unresponsive { address: "localhost:1".parse().unwrap() }),
            (Retry::default(), 0, Error::NO_REPORT),
        ] {
            assert_eq!(Attempts::new(policy, timeout_ms).pause_after(Err(&error)), None, "{error}");
        }
    }

    #[test]
    fn only_a_server_that_was_there_is_waited_for() {
        let address: crate::Address = "unix:test.sock".parse().unwrap();
        let absent = Error::NoServer { address: address.clone(), reason: String::new() };
        let lost = Error::Disconnected { address, reason: String::new() };
        let mut attempts = Attempts::new(Retry::default(), 0);
        assert_eq!(pauses(&mut attempts, &absent).len(), 0);
        assert_eq!(pauses(&mut attempts, &lost).len(), 3);

        let mut attempts = Attempts::new(Retry::default(), 0);
        attempts.pause_after(Err(&lost)).unwrap();
        assert_eq!(pauses(&mut attempts, &absent).len(), 11);
    }

    #[test]
    fn a_service_is_given_time_to_replace_a_replica() {
        let address: crate::Address = "https://farm.example".parse().unwrap();
        let absent = Error::NoServer { address: address.clone(), reason: String::new() };
        let lost = Error::Disconnected { address, reason: String::new() };
        for (error, at_least_ms) in [(absent, 7000), (lost, 2500)] {
            let pauses = pauses(&mut Attempts::new(Retry::default(), 0), &error);
            assert!(pauses.iter().sum::<u128>() >= at_least_ms, "{error}: {pauses:?}");
        }
    }
}
