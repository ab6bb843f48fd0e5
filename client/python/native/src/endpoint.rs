//! Which server a client calls. This is all that its calls share.

use std::{path::PathBuf, time::Duration};

use pyo3::prelude::*;
use wavesmith_client::{Access, Client, Connector, Error, LocalServer};

use crate::error::exception;

/// Enough for a server that is just binding its address. A JIT must not wait long for one that is off.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(40), Duration::from_millis(80), Duration::from_millis(160)];

#[pyclass(frozen)]
#[derive(Clone)]
pub struct Endpoint(Server);

#[derive(Clone)]
enum Server {
    Named(Connector),
    Local(LocalServer),
}

/// `wavesmith.Access`.
#[derive(FromPyObject)]
struct Given {
    token: Option<String>,
    token_file: Option<PathBuf>,
    allow_plaintext_token: Option<bool>,
    tenant: Option<String>,
    tls_ca: Option<PathBuf>,
    client_cert: Option<PathBuf>,
    client_key: Option<PathBuf>,
}

#[pymethods]
impl Endpoint {
    #[staticmethod]
    fn named(address: &str, given: Given) -> PyResult<Self> {
        let mut access = Access::default();
        access.token = given.token.map(Into::into);
        access.token_file = given.token_file;
        access.tenant = given.tenant;
        access.tls_ca = given.tls_ca;
        access.client_cert = given.client_cert;
        access.client_key = given.client_key;
        let mut access = access.or_env();
        if let Some(is_allowed) = given.allow_plaintext_token {
            access.allow_plaintext_token = is_allowed;
        }
        let connector = address.parse().and_then(|address| Connector::new(&address, &access));
        connector.map(Server::Named).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn local(command: PathBuf) -> Self {
        Self(Server::Local(LocalServer::through_command(command)))
    }
}

impl Endpoint {
    pub async fn connect(&self) -> Result<Client, Error> {
        let connector = match &self.0 {
            Server::Local(server) => return Client::local(server.clone()).await,
            Server::Named(connector) => connector,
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
