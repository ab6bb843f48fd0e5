//! A loopback TCP proxy that makes a server seem far away or flaky.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{Notify, mpsc},
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep_until},
};

use super::{block_on, spawn};

/// It stops on drop. Its settings apply at once, to open connections too.
pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<State>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct State {
    round_trip: Mutex<Duration>,
    drop_chance: Mutex<f64>,
    cut: Notify,
}

impl Proxy {
    pub fn to(server: SocketAddr) -> Self {
        assert!(server.ip().is_loopback());
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, state) = (listener.local_addr().unwrap(), Arc::<State>::default());
        let shared = Arc::clone(&state);
        let task = spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, server, Arc::clone(&shared)));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { address, state, task }
    }

    /// Delays each direction by half of this, and leaves the bandwidth as it is.
    pub fn set_round_trip(&self, time: Duration) {
        *self.state.round_trip.lock().unwrap() = time;
    }

    /// The chance, from 0 to 1, that a piece of data ends its connection instead of passing.
    pub fn set_drop_chance(&self, chance: f64) {
        *self.state.drop_chance.lock().unwrap() = chance;
    }

    /// Ends those that are open now.
    pub fn drop_connections(&self) {
        self.state.cut.notify_waiters();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(mut client: TcpStream, server: SocketAddr, state: Arc<State>) -> io::Result<()> {
    let cut = state.cut.notified();
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let up = forward(from_client, to_server, &state);
    let down = forward(from_server, to_client, &state);
    tokio::select! {
        ended = futures::future::try_join(up, down) => ended.map(drop),
        () = cut => Ok(()),
    }
}

async fn forward(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, state: &State) -> io::Result<()> {
    let (under_way, mut arriving) = mpsc::unbounded_channel();
    let receive = async move {
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = from.read(&mut buffer).await? {
            if fastrand::f64() < *state.drop_chance.lock().unwrap() {
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
            let due = Instant::now() + *state.round_trip.lock().unwrap() / 2;
            _ = under_way.send((due, buffer[..length].to_vec()));
        }
        Ok(())
    };
    let deliver = async {
        while let Some((due, piece)) = arriving.recv().await {
            sleep_until(due).await;
            to.write_all(&piece).await?;
        }
        to.shutdown().await
    };
    futures::future::try_join(receive, deliver).await.map(drop)
}
