//! Which server a blocking client calls.

use std::time::Duration;

use crate::{Client, Connector, Error, LocalServer};

/// Enough for a server that is just binding its address. A JIT must not wait long for one that is off.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(40), Duration::from_millis(80), Duration::from_millis(160)];

/// It holds no connection and belongs to no runtime, so it can be kept across a `fork`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Endpoint {
    Named(Connector),
    Local(LocalServer),
}

impl Endpoint {
    /// Starts a local server if need be, and gives a named one a moment to appear.
    pub async fn connect(&self) -> Result<Client, Error> {
        let connector = match self {
            Self::Local(server) => return Client::local(server.clone()).await,
            Self::Named(connector) => connector,
        };
        for pause in PAUSES {
            match Client::connect_through(connector).await {
                Err(error) if error.is_retryable() => tokio::time::sleep(pause).await,
                result => return result,
            }
        }
        Client::connect_through(connector).await
    }
}
