//! Clients that send one request after another until they are told to stop.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Instant,
};

use fastrand::Rng;
use tokio::task::JoinSet;
use wavesmith_client::{Bytes, Client, proto::Stats};

use super::workload::{Version, Workload};
use crate::support::*;

pub const CLIENTS: usize = 32;

/// Dropping it cancels the clients.
pub struct Traffic {
    state: Arc<Mutex<State>>,
    clients: JoinSet<()>,
    proxy: SocketAddr,
    /// A factor for every count of requests that is waited for.
    stretch: usize,
    start: Instant,
}

pub struct Answer {
    pub number: usize,
    pub module: Version,
    pub output: Bytes,
    pub stats: Stats,
}

struct State {
    /// `None` once the clients are to stop.
    workload: Option<Workload>,
    sent: usize,
    under_way: BTreeSet<usize>,
    answers: Vec<Answer>,
    failures: Vec<String>,
}

impl Traffic {
    pub fn start(proxy: SocketAddr, rng: Rng, stretch: usize) -> Self {
        let state = Arc::new(Mutex::new(State {
            workload: Some(Workload::new(rng)),
            sent: 0,
            under_way: BTreeSet::new(),
            answers: Vec::new(),
            failures: Vec::new(),
        }));
        let (address, mut clients) = (proxy.to_string().parse().unwrap(), JoinSet::new());
        block_on(async {
            for _ in 0..CLIENTS {
                let client = Client::connect(&address).await.unwrap();
                clients.spawn(send_requests(client, Arc::clone(&state)));
            }
        });
        Self { state, clients, proxy, stretch, start: Instant::now() }
    }

    pub fn answered(&self) -> usize {
        self.state.lock().unwrap().answers.len()
    }

    /// Waits until this many more requests have been answered, and says what comes next.
    #[track_caller]
    pub fn pass(&self, requests: usize, next: &str) {
        for _ in 0..self.stretch {
            let goal = self.answered() + requests;
            self.until("more requests are answered", || self.answered() >= goal);
        }
        println!("after {} answers and {:.1?}: {next}", self.answered(), self.start.elapsed());
    }

    /// Sends this many new files at once, each from a client of its own, and waits for them.
    pub fn build(&self, files: usize) {
        let address = self.proxy.to_string().parse().unwrap();
        let send_one = async |_| {
            let client = Client::connect(&address).await.unwrap();
            send(&client, &self.state, Workload::new_file).await
        };
        block_on(futures::future::join_all((0..files).map(send_one)));
    }

    #[track_caller]
    pub fn wait_for_those_under_way(&self) {
        let sent = self.state.lock().unwrap().sent;
        self.until("the requests under way are answered", || {
            self.state.lock().unwrap().under_way.first().is_none_or(|&oldest| oldest > sent)
        });
    }

    /// Polls until `what` is so. A request that fails ends the test at once.
    #[track_caller]
    pub fn until(&self, what: &str, mut is_so: impl FnMut() -> bool) {
        wait_until(what, || {
            self.check();
            is_so()
        });
    }

    pub fn finish(mut self) -> Vec<Answer> {
        self.state.lock().unwrap().workload = None;
        block_on(std::mem::take(&mut self.clients).join_all());
        self.check();
        let mut state = self.state.lock().unwrap();
        assert_eq!(state.answers.len(), state.sent);
        std::mem::take(&mut state.answers)
    }

    fn check(&self) {
        let failures = self.state.lock().unwrap().failures.clone();
        assert!(failures.is_empty(), "after {:.1?}: {failures:#?}", self.start.elapsed());
    }
}

impl State {
    fn begin(&mut self, draw: fn(&mut Workload) -> Version) -> Option<(usize, Version)> {
        let module = draw(self.workload.as_mut()?);
        self.sent += 1;
        self.under_way.insert(self.sent);
        Some((self.sent, module))
    }
}

async fn send_requests(client: Client, state: Arc<Mutex<State>>) {
    while send(&client, &state, Workload::draw).await {}
}

/// False once the clients are to stop.
async fn send(client: &Client, state: &Mutex<State>, draw: fn(&mut Workload) -> Version) -> bool {
    let Some((number, module)) = state.lock().unwrap().begin(draw) else { return false };
    let result = client.compile(&module.request()).await;
    let mut state = state.lock().unwrap();
    state.under_way.remove(&number);
    match result {
        Ok(compiled) if !compiled.report.refused => {
            let (output, stats) = (compiled.output, compiled.report.stats.unwrap_or_default());
            state.answers.push(Answer { number, module, output, stats });
        }
        Ok(refusal) => state.failures.push(format!("request {number}: {}", refusal.messages())),
        Err(error) => state.failures.push(format!("request {number}: {error}")),
    }
    true
}
