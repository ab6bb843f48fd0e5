//! Jobs that share a route and their uploads.
//!
//! Jobs travel in rounds. The first offers digests, and those that come back `missing` gather for a
//! follow-up round with the bytes, as do those that are retried. Until its item is given out, a job
//! is in exactly one round, pauses, or waits for the next round, which is why it gets exactly one.

use std::{mem, time::Duration};

use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Item,
    exchange::{Answer, exchange},
    packing::{LIMITS, pack},
    spread::Jobs,
};
use crate::{Client, Compiled, Error, Request, request::Upload, retry::Attempts};

/// A follow-up waits for the rounds under way to end, so that one upload serves all its jobs. But a
/// slow job must not hold up the rest, so it goes anyway this long after the last `missing`.
const GATHERING_TIME: Duration = Duration::from_millis(250);

pub(super) fn rounds(client: Client, jobs: Jobs) -> impl Stream<Item = Item> + Send {
    let (indices, requests): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
    let rounds = Rounds {
        uploads: requests.iter().map(|request| Upload::first(&request.options)).collect(),
        attempts: requests.iter().map(|each| client.attempts(each.options.timeout_ms)).collect(),
        waiting: (0..requests.len()).collect(),
        client,
        requests,
        running: SelectAll::new(),
        deadline: Instant::now(),
    };
    stream::unfold(rounds, async |mut rounds| Some((rounds.next().await?, rounds)))
        .map(move |(position, result)| (indices[position], result))
}

enum Event {
    Answer(Box<Answer>),
    /// This job's pause before a retry is over.
    Rested(usize),
}

struct Rounds {
    client: Client,
    requests: Vec<Request>,
    /// What each request sends in its current or coming round.
    uploads: Vec<Upload>,
    attempts: Vec<Attempts>,
    running: SelectAll<BoxStream<'static, Event>>,
    /// The jobs of the next round, and when it starts at the latest.
    waiting: Vec<usize>,
    deadline: Instant,
}

impl Rounds {
    async fn next(&mut self) -> Option<Item> {
        loop {
            let (index, result) = match self.next_event().await? {
                Event::Answer(answer) => *answer,
                Event::Rested(index) => {
                    self.enlist(index);
                    continue;
                }
            };
            let report = result.as_ref().map(|reply| reply.report.as_ref());
            if let Some(pause) = self.attempts[index].pause_after(report) {
                let rest = sleep(pause).map(move |()| Event::Rested(index));
                self.running.push(rest.into_stream().boxed());
                continue;
            }
            let reply = match result {
                Ok(reply) => reply,
                Err(error) => return Some((index, Err(error))),
            };
            if reply.missing.is_empty() {
                return Some((index, Compiled::from_reply(&self.requests[index], reply)));
            }
            let Some(upload) = self.uploads[index].next(reply.missing) else {
                return Some((index, Err(Error::STILL_MISSING)));
            };
            self.uploads[index] = upload;
            self.enlist(index);
        }
    }

    fn enlist(&mut self, index: usize) {
        self.waiting.push(index);
        self.deadline = Instant::now() + GATHERING_TIME;
    }

    async fn next_event(&mut self) -> Option<Event> {
        if !self.waiting.is_empty() {
            if let Ok(Some(event)) = timeout_at(self.deadline, self.running.next()).await {
                return Some(event);
            }
            self.start_round();
        }
        self.running.next().await
    }

    /// A round's messages go one after another: each may hold as much as a server will queue.
    fn start_round(&mut self) {
        let mut indices = mem::take(&mut self.waiting);
        indices.sort_unstable();
        for &index in &indices {
            if let Some(time_left) = self.attempts[index].time_left_ms() {
                self.requests[index].options.timeout_ms = time_left;
            }
        }
        let parts = pack(&self.requests, &self.uploads, &indices, LIMITS);
        let client = self.client.clone();
        let send = move |part| exchange(client.clone(), part);
        let answers = stream::iter(parts).flat_map(send);
        self.running.push(answers.map(|answer| Event::Answer(Box::new(answer))).boxed());
    }
}
