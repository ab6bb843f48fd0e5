//! One `CompileBatch` call.

use std::{collections::BTreeMap, time::Duration};

use futures::{FutureExt, Stream, stream};
use tokio::time::Instant;
use tonic::{Code, Response, Streaming};

use super::packing::Part;
use crate::{
    Client, Error,
    error::request_id,
    proto::{CompileBatchResponse, CompileResponse, JobError, compile_batch_response::Outcome},
};

/// A request's index, and what the server said to it.
pub(super) type Answer = (usize, Result<CompileResponse, Error>);

/// Gives exactly one answer for each of the part's jobs, whatever the server does.
pub(super) fn exchange(client: Client, part: Part) -> impl Stream<Item = Answer> + Send {
    let open = async move {
        let jobs = part.message.jobs.iter();
        let timeouts: Vec<_> =
            jobs.map(|job| job.options.as_ref().map_or(0, |options| options.timeout_ms)).collect();
        let send =
            client.call(&part.message, |mut stub, m| async move { stub.compile_batch(m).await });
        let response = client.within(timeouts[0], send).await;
        let request_id = response.as_ref().ok().and_then(|it| request_id(it.metadata()));
        let replies = response.map(Response::into_inner);
        let unanswered = (0..).zip(part.indices).collect();
        let exchange = Exchange { client, replies, unanswered, timeouts, request_id };
        stream::unfold(exchange, async |mut exchange| Some((exchange.next().await?, exchange)))
    };
    open.flatten_stream()
}

struct Exchange {
    client: Client,
    /// Once this is an error, it is the answer to every job that is left.
    replies: Result<Streaming<CompileBatchResponse>, Error>,
    /// From a job's position in the message to its request's index.
    unanswered: BTreeMap<u32, usize>,
    /// Each job's `timeout_ms`, by its position.
    timeouts: Vec<u32>,
    request_id: Option<String>,
}

impl Exchange {
    async fn next(&mut self) -> Option<Answer> {
        while let Some(&oldest) = self.unanswered.keys().next() {
            let replies = match &mut self.replies {
                Ok(replies) => replies,
                Err(error) => return Some((self.unanswered.pop_first()?.1, Err(error.clone()))),
            };
            // A timeout counts from its job's start. Jobs start in order, so only the oldest is sure
            // to have started, and a server that is silent for all of its time has hung.
            let (client, since) = (&self.client, Instant::now());
            let reply = async {
                match replies.message().await {
                    Ok(reply) => Ok(reply),
                    Err(status) => Err(Box::pin(client.explain(&status, since.elapsed())).await),
                }
            };
            let error = match self.client.within(self.timeouts[oldest as usize], reply).await {
                Ok(Some(reply)) => match self.unanswered.remove(&reply.job) {
                    Some(index) => {
                        return Some((index, result(reply.outcome, self.request_id.as_deref())));
                    }
                    None => Error::Protocol("it answers a job twice, or one that was not sent"),
                },
                Ok(None) => Error::Protocol("it ends before every job is answered"),
                Err(error) => error,
            };
            self.replies = Err(error);
        }
        None
    }
}

fn result(outcome: Option<Outcome>, request_id: Option<&str>) -> Result<CompileResponse, Error> {
    match outcome.ok_or(Error::Protocol("it gives a job no outcome"))? {
        Outcome::Response(response) => Ok(response),
        Outcome::Error(JobError { code, message, retry_after_ms }) => Err(Error::Server {
            code: Code::from_i32(code),
            message,
            retry_after: retry_after_ms.map(|delay| Duration::from_millis(delay.into())),
            request_id: request_id.map(str::to_owned),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jobs_error_keeps_its_code_and_its_advice() {
        let full = JobError { code: 8, message: "full".to_owned(), retry_after_ms: Some(40) };
        let error = result(Some(Outcome::Error(full)), None).unwrap_err();
        assert!(matches!(error, Error::Server { code: Code::ResourceExhausted, .. }));
        assert_eq!(error.retry_after(), Some(Duration::from_millis(40)));
        assert!(matches!(result(None, None), Err(Error::Protocol(_))));
    }
}
