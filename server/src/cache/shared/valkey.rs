//! Connections to Redis or Valkey, whether one server or a cluster.
//!
//! Commands are pipelined, so many of them cost one round trip. The URL does not say whether it
//! names a cluster's node: the first redirection does.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use anyhow::{Result, anyhow};
use futures::future::try_join_all;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionInfo, FromRedisValue, IntoConnectionInfo,
    RedisConnectionInfo, RedisError, RedisResult, RetryMethod, aio::MultiplexedConnection,
    cluster::ClusterClient, cluster_async::ClusterConnection, io::tcp::TcpSettings,
};
use tokio::sync::OnceCell;

use super::{
    fault::{Fault, Kind},
    location::Server,
};

/// After this, a cluster's client goes on without the node.
const NODE_CONNECTION_TIME: Duration = Duration::from_secs(2);

pub(super) struct Valkey {
    server: ConnectionInfo,
    is_cluster: AtomicBool,
    lanes: Mutex<[Arc<OnceCell<Connection>>; 3]>,
}

/// Each has a connection of its own, since an answer waits for all those before it.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Reads,
    Writes,
    /// Commands that carry no entry.
    Brief,
}

#[derive(Clone)]
enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

pub(super) fn key(path: &str) -> String {
    format!("wavesmith/{path}")
}

impl Valkey {
    pub fn new(Server { endpoint, database, user, password }: &Server) -> Result<Self> {
        let mut login = RedisConnectionInfo::default().set_db((*database).into());
        if !user.is_empty() {
            login = login.set_username(user);
        }
        if !password.is_empty() {
            login = login.set_password(password);
        }
        let server = endpoint.as_str().into_connection_info()?;
        let server = server.set_redis_settings(login).set_tcp_settings(tcp_settings());
        Ok(Self { server, is_cluster: false.into(), lanes: Mutex::default() })
    }

    pub async fn run<T: FromRedisValue>(&self, lane: Lane, command: &Cmd) -> Result<T, Fault> {
        let outcome = match self.send(lane, command).await {
            Err(error) if error.redirect_node().is_some() => {
                if !self.is_cluster.swap(true, SeqCst) {
                    tracing::info!("the shared cache is a cluster");
                    self.abandon_connections();
                }
                self.send(lane, command).await
            }
            outcome => outcome,
        };
        Ok(outcome?)
    }

    pub async fn connect_all(&self) -> Result<(), Fault> {
        let lanes = self.lanes().clone();
        try_join_all(lanes.iter().map(|lane| lane.get_or_try_init(|| self.connect()))).await?;
        Ok(())
    }

    /// Commands under way keep theirs.
    pub fn abandon_connections(&self) {
        *self.lanes() = Default::default();
    }

    async fn send<T: FromRedisValue>(&self, lane: Lane, command: &Cmd) -> RedisResult<T> {
        let used = Arc::clone(&self.lanes()[lane as usize]);
        match used.get_or_try_init(|| Box::pin(self.connect())).await?.clone() {
            // It replaces its broken connections itself.
            Connection::Cluster(mut cluster) => command.query_async(&mut cluster).await,
            Connection::Single(mut single) => {
                command.query_async(&mut single).await.inspect_err(|error| {
                    let current = &mut self.lanes()[lane as usize];
                    let is_broken = error.is_io_error() || error.is_unrecoverable_error();
                    if is_broken && Arc::ptr_eq(current, &used) {
                        *current = Arc::default();
                    }
                })
            }
        }
    }

    async fn connect(&self) -> RedisResult<Connection> {
        if self.is_cluster.load(SeqCst) {
            let client = ClusterClient::builder([self.server.clone()])
                .tcp_settings(tcp_settings())
                .connection_timeout(NODE_CONNECTION_TIME)
                // Enough to follow a slot that is moving. The caller does the waiting.
                .retries(3)
                .min_retry_wait(1)
                .max_retry_wait(20)
                .build()?;
            return client.get_async_connection().await.map(Connection::Cluster);
        }
        let patient =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let client = Client::open(self.server.clone())?;
        client.get_multiplexed_async_connection_with_config(&patient).await.map(Connection::Single)
    }

    fn lanes(&self) -> MutexGuard<'_, [Arc<OnceCell<Connection>>; 3]> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn tcp_settings() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        let is_lasting = matches!(error.retry_method(), RetryMethod::NoRetry)
            || error.kind() == redis::ErrorKind::AuthenticationFailed
            || error.is_connection_refusal();
        let kind = if is_lasting { Kind::Lasting } else { Kind::Temporary };
        // Its text already holds its cause.
        Self { kind, error: anyhow!("{error}") }
    }
}
