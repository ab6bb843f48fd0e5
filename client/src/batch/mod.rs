//! Many compiles that share their uploads.

mod exchange;
mod packing;
mod rounds;
mod spread;

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};

use crate::{Client, Compiled, Error, MAX_INPUT_BYTES, Request};

type Item = (usize, Result<Compiled, Error>);

/// The stream that [`Client::compile_batch`] gives: each request's index and result, as they
/// finish. It sends nothing until it is polled, and dropping it cancels the jobs that are left.
#[must_use = "a batch does nothing until it is polled"]
pub struct Batch(BoxStream<'static, Item>);

impl Batch {
    pub(crate) fn new(client: Client, requests: &[Request]) -> Self {
        let (mut jobs, mut refused) = (Vec::new(), Vec::new());
        for (index, request) in requests.iter().enumerate() {
            if request.input_bytes() > MAX_INPUT_BYTES {
                refused.push((index, Ok(Compiled::too_large(request))));
            } else {
                jobs.push((index, request.clone()));
            }
        }
        Self(stream::iter(refused).chain(spread::spread(client, jobs)).fuse().boxed())
    }

    /// The next result, or `None` once every job has had its own. Dropping this future loses none.
    pub async fn next(&mut self) -> Option<(usize, Result<Compiled, Error>)> {
        self.0.next().await
    }
}

impl Stream for Batch {
    type Item = (usize, Result<Compiled, Error>);

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").finish_non_exhaustive()
    }
}
